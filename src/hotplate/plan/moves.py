"""Which moves an operation takes back, or makes again, so that its revision finds each resource.

A revision knows only the addresses that were in use when it was written.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from hotplate.address import Address
from hotplate.plan.changes import Plan
from hotplate.state.options import PlanOptions
from hotplate.state.records import CONVERGING, Move, Operation, Stack
from hotplate.tree.groups import GROUP_KINDS

T = TypeVar("T")

Pair = tuple[str, str]  # from one address to another


def undoing(moves: Iterable[Move]) -> list[Pair]:
    """The moves that take these back. Two that cancel each other need none."""
    net: list[Pair] = []
    for move in moves:
        if net and net[-1] == (move.new, move.old):
            net.pop()
        else:
            net.append((move.old, move.new))
    return [(new, old) for old, new in reversed(net)]


def undoing_since(stack: Stack, operation: int) -> list[Pair]:
    """The moves that put each resource where it stood when the operation ended."""
    return undoing(move for move in stack.moves.entries if move.after >= operation)


def unfinished_moves(stack: Stack, operations: Iterable[Operation]) -> list[Move]:
    """A user's moves that no update of the whole stack has met yet."""
    whole = (each for each in operations if each.action in CONVERGING and not each.options.focus)
    last = max((each.number for each in whole), default=0)
    return [move for move in stack.moves.entries if move.after >= last and not move.automatic]


def misplacements(
    stack: Stack, plan: Plan, options: PlanOptions, unfinished: Sequence[Move]
) -> Iterator[list[Pair]]:
    """Ways to keep a moved resource that the plan would lose, the likeliest first.

    `unfinished` are moves whose template has yet to come, because this is still the old one.
    """
    certain = [change for change in plan.changes if change.certain]
    removed = {f"{at}/{name}" for at, (_, names) in options.resize.items() for name in names}
    leaving = {str(change.address) for change in certain if change.action == "delete"} - removed
    coming = {str(change.address) for change in certain if change.action == "create"}
    groups = {change.address for change in plan.changes if change.canonical_type in GROUP_KINDS}
    if any(move.new in leaving for move in unfinished):
        yield undoing(unfinished)
    for move in reversed(stack.moves.entries):
        parent = Address.parse(move.old).parent
        renumbers = parent in groups and parent == Address.parse(move.new).parent
        # An operation took this back only for the sake of the revision that is now being left.
        provisional = move.automatic and not move.declared and move.revision == stack.revision
        if move.old in coming and (move.new in leaving or provisional) and not renumbers:
            yield [(move.new, move.old)]


def rekeyed(by_address: Mapping[str, T], moves: Sequence[Pair]) -> dict[str, T]:
    """The same, under the addresses that hold after the moves."""
    result = {}
    for text, value in by_address.items():
        address = Address.parse(text)
        for old, new in moves:
            address = address.moved(Address.parse(old), Address.parse(new))
        result[str(address)] = value
    return result


def after_moves(options: PlanOptions, moves: Sequence[Pair]) -> PlanOptions:
    """The options, for an operation that makes these moves as well."""
    earlier = options.earlier
    return options.evolve(
        moves=[*options.moves, *moves],
        replace=rekeyed(options.replace, moves),
        resize=rekeyed(options.resize, moves),
        restore=rekeyed(options.restore, moves),
        earlier=earlier and earlier.evolve(groups=rekeyed(earlier.groups, moves)),
    )
