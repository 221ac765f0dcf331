"""One plan for the stacks of a stage. What one stack will change is unknown to its readers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from hotplate.address import Address
from hotplate.app import deploy
from hotplate.app.refusals import StageRefusedError
from hotplate.app.review import Review, review
from hotplate.app.stages.deployed import DeployedStage, as_member
from hotplate.app.stages.inputs import (
    Input,
    bundle_with,
    planned_input,
    stored_input,
    with_upstream_causes,
)
from hotplate.app.stages.request import StageNames, StageRequest, StageStack
from hotplate.app.workspace import CloudChoice, Target, Workspace
from hotplate.check import check
from hotplate.cloud.transport import Transport
from hotplate.engine.engine import Engine
from hotplate.engine.preparing.adoptions import objects_adopted
from hotplate.engine.preparing.identity import new_stack
from hotplate.engine.preparing.prepared import PreparedOperation, RefusedError
from hotplate.engine.preparing.readers import left_standing
from hotplate.errors import ConflictError
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.program import Program
from hotplate.language.types import ERROR
from hotplate.language.values import Unknown, has_unknown
from hotplate.state.membership import Membership
from hotplate.state.options import PlanOptions
from hotplate.state.records import Settings, Stack
from hotplate.tree.graph import in_order, reachable


class PlannedStack(NamedTuple):
    """One stack's part in the plan of a stage."""

    key: str
    target: Target
    prepared: (
        PreparedOperation  # its bundle may hold `Unknown`, and then cannot be applied as it is
    )
    source: StageStack | None = None  # None in a delete
    after: Sequence[str] = ()  # the keys of those that it waits for
    readers: Sequence[str] = ()  # of those that must be updated before it deletes anything


class StagePlan(NamedTuple):
    """All that an operation on a stage is expected to do."""

    stage: StageNames
    stacks: Sequence[PlannedStack]  # each after those that it waits for
    left: Sequence[Stack] = ()  # deployed in this stage, no longer in the file, and not touched
    absent: Sequence[str] = ()  # the keys of those that a delete does not find
    # The keys of the stacks outside this plan that read one which it changes.
    behind: Sequence[str] = ()


def reviews_of(plan: StagePlan) -> dict[str, Review]:
    """The remarks on each stack's plan, by its key."""
    return {
        each.key: review(each.target.engine, each.target.transport, each.prepared)
        for each in plan.stacks
    }


def plan_stage(
    workspace: Workspace,
    request: StageRequest,
    cloud: CloudChoice,
    configure: Callable[[Settings], Settings] = lambda settings: settings,
) -> StagePlan:
    """Check and plan each stack's update or create. `configure` may change its settings."""
    deployed = DeployedStage(workspace.store, request.stage)
    planner = _Planner(workspace.engine, deployed, deployed.log_in(workspace, cloud), request)
    refusals = []
    for source in request.stacks:
        try:
            planner.add(source, configure)
        except RefusedError as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0] if len(refusals) == 1 else StageRefusedError(refusals)
    stacks = _with_readers(list(planner.planned.values()))
    return StagePlan(request.stage, stacks, deployed.left, behind=_behind(deployed, stacks))


class _Planner:
    """Plans the stacks in order, each with what the earlier ones' outputs will be."""

    def __init__(
        self, engine: Engine, deployed: DeployedStage, transport: Transport, request: StageRequest
    ) -> None:
        self._engine, self._deployed, self._transport = engine, deployed, transport
        self._names = request.stage.stacks
        self._stored = deployed.selected([each.key for each in request.stacks])
        self._reads = {
            self._names[each.key]: {(self._names[key], out) for key, out in each.reads.values()}
            for each in request.stacks
        }
        self._adopted: dict[tuple[object, ...], tuple[str, Address]] = {}  # by whom, and as what
        self.planned: dict[str, PlannedStack] = {}

    def add(self, source: StageStack, configure: Callable[[Settings], Settings]) -> None:
        """Plan the stack. If one that it reads has been refused, it can only be checked."""
        engine, name = self._engine, self._names[source.key]
        inputs = {parameter: self._input(source, parameter) for parameter in source.reads}
        if any(self._has_no_plan(each.stack) for each in source.reads.values()):
            self._check(source, inputs)
            return
        if (stack := self._stored[source.key]) is None:
            stack = new_stack(name, self._transport.identity)
            stack = stack._replace(id=source.new_id or stack.id)
        after = list(
            {each.stack: None for each in source.reads.values() if each.stack in self.planned}
        )
        coming = frozenset[str]().union(
            *(self.planned[key].prepared.plan.own_names for key in after)
        )
        settings = configure(source.request.settings or stack.settings)
        if source.ruleset is not None:
            settings = deploy.with_ruleset(settings, source.ruleset)
        request = source.request._replace(
            settings=settings.evolve(ignored_codes=list(source.request.ignore)),
            outputs={out for reads in self._reads.values() for of, out in reads if of == name},
            together=self._reads.keys(),
        )
        target = Target(engine, stack, self._transport)
        source = source._replace(request=request)
        request = request._replace(bundle=bundle_with(source, inputs, engine.limits), coming=coming)
        prepared = deploy.prepare_up(*target, request)
        self._note_adoptions(source, prepared)
        membership = self._deployed.membership(stack, source)
        plan = with_upstream_causes(prepared.plan, source, inputs)
        plan = plan._replace(restated=[*plan.restated, *_changed_inputs(stack, membership)])
        prepared = as_member(prepared, membership)._replace(plan=plan)
        self.planned[source.key] = PlannedStack(source.key, target, prepared, source, after)

    def _has_no_plan(self, key: str) -> bool:
        """Whether an earlier stack of the request has been refused, or reads one that has."""
        return key in self._stored and key not in self.planned

    def _check(self, source: StageStack, inputs: Mapping[str, Input | Diagnostic]) -> None:
        limits = self._engine.limits
        program = Program(bundle_with(source, inputs, limits), limits)
        findings = check(program, ignore=source.request.ignore, complete=True)
        if any(each.severity == "error" for each in findings):
            raise RefusedError(findings, program)

    def _note_adoptions(self, source: StageStack, prepared: PreparedOperation) -> None:
        """Raise if an earlier stack adopts the same object, which the state cannot tell yet."""
        adopt, declarations = prepared.options.adopt, source.request.declarations
        for identity, address in objects_adopted(prepared.plan, adopt).items():
            key, first = self._adopted.setdefault(identity, (source.key, address))
            if key != source.key and declarations is not None:
                both = f"{first} of {key} and {address} of {source.key}"
                message = f"{adopt[str(address)]} cannot be both {both}"
                raise ConflictError(declarations.about("adopt", str(address), message))

    def _input(self, source: StageStack, parameter: str) -> Input | Diagnostic:
        output, span = source.reads[parameter], source.places.parameters[parameter]
        if self._has_no_plan(output.stack):
            return Input(Unknown(ERROR), secret=False)
        if (upstream := self.planned.get(output.stack)) is not None:
            return planned_input(upstream.prepared, output, span)
        return stored_input(self._engine, self._deployed.stacks.get(output.stack), output, span)


def _changed_inputs(stack: Stack, membership: Membership) -> list[str]:
    """The links that come, go or lead elsewhere. They bind other stacks, whatever their values."""
    if not stack.version:
        return []
    old = stack.settings.membership.inputs if stack.settings.membership else {}
    new = membership.inputs
    return [f"input {name}" for name in sorted(old | new) if old.get(name) != new.get(name)]


def _with_readers(stacks: Sequence[PlannedStack]) -> list[PlannedStack]:
    """The stacks, each with those that may still use what it is to delete."""
    keys = {each.target.stack.name: each.key for each in stacks}
    readers: dict[str, list[str]] = {each.key: [] for each in stacks}
    for each in stacks:
        for key in each.after:
            readers[key].append(each.key)
    for each in stacks:
        former = {keys[link.stack] for link in each.target.stack.links if link.stack in keys}
        for key in sorted(former.difference(each.after)):
            # It has stopped reading that one. If that one reads it now, they cannot both wait.
            if key not in reachable([each.key], readers.__getitem__):
                readers[key].append(each.key)
    by_key = {each.key: each for each in stacks}
    for each in (each for each in stacks if each.prepared.plan.destroys):
        below = sorted(reachable(readers[each.key], readers.__getitem__))
        by_key[each.key] = _waiting_for(each, [by_key[key] for key in below])
    return list(by_key.values())


def _waiting_for(planned: PlannedStack, readers: Sequence[PlannedStack]) -> PlannedStack:
    """A stack that destroys something. It waits for the readers that change, or cannot go on."""
    prepared, plan = planned.prepared, planned.prepared.plan
    deployed = [each for each in readers if each.target.stack.version]
    stuck = [found for each in deployed for found in left_standing(prepared, each.prepared)]
    return planned._replace(
        prepared=prepared._replace(plan=plan._replace(obstacles=[*plan.obstacles, *stuck])),
        readers=[each.key for each in deployed if each.prepared.plan.changes],
    )


def _behind(deployed: DeployedStage, stacks: Sequence[PlannedStack]) -> list[str]:
    changing = {
        (each.target.stack.name, name)
        for each in stacks
        for name, output in each.prepared.plan.outputs.items()
        if output.parameters or output.resources or has_unknown(output.value)
    }
    planned = {each.key for each in stacks}
    return [
        key
        for key, stack in deployed.stacks.items()
        if key not in planned and any((link.stack, link.output) in changing for link in stack.links)
    ]


def plan_stage_deletion(
    workspace: Workspace,
    stage: StageNames,
    keys: Sequence[str],
    cloud: CloudChoice,
    options: PlanOptions,
) -> StagePlan:
    """The delete of these stacks or, with none, of all in the file. It reads only the state."""
    deployed = DeployedStage(workspace.store, stage)
    selected = deployed.selected(keys)
    absent = [key for key, stack in selected.items() if stack is None]
    # A stack that has left the file goes by its key and by its name, and may be given both ways.
    stacks = dict({s.id: (key, s) for key, s in selected.items() if s is not None}.values())
    going = {stack.name for stack in stacks.values()}
    left = [each for each in deployed.left if each.name not in going]
    if not stacks:
        return StagePlan(stage, [], left, absent)
    transport, planned = deployed.log_in(workspace, cloud), []
    for key, after in _readers_first(stacks).items():
        target = Target(workspace.engine, stacks[key], transport)
        prepared = deploy.prepare_down(*target, options, together=going)
        planned.append(PlannedStack(key, target, prepared, after=after))
    return StagePlan(stage, planned, left, absent)


def _readers_first(stacks: Mapping[str, Stack]) -> dict[str, list[str]]:
    """Each stack with its readers, and after them."""
    keys = {stack.name: key for key, stack in stacks.items()}
    readers: dict[str, list[str]] = {key: [] for key in stacks}
    for key, stack in stacks.items():
        for name in {link.stack for link in stack.links} & keys.keys():
            readers[keys[name]].append(key)
    order, cycles = in_order(readers)
    for cycle in cycles:
        readers[cycle[-1]].remove(cycle[0])
    return {key: readers[key] for key in order}
