"""protect and unprotect."""

import os
from pathlib import Path

import pytest

from tests.data_loss.commands import ANY_LOSS, DISKS, POOL, SERVER, changes, run, state, update
from tests.support.command import hotplate, hotplate_json, ids, until, up
from tests.support.serving import Api, serving

REBUILT = f"""
    parameters: {{image: {{type: string, default: cirros}}}}
    resources:
      server:
        type: OS::Nova::Server
        properties: {{{SERVER.replace("cirros", "{get_param: image}")}}}
"""


def protect(*patterns, status=0):
    return hotplate("protect", "demo", *patterns, status=status)


@pytest.mark.parametrize("patterns", [[], ["disks"], ["disks/*"], ["*/1"], ["disks/1"]])
def test_nothing_but_unprotect_lifts_it(template, cloud, patterns):
    up(template(DISKS))
    update(count=2)
    hotplate("snapshot", "create", "demo", "nightly")
    before = cloud.sandbox.losses()
    protect(*patterns)
    for command in (
        ["down"],
        ["up", "--existing", "-Pcount=1"],
        ["up", "--existing", "--replace", "disks/1"],
        ["up", "-t", template("resources: {}", "empty.yaml")],
        ["scale", "disks", 1],
        ["rollback"],
        ["snapshot restore", "nightly"],
    ):
        assert "is protected" in run(*command, ANY_LOSS, status=1), command
    assert changes("--existing", "-Pcount=1", status=1)["disks/1"]["protected"]
    assert (cloud.sandbox.losses(), state()) == (before, "SNAPSHOT_COMPLETE")
    update(count=3, note="b")
    hotplate("unprotect", "demo", *patterns)
    run("down", ANY_LOSS)


def test_it_refuses_a_rebuild(template):
    up(template(REBUILT))
    protect("server")
    assert "would be overwritten" in update(image="cirros-next", status=1)


def test_a_part_can_be_let_go_while_the_rest_stays_protected(template):
    up(template(DISKS), "-Pcount=3")
    protect()
    hotplate("unprotect", "demo", "disks/2")
    assert "protected: everything, but not disks/2" in hotplate("show", "demo").stdout
    run("scale", "disks", 2)
    run("scale", "disks", 1, status=1)
    hotplate("unprotect", "demo")
    assert hotplate_json("show", "demo")["protection"] == []


@pytest.mark.parametrize("pattern", ["disk", "disks/7", "disks/*/x", "snapshot:weekly"])
def test_a_pattern_that_fits_nothing_is_refused(template, pattern):
    up(template(DISKS))
    assert "has no" in protect(pattern, status=1).stderr


def test_a_snapshot_can_be_protected(template, cloud):
    up(template(DISKS))
    hotplate("snapshot", "create", "demo", "nightly")
    protect("snapshot:nightly")
    run("snapshot delete", "nightly", status=1)
    run("down", ANY_LOSS, status=1)
    assert len(cloud.ids("volume_backup")) == len(cloud.ids("volume")) == 1


@pytest.mark.parametrize("pattern", ["disks/0", "disks", "disks/*"])
def test_it_follows_a_move(template, pattern):
    up(template(DISKS))
    protect(pattern)
    hotplate("move", "demo", "disks/0", "data")
    assert "data is protected" in run("up", "-t", template("resources: {}"), ANY_LOSS, status=1)


def test_an_automatic_rollback_clears_up_in_a_protected_stack(template, cloud):
    up(template(DISKS))
    protect("disks")
    update("--rollback", count=3, fail=True, status=1)
    assert (state(), cloud.ids("volume")) == ("ROLLBACK_COMPLETE", {ids()["disks/0"]})


VOLUME = {
    "heat_template_version": "2021-04-16",
    "resources": {"data": {"type": "OS::Cinder::Volume", "properties": {"size": 1}}},
}
NOTHING = {"heat_template_version": "2021-04-16"}


def test_it_binds_the_api_which_asks_for_no_approval():
    with serving(Path(os.environ["HOTPLATE_HOME"]), enable_stack_abandon=True) as service:
        api = Api(service.config.url)
        url = api.create(VOLUME)
        snapshot = api.call("POST", f"{url}/snapshots", {"name": "nightly"}).json()["id"]
        api.wait(url, "SNAPSHOT_COMPLETE")
        until(lambda: protect(status=None).exit_code == 0)  # once the job has let go
        for method, path, body in (
            ("PUT", url, {"template": NOTHING}),
            ("DELETE", url, None),
            ("DELETE", f"{url}/abandon", None),
            ("POST", f"{url}/snapshots/{snapshot}/restore", None),
            ("DELETE", f"{url}/snapshots/{snapshot}", None),
        ):
            error = api.call(method, path, body, expect=409).json()["error"]
            assert error["type"] == "StackProtected", path
        hotplate("unprotect", "demo")
        api.update(url, template=NOTHING)
        api.delete(url)


def test_it_binds_a_scaling_policy(template, cloud):
    fewer = """
      fewer:
        type: OS::Heat::ScalingPolicy
        properties:
          auto_scaling_group_id: {get_resource: disks}
          adjustment_type: change_in_capacity
          scaling_adjustment: -1
    """
    up(template(POOL + fewer), "-Pcount=2")
    protect("disks")
    hotplate("signal", "demo", "fewer", status=None)
    assert "it is protected" in hotplate("events", "demo").stdout
    update(note="b")
    assert len(cloud.ids("volume")) == 2
    hotplate("unprotect", "demo")
    hotplate("signal", "demo", "fewer")
    assert len(cloud.ids("volume")) == 1
