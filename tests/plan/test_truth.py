"""A plan foretells what `up` does."""

import os
from contextlib import suppress
from random import Random

import pytest

from tests.support import saving
from tests.support.faults import Crash, FragileWorld, breaks
from tests.support.trees import random_update
from tests.support.world import World


def tokens(world):
    return {address: row.idempotency_key for address, row in world.rows().items()}


def fates(before, after):
    """What became of each address, by the token of its physical resource."""
    made = {address: "replace" if address in before else "create" for address in after}
    changed = {address: made[address] for address in after if after[address] != before.get(address)}
    return changed | dict.fromkeys(before.keys() - after.keys(), "delete")


@pytest.mark.parametrize("seed", range(40))
def test_what_happens_was_planned_and_what_is_certain_happens(seed, tmp_path):
    world, (old, new) = World(tmp_path), random_update(seed)
    world.deploy(old)
    before, seen = tokens(world), world.events()[-1].id
    prepared = world.prepare(new)
    # Without approval, which would stop it from straying.
    outcome = world.engine.apply(prepared, world.transport)
    assert outcome.succeeded, outcome.stack.reason
    assert_as_planned(world, prepared, before, seen)
    assert world.plan(new) == {}


@pytest.mark.parametrize("seed", range(int(os.environ.get("HOTPLATE_TEST_SAVED_PLANS", "20"))))
def test_so_it_is_with_a_saved_plan_that_is_run_again_after_each_crash(seed, tmp_path):
    world, random = FragileWorld(tmp_path), Random(seed)
    for bundle in random_update(seed):
        before, seen = (tokens(world), world.events()[-1].id) if world.store.stacks() else ({}, 0)
        file = saving.save(world, prepared := world.prepare(bundle))
        for fault in (*random.choices(["crash before", "crash after"], k=seed % 3), None):
            world.transport.arm(fault, random.randrange(30))
            with suppress(Crash):
                outcome = saving.apply(world, file)
                assert outcome.succeeded, outcome.stack.reason
            world.transport.arm(None, 0)
            if any(
                each.status == "COMPLETE"
                for each in world.store.stacks()
                if each.operation > prepared.stack.operation
            ):
                break
        assert_as_planned(world, prepared, before, seen)
        assert world.plan(bundle) == {}


def test_a_server_gives_up_a_port_again_that_was_deleted_before_a_crash(tmp_path):
    world, (old, new) = FragileWorld(tmp_path), random_update(13)  # its subnet overlaps the next
    world.deploy(old)
    for _ in breaks(world, "crash after", lambda: world.up(new)):
        world.deploy(new)


def assert_as_planned(world, prepared, before, seen):
    happened = fates(before, tokens(world))
    events = world.store.events(prepared.stack.id, after=seen)
    updated = {str(event.address) for event in events if event.state == "UPDATE_COMPLETE"}
    planned = {str(change.address): change for change in prepared.plan.changes}
    for address, fate in happened.items():
        assert address in planned, f"{address}: an unplanned {fate}"
        assert planned[address].action == fate, address
    for address, change in planned.items():
        if change.certain and change.action == "update":
            assert address in updated and address not in happened, address
        elif change.certain:
            assert happened.get(address) == change.action, address
    leaves = {address for address, row in world.rows().items() if not row.nests}
    assert updated & leaves <= planned.keys()
