"""Puts steps and rows into the words of a plan, with secrets masked."""

from __future__ import annotations

from collections.abc import Container, Iterable, Set

from hotplate.address import Address
from hotplate.catalog.secrets import SECRET_PROPERTIES
from hotplate.language.values import Properties, Value, has_unknown
from hotplate.large_values import once_if_large
from hotplate.masking import MASK, Masker, distinct_leaves, hidden_parts, mask_within, masker_of
from hotplate.plan.changes import Change, Difference
from hotplate.plan.diff import Step, before
from hotplate.plan.policies import DELETE_POLICY, RETAIN_POLICY, SNAPSHOT_POLICY
from hotplate.plan.stack_state import driver_of, loss_of
from hotplate.state.resources import Contents, ResourceState
from hotplate.tree.masked import masked_properties
from hotplate.tree.scope import Node
from hotplate.tree.trace import addresses_among

_LONG = 4


def change_of(
    node: Node,
    step: Step,
    parameters: Container[str],
    resources: Set[Address],
    policy: str,
    earlier: Masker,
) -> Change:
    """The change that a step makes. `parameters` and `resources` also change in this plan.

    `policy` is the deletion policy of the step's row, if it is replaced.
    """
    want, row = node.resolved, step.row
    assert want is not None
    masked = masked_properties(node)
    # A create that went unanswered may have made an object, which a replacement deletes.
    if row is None or step.action == "create" or not row.may_exist:
        differences = [
            Difference(name, None, masked.get(name, value))
            for name, value in want.properties.items()
        ]
        return Change(
            node.address,
            node.type_name,
            "create",
            step.certain,
            differences,
            step.reason,
            nests=node.target.nests,
            canonical_type=node.target.canonical_type,
            after=node.scope.dependencies.get(node.name, ()),
            adopts=step.adopts,
        )
    old = before(row, want.properties)
    # A row of the first release marks only the secrets that came from a secret source.
    for name in (each for each in step.changed if each in old and each not in row.contents.secret):
        is_secret = name in SECRET_PROPERTIES.get(row.canonical_type, ())
        old = {**old, name: MASK if is_secret else _masked(old[name], earlier)}
    differences = []
    for name in step.changed:
        trace = want.trace_at((name,))
        differences.append(
            Difference(
                name,
                *_both_masked(name, row.contents, old.get(name), want.properties.get(name), masked),
                name in step.forcing,
                sorted(each for each in trace if isinstance(each, str) and each in parameters),
                addresses_among(trace, resources),
            )
        )
    change = Change(
        node.address,
        node.type_name,
        step.action,
        step.certain,
        differences,
        step.reason,
        step.rebuilds,
        nests=node.target.nests,
        canonical_type=node.target.canonical_type,
        adopts=step.adopts,
    )
    if step.action == "replace":
        return _removing(change, row, policy)
    if step.rebuilds:
        loss = driver_of(row).rebuild_loss(row.contents.properties)
        return change._replace(serial=row.serial, loss=loss)
    return change


def deletion_of(row: ResourceState, policy: str, *, certain: bool) -> Change:
    change = Change(
        row.address,
        row.type,
        "delete",
        certain,
        reason="" if row.current else "another resource has taken its place",
        nests=row.nests,
        canonical_type=row.canonical_type,
    )
    return _removing(change, row, policy)


def beside(deletions: Iterable[Change], going: ResourceState, other: ResourceState) -> list[Change]:
    """The deletions of a row and all below it, saying which of two at one address this is."""
    age = "older" if going.serial < other.serial else "newer"
    which = "" if going.nests or going.masked_id is None else f", {going.masked_id}"
    reason = f"this address has two objects, and this is the {age} one{which}"
    return [
        each._replace(reason=reason) if each.serial == going.serial else each for each in deletions
    ]


def _removing(change: Change, row: ResourceState, policy: str) -> Change:
    return change._replace(
        serial=row.serial,
        loss=loss_of(row) if policy == DELETE_POLICY else None,
        retained=policy == RETAIN_POLICY,
        backed_up=policy == SNAPSHOT_POLICY and not row.nests,
    )


def merged(changes: Iterable[Change]) -> list[Change]:
    """The changes in tree order, with a create and a delete at one address as a replacement."""
    result: list[Change] = []
    for change in sorted(changes, key=lambda each: (each.address.order, each.action)):
        last = result[-1] if result else None
        if (
            last
            and last.address == change.address
            and last.action + change.action == "createdelete"
        ):
            result[-1] = last._replace(
                action="replace",
                certain=last.certain and change.certain,
                differences=(),
                reason=last.reason or "the stack that holds it is replaced",
                serial=change.serial,
                loss=change.loss,
                retained=change.retained,
                backed_up=change.backed_up,
            )
        else:
            result.append(change)
    return result


def _both_masked(
    name: str, have: Contents, old: Value, new: Value, masked: Properties
) -> tuple[Value, Value]:
    """A property before and after. What is secret on one side stays secret on the other."""
    if name not in have.secret and name not in masked:
        return old, new
    old_shown = have.shown(name) if name in have.secret else old
    if name in have.attempted:
        old_shown = old and MASK
    new_shown = masked.get(name, new)
    comparable = name in masked and name in have.masked
    if old_shown == MASK and not comparable and new is not None and not has_unknown(new):
        return old_shown, MASK
    if new_shown == MASK and name not in have.secret and old is not None:
        return MASK, new_shown
    return _masked_alike(old, old_shown, new, new_shown)


@once_if_large
def _masked_alike(
    old: Value, old_shown: Value, new: Value, new_shown: Value
) -> tuple[Value, Value]:
    was, now = _hidden_texts(old, old_shown), _hidden_texts(new, new_shown)
    # A short one would be found by chance, which would give it away.
    gained, lost = (
        [each for each in side if len(each) >= _LONG] for side in (now - was, was - now)
    )
    # A value may have only now become a secret, or have ceased to be one.
    return _masked(old_shown, masker_of(*gained)), _masked(new_shown, masker_of(*lost))


def _hidden_texts(value: Value, shown: Value) -> set[str]:
    return set[str]().union(*map(distinct_leaves, hidden_parts(value, shown)))


@once_if_large
def _masked(value: Value, masker: Masker) -> Value:
    return mask_within(value, masker.mask) if masker else value
