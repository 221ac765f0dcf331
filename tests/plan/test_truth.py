"""A plan foretells what `up` does."""

import pytest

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

    happened = fates(before, tokens(world))
    events = world.store.events(outcome.stack.id, after=seen)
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
    assert world.plan(new) == {}
