import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from hotplate.errors import HotplateError
from hotplate.limits import Limits
from hotplate.sources import load_bundle

HEAD = "heat_template_version: rocky\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return str(folder / next(iter(files)))


def test_every_named_file_is_gathered_under_a_name_relative_to_the_root(tmp_path):
    files = {
        "t/main.yaml": HEAD + "resources:\n"
        "  group: {properties: {resource_def: {type: lib/member.yaml}}}\n"
        "  chain: {properties: {resources: [step.yaml, gone.yaml]}}\n",
        "t/lib/member.yaml": HEAD + "a: [{get_file: run.sh}, {type: ../main.yaml}]",
        "t/lib/run.sh": "echo\r\n",
        "t/step.yaml": HEAD + "a: {get_file: logo.png}",
        "t/logo.png": b"\x89PNG",
        "env.yaml": "resource_registry: {base_url: types, resources: {a: {A::B: b.yaml}}}",
        "types/b.yaml": HEAD,
    }
    bundle = load_bundle(write(tmp_path, files), [str(tmp_path / "env.yaml")])
    assert set(bundle.files) == {os.path.relpath(name, "t") for name in files}
    assert (bundle.files["lib/run.sh"], bundle.files["logo.png"]) == ("echo\r\n", "iVBORw==\n")
    assert bundle.locate("run.sh", "lib/member.yaml") == "lib/run.sh"
    assert bundle.locate("step.yaml", "lib/member.yaml") is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_template_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = HEAD + "description: café\n"
    path = write(tmp_path, {"main.yaml": text.replace("\n", "\r\n").encode(encoding)})
    assert load_bundle(path).files == {"main.yaml": text}


def test_unreadable_roots_name_the_cause(tmp_path):
    write(tmp_path, {"latin.yaml": b"a: 1\nb: caf\xe9\n", "big.yaml": "#" * 101})
    causes = {"gone.yaml": "no such file", ".": "a folder", "latin.yaml": ":2:", "big.yaml": "100"}
    for name, cause in causes.items():
        with pytest.raises(HotplateError, match=cause):
            load_bundle(str(tmp_path / name), limits=Limits(file_bytes=100))


def test_a_pipe_is_never_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    path = write(tmp_path, {"main.yaml": HEAD + "a: {get_file: pipe}"})
    assert list(load_bundle(path).files) == ["main.yaml"]
    assert load_bundle(str(tmp_path / "pipe")).files == {"pipe": ""}


def test_overrides_stand_in_for_the_disk(tmp_path):
    path = tmp_path / "unsaved.yaml"
    assert load_bundle(str(path), overrides={path: HEAD}).files == {"unsaved.yaml": HEAD}


def test_urls_are_fetched_only_when_allowed(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}"
        files = {
            "main.yaml": HEAD + f"a: {{type: '{base}/far.yaml'}}",
            "far.yaml": HEAD + f"a: [{{get_file: a.txt}}, {{get_file: 'file://{tmp_path}/b.txt'}}]",
            "a.txt": "far",
            "b.txt": "a remote template cannot read the local disk",
        }
        path = write(tmp_path, files)
        try:
            assert list(load_bundle(path).files) == ["main.yaml"]
            with pytest.raises(HotplateError, match="URL"):
                load_bundle(f"{base}/far.yaml")
            fetched = load_bundle(path, allow_remote=True).files
        finally:
            server.shutdown()
    assert set(fetched) == {"main.yaml", f"{base}/far.yaml", f"{base}/a.txt"}
