"""A delete that the cloud has refused does not doom the object."""

import pytest

from tests.data_loss.commands import SERVER, changes, run, state, update
from tests.support.command import hotplate, ids, up

DATA = "resources: {data: {type: OS::Cinder::Volume, properties: {size: 1}}}"
ATTACHED = f"""
resources:
  server: {{type: OS::Nova::Server, properties: {{{SERVER}}}}}
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties: {{volume_id: %s, instance_uuid: {{get_resource: server}}}}
"""
WITH_DATA = (
    ATTACHED % "{get_resource: data}" + "  data: {type: OS::Cinder::Volume, properties: {size: 1}}"
)


def test_an_automatic_rollback_keeps_the_volume(template, cloud):
    up(template(WITH_DATA))
    before = ids()
    without = template(ATTACHED % before["data"], "without.yaml")
    run("up", "-t", without, "--allow-data-loss=data", "--rollback", status=1)
    assert (state(), ids(), cloud.sandbox.losses()) == ("ROLLBACK_COMPLETE", before, [])


@pytest.mark.parametrize("command", [("up", "--existing"), ("rollback",)], ids=lambda each: each[0])
def test_a_stack_is_kept_after_a_refused_down(template, cloud, command):
    up(template(DATA))
    before = ids()
    user = template(ATTACHED % before["data"], "user.yaml")
    hotplate("up", "user", "-t", user, "--sandbox", "--yes")
    assert "in use" in run("down", status=1)
    hotplate("protect", "demo", "data")
    run(*command)
    assert (ids(), cloud.sandbox.losses(), changes("--existing")) == (before, [], {})


def test_a_volume_that_went_after_all_is_made_anew(template, cloud):
    up(template(DATA))
    before = ids()
    user = template(ATTACHED % before["data"], "user.yaml")
    hotplate("up", "user", "-t", user, "--sandbox", "--yes")
    run("down", status=1)
    hotplate("down", "user", "--yes")
    cloud.ask("delete", "block-storage", f"/volumes/{before['data']}")
    update()
    assert cloud.ids("volume") == {ids()["data"]} != {before["data"]}
