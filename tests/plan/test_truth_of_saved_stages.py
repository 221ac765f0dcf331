"""The saved plan of a random stage does what it showed, though it is run again after crashes."""

from random import Random

import pytest

from hotplate.app import CloudChoice
from hotplate.app.saved_plans.applying import Manner
from hotplate.app.saved_plans.records import read_plan, write_plan
from hotplate.app.saved_plans.stages import prepare_saved_stage, saved_stage_plan
from hotplate.app.stages.planning import reviews_of
from hotplate.store.store import StalePlanError
from tests.plan.test_truth_across_stacks import SEEDS, assert_as_planned, last_event, tokens
from tests.support.faults import FragileWorld
from tests.support.projects import NAMES, StageOnWorld, changed, random_project, why_failed


def apply(stage, file, fault, at):
    """Whether the fault has struck. If not, the run must have succeeded."""
    saved = read_plan(stage.workspace, file)
    try:
        plan, bind, _ = prepare_saved_stage(stage.workspace, saved, CloudChoice(), Manner(["*"]))
    except StalePlanError as refusal:
        assert "applied already" in refusal.message  # the last fault came after the last change
        return False
    stage.world.transport.arm(fault, at)
    results = stage.run(plan, bind=bind)
    struck = stage.world.disarm()
    assert struck or why_failed(results) == {}
    return struck


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_what_happens_was_in_the_saved_plan_and_what_is_certain_happens(seed, tmp_path):
    world, random, file = FragileWorld(tmp_path), Random(seed), tmp_path / "stage.plan"
    stage, project = StageOnWorld(world), random_project(random)
    for _ in range(3):
        plan, sandbox = stage.plan(project), CloudChoice(sandbox=True)
        saved = saved_stage_plan(stage.workspace, plan, reviews_of(plan), sandbox, None)
        write_plan(stage.workspace, file, saved)
        names = [NAMES.stacks[key] for key in project]
        before = {name: (tokens(world, name), last_event(world, name)) for name in names}
        for fault in (*random.choices(["crash before", "crash after"], k=2), None):
            if not apply(stage, file, fault, random.randrange(60)):
                break
        for each in plan.stacks:
            assert_as_planned(world, each.prepared, *before[each.prepared.stack.name])
        assert not any(each.prepared.plan.changes for each in stage.plan(project).stacks)
        project = changed(random, project)
