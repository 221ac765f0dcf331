"""One plan of a stage foretells what `up` does in each of its stacks."""

import os
from random import Random

import pytest

from hotplate.app.stages.running import approved_stage
from tests.plan.test_truth import fates
from tests.support.projects import NAMES, StageOnWorld, changed, random_project, why_failed
from tests.support.world import World

SEEDS = range(int(os.environ.get("HOTPLATE_TEST_PROJECTS", "16")))  # `make soak` runs more


def tokens(world, name):
    rows = world.rows(name) if world.store.find(name) else {}
    return {address: row.idempotency_key for address, row in rows.items()}


def last_event(world, name):
    return world.events(name)[-1].id if world.store.find(name) else 0


def assert_as_planned(world, prepared, before, seen):
    name, plan = prepared.stack.name, prepared.plan
    happened = fates(before, tokens(world, name))
    events = world.store.events(prepared.stack.id, after=seen)
    updated = {str(e.address) for e in events if e.address and e.state == "UPDATE_COMPLETE"}
    planned = {(str(each.address), each.action) for each in plan.changes}
    # Where a group's size is not known, one member stands for all that may come.
    may_come = {at.rpartition("/")[0] for at, action in planned if action == "create"} & {
        str(each.address.parent) for each in plan.changes if each.address[1:] and not each.certain
    }
    for address, fate in happened.items():
        joins = fate == "create" and address.rpartition("/")[0] in may_come
        assert joins or (address, fate) in planned, f"{name}: an unplanned {fate} of {address}"
    leaves = {address for address, row in world.rows(name).items() if not row.nests}
    assert updated & leaves <= {address for address, _ in planned}, name
    for change in (each for each in plan.changes if each.certain):
        address = str(change.address)
        if change.action == "update":
            assert address in updated and address not in happened, f"{name}: {address}"
        else:
            assert happened.get(address) == change.action, f"{name}: {address}"


@pytest.mark.parametrize("seed", SEEDS)
def test_what_happens_in_any_stack_was_planned_and_what_is_certain_happens(seed, tmp_path):
    world, random = World(tmp_path), Random(seed)
    stage, project = StageOnWorld(world), random_project(random)
    for _ in range(3):
        plan = stage.plan(project)
        names = [NAMES.stacks[key] for key in project]
        before = {name: (tokens(world, name), last_event(world, name)) for name in names}
        # A stack that is planned again is not held to the plan, which would stop it from straying.
        results = stage.run(approved_stage(plan, ["*"]), bind=lambda _, again: again)
        assert why_failed(results) == {}
        for each in plan.stacks:
            assert_as_planned(world, each.prepared, *before[each.prepared.stack.name])
        assert [
            each.prepared.plan.changes
            for each in stage.plan(project).stacks
            if each.prepared.plan.changes
        ] == []
        project = changed(random, project)


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_holding_each_stack_to_the_plan_stops_nothing_that_was_planned(seed, tmp_path):
    world, random = World(tmp_path), Random(seed)
    stage, project = StageOnWorld(world), random_project(random)
    for _ in range(3):
        assert why_failed(stage.run(approved_stage(stage.plan(project), ["*"]))) == {}
        project = changed(random, project)
    assert why_failed(stage.run(approved_stage(stage.plan_deletion()))) == {}
    assert world.sandbox.objects() == []
