"""Scripts that a guest cannot run as they were saved."""

import gzip

import pytest

from hotplate.check import check
from tests.support.checking import program_at
from tests.support.command import hotplate_json, write

SHELL, CONFIG = "#!/bin/sh\n# café\necho NAME\n", "#cloud-config\nhostname: NAME\n"
BAD = {
    "CR in its line ends": SHELL.replace("\n", "\r\n").encode(),
    "byte order mark": CONFIG.encode("utf-8-sig"),
    "base64": SHELL.encode("latin-1"),
    "UTF-16,": CONFIG.encode("utf-16"),
    "UTF-16-LE": CONFIG.encode("utf-16-le"),
}
SOUND = [
    SHELL.encode(),
    CONFIG.replace("\n", "\r\n").encode(),
    b"#ps1_sysnative\r\necho NAME\r\n",
    b"done\n",
    gzip.compress(SHELL.encode(), mtime=0),
]
SERVER = "{type: OS::Nova::Server, properties: {image: i, flavor: f, user_data: SCRIPT}}"
USES = [
    SERVER,
    "{type: OS::Heat::SoftwareConfig, properties: {config: SCRIPT}}",
    "{type: OS::Heat::MultipartMime, properties: {parts: [{config: SCRIPT}]}}",
]


def messages(folder, saved, use, script="{get_file: boot}"):
    (folder / "boot").write_bytes(saved)
    text = (
        f"parameters: {{p: {{type: string}}}}\nresources: {{it: {use.replace('SCRIPT', script)}}}"
    )
    found = check(program_at(write(folder, "main.yaml", text)))
    return [each.message for each in found if each.code == "unrunnable-script"]


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("cause", BAD)
def test_the_cause_is_named_once(tmp_path, cause, use):
    (message,) = messages(tmp_path, BAD[cause], use)
    assert message.startswith("boot ")
    assert cause in message


@pytest.mark.parametrize("value", ["known", "{get_param: p}"])
def test_a_file_is_judged_whatever_is_filled_into_it(tmp_path, value):
    script = f"{{str_replace: {{template: {{get_file: boot}}, params: {{NAME: {value}}}}}}}"
    assert len(messages(tmp_path, BAD["CR in its line ends"], SERVER, script)) == 1


@pytest.mark.parametrize("saved", SOUND)
def test_what_a_guest_can_take_draws_no_warning(tmp_path, saved):
    assert messages(tmp_path, saved, SERVER) == []


def test_a_script_in_a_parameter_file_is_judged_too(tmp_path):
    messages(tmp_path, BAD["base64"], SERVER, "{get_param: p}")
    given = f"--parameter-file=p={tmp_path / 'boot'}"
    found = hotplate_json("check", tmp_path / "main.yaml", given)["diagnostics"]
    assert "unrunnable-script" in [each["code"] for each in found]
