"""Suspend, resume and check: operations that visit every resource, and make or delete none."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence

from hotplate.drivers.base import ResourceError
from hotplate.engine.context import OperationContext
from hotplate.engine.reading.drift import drift_of
from hotplate.engine.runtime.cancellation import Halted
from hotplate.engine.runtime.scheduler import Entry, Release, Teardown, run_graph, teardown_graph
from hotplate.engine.signaling.refresh import refresh_outputs
from hotplate.plan.stack_state import driver_of
from hotplate.plan.state_values import Stale
from hotplate.state.records import (
    CHECK,
    COMPLETE,
    DELETE,
    FAILED,
    IN_PROGRESS,
    RESUME,
    STATE_CHANGED,
    SUSPEND,
    Action,
    Status,
)
from hotplate.state.resources import ResourceState
from hotplate.tree.graph import reversed_edges

Visit = Callable[[OperationContext, ResourceState], Awaitable[None]]


async def suspend(context: OperationContext) -> None:
    await visit_all(context, SUSPEND, _suspend, _made(context), dependents_first=True)
    await refresh_outputs(context.host, Stale.ALL)


async def resume(context: OperationContext) -> None:
    await visit_all(context, RESUME, _resume, _made(context))
    await refresh_outputs(context.host, Stale.ALL)


async def check(context: OperationContext) -> None:
    state = context.state
    rows = [row for row in state.rows.values() if not state.is_superseded(row)]
    with context.host.cloud.batching():
        await visit_all(context, CHECK, _check, rows)


async def _suspend(context: OperationContext, row: ResourceState) -> None:
    if not row.external:
        await driver_of(row).suspend(context.host.resource(row))


async def _resume(context: OperationContext, row: ResourceState) -> None:
    if not row.external:
        await driver_of(row).resume(context.host.resource(row))


async def _check(context: OperationContext, row: ResourceState) -> None:
    """A row that fails is looked at again by the next update, which replaces it if it must."""
    update = f"`hotplate up {context.stack.name} --existing"
    if not row.is_finished:
        raise ResourceError(f"it is {row.state}", f"{update}` finishes it.")
    if (drift := await drift_of(context.host, row)) is not None:
        raise ResourceError(drift.summary, f"{update} --repair` restores it.")
    row.unhealthy = False  # as in Heat, a check that passes takes the mark back


def _made(context: OperationContext) -> list[ResourceState]:
    """The rows that have an object. That includes a replaced server, which may still run."""
    return [row for row in context.state.rows.values() if row.physical_id and row.intent != DELETE]


async def visit_all(
    context: OperationContext,
    action: Action,
    visit: Visit,
    rows: Sequence[ResourceState],
    *,
    dependents_first: bool = False,
) -> None:
    """Visit the rows along their stored edges. A failure holds up no other visit."""
    chosen = dict.fromkeys(above for row in rows for above in context.state.lineage(row))
    graph = teardown_graph(context.state, chosen)
    visits = _Visits(context, action, visit)
    await run_graph(graph if dependents_first else reversed_edges(graph), visits.at)
    if context.cancellation.halted:
        raise Halted


class _Visits:
    def __init__(self, context: OperationContext, action: Action, visit: Visit) -> None:
        self._context, self._action, self._visit = context, action, visit
        self._entered: set[ResourceState] = set()

    async def at(self, vertex: Teardown) -> bool:
        if isinstance(vertex, Release):
            return True
        row = vertex.scope if isinstance(vertex, Entry) else vertex
        if row in self._entered:
            self._leave(row)
        elif self._context.cancellation.stop is not None:
            pass
        elif row.nests and not row.blank:
            self._entered.add(row)
            self._show(row, IN_PROGRESS)
        elif row is vertex:
            await self._call(row)
        self._context.journal.relieve()
        return True

    def _leave(self, scope: ResourceState) -> None:
        context = self._context
        inside = any(scope.address.contains(each.address) for each in context.cancellation.failures)
        if inside or context.cancellation.stop is not None:
            self._show(scope, FAILED, context.reporter.why_aborted(scope, self._action))
        else:
            self._show(scope, COMPLETE)

    async def _call(self, row: ResourceState) -> None:
        # The row changes only when the visit ends, so one that is cut short leaves it as it was.
        self._context.reporter.emit_event(row, self._action, IN_PROGRESS, STATE_CHANGED)
        try:
            await self._visit(self._context, row)
        except Halted:
            self._show(row, FAILED, self._context.reporter.why_aborted(row, self._action))
        except Exception as error:
            self._show(
                row,
                FAILED,
                self._context.reporter.record_failure(error, self._action, row, None).message,
            )
        else:
            self._show(row, COMPLETE)

    def _show(self, row: ResourceState, status: Status, reason: str = STATE_CHANGED) -> None:
        """A row that the next update has to fix keeps the status that says so."""
        keeps = row.unhealthy or not row.is_finished or status == IN_PROGRESS
        if self._action == CHECK and status == row.status == FAILED and row.intent is None:
            keeps = row.unhealthy
        if keeps:
            self._context.reporter.emit_event(row, self._action, status, reason)
        else:
            self._context.reporter.set_status(row, self._action, status, reason)
