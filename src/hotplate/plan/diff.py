"""The one decision that plan and deploy share: what to do about one resource."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Literal, NamedTuple

from hotplate.address import Address
from hotplate.drivers.base import Driver, Effect
from hotplate.language.values import Properties, Unknown, Value
from hotplate.large_values import once_if_large
from hotplate.plan.ignoring import keeping_ignored
from hotplate.state.declarations import IgnoredChanges
from hotplate.state.options import PlanOptions
from hotplate.state.records import CREATE, DELETE, FAILED, Stack
from hotplate.state.resources import UNDEFINED, ResourceState
from hotplate.tree.definition import Resolved
from hotplate.tree.scope import Node, Target

StepKind = Literal["keep", "update", "create", "replace", "delete"]

UNHEALTHY, ALWAYS_REPLACED = "it is marked unhealthy", "it is always replaced"


class Step(NamedTuple):
    """What to do about one resource."""

    action: StepKind
    row: ResourceState | None = None  # the row that is kept, updated, finished or replaced
    changed: Sequence[str] = ()
    forcing: Sequence[str] = ()  # those of the changed properties that replace or rebuild
    certain: bool = True
    rebuilds: bool = False
    reason: str = ""  # a cause that no property shows
    refusal: str = ""  # why the operation will fail here, changing nothing
    adopts: str | None = None  # the id of an existing object, to take in place of a new one


class Circumstances(NamedTuple):
    """All that a decision needs beside the row and the definition."""

    replace: Container[int] = ()
    repair: Mapping[int, Sequence[str]] = {}
    healthy: Mapping[int, bool] = {}  # of failed rows, as their drivers see the cloud
    renewed: Container[Address | None] = ()  # resources that are certain to get a new reference
    going_back: bool = False
    ignored: IgnoredChanges = {}


class Decision(NamedTuple):
    """A step, with the definition that it is to reach."""

    step: Step
    want: Resolved  # what the resource is to be
    written: Resolved  # the same, before a snapshot has had its say


def in_focus(address: Address, options: PlanOptions) -> bool:
    """Whether the operation may touch this address."""
    if options.focus is None:
        return True
    focus = Address.parse(options.focus)
    return focus.contains(address) or address.contains(focus)


def circumstances(stack: Stack, options: PlanOptions, healthy: Mapping[int, bool]) -> Circumstances:
    replace, repair = {*options.replace.values()}, dict(options.repair)
    leaving = {*options.leaving}
    for serial, name in options.revisit:
        if serial not in leaving:
            repair[serial] = [*repair.get(serial, ()), name]
    ignored = stack.settings.ignore_changes
    return Circumstances(replace, repair, healthy, going_back=options.going_back, ignored=ignored)


def decide(
    node: Node,
    slot: Sequence[ResourceState],
    driver: Driver,
    options: PlanOptions,
    around: Circumstances,
) -> Decision:
    """The step for a resolved node, given the rows at its address. The node is left as `want`."""
    assert node.resolved is not None
    given = node.resolved
    if options.going_back:
        given = _short_of_refusal(slot, node.target, driver, given)

    def written_for(row: ResourceState | None) -> Resolved:
        return keeping_ignored(given, row, around.ignored) if row and around.ignored else given

    def want_for(row: ResourceState) -> Resolved:
        return _as_restored(node, written_for(row), driver, options)

    step = _as_adopted(node, _mildest(slot, node.target, driver, want_for, around), options)
    # A new object gets all that the template says, ignored or not.
    written = written_for(None if step.action == "replace" else step.row)
    want = node.resolved = _as_restored(node, written, driver, options)
    return Decision(step, want, written)


def _as_restored(node: Node, want: Resolved, driver: Driver, options: PlanOptions) -> Resolved:
    if options.restore and want.external_id is None:
        role, saved = options.restore.get(str(node.address), ("", {}))
        if role == node.target.canonical_type:
            return want._replace(properties=driver.restored(want.properties, saved))
    return want


def _as_adopted(node: Node, step: Step, options: PlanOptions) -> Step:
    """The step, unless an existing object that the stack does not have yet is to take the slot."""
    id = options.adopt.get(str(node.address)) if options.adopt else None
    if id is None or (step.row is not None and step.row.physical_id == id):
        return step
    reason = f"the existing object {id} is taken over"
    return Step("create" if step.row is None else "replace", step.row, reason=reason, adopts=id)


def _mildest(
    slot: Sequence[ResourceState],
    target: Target,
    driver: Driver,
    want_for: Callable[[ResourceState], Resolved],
    around: Circumstances,
) -> Step:
    """The mildest step over all the rows of a slot, so that a rollback finds the old resource."""
    steps = [_compare(row, target, driver, want_for(row), around) for row in slot if not row.blank]
    if len(steps) < 2:
        return steps[0] if steps else Step("create")

    def harshness(step: Step) -> tuple[object, ...]:
        assert step.row is not None
        if step.action == "replace" and step.certain:
            return (2, not step.row.current)
        age = step.row.serial if around.going_back else not step.row.current
        # Going back, the original is worth an update: it may hold data.
        return (step.action == "replace", not around.going_back and bool(step.changed), age)

    return min(steps, key=harshness)


def _compare(
    row: ResourceState, target: Target, driver: Driver, want: Resolved, around: Circumstances
) -> Step:
    if row.intent == DELETE and not around.healthy.get(row.serial):
        return Step("replace", row, reason="its delete has begun")
    if row.canonical_type == UNDEFINED and target.nests:
        return Step("keep", row)
    if row.canonical_type != target.canonical_type:
        return Step("replace", row, reason=f"its type was {row.type}")
    if want.external_id is not None:
        return _as_external(row, want.external_id)
    if row.serial in around.replace:
        return Step("replace", row, reason="its replacement was asked for")
    if row.unhealthy:
        return Step("replace", row, reason=UNHEALTHY)
    if target.template is not None:
        return Step("keep", row)  # what changes is decided for each resource inside
    step = _by_properties(row, target, driver, want, around)
    if row.nests or (step.action == "replace" and step.certain):
        return step
    if row.intent == CREATE:
        if step.changed:
            return step._replace(action="replace", reason="it was left unfinished")
        return Step("create", row, reason="it was left unfinished")
    if row.status == FAILED and row.intent is None:
        healthy = around.healthy.get(row.serial) if driver.outside_effect else False
        if not healthy or row.physical_id is None:
            certain = healthy is not None or row.physical_id is None
            return step._replace(action="replace", certain=certain, reason="it has failed")
        if step.action == "keep":
            return Step("update", row, reason="its last action failed")
    if driver.always_replaces(want.properties):
        return step._replace(action="replace", certain=True, reason=ALWAYS_REPLACED)
    return step


def _as_external(row: ResourceState, external_id: str | Unknown) -> Step:
    if row.physical_id is None or (row.external and row.status == FAILED):
        return Step("replace", row, reason="it has failed")
    if isinstance(external_id, str) and external_id != row.physical_id:
        return Step("update", row, refusal="Update to property external_id is not supported")
    return Step("keep", row) if row.external else Step("update", row, reason="it becomes external")


def _by_properties(
    row: ResourceState, target: Target, driver: Driver, want: Resolved, around: Circumstances
) -> Step:
    assert target.kind is not None
    have, new = row.contents, want.properties
    if want.opaque:
        return Step("replace", row, certain=False, reason="its properties are not known yet")
    if target.kind.accepts_anything:
        return Step("keep", row)
    old = before(row, new)
    changes = {
        name: verdict
        for name in {**new, **old}
        if (verdict := differs(old.get(name), new.get(name), around.renewed)) is not False
    }
    changes |= dict.fromkeys([*have.attempted, *around.repair.get(row.serial, ())], True)
    if not changes:
        metadata = differs(have.metadata or {}, want.metadata, around.renewed)
        if metadata is not False:
            return Step("update", row, certain=bool(metadata), reason="its metadata changes")
        if row.external or row.released or row.intent not in (None, CREATE):
            reason = "it is no longer external" if row.external else "it was left unfinished"
            return Step("update", row, reason=reason)
        return Step("keep", row)
    effects = {name: driver.effect(target.kind, name, old, new) for name in changes}
    for name, (was, now) in driver.pinned(have.private, new).items():
        if name in changes and (verdict := differs(was, now, around.renewed)) is not False:
            effects[name], changes[name] = Effect.REPLACE, verdict
    changed = list(changes)

    def causing(effect: Effect) -> list[str]:
        return [name for name in changed if effects[name] is effect]

    if frozen := [name for name in causing(Effect.REFUSE) if changes[name]]:
        refusal = f"Update to properties {', '.join(frozen)} of {row.address.name} "
        return Step("update", row, changed, refusal=f"{refusal}({row.type}) is not supported.")
    if forcing := causing(Effect.REPLACE):
        return Step("replace", row, changed, forcing, any(changes[name] for name in forcing))
    forcing = causing(Effect.REBUILD)
    certain = any(changes[name] for name in forcing or changed)
    return Step("update", row, changed, forcing, certain, rebuilds=bool(forcing))


def before(row: ResourceState, new: Properties) -> Properties:
    """The properties to change from. To undo an unfinished update, those that it attempted."""
    have = row.contents
    if not have.attempted:
        return have.properties
    undone = {
        name: value
        for name, value in have.attempted.items()
        if differs(have.properties.get(name), new.get(name), ()) is False
    }
    merged = {**have.properties, **undone}
    return {name: value for name, value in merged.items() if value is not None}


def differs(old: Value, new: Value, renewed: Container[Address | None]) -> bool | None:
    """Whether two property values differ, or None if that depends on a value not known yet."""
    if isinstance(new, Unknown):
        return True if new.is_new or new.origin in renewed else None
    if isinstance(old, Unknown):  # only a stack that is read from Heat has such a value
        return None
    if isinstance(new, (dict, list)) and isinstance(old, (dict, list)):
        return _contents_differ(old, new, renewed)
    both_nan = old != old and new != new
    return not both_nan and (old != new or isinstance(old, bool) != isinstance(new, bool))


@once_if_large
def _contents_differ(old: Value, new: Value, renewed: Container[Address | None]) -> bool | None:
    if isinstance(new, dict) and isinstance(old, dict):
        if old.keys() != new.keys():
            # A key whose value turns out to be null or omitted may not be there in the end.
            added = (new[key] for key in new.keys() - old.keys())
            unsure = old.keys() <= new.keys() and all(isinstance(each, Unknown) for each in added)
            return None if unsure else True
        pairs = [(old[key], value) for key, value in new.items()]
    elif isinstance(new, list) and isinstance(old, list) and len(old) == len(new):
        pairs = list(zip(old, new, strict=True))
    else:
        return True
    verdicts = {differs(left, right, renewed) for left, right in pairs}
    return True if True in verdicts else None if None in verdicts else False


def _short_of_refusal(
    slot: Sequence[ResourceState], target: Target, driver: Driver, want: Resolved
) -> Resolved:
    """The definition without what the cloud would refuse: a rollback leaves a volume grown."""
    made = [
        row
        for row in slot
        if row.canonical_type == target.canonical_type and row.physical_id and not row.nests
    ]
    if len(made) != 1:
        return want
    have = made[0].contents.properties
    lasting = {
        name: have[name] for name in driver.objections(have, want.properties) if name in have
    }
    return want._replace(properties={**want.properties, **lasting})


def restriction(step: Step, restricted: Container[str]) -> str:
    """Why an environment's `restricted_actions` forbids the step, if it does."""
    if step.action in restricted and step.row is not None and step.row.physical_id is not None:
        return f"{step.action} is restricted for resource."
    return ""
