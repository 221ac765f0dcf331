import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer, SimpleHTTPRequestHandler

import pytest

from hotplate.errors import HotplateError
from hotplate.limits import Limits
from hotplate.project.sources import load_bundle, load_sources
from tests.support.command import until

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
    write(tmp_path, {"half.yaml": "a: Ċ\nb: 1\nc: ".encode("utf-16") + b"\0\xdc\n\0"})
    with pytest.raises(HotplateError, match=r":3:1: this line is not UTF-16"):
        load_bundle(str(tmp_path / "half.yaml"))
    causes = {"gone.yaml": "no such file", ".": "a folder", "latin.yaml": ":2:", "big.yaml": "100"}
    for name, cause in causes.items():
        with pytest.raises(HotplateError, match=cause):
            load_bundle(str(tmp_path / name), limits=Limits(file_bytes=100))


def test_a_pipe_that_a_template_names_is_never_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    path = write(tmp_path, {"main.yaml": HEAD + "a: {get_file: pipe}"})
    assert list(load_bundle(path).files) == ["main.yaml"]


def test_a_given_pipe_is_waited_for_and_must_not_be_empty(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")

    def load_from_a_late_writer(text):
        def once_there_is_a_reader():
            with suppress(OSError):  # opening for writing without blocking needs a reader
                return os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)

        with ThreadPoolExecutor() as pool:
            loading = pool.submit(load_bundle, str(pipe))
            with os.fdopen(until(once_there_is_a_reader), "w") as writer:
                writer.write(text)
        return loading.result()

    assert load_from_a_late_writer(HEAD).files == {"pipe": HEAD}
    with pytest.raises(HotplateError, match="closed empty"):
        load_from_a_late_writer("")


def test_a_download_that_is_cut_short_is_refused():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n" + HEAD.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request).start()
        with pytest.raises(HotplateError, match="cut short"):
            load_sources(f"http://127.0.0.1:{server.server_port}/main.yaml", allow_remote=True)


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
            fetched = load_sources(path, allow_remote=True).bundle.files
        finally:
            server.shutdown()
    assert set(fetched) == {"main.yaml", f"{base}/far.yaml", f"{base}/a.txt"}
