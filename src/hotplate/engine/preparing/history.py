"""Finds the moment to which a rollback or a restore goes back, and what the stack was then."""

from __future__ import annotations

from collections.abc import Sequence

from hotplate.errors import ConflictError
from hotplate.plan.group_state import groups_left_by, groups_of
from hotplate.plan.moves import rekeyed, undoing, undoing_since
from hotplate.plan.stack_state import StackState
from hotplate.state.options import Earlier, GroupStates, PlanOptions
from hotplate.state.records import COMPLETE, CONVERGING, DELETE, Operation, Stack


def default_revision(stack: Stack, operations: Sequence[Operation]) -> int | None:
    """The last good revision or, where the stack is sound, the one that completed before it."""
    if _has_strayed(stack, operations):
        return stack.good_revision
    for each in reversed(operations):
        if _has_followed_its_revision(each) and each.revision != stack.revision:
            return each.revision
    raise ConflictError(f"stack {stack.name} has no earlier revision that completed")


def back_to_revision(
    stack: Stack,
    operations: Sequence[Operation],
    state: StackState,
    revision: int,
    given: PlanOptions,
) -> PlanOptions:
    """The options for a rollback. A revision that never completed is simply tried again."""
    completed = [each for each in operations if _has_followed_its_revision(each)]
    if not (numbers := [each.number for each in completed if each.revision == revision]):
        return given
    exact = numbers[-1] == stack.good_operation and _has_strayed(stack, operations)
    return back_to(stack, operations, state, numbers[-1], given, exact=exact)


def back_to(
    stack: Stack,
    operations: Sequence[Operation],
    state: StackState,
    number: int,
    given: PlanOptions,
    *,
    exact: bool = True,
) -> PlanOptions:
    """The options that return to the addresses and the groups that an operation left."""
    earlier = Earlier(number, _groups_after(stack, operations, state, number), exact)
    return given.evolve(earlier=earlier, moves=undoing_since(stack, number))


def _groups_after(
    stack: Stack, operations: Sequence[Operation], state: StackState, number: int
) -> GroupStates:
    """The next operation that could change the groups has recorded how it found them."""
    later = (each for each in operations if each.number > number and each.action in CONVERGING)
    following = next(later, None)
    if following is not None and (found := following.options.groups_before) is not None:
        between = (move for move in stack.moves.entries if number <= move.after < following.number)
        return rekeyed(found, undoing(between))
    groups = groups_of(state) if following is None else groups_left_by(state, number)
    return rekeyed(groups, undoing_since(stack, number))


def _has_strayed(stack: Stack, operations: Sequence[Operation]) -> bool:
    """Whether an operation has changed the stack, or tried to, since the last good one."""
    since = (each for each in operations if each.number > stack.good_operation)
    return any(each.action in (*CONVERGING, DELETE) for each in since)


def _has_followed_its_revision(operation: Operation) -> bool:
    completed = operation.status == COMPLETE and not operation.options.empty
    return completed and operation.action in CONVERGING
