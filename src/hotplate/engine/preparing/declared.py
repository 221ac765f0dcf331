"""Turns a project's declarations into what one update has yet to do. It changes nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hotplate.address import Address
from hotplate.catalog import resource_type
from hotplate.language.spelling import nearest
from hotplate.patterns import SNAPSHOT_PREFIX, covers
from hotplate.plan.changes import Declared, Obstacle, Plan
from hotplate.plan.ignoring import current_names
from hotplate.plan.moves import Pair
from hotplate.plan.stack_state import StackState
from hotplate.state.declarations import Declarations, IgnoredChanges
from hotplate.state.records import Operation, Stack
from hotplate.state.resources import ResourceState
from hotplate.tree.groups import GROUP_KINDS


class DeclaredMove(NamedTuple):
    """One resource's move, and the entry of `moved` that asks for it."""

    old: str
    new: str
    key: str
    serial: int


# Moves.


def pending_moves(stack: Stack, state: StackState, key: str, to: str) -> list[DeclaredMove]:
    """The moves that one entry asks for now: their resource is there, and their new place free."""
    pattern, found = Address.parse(key), []
    # The last move between two addresses tells whether this one has been made, or taken back.
    latest = {frozenset((each.old, each.new)): each.new for each in stack.moves.entries}
    for row in _rows_fitting(state, pattern):
        names = (actual for name, actual in zip(pattern, row.address, strict=True) if name == "*")
        new = Address([next(names) if name == "*" else name for name in Address.parse(to)])
        there, move = state.at(new), DeclaredMove(str(row.address), str(new), key, row.serial)
        is_free = there is None or not there.may_exist or new.contains(row.address)
        if is_free and new != row.address and latest.get(frozenset(move[:2])) != move.new:
            found.append(move)
    return found


def _rows_fitting(state: StackState, pattern: Address) -> Iterator[ResourceState]:
    for row in state.rows.values():
        fits = len(row.address) == len(pattern) and covers(str(pattern), row.address)
        if fits and not row.blank and not state.is_superseded(row):
            yield row


def make_moves(
    stack: Stack,
    state: StackState,
    moved: Mapping[str, str],
    move: Callable[[Sequence[Pair]], Sequence[Pair]],
) -> list[DeclaredMove]:
    """Have `move` make each entry's moves once, in whichever order lets a chain of them through."""
    made: list[DeclaredMove] = []
    waiting = dict(moved)
    while True:
        ready = (pending_moves(stack, state, key, to) for key, to in waiting.items())
        if (moves := next(filter(None, ready), None)) is None:
            return made
        del waiting[moves[0].key]
        done = {*move([(each.old, each.new) for each in moves])}
        made += (each for each in moves if (each.old, each.new) in done)


def leading_nowhere(moves: Sequence[DeclaredMove], plan: Plan) -> list[DeclaredMove]:
    """Those of the moves that end at an address which the templates do not define."""
    deleted = {each.serial for each in plan.changes if each.action == "delete" and each.certain}
    return [each for each in moves if each.serial in deleted]


def obstacles_of_moves(
    declarations: Declarations, nowhere: Iterable[DeclaredMove], plan: Plan
) -> Iterator[Obstacle]:
    """One for each resource that would be deleted, where the user meant to keep it."""
    deletes = [each for each in plan.changes if each.action == "delete" and each.certain]
    by_serial, gone = {each.serial: each for each in deletes}, {each.address for each in deletes}
    for move in nowhere:
        if (change := by_serial.get(move.serial)) and change.address.parent not in gone:
            text = f"{move.old} would be deleted, because the templates define no {move.new}"
            advice = "Correct that entry of `moved`, or remove it."
            yield Obstacle(declarations.about("moved", move.key, text), advice)


# Losses.


def with_allowed_losses(
    plan: Plan, state: StackState, allowed: Mapping[str, str], operations: Sequence[Operation]
) -> Plan:
    """The plan, with each change marked that destroys the very object which an entry names."""

    def is_allowed(row: ResourceState) -> bool:
        if not any(id == row.physical_id and covers(at, row.address) for at, id in allowed.items()):
            return False
        # A container's id is its name, which a successor may have too.
        spent = (each for each in operations if row.physical_id in each.options.allowed_losses)
        return not any(each.number <= row.made_by for each in spent)

    changes = [
        each._replace(allowed=each.serial is not None and is_allowed(state.rows[each.serial]))
        for each in plan.changes
    ]
    return plan._replace(changes=changes)


# What the plan says of them.


def described(
    declarations: Declarations,
    before: Stack,
    protects: Sequence[str],
    state: StackState,
    plan: Plan,
) -> Declared:
    now, was = _pairs(declarations.ignore_changes), _pairs(before.settings.ignore_changes)
    types = {row.address: row.canonical_type for row in state.rows.values()}
    types |= {each.address: each.canonical_type for each in plan.changes if each.action != "delete"}
    return Declared(
        protects,
        [each for each in now if each not in was],
        [each for each in was if each not in now],
        list(_doubts(declarations, types)),
    )


def _pairs(ignored: IgnoredChanges) -> list[tuple[str, str]]:
    return [(pattern, name) for pattern, names in ignored.items() for name in names]


def _doubts(declarations: Declarations, types: Mapping[Address, str]) -> Iterator[str]:
    """What may be misspelt. It is no error, since a stage may leave a resource out."""
    sections = {"protect": declarations.protect, "ignore_changes": declarations.ignore_changes}
    for section, patterns in sections.items():
        for pattern in patterns:
            if not pattern.startswith(SNAPSHOT_PREFIX) and not _may_fit(pattern, types):
                near = nearest(pattern, [str(each) for each in types][:10_000])
                text = f"{pattern} fits no resource." + (f" Did you mean {near}?" if near else "")
                yield declarations.about(section, pattern, text)
    for pattern, name in _pairs(declarations.ignore_changes):
        fitting = {type for address, type in types.items() if covers(pattern, address)}
        if fitting and not any(_may_have(each, name) for each in fitting):
            text = f"nothing at {pattern} has a property {name}."
            yield declarations.about("ignore_changes", pattern, text)


def _may_fit(pattern: str, types: Mapping[Address, str]) -> bool:
    """Whether it covers a resource, or leads into a group that has no members now."""
    if any(covers(pattern, address) for address in types):
        return True
    holders = {address.parent for address in types}
    empty = (at for at, type in types.items() if type in GROUP_KINDS and at not in holders)
    return any(covers(str(Address(Address.parse(pattern)[: len(at)])), at) for at in empty)


def _may_have(type_name: str, name: str) -> bool:
    if (kind := resource_type(type_name)) is None:  # a nested stack, with parameters of its own
        return True
    return kind.accepts_anything or current_names(type_name, [name]) <= kind.properties.keys()
