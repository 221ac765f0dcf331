"""What each kind of operation does, and each kind of message in the inbox."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from hotplate.address import Address
from hotplate.engine.operations import adopt, lifecycle, snapshot
from hotplate.engine.operations.converge import Walk
from hotplate.engine.operations.delete import delete_rows
from hotplate.engine.operations.move import relocate_all
from hotplate.engine.reading.outputs import outputs_of, recorded_root, root_parameters
from hotplate.engine.runtime.context import OperationContext
from hotplate.engine.signaling.hooks import clear_hook
from hotplate.engine.signaling.metadata import refresh_metadata
from hotplate.engine.signaling.signals import note_refusal, take_signal
from hotplate.plan.planner import Goal, make_plan
from hotplate.plan.policies import RETAIN_POLICY, safest
from hotplate.plan.state_values import LiveValues, Stale
from hotplate.state.records import (
    ADOPT,
    CHECK,
    CREATE,
    DELETE,
    DELETE_SNAPSHOT,
    RESTORE,
    RESUME,
    ROLLBACK,
    SNAPSHOT,
    SUSPEND,
    UPDATE,
    Outputs,
)
from hotplate.state.resources import ROOT_SERIAL, ResourceState


async def converge(context: OperationContext) -> None:
    if context.options.empty:
        await delete(context)
        context.journal.pending.outputs = Outputs()
        return
    _make_moves(context)
    stack, parameters = context.stack, root_parameters(context.program)
    healthy = await context.health_of_failed()
    if not context.options.planned:
        goal = Goal(stack, context.program, parameters, context.options)
        plan = await context.settled(lambda: make_plan(goal, context.state, context.cache, healthy))
        context.options = plan.completing(context.options)
    _prepare_removals(context, context.options.leaving, context.options.policies)
    await Walk(context, healthy).run(parameters)
    context.journal.pending.consumed += context.options.late_writes
    if context.options.quiet and context.options.focus is not None:
        await refresh_metadata(context, Address.parse(context.options.focus))
    # The cloud is as the outputs last saw it only if nothing has written to it since.
    undisturbed = stack.good_operation == stack.operation - 1 and not context.options.repair
    by_our_writes = Stale.CHANGEABLE if context.fenced.has_written else Stale.NONE
    await refresh_outputs(context, by_our_writes if undisturbed else Stale.ALL)


def _make_moves(context: OperationContext) -> None:
    """They become durable together, so the log tells a later run whether they were made."""
    stack = context.stack
    made = any(move.automatic and move.after == stack.operation - 1 for move in stack.moves.entries)
    if context.options.moves and not made:
        context.keep_moves(relocate_all(context.writer, stack, context.options.moves))


def _prepare_removals(
    context: OperationContext, leaving: Iterable[int], policies: Iterable[tuple[int, str]]
) -> None:
    """Refuse before the first call if the guard would refuse later, and store safer policies."""
    rows = context.state.rows
    context.leaving = {*leaving}
    context.guard.check_all(row for serial, row in rows.items() if serial in context.leaving)
    for serial, policy in policies:
        if (row := rows.get(serial)) is not None:
            row.policy = safest(row.policy, policy)
            context.writer.unsettle(row)  # so that one which stays after all gets its own again
            context.journal.write(row)


async def delete(context: OperationContext) -> None:
    adopted = (row for row in context.state.rows.values() if row.adopted)
    policies = [(row.serial, RETAIN_POLICY) for row in adopted if context.options.going_back]
    _prepare_removals(context, context.state.rows, policies)
    await delete_rows(context, context.state.children(ROOT_SERIAL))


async def delete_stack(context: OperationContext) -> None:
    if not context.options.abandon:
        snapshot.check_deletion(context)
    saved = [] if context.options.abandon else await snapshot.settled_parts(context)
    await delete(context)
    await snapshot.discard(context, saved)  # last, since a server's disk may rest on its image


async def adopt_stack(context: OperationContext) -> None:
    await adopt.adopt(context)
    await refresh_outputs(context, Stale.ALL)


async def suspend(context: OperationContext) -> None:
    await lifecycle.suspend(context)
    await refresh_outputs(context, Stale.ALL)


async def resume(context: OperationContext) -> None:
    await lifecycle.resume(context)
    await refresh_outputs(context, Stale.ALL)


async def refresh_outputs(context: OperationContext, stale: Stale) -> None:
    context.cache = context.cache.without(stale)
    facts = LiveValues(context.state, context.cache, stale)
    outputs = await outputs_of(context, recorded_root(context, context.program, facts))
    for row in facts.touched:
        context.journal.write(row)
    context.journal.pending.outputs = outputs


OPERATIONS: Mapping[str, Callable[[OperationContext], Awaitable[None]]] = {
    CREATE: converge,
    UPDATE: converge,
    ROLLBACK: converge,
    RESTORE: converge,
    ADOPT: adopt_stack,
    DELETE: delete_stack,
    SUSPEND: suspend,
    RESUME: resume,
    CHECK: lifecycle.check,
    SNAPSHOT: snapshot.take_snapshot,
    DELETE_SNAPSHOT: snapshot.delete_snapshot,
}

# Each is given the row that the message names. It runs between the steps of any operation.
MESSAGES: Mapping[str, Callable[[OperationContext, ResourceState, Any], Awaitable[None]]] = {
    "clear-hook": clear_hook,
    "refusal": note_refusal,
    "signal": take_signal,
}
