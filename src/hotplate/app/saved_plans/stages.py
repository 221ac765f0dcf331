"""The saved plan of a stage, which is applied with neither hotplate.toml nor a template at hand."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from hotplate.app.approval import data_loss_error
from hotplate.app.review import Review
from hotplate.app.saved_plans.applying import Manner, bound, request_for, standings
from hotplate.app.saved_plans.records import SavedPlan, SavedStage, Source
from hotplate.app.saved_plans.saving import saved_plan, saved_stack
from hotplate.app.saved_plans.staleness import Progress, found_as, standing_of
from hotplate.app.stages.deployed import DeployedStage
from hotplate.app.stages.planning import PlannedStack, StagePlan, plan_stage
from hotplate.app.stages.request import StageRequest, StageStack
from hotplate.app.stages.running import Bind, patterns_for, stage_needs
from hotplate.app.workspace import CloudChoice, Workspace
from hotplate.engine.preparing.identity import check_cloud
from hotplate.engine.preparing.prepared import PreparedOperation
from hotplate.state.records import Stack
from hotplate.store.store import StalePlanError


class StageToRun(NamedTuple):
    """What is left to do of a stage's saved plan."""

    plan: StagePlan  # approved
    bind: Bind  # for `run_stage`
    applied: Mapping[str, Stack]  # by key: those that an earlier run has finished


def saved_stage_plan(
    workspace: Workspace,
    plan: StagePlan,
    reviews: Mapping[str, Review],
    cloud: CloudChoice,
    state: str | None,
) -> SavedPlan:
    """`state` is the URL that the stage names, if it names one."""
    engine, stacks, sources = workspace.engine, [], {}
    for each in plan.stacks:
        assert each.source is not None
        request, review = each.source.request, reviews[each.key]
        stacks.append(saved_stack(engine, each.key, request, each.prepared, review))
        sources[each.key] = Source(each.source.reads, each.source.places)
    read = {output.stack for each in sources.values() for output in each.reads.values()}
    deployed = DeployedStage(workspace.store, plan.stage).stacks
    others = [found_as(engine, deployed[key]) for key in sorted(read - sources.keys())]
    stage = SavedStage(plan.stage, cloud, state, sources, others, plan.left, plan.behind)
    return saved_plan(workspace, stacks)._replace(stage=stage)


def prepare_saved_stage(
    workspace: Workspace, saved: SavedPlan, cloud: CloudChoice, manner: Manner
) -> StageToRun:
    """Plan the stage again, and approve that. If any stack's part is refused, all of it is."""
    stage, parts = saved.stage, {each.key: each for each in saved.stacks}
    assert stage is not None
    now = standings(workspace, saved)
    for other in stage.others:
        standing_of(workspace.engine, saved.id, other)
    if missing := stage_needs(saved.as_stage_plan(workspace.limits), manner.allow_data_loss):
        raise data_loss_error(missing)
    applied = {key: each.stack for key, each in now.items() if each.progress is Progress.APPLIED}
    remaining = [
        StageStack(
            key, request_for(each, now[key].stack, manner), *stage.sources[key], each.found.stack.id
        )
        for key, each in parts.items()
        if key not in applied
    ]

    def bind(planned: PlannedStack, prepared: PreparedOperation) -> PreparedOperation:
        allowed = patterns_for(planned.key, manner.allow_data_loss)
        return bound(workspace.store, saved.id, parts[planned.key], prepared, allowed)

    cloud = stage.cloud if cloud == CloudChoice() else cloud
    plan = plan_stage(workspace, StageRequest(stage.names, remaining), cloud)
    for each in plan.stacks:
        _refuse_unless_same(now[each.key].stack, each)
    stacks = [each._replace(prepared=bind(each, each.prepared)) for each in plan.stacks]
    return StageToRun(plan._replace(stacks=stacks), bind, applied)


def _refuse_unless_same(checked: Stack, planned: PlannedStack) -> None:
    """The stack was read once to see that it has not changed, and again to be planned."""
    check_cloud(checked, planned.target.transport.identity)
    stack = planned.target.stack
    if (stack.id, stack.version) != (checked.id, checked.version):
        message = f"the plan of stack {stack.name} is stale: it has just been changed"
        raise StalePlanError(message, "Nothing was changed. Make a new plan.")
