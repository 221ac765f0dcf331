"""`plan --out`, `show-plan` and `up --plan`, for one stack."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from hotplate.cloud.transport import Request
from hotplate.sandbox import open_sandbox
from tests.support.command import EXAMPLE, hotplate, hotplate_json, ids, up, write

MAIN = """
    parameters:
      label: {type: string, default: one}
      password: {type: string, hidden: true, default: first-s3cret}
      has_disk: {type: boolean, default: true}
      fail: {type: boolean, default: false}
    conditions: {has_disk: {get_param: has_disk}}
    resources:
      lan: {type: OS::Neutron::Net, properties: {name: {get_param: label}}}
      port: {type: OS::Neutron::Port, properties: {network: {get_resource: lan}, name: door}}
      disk: {type: OS::Cinder::Volume, condition: has_disk, properties: {size: 1}}
      last:
        type: OS::Heat::TestResource
        depends_on: lan
        properties: {value: {get_param: password}, fail: {get_param: fail}}
    outputs:
      label: {value: {get_param: label}}
"""


@pytest.fixture
def main(tmp_path):
    (tmp_path / "checkout").mkdir()
    return write(tmp_path / "checkout", "main.yaml", MAIN)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "saved.plan"


@pytest.fixture
def save(main, file):
    def run(*arguments, **options):
        return hotplate(
            "plan", "demo", "-t", main, "--sandbox", "--out", file, *arguments, **options
        )

    return run


def cloud(method, path, body=None):
    with closing(open_sandbox(Path(os.environ["HOTPLATE_HOME"]))) as sandbox:
        return sandbox.handle(Request("network", method, path, json=body)).body


def everything():
    return [hotplate_json(*each.split()) for each in ("list", "sandbox list")]


def refusal(*arguments, status=1):
    """What `up --plan` says, once it is seen to have changed nothing."""
    before = everything()
    said = hotplate("up", "--plan", *arguments, status=status).stderr
    assert everything() == before
    return said


def test_a_plan_is_applied_once_with_no_template_at_hand(main, file, save):
    save("-P", "label=two", "-P", "password=given-s3cret", "--message", "Reviewed")
    assert everything() == [[], []]
    assert not any(word in file.read_bytes() for word in (b"s3cret", b"demo", b"Neutron"))
    shutil.rmtree(main.parent)
    report = hotplate_json("up", "--plan", file, env={"HOTPLATE_USER": "runner"})
    assert (report["status"], report["outputs"]) == ("CREATE_COMPLETE", {"label": "two"})
    [operation] = hotplate_json("history", "demo")
    assert (operation["user"], operation["message"]) == ("runner", "Reviewed")
    assert "applied already" in refusal(file)
    hotplate("down", "demo", "--yes")
    assert "stale" in refusal(file)


@pytest.mark.parametrize("format", ["text", "json", "markdown"])
def test_a_plan_is_shown_as_it_was_though_it_is_stale(file, format):
    plan = "plan", "demo", "-t", EXAMPLE, "--sandbox", "--out", file, "--format", format
    shown = hotplate(*plan).stdout
    assert hotplate("show-plan", file, "--format", format).stdout == shown
    up(EXAMPLE.parent.parent / "tutorial/main.yaml")
    assert "another stack of that name" in refusal(file)
    assert hotplate("show-plan", file, "--format", format).stdout == shown
    shown = hotplate(*plan).stdout
    assert hotplate("show-plan", file, "--format", format).stdout == shown


@pytest.mark.parametrize(
    "commands",
    [
        ["up demo --existing -P label=three --yes"],
        ["up demo --existing -P label=three --yes", "rollback demo --yes"],
        ["up demo --existing -P password=other --yes"],
        ["up demo --existing --replace port --yes"],
        ["protect demo disk"],
        ["move demo disk data"],
        ["mark-unhealthy demo port"],
        ["suspend demo"],
    ],
    ids=lambda commands: commands[-1],
)
def test_a_change_to_the_stack_makes_a_plan_stale(main, file, save, commands):
    up(main)
    save("-P", "label=two")
    for each in commands:
        hotplate(*each.split())
    assert "stale" in refusal(file)


def test_reads_and_runs_that_change_nothing_do_not(main, file, save, tmp_path):
    up(main)
    save("-P", "label=two")
    up(main)
    up(write(tmp_path, "elsewhere.yaml", f"{MAIN}    # A comment.\n"))
    for each in ("drift", "health", "show", "outputs", "snapshot create", "plan --existing"):
        hotplate(*each.split(), "demo")
    hotplate("up", "demo", "--existing", "--repair", "--yes")
    assert hotplate_json("up", "--plan", file)["outputs"] == {"label": "two"}


def test_any_altered_byte_is_refused(file, save):
    save()
    data, heading = file.read_bytes(), file.read_bytes().index(b"\n")
    for at in [*range(0, heading, 5), *range(heading, heading + 3), len(data) // 2, len(data) - 1]:
        file.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        hotplate("up", "--plan", file, status=1)
    for altered in (b"", data[: heading + 4], data[:-1], data + b"\n"):
        file.write_bytes(altered)
        refusal(file)


def test_it_needs_the_key_that_made_it_and_nothing_else_to_be_shown(file, save, tmp_path):
    shown, key = save().stdout, Path(os.environ["HOTPLATE_HOME"], "key")
    elsewhere = {"HOTPLATE_HOME": str(tmp_path / "empty"), "HOTPLATE_KEY_FILE": str(key)}
    assert hotplate("show-plan", file, env=elsewhere).stdout == shown
    key.write_bytes(b"x" * 32)
    assert "another encryption key" in hotplate("show-plan", file, status=1).stderr


@pytest.mark.parametrize("more", ["demo", "-Plabel=x", "-tmain.yaml", "--repair", "--existing"])
def test_it_takes_no_other_input(file, save, more):
    save()
    assert "--plan takes no" in refusal(file, more, status=2)


def test_the_loss_of_stored_data_must_still_be_allowed(main, file, save):
    up(main)
    assert "--allow-data-loss disk" in save("-P", "has_disk=false").stderr
    assert "--allow-data-loss disk" in refusal(file)
    hotplate("up", "--plan", file, "--allow-data-loss", "disk")
    assert "disk" not in ids()


def test_only_the_drift_that_was_shown_is_repaired(main, file, save):
    up(main)
    lan, port = f"/networks/{ids()['lan']}", f"/ports/{ids()['port']}"
    cloud("PUT", lan, {"network": {"name": "before the plan"}})
    save("--repair")
    cloud("PUT", port, {"port": {"name": "after the plan"}})
    hotplate("up", "--plan", file)
    assert cloud("GET", lan)["network"]["name"] == "one"
    assert cloud("GET", port)["port"]["name"] == "after the plan"


def test_a_plan_that_failed_can_be_tried_again_unless_it_was_rolled_back(main, file, save):
    save("-P", "fail=true")
    for _ in range(2):
        assert hotplate_json("up", "--plan", file, status=1)["status"].endswith("_FAILED")
    assert len(hotplate_json("history", "demo")) == 2
    up(main)
    save("-P", "fail=true", "-P", "label=two")
    assert (
        hotplate_json("up", "--plan", file, "--rollback", status=1)["status"] == "ROLLBACK_COMPLETE"
    )
    assert "stale" in refusal(file)


def test_a_plan_that_is_sure_to_fail_is_not_saved_and_no_other_file_is_lost(main, file, save):
    up(main)
    hotplate("protect", "demo")
    save("-P", "has_disk=false", status=1)
    assert not file.exists()
    file.write_text("notes")
    assert "is not a saved plan" in save(status=2).stderr
    assert file.read_text() == "notes"
