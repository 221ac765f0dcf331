"""The use cases that need no template: actions, snapshots, moves, marks, protection and drift."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from hotplate.address import Address
from hotplate.cloud.transport import Transport
from hotplate.engine.context import OperationContext
from hotplate.engine.engine import Engine
from hotplate.engine.operations.move import relocate
from hotplate.engine.preparing.prepared import PreparedOperation
from hotplate.engine.preparing.preparer import no_such_resource
from hotplate.engine.reading.drift import Drift, find_drift
from hotplate.engine.reading.reader import load_state
from hotplate.errors import ConflictError, HotplateError, InProgressError, NotFoundError, UsageError
from hotplate.guest import signals
from hotplate.language.values import Value
from hotplate.patterns import EVERYTHING, SNAPSHOT_PREFIX, covers, covers_snapshot
from hotplate.plan.changes import Plan
from hotplate.plan.planner import plan_deletion
from hotplate.plan.stack_state import StackState
from hotplate.state.options import PlanOptions
from hotplate.state.protection import Protection
from hotplate.state.records import (
    CHECK,
    COMPLETE,
    CREATE,
    DELETE,
    DELETE_SNAPSHOT,
    FAILED,
    RESUME,
    SNAPSHOT,
    SUSPEND,
    UPDATE,
    Action,
    Snapshot,
    Stack,
)
from hotplate.state.resources import ResourceState
from hotplate.store.lease import Lease
from hotplate.store.snapshots import snapshots_of, snapshots_with_data
from hotplate.store.store import Changes, Store

# What can be broken off for another of these, with nothing left half made.
_HARMLESS = (SUSPEND, RESUME, CHECK)
_MARKED = "state changed by resource_mark_unhealthy api"  # as Heat's clients know it


def prepare_action(
    engine: Engine, stack: Stack, action: Action, **options: Any
) -> PreparedOperation:
    """An operation that needs no plan, such as SUSPEND, RESUME or CHECK."""
    engine.store.vault.key  # noqa: B018 (a missing key is refused before any work)
    unfinished = engine.unfinished(stack)
    if unfinished is not None and unfinished.action not in (*_HARMLESS, action):
        raise _in_progress(stack, unfinished.action)
    given = PlanOptions(**options)
    if stack.action == SUSPEND and action not in (SUSPEND, RESUME):
        # The status is what tells that the stack is suspended.
        if unfinished is not None and unfinished.action == SUSPEND:
            raise _in_progress(stack, SUSPEND)
        given = given.evolve(quiet=True)
    return PreparedOperation(stack, action, stack.revision, given)


def prepare_unattended_delete(
    store: Store, stack: Stack, options: PlanOptions
) -> PreparedOperation:
    """A delete whose plan nobody is shown, so no row is read unless some are protected."""
    plan = Plan()
    if stack.protection:
        plan = plan_deletion(load_state(store, stack), stack, options)
        plan = plan._replace(snapshots=snapshots_with_data(store, stack.id))
    return PreparedOperation(stack, DELETE, stack.revision, options, plan)


def prepare_snapshot(
    engine: Engine, stack: Stack, name: str | None = None, **options: Any
) -> PreparedOperation:
    """A snapshot with the id `options.snapshot_id`. It finishes an interrupted one of this name."""
    id, unfinished = str(uuid.uuid4()), engine.unfinished(stack)
    if unfinished and unfinished.action == SNAPSHOT and unfinished.options.snapshot_name == name:
        id = unfinished.options.snapshot_id
    return prepare_action(engine, stack, SNAPSHOT, snapshot_id=id, snapshot_name=name, **options)


def prepare_snapshot_deletion(
    engine: Engine, stack: Stack, snapshot: Snapshot
) -> PreparedOperation:
    if (unfinished := engine.unfinished(stack)) and unfinished.action != DELETE_SNAPSHOT:
        # It leaves the status alone, so it can never stand in for another operation.
        raise _in_progress(stack, unfinished.action)
    prepared = prepare_action(engine, stack, DELETE_SNAPSHOT, snapshot_id=snapshot.id, quiet=True)
    return prepared._replace(plan=Plan(snapshots=[snapshot]))


def _in_progress(stack: Stack, action: Action) -> InProgressError:
    return InProgressError(
        f"Stack {stack.name} already has an action ({action}) in progress.",
        f"Let it finish, or stop it with `hotplate cancel {stack.name}`.",
    )


def move(engine: Engine, stack: Stack, transport: Transport, old: Address, new: Address) -> int:
    """Give a resource another address. Returns how many have one. Nothing changes in the cloud."""
    if not old or not new or old == new:
        raise UsageError("a move needs two different addresses, such as db and backend/db")
    with engine.editing(stack.id, transport) as context:
        if (unfinished := engine.unfinished(context.stack)) is not None:
            raise ConflictError(
                f"stack {stack.name} has an unfinished {unfinished.action.lower()}",
                f"Finish it, or end it with `hotplate cancel {stack.name}`.",
            )
        if (row := context.state.at(old)) is None or row.blank:
            raise no_such_resource(stack, old, context.state)
        count = sum(each.current for each in context.state.subtree(row))
        moved = relocate(context.writer, context.stack, row, new, automatic=False)
        context.host.update_stack(moves=moved.moves, protection=moved.protection)
        context.reporter.emit_event(row, row.action, row.status, f"Moved from {old}")
    return count


def mark_unhealthy(
    engine: Engine,
    stack: Stack,
    transport: Transport,
    address: Address,
    *,
    unhealthy: bool = True,
    reason: str = "",
) -> None:
    """Have the next update replace a resource, or take that back. It can raise `BusyError`."""
    with engine.editing(stack.id, transport) as context:
        if (row := context.state.at(address)) is None:
            raise no_such_resource(stack, address, context.state)
        (_mark if unhealthy else _unmark)(context, row, reason or _MARKED)


def _mark(context: OperationContext, row: ResourceState, reason: str) -> None:
    if row.action != DELETE:
        row.unhealthy = True
        context.reporter.set_status(row, CHECK, FAILED, reason)


def _unmark(context: OperationContext, row: ResourceState, reason: str) -> None:
    if (row.action, row.status) == (CHECK, FAILED):
        row.unhealthy = False
        if not row.is_finished:
            # Taking the mark back finishes nothing that was unfinished.
            context.reporter.set_status(
                row, UPDATE if row.contents.attempted else CREATE, FAILED, reason
            )
        else:
            context.reporter.set_status(row, CHECK, COMPLETE, reason)


def clear_hook(engine: Engine, stack: Stack, address: Address, hook: str | None = None) -> str:
    """Let the resource go on from this hook, or from whichever it waits at. Returns its name."""
    if not (rows := engine.store.rows_at(stack.id, address)):
        raise no_such_resource(stack, address, load_state(engine.store, stack))
    for row in rows:
        if (met := row.waiting and row.waiting.hook) and hook in (None, met):
            engine.send(stack.id, "clear-hook", row.serial, met)
            return met
    raise ConflictError(
        f"{address} does not wait at {f'the hook {hook}' if hook else 'a hook'}",
        f"`hotplate show {stack.name}` lists what is waiting.",
    )


def signal_targets(engine: Engine, stack: Stack, address: Address) -> list[ResourceState]:
    """The rows that a signal to this address is for. One that waits may be a replaced one."""
    state = load_state(engine.store, stack)
    below = [row for row in state.rows.values() if address and address.contains(row.address)]
    if not below:
        raise no_such_resource(stack, address, state)
    if waiting := [row for row in below if row.waiting]:
        return waiting
    row = state.at(address) or below[0]
    if row.nests or not signals.takes_signals_at_rest(row):
        raise ConflictError(
            f"{address} is {row.state}, and waits for no signal",
            f"`hotplate show {stack.name}` lists the waits.",
        )
    return [row]


def signal(engine: Engine, stack: Stack, row: ResourceState, details: Value) -> None:
    """Store an operator's signal, which also clears a hook. `Engine.deliver` acts on it."""
    if hook := row.waiting and row.waiting.hook:
        engine.send(stack.id, "clear-hook", row.serial, hook)
    else:
        signals.signal(engine, stack, row, details, by_hand=True)


def drift(
    engine: Engine, stack: Stack, transport: Transport, timeout: float | None = None
) -> list[Drift]:
    """What has been changed or deleted in the cloud, outside hotplate."""
    try:
        return asyncio.run(asyncio.wait_for(find_drift(engine.reader(stack, transport)), timeout))
    except TimeoutError:
        raise HotplateError(
            f"the cloud has not answered for every resource in {timeout} seconds",
            f"`hotplate drift {stack.name}` waits for longer.",
        ) from None


def set_protection(
    store: Store, stack: Stack, patterns: Sequence[str], *, protects: bool
) -> Protection:
    """Protect these patterns or, with none, the whole stack. It needs neither cloud nor key.

    It raises `BusyError` while a process is at work, whose guard would not learn of it.
    """
    state, known = load_state(store, stack), {rule.pattern for rule in stack.protection.rules}
    for pattern in patterns:
        if pattern not in known:
            _refuse_if_mistyped(store, stack, state, pattern)
    with Lease(store.database, stack.id) as lease, store.database.writing() as connection:
        stack = lease.take(connection)
        protection = stack.protection
        for pattern in patterns or [EVERYTHING]:
            protection = protection.with_rule(pattern, protects=protects)
        if protects:
            protection = protection.evolve(after=stack.operation)
        store.commit(connection, lease, Changes(stack={"protection": protection}))
        store.void_plans(connection, stack.id)
    return protection


def _refuse_if_mistyped(store: Store, stack: Stack, state: StackState, pattern: str) -> None:
    """A pattern that fits nothing protects nothing. One for members yet to come is in order."""
    if pattern == f"{SNAPSHOT_PREFIX}*":
        return
    if pattern.startswith(SNAPSHOT_PREFIX):
        if any(covers_snapshot(pattern, s.id, s.name) for s in snapshots_of(store, stack.id)):
            return
        raise NotFoundError(
            f"stack {stack.name} has no {pattern}",
            f"`hotplate snapshot list {stack.name}` shows them.",
        )
    if pattern == EVERYTHING or any(covers(pattern, row.address) for row in state.rows.values()):
        return
    group = state.at(list(takewhile(lambda name: name != "*", pattern.split("/"))))
    if group is None or not group.nests or state.children(group.serial):
        raise no_such_resource(stack, Address.parse(pattern), state)
