"""An operation with no timeout ends after an hour without progress."""

import pytest

from hotplate.cloud.transport import Response
from tests.support.compute import failure, kinds, live_volume, template, volume
from tests.support.quirks import quirky_world
from tests.support.virtual_time import now


@pytest.fixture
def world(tmp_path):
    with quirky_world(tmp_path) as world:
        yield world


def slow(seconds, after=None):
    properties = {"wait_secs": seconds, "value": {"get_attr": [after, "output"]} if after else ""}
    return "OS::Heat::TestResource", properties


def test_a_resource_that_never_ends_is_given_an_hour(world):
    reason = failure(world.up(template(endless=slow(-1))))
    assert reason == "Timed out: nothing has progressed for 60 minutes"


def test_steady_progress_and_the_templates_own_waits_may_take_longer(world):
    delay = "OS::Heat::Delay", {"min_wait": 10_000}
    world.deploy(template(a=slow(3000), b=slow(3000, "a"), c=slow(3000, "b")))
    world.deploy(template(delay=delay))


def test_a_hook_waits_for_as_long_as_its_person_takes(world, monkeypatch):
    hooked = "resource_registry: {resources: {it: {hooks: pre-create}}}"
    read_inbox = world.store.read_inbox

    def cleared_after_two_hours(stack_id):
        waiting = world.store.waiting_rows(stack_id)
        if waiting and now() > 7200:
            world.engine.send(stack_id, "clear-hook", waiting[0].serial, "pre-create")
        return read_inbox(stack_id)

    monkeypatch.setattr(world.store, "read_inbox", cleared_after_two_hours)
    world.deploy(template(it=volume()), files={"e.yaml": hooked}, environments=["e.yaml"])
    assert world.transport.last_call_at > 7200


def test_a_stuck_object_says_so_and_the_next_run_goes_on_with_it(world):
    world.transport.patch("GET block-storage /volumes", status="creating")
    reason = failure(world.up(template(volume=volume())))
    what = f"volume {world.ids()['volume']} to be at rest: it is creating"
    assert reason.endswith(f"Gave up after 60 minutes of waiting for {what}")
    assert [each.reason for each in world.events()].count(f"Waiting for {what}") == 1
    world.transport.quirks.clear()
    world.deploy()
    assert kinds(world) == ["volume"]


@pytest.mark.parametrize("hours", [0.5, 2])
def test_a_timeout_takes_the_place_of_the_hour(hours, world):
    def building(request):
        body = world.sandbox.handle(request).body
        status = "creating" if now() < 4000 else "available"
        return Response(200, {"volume": body["volume"] | {"status": status}})

    world.transport.on("GET block-storage /volumes/[0-9a-f]{8}", building)
    outcome = world.up(template(volume=volume()), timeout=hours * 3600)
    assert outcome.succeeded == (hours == 2)
    if not outcome.succeeded:
        what = f"volume {live_volume(world)['id']} to be at rest: it is creating"
        assert outcome.stack.reason == "Timed out"
        assert world.rows()["volume"].reason.endswith(f"(timed out) while waiting for {what}")
