"""The plan for a stack that stays in Heat: what Heat will do in an update, and where it will fail.

It is the usual plan of the stack's mirror. This module holds all the ways in which Heat departs
from that.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path

from hotplate.catalog import ResourceType, named_objects, resource_type
from hotplate.check import Ruleset, check
from hotplate.check.explanations import explanation
from hotplate.cloud.transport import Transport
from hotplate.drivers import lookup
from hotplate.drivers.base import Driver, Effect, Loss, Planning
from hotplate.engine.engine import Engine
from hotplate.engine.preparing.losses import with_losses
from hotplate.engine.preparing.prepared import PreparedOperation, RefusedError, Request
from hotplate.engine.preparing.preparer import immutable_changes, missing_objects
from hotplate.engine.preparing.verdicts import with_verdicts
from hotplate.engine.reading.reader import StateReader
from hotplate.engine.runtime.policies import ruleset_of
from hotplate.errors import HotplateError, SuspendedError
from hotplate.importing.mirror import Mirror, program_with
from hotplate.language.bundle import Bundle, is_url, resolve_name
from hotplate.language.diagnostics import Diagnostic, Span, TemplateError
from hotplate.language.program import Program
from hotplate.language.values import Properties, Unknown, Value
from hotplate.plan.changes import Change, Obstacle, Plan
from hotplate.plan.claims import Claims
from hotplate.plan.planner import Goal, make_plan
from hotplate.plan.policies import SNAPSHOT_POLICY, is_retained
from hotplate.plan.stack_state import (
    UNDRIVEN_DRIVER,
    StackState,
    driver_of,
    driver_of_type,
    loss_of,
)
from hotplate.plan.state_values import root_parameters
from hotplate.state.options import PlanOptions
from hotplate.state.records import FAILED, IN_PROGRESS, SUSPEND, UPDATE
from hotplate.state.resources import ResourceState
from hotplate.tree.groups import GROUP_KINDS

_CONTAINER = "OS::Swift::Container"
# Heat looks whether a failed resource of these types is healthy. Any other it replaces.
_LOOKED_AT = ("OS::Nova::Server", "OS::Cinder::Volume", "OS::Neutron::")
# Heat makes a replacement first. It frees these claims beforehand, or the cloud hands them on.
_HANDED_ON = ("association", "server's floating IP", "port's floating IP", "quota")
_FREED_FOR_A_SUCCESSOR = ("address", "server port")
_SURE_TO_COLLIDE = ("key pair", "range", "volume", "zone", "record set", "MAC address")
_WITH_STORED_DATA = (
    "AWS::RDS::DBInstance",
    "OS::Magnum::Cluster",
    "OS::Trove::Cluster",
    "OS::Trove::Instance",
)


class _AsInHeat(Driver):
    """A driver's answers to the plan, where Heat's would be different."""

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        return {}

    def effect(self, kind: ResourceType, name: str, old: Properties, new: Properties) -> Effect:
        if kind.name == _CONTAINER:
            return Planning.effect(self, kind, name, old, new)
        return super().effect(kind, name, old, new)


@cache
def _driver_in_heat(type_name: str) -> Driver:
    own = type(driver_of_type(type_name) or UNDRIVEN_DRIVER)
    driver: Driver = type(own.__name__, (_AsInHeat, own), {})()
    return driver


async def forecast(
    engine: Engine, mirror: Mirror, transport: Transport, request: Request
) -> PreparedOperation:
    """The update that Heat would make. It cannot be applied."""
    stack, limits = mirror.stack, engine.limits
    if stack.action == SUSPEND:
        raise SuspendedError("Heat refuses to update a suspended stack", "Resume it first.")
    stored = engine.store.bundle(stack.id, stack.revision)
    previous = program_with(stored, limits, mirror.unreadable)
    assert request.bundle is not None
    given = request.bundle._replace(parameters_win=False)
    if request.existing:
        program = program_with(_patched(stored, given, engine), limits, mirror.unreadable)
    else:
        program = Program(given, limits)
    settings = request.settings or stack.settings
    ruleset, ignore = ruleset_of(settings), settings.ignored_codes
    checked = check(program, ignore=ignore, complete=True, ruleset=Ruleset(ruleset.select))
    findings = list(map(_as_for_heat, checked))
    findings += [*_immutable_changes(previous, program), *_overruled(given, program)]
    if any(each.severity == "error" for each in findings):
        raise RefusedError(findings, program)
    state = _state_of(engine, mirror, stored, given)
    reader = StateReader(engine.store, stack, state, engine.cloud(transport))
    plan = await _plan(reader, program, previous, exhaustive=bool(ruleset.policy_files))
    plan = with_verdicts(plan, ruleset, limits)
    if faults := plan.faults or await missing_objects(reader.cloud, plan.named):
        raise RefusedError([*faults, *findings], program)
    plan = await _with_heats_losses(reader, plan)
    plan = _with_failures(plan._replace(changes=_explained(plan, state)), reader, program)
    warnings = [*findings, *plan.warnings]
    bare = PreparedOperation(stack, UPDATE, program.bundle, PlanOptions(), plan, warnings)
    # Heat asks nobody before it loses data.
    return bare._replace(program=program, previous=previous, state=state, asked_for=plan.destroys)


# The inputs.


def _patched(stored: Bundle, given: Bundle, engine: Engine) -> Bundle:
    """The inputs after a PATCH, which drops the values of parameters that are gone."""
    # Heat's client names files by URL, and a template on this machine finds them by their paths.
    local = {resolve_name(name, ""): text for name, text in stored.files.items() if is_url(name)}
    bundle = stored._replace(files={**local, **stored.files}).overlaid(given)
    declared = Program(bundle, engine.limits).root.parameters
    kept = {n: v for n, v in bundle.parameters.items() if n in declared or n in given.parameters}
    return bundle._replace(parameters=kept)


def _overruled(given: Bundle, program: Program) -> Iterator[Diagnostic]:
    """With Heat's client an environment file beats `--parameter`, which with us wins."""
    for name, value in given.parameters.items():
        span = program.environment.spans.get(("parameters", name))
        if span is not None and str(program.environment.parameters[name]) != str(value):
            message = f"Heat takes {name!r} from this environment, and not from --parameter"
            yield Diagnostic("invalid-environment", message, span).as_warning()


def _as_for_heat(finding: Diagnostic) -> Diagnostic:
    """An error of check counts only if Heat refuses it too, or the user has selected its rule."""
    page = explanation(finding.code)
    return finding if page.binding or page.rule_set else finding.as_warning()


def _immutable_changes(previous: Program, program: Program) -> list[Diagnostic]:
    """Heat refuses these. It cannot be told whether it refuses one whose value is unreadable."""
    unknown = {
        name for name, each in root_parameters(previous).items() if isinstance(each, Unknown)
    }
    spans = {each.span for name, each in program.root.parameters.items() if name in unknown}
    found = immutable_changes(previous, program)
    return [each.as_warning() if each.span in spans else each for each in found]


def _state_of(engine: Engine, mirror: Mirror, stored: Bundle, given: Bundle) -> StackState:
    """The mirror's rows, with `Unknown` for each value that is in doubt."""
    folder = Path(given.origin).as_uri() if given.origin else None
    is_in_place = folder is not None and any(name.startswith(f"{folder}/") for name in stored.files)
    digest = partial(_digest, engine, is_in_place)
    state = StackState(engine.store.rows(mirror.stack.id), digest)
    for row in state.rows.values():
        contents = row.contents
        contents.properties.update({name: Unknown() for name in mirror.doubts.get(row.serial, ())})
        if (group := GROUP_KINDS.get(row.canonical_type)) is not None:
            contents.private["definition"] = state.digest(group.definition(contents.properties))
    return state


def _digest(engine: Engine, is_in_place: bool, definition: Value) -> str:
    """A member's file has a URL in Heat. From the same folder, the client would send the same."""
    if is_in_place and isinstance(definition, dict) and isinstance(definition.get("type"), str):
        definition = definition | {"type": posixpath.basename(definition["type"])}
    return engine.store.vault.key.digest(definition)


# The changes.


async def _plan(
    reader: StateReader, program: Program, previous: Program, *, exhaustive: bool
) -> Plan:
    parameters, old = root_parameters(program), root_parameters(previous)
    changed = frozenset(name for name, value in parameters.items() if old.get(name) != value)
    goal = Goal(reader.stack, program, parameters, PlanOptions(), changed, previous, exhaustive)
    goal = goal._replace(driver_for=_driver_in_heat, makes_room=False)
    healthy = await _health_of_failed(reader)

    async def plan_for(goal: Goal) -> Plan:
        try:
            return await reader.evaluate(
                lambda: make_plan(goal, reader.state, reader.cache, healthy)
            )
        except TemplateError as error:
            raise RefusedError(error.diagnostics, program) from None

    plan = await plan_for(goal)
    kept_sizes = dict(_kept_sizes(plan, reader.state))
    if await _doubt_new_spellings(reader, plan) or kept_sizes:
        plan = await plan_for(goal._replace(options=PlanOptions(resize=kept_sizes)))
    return plan


async def _health_of_failed(reader: StateReader) -> dict[int, bool]:
    healthy = {}
    for row in reader.state.rows.values():
        if row.status == FAILED and row.physical_id and not row.nests:
            is_asked = row.canonical_type.startswith(_LOOKED_AT) and not row.unhealthy
            try:
                seen = await driver_of(row).observe(reader.resource(row)) if is_asked else None
            except HotplateError:
                continue
            healthy[row.serial] = seen is not None and seen.healthy
    return healthy


def _kept_sizes(plan: Plan, state: StackState) -> Iterator[tuple[str, tuple[int, list[str]]]]:
    """Heat reads a desired capacity of 0 as none, and leaves the group at its size."""
    for change in plan.changes:
        to_zero = any((d.name, d.new) == ("desired_capacity", 0) for d in change.differences)
        if to_zero and change.nests and (row := state.at(change.address)) is not None:
            yield str(change.address), (len(state.children(row.serial)), [])


async def _doubt_new_spellings(reader: StateReader, plan: Plan) -> bool:
    """For most properties, Heat sees no change from an object's name to its id. True if any."""
    is_any = False
    for address, new in plan.wanted.items():
        row = reader.state.at(address)
        if row is None or (kind := resource_type(row.canonical_type)) is None:
            continue
        old = row.contents.properties
        before = {tuple(path): value for _, value, path in named_objects(kind, old)}
        for id_kind, value, path in list(named_objects(kind, new)):
            names = before.get(tuple(path)), value
            if names[0] != names[1] and await _are_one_object(reader, id_kind, *names):
                *within, last = path
                holder = old
                for key in within:
                    holder = holder[key]
                holder[last], is_any = Unknown(), True
    return is_any


async def _are_one_object(reader: StateReader, kind: str, *names: Value) -> bool:
    if kind not in lookup.KINDS or not all(isinstance(each, str) and each for each in names):
        return False
    try:
        return len({await lookup.resolve(reader.cloud, kind, each) for each in names}) == 1
    except HotplateError:
        return False


def _explained(plan: Plan, state: StackState) -> list[Change]:
    """The changes, with a word wherever hotplate would do otherwise."""

    def departure(change: Change) -> str:
        row = state.at(change.address)
        if row is None or change.reason:
            return change.reason
        if change.canonical_type == _CONTAINER and change.action == "replace":
            if "name" not in change.because:
                return "Heat replaces a container for any change, where hotplate updates it"
        elif change.nests and "desired_capacity" not in change.because:
            desired = row.contents.properties.get("desired_capacity")
            if desired and isinstance(desired, int) and desired != len(state.children(row.serial)):
                return f"Heat sets it back to {desired:,} members, where hotplate keeps its size"
        return ""

    return [each._replace(reason=departure(each)) for each in plan.changes]


# The losses.


async def _with_heats_losses(reader: StateReader, plan: Plan) -> Plan:
    state = reader.state
    retained = frozenset(each for each in plan.destroys if is_retained(state, state.rows[each]))
    changes = [_under_own_policy(each, state) for each in plan.changes]
    plan = plan._replace(changes=changes, retained=retained, policies={})
    plan = (await with_losses(reader, plan))._replace(obstacles=())
    return plan._replace(changes=[await _with_own_volumes(reader, plan, c) for c in plan.changes])


def _under_own_policy(change: Change, state: StackState) -> Change:
    """Heat goes by the deletion policy that a resource had, though the update gives a safer one."""
    if change.serial is None or change.rebuilds:
        return change
    row = state.rows[change.serial]
    retained, backed_up = is_retained(state, row), row.policy == SNAPSHOT_POLICY
    loss = Loss.STORED if row.canonical_type in _WITH_STORED_DATA else loss_of(row)
    if (change.retained, change.backed_up) != (retained, backed_up) and not retained:
        change = change._replace(reason="Heat goes by the deletion policy that it has now")
    loss_now = None if retained or backed_up else loss
    return change._replace(retained=retained, backed_up=backed_up and not retained, loss=loss_now)


async def _with_own_volumes(reader: StateReader, plan: Plan, change: Change) -> Change:
    """Heat lets a server take the stack's own volumes along, where hotplate spares them."""
    if change.serial is None or change.retained or change.rebuilds or change.nests:
        return change
    row = reader.state.rows[change.serial]
    if row.physical_id is None or row.canonical_type != "OS::Nova::Server":
        return change
    shown = {each.id for each in change.casualties}
    more = [
        each._replace(label=f"{owner[1].address}, which hotplate would spare")
        for each in await driver_of(row).casualties(reader.resource(row))
        if each.id not in shown and (owner := reader.owner_of(each.id)) is not None
        if owner[1].serial not in plan.leaving - plan.retained
    ]
    return (
        change._replace(casualties=[*change.casualties, *more], loss=Loss.STORED)
        if more
        else change
    )


# The failures.


def _with_failures(plan: Plan, reader: StateReader, program: Program) -> Plan:
    """Add where Heat will or may fail. After a failure, or amid other work, nothing is certain."""
    failures, changes = list(_collisions(plan, reader.state)), list(plan.changes)
    for place, change in enumerate(changes):
        if _is_told_to_fail(plan, change):
            message = (
                f"{change.address} {'will' if change.certain else 'may'} fail, as it is told to"
            )
            failures.append((Obstacle(message), change.certain))
            changes[place] = _as_failing(change)
    obstacles = [obstacle for obstacle, is_sure in failures if is_sure]
    doubts = [obstacle for obstacle, is_sure in failures if not is_sure]
    is_busy = reader.stack.status == IN_PROGRESS
    if is_busy:
        doubts.append(Obstacle(f"the stack is {reader.stack.state}, so it is still changing"))
    where = Span(program.root.file)
    warnings = [Diagnostic("will-fail", each.message, where, each.advice) for each in doubts]
    warnings = [*plan.warnings, *map(Diagnostic.as_warning, warnings)]
    if obstacles or is_busy or any(each.severity == "error" for each in warnings):
        changes = [each._replace(certain=False) for each in changes]
    return plan._replace(changes=changes, obstacles=obstacles, warnings=warnings)


def _collisions(plan: Plan, state: StackState) -> Iterator[tuple[Obstacle, bool]]:
    """The new objects that need what an old one holds, each with whether Heat is sure to fail."""
    claims = Claims(state)
    for change in plan.changes:
        driver, wanted = driver_of_type(change.canonical_type), plan.wanted.get(change.address)
        if driver is None or wanted is None or change.action == "update":
            continue
        for holder, held in claims.holders(driver.conflicts(wanted)).items():
            if holder.serial in plan.destroys and holder.status != FAILED:
                kinds = {str(claim[0]).rpartition("/")[2] for claim in held}
                yield from _collision(change, holder, kinds)


def _collision(
    change: Change, holder: ResourceState, kinds: set[str]
) -> Iterator[tuple[Obstacle, bool]]:
    is_successor = holder.address == change.address
    kinds = {"range" if each.endswith(" range") else each for each in kinds}
    kinds = kinds.difference(_HANDED_ON, _FREED_FOR_A_SUCCESSOR if is_successor else ())
    if kinds:
        is_sure = change.certain and is_successor and not kinds.isdisjoint(_SURE_TO_COLLIDE)
        old = "the old one" if is_successor else str(holder.address)
        message = (
            f"{change.address} {'will' if is_sure else 'may'} fail: Heat makes it before it "
            f"deletes {old}, which holds the same {min(kinds)}"
        )
        advice = "Remove the old one in an update of its own. hotplate would make room by itself."
        yield Obstacle(message, advice), is_sure


def _is_told_to_fail(plan: Plan, change: Change) -> bool:
    if change.canonical_type != "OS::Heat::TestResource" or change.address not in plan.steps:
        return False
    _, want = plan.steps[change.address]
    return change.action != "delete" and want.properties.get("fail") is True


def _as_failing(change: Change) -> Change:
    reason = "Heat replaces a resource that has failed, if it rolls back"
    return change._replace(action="replace", reason=reason) if change.action == "update" else change
