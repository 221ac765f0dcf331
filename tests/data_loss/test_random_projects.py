"""Random commands on random projects, with crashes, destroy only what one plan showed.

What was destroyed is the sandbox's own record. A colleague sometimes changes a stack between a
plan and its run, so that a reader's inputs are no longer those that were planned.
"""

import os
from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from hotplate.app.approval import approved
from hotplate.app.stages.running import approved_stage, as_shown
from hotplate.errors import HotplateError
from hotplate.store.invariants import violations
from tests.support.faults import FAULTS, FragileWorld
from tests.support.projects import (
    NAMES,
    StageOnWorld,
    changed,
    random_project,
    reads_of,
    why_failed,
)

SEEDS = range(int(os.environ.get("HOTPLATE_TEST_PROJECTS", "8")))  # `make soak` runs more
COMMANDS = 10


class Team:
    """People who deploy one stage, and check what each run destroyed."""

    def __init__(self, home, seed, bind=as_shown):
        self.world, self.random, self.bind = FragileWorld(home), Random(seed), bind
        self.stage, self.project = StageOnWorld(self.world), random_project(self.random)
        self.reads = {}  # by stack: those that it read when it last completed, and is to read now
        self.tally = Counter()

    def work(self):
        self.carry_out(self.stage.plan(self.project), ["*"], breaks=False)
        for _ in range(COMMANDS):
            command = self.random.choice([self.up] * 3 + [self.race] * 2 + [self.down])
            try:
                command()
            except HotplateError as refusal:
                self.tally[type(refusal).__name__] += 1
        self.finish()

    def some_keys(self):
        return sorted(self.random.sample(list(self.project), self.random.randint(1, 2)))

    def up(self):
        random = self.random
        self.project = changed(random, self.project, knobs=3)
        project = {
            key: each | {"fail": random.random() < 0.1} for key, each in self.project.items()
        }
        keys = random.choice([(), (), self.some_keys()])
        plan = self.stage.plan(project, keys, roll_back_on_failure=random.random() < 0.3)
        self.carry_out(plan, random.choice([[], ["*"], ["*"], ["data"], ["b:*", "disks"]]))

    def race(self):
        """Plan the readers, let the first stack change, and only then run the plan."""
        plan = self.stage.plan(self.project, list(self.project)[1:])
        self.project["a"] |= {
            "size": self.random.choice("012"),
            "image": self.random.choice(["cirros", "cirros-next"]),
        }
        self.carry_out(self.stage.plan(self.project, ["a"]), ["*"], breaks=False)
        self.carry_out(plan, ["*"], breaks=False)

    def down(self):
        self.carry_out(self.stage.plan_deletion(self.some_keys()), [])

    def finish(self):
        """No sequence leaves a stage that cannot be brought up to date, and then deleted."""
        assert why_failed(self.carry_out(self.stage.plan(self.project), ["*"], breaks=False)) == {}
        assert why_failed(self.carry_out(self.stage.plan_deletion(), [], breaks=False)) == {}
        assert self.world.sandbox.objects() == []
        self.world.close()

    def carry_out(self, plan, allowed, breaks=True):
        world = self.world
        older, seen = {each.id for each in world.sandbox.objects()}, len(world.sandbox.losses())
        shown = self.shown_in(plan)
        plan = approved_stage(plan, allowed)
        if breaks and self.random.random() < 0.4:
            world.transport.arm(self.random.choice(FAULTS), self.random.randrange(80))
        results = self.stage.run(plan, bind=self.bind)
        self.tally["faults"] += world.disarm()
        self.tally.update(type(each.error).__name__ for each in results.values() if each.error)
        for kind, id, fate in world.sandbox.losses()[seen:]:
            if id in older:
                self.tally[f"{fate} {kind}"] += 1
                assert id in shown, f"{kind} {id} was {fate}, and no plan showed that"
                assert kind != "volume" or is_allowed(allowed, *shown[id]), f"nobody allowed {id}"
        self.check_stacks(plan, results)
        return results

    def shown_in(self, plan):
        """By id, the stack and the address of all that may go, and whether that was asked."""
        shown = {}
        for each in plan.stacks:
            rows = each.prepared.state.rows
            for change in (c for c in each.prepared.plan.changes if c.serial is not None):
                place = each.key, str(change.address), each.source is None
                shown |= dict.fromkeys(self.ids_of(rows[change.serial]), place)
        return shown

    def ids_of(self, row):
        """Where the stack has not heard of its object yet, all that no stack knows."""
        if row.physical_id is not None:
            return [row.physical_id]
        store = self.world.store
        known = {each.physical_id for stack in store.stacks() for each in store.rows(stack.id)}
        return [each.id for each in self.world.sandbox.objects() if each.id not in known]

    def check_stacks(self, plan, results):
        """Each stack is consistent, and all those that it reads are there."""
        store = self.world.store
        for each in (each for each in plan.stacks if each.source is not None):
            if results[each.key].succeeded:
                self.reads[each.key] = {key for key, _ in each.source.reads.values()}
            elif each.key in self.reads:
                self.reads[each.key] &= {
                    key for key, _ in reads_of(self.project[each.key]).values()
                }
        for key in self.project:
            if (stack := store.find(NAMES.stacks[key])) is None:
                self.reads.pop(key, None)
                continue
            assert list(violations(store, stack)) == []
            for source in self.reads.get(key, ()):
                assert store.find(NAMES.stacks[source]), f"{source} is gone, and {key} reads it"


def is_allowed(patterns, key, address, asked_for):
    return asked_for or not {"*", f"{key}:*", address.split("/")[0]}.isdisjoint(patterns)


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_destroyed_in_any_stack_that_was_not_shown_and_approved(tmp_path, seed):
    Team(tmp_path, seed).work()


def test_the_sequences_reach_losses_refusals_and_stale_inputs(tmp_path):
    expected = ["deleted volume", "deleted server", "deleted network", "faults"]
    expected += ["DataLossError", "ConflictError", "StalePlanError"]
    tally = Counter()
    for seed in range(30):
        (team := Team(tmp_path / str(seed), seed)).work()
        if all((tally := tally + team.tally)[each] for each in expected):
            return
    pytest.fail(f"never reached: {[each for each in expected if not tally[each]]}")


def test_it_fails_if_a_reader_is_not_held_to_the_plan(tmp_path):
    def unbound(_, again):
        return approved(again, ["*"])

    with pytest.raises(AssertionError, match="no plan showed that"):
        for seed in range(30):
            with suppress(HotplateError):
                Team(tmp_path / str(seed), seed, unbound).work()
