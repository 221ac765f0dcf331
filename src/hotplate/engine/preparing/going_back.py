"""Going back, by a rollback or a restore: to which moment, and whether that can finish."""

from __future__ import annotations

import asyncio
from collections.abc import Container, Mapping, Sequence
from typing import Any

from hotplate.address import Address
from hotplate.drivers.base import Effect, ResourceError
from hotplate.engine.reading.reader import StateReader
from hotplate.errors import ConflictError
from hotplate.plan.changes import Obstacle, Plan
from hotplate.plan.group_state import groups_left_by, groups_of
from hotplate.plan.moves import rekeyed, undoing, undoing_since
from hotplate.plan.stack_state import StackState, driver_of, driver_of_type
from hotplate.state.options import Earlier, GroupStates, PlanOptions
from hotplate.state.records import (
    COMPLETE,
    CONVERGING,
    DELETE,
    IN_PROGRESS,
    Operation,
    Part,
    Snapshot,
    Stack,
)
from hotplate.state.resources import ResourceState
from hotplate.store.snapshots import parts_of

_CANNOT = "{address} cannot be restored: {reason}"


def default_revision(stack: Stack, operations: Sequence[Operation]) -> int | None:
    """The last good revision or, where the stack is sound, the one that completed before it."""
    if _has_strayed(stack, operations):
        return stack.good_revision
    for each in reversed(operations):
        if each.has_followed_its_revision and each.revision != stack.revision:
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
    completed = [each for each in operations if each.has_followed_its_revision]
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


async def restore_needs(
    reader: StateReader, parts: Sequence[Part]
) -> tuple[Mapping[str, int], list[Obstacle]]:
    """The rows that only a replacement can restore, by address, and what cannot be restored."""
    replace, obstacles = {}, []

    async def look(part: Part) -> None:
        driver, row = (
            driver_of_type(part.canonical_type),
            reader.state.at(Address.parse(part.address)),
        )
        assert driver is not None and part.data is not None
        if row is not None and (
            row.canonical_type != part.canonical_type or row.physical_id is None or row.external
        ):
            row = None
        resource = reader.resource(row) if row else reader.resource_of_part(part, None)
        try:
            effect = await driver.restore_effect(resource, part.data)
        except ResourceError as error:
            message = _CANNOT.format(address=part.address, reason=error.message)
            obstacles.append(Obstacle(message, error.advice))
        else:
            if row is not None and effect is Effect.REPLACE:
                replace[part.address] = row.serial

    await asyncio.gather(*map(look, parts))
    return replace, obstacles


async def held_in_place(
    reader: StateReader, plan: Plan, replace: Mapping[str, int]
) -> list[Obstacle]:
    """An obstacle for each object that is to be replaced, and is used by something that stays."""
    obstacles = []
    for address, serial in replace.items():
        row = reader.state.rows[serial]
        for user_id in await driver_of(row).holders(reader.resource(row)):
            owner = reader.owner_of(user_id)
            if owner is None or owner[0] is not reader or owner[1].serial not in plan.leaving:
                reason = f"it must be made anew, and server {user_id} would keep the old one"
                advice = "Only a server that names the volume with get_resource can follow it."
                obstacles.append(Obstacle(_CANNOT.format(address=address, reason=reason), advice))
    return obstacles


def lack_of_parts(reader: StateReader, snapshot: Snapshot, parts: Sequence[Part]) -> list[Obstacle]:
    """An obstacle for each disk that the stack had, if the snapshot has saved nothing."""
    then = (row for row in reader.state.rows.values() if row.made_by <= snapshot.operation)
    disks = (row for row in then if driver_of(row).takes_snapshots and not row.external)
    return [
        Obstacle(_CANNOT.format(address=row.address, reason="the snapshot holds no copy of it"))
        for row in (() if parts else disks)
    ]


def with_unfinished_restore(
    reader: StateReader, options: PlanOptions, *, same_revision: bool, resumes: bool
) -> PlanOptions:
    """The options, with what is left of the latest restore.

    A resource that the restore has begun on is always finished: to undo that would blank its disk.
    The others follow only for an operation that `resumes` one whose process has died. It raises
    for another revision, whose disks the snapshot may not fit.
    """
    store, stack, state = reader.store, reader.stack, reader.state
    unsound = (row for row in state.rows.values() if row.status != COMPLETE)
    if stack.status == COMPLETE and not any(driver_of(row).takes_snapshots for row in unsound):
        return options
    restores = (each for each in reversed(store.operations(stack.id)) if each.options.restore)
    if (last := next(restores, None)) is None or last.status == COMPLETE:
        return options
    resumes = (
        resumes and same_revision and (last.status, last.number) == (IN_PROGRESS, stack.operation)
    )
    kept = [part.data for part in parts_of(store, stack.id, None)]
    restore, replace = {}, dict(options.replace)
    for address, (role, saved) in last.options.restore.items():
        row = state.at(Address.parse(address))
        is_done = row and row.status == COMPLETE and (row.intent_at or 0) >= last.started_at
        if address in options.replace or saved not in kept:
            continue
        if _is_being_restored(row, role, saved) or (resumes and not is_done):
            restore[address] = role, saved
            if address in last.options.replace:
                replace[address] = last.options.replace[address]
    if restore and not same_revision:
        raise ConflictError(
            f"the restore of {', '.join(restore)} has begun, and is not finished",
            f"Finish it with `hotplate up {stack.name} --existing`. To give the contents up, "
            "add --replace ADDRESS, or delete the snapshot.",
        )
    return options.evolve(restore=restore, replace=replace)


def _is_being_restored(row: ResourceState | None, role: str, saved: Mapping[str, Any]) -> bool:
    if row is None or row.canonical_type != role or row.status == COMPLETE:
        return False
    aim = {**row.contents.properties, **row.contents.attempted}
    return bool(aim) and driver_of(row).restored(aim, saved) == aim


def as_restore(plan: Plan, addresses: Container[str]) -> Plan:
    """The plan, with the snapshot named as the cause of each change that it brings."""
    reason = "it gets the snapshot's contents"
    changes = [
        each._replace(restored=True, reason=reason)
        if str(each.address) in addresses and each.action != "delete"
        else each
        for each in plan.changes
    ]
    return plan._replace(changes=changes)
