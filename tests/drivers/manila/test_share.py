"""A share is stored data, and its clients stay connected through an update."""

import json

import pytest

from hotplate.sandbox import open_sandbox
from tests.support.command import hotplate, hotplate_json, write
from tests.support.compute import failure, template
from tests.support.world import World

MANILA = "shared-file-system"
OFFICE = {"access_type": "ip", "access_to": "10.0.0.0/24"}


def share(**properties):
    return template(files=("OS::Manila::Share", {"share_protocol": "NFS", "size": 2} | properties))


def act(world, action, body=None):
    return world.ask("post", MANILA, f"/shares/{world.ids()['files']}/action", {action: body})


def rules(world):
    listed = act(world, "access_list")["access_list"]
    return {each["access_to"]: (each["access_level"], each["state"]) for each in listed}


def test_a_replacement_needs_more_than_yes_and_growing_does_not(tmp_path):
    def up(*options, status=0, **properties):
        file = write(tmp_path, "main.yaml", share(**properties), version=None)
        return hotplate("up", "demo", "-t", file, "--sandbox", "--yes", *options, status=status)

    def held():
        return hotplate_json("sandbox", "list")

    up()
    before = held()
    assert "--allow-data-loss files" in up(share_protocol="CIFS", status=1).stderr
    assert "does not shrink" in up(size=1, status=1).output
    up(size=3)
    assert held() == before
    up("--allow-data-loss", "files", share_protocol="CIFS")
    assert held() != before


def test_an_update_that_is_not_asked_first_does_not_shrink_it_either(world):
    world.deploy(share())
    assert "does not shrink" in failure(world.up(share(size=1)))
    assert world.sandbox.losses() == []


def test_a_rule_that_was_added_by_hand_outlasts_an_update_of_something_else(world):
    world.deploy(share(access_rules=[OFFICE]))
    act(world, "allow_access", {"access_type": "ip", "access_to": "10.9.9.9"})
    world.deploy(share(access_rules=[OFFICE], name="renamed"))
    assert rules(world).keys() == {"10.0.0.0/24", "10.9.9.9"}
    world.deploy(share(access_rules=[OFFICE | {"access_level": "ro"}] * 2))
    assert rules(world) == {"10.0.0.0/24": ("ro", "active")}


def test_a_share_in_error_keeps_its_data_until_it_is_replaced_by_name(world):
    world.deploy(share())
    before = world.ids()
    act(world, "reset_status", {"status": "error"})
    assert "status error" in failure(world.up(share(name="renamed")))
    world.up(share(name="renamed"), repairs=True)
    world.up(share(name="renamed"))
    assert (world.ids(), world.sandbox.losses()) == (before, [])
    world.deploy(share(name="renamed"), replace=["files"])
    assert world.ids() != before


@pytest.fixture
def slow_world(tmp_path):
    """Each pending state lasts a minute, on a clock that moves only while the engine sleeps."""
    now = [0.0]

    async def sleep(seconds):
        now[0] += seconds

    sandbox = open_sandbox(tmp_path, build_seconds=60, clock=lambda: now[0])
    world = World(tmp_path, sandbox, sleep=sleep)
    yield world
    world.close()


def test_each_step_waits_for_manila(slow_world):
    def deploy(**properties):
        outputs = {"outputs": {"it": {"value": {"get_attr": ["files", "show"]}}}}
        shown = slow_world.deploy(json.dumps(json.loads(share(**properties)) | outputs))["it"]
        return shown["status"], shown["size"]

    assert deploy() == ("available", 2)
    assert deploy(size=3, access_rules=[OFFICE]) == ("available", 3)
    deploy(size=3, access_rules=[OFFICE | {"access_level": "ro"}])
    assert rules(slow_world) == {"10.0.0.0/24": ("ro", "active")}
    assert slow_world.down().succeeded
    assert slow_world.transport.objects() == []


def test_another_clouds_type_network_and_snapshot_are_stood_in_for(world):
    world.deploy(share(share_type="cephfs", share_network="theirs", snapshot="last-night"))
    assert [each.kind for each in world.sandbox.objects()] == ["share"]
