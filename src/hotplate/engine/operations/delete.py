"""Deletes rows, each after those that require it. It evaluates nothing: it follows stored edges."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple

from hotplate.cloud.transport import CloudError
from hotplate.drivers.base import Resource, ResourceError
from hotplate.engine.runtime.cancellation import Halted
from hotplate.engine.runtime.context import OperationContext
from hotplate.engine.runtime.intents import declare, settle
from hotplate.engine.runtime.scheduler import run_graph
from hotplate.engine.signaling.hooks import pause_at
from hotplate.plan.policies import DELETE_POLICY, SNAPSHOT_POLICY, is_retained
from hotplate.plan.stack_state import StackState, driver_of
from hotplate.state.records import CREATE, DELETE
from hotplate.state.resources import ResourceState
from hotplate.tree.graph import in_order, reachable, reversed_edges


class Entry(NamedTuple):
    """The moment at which the rows in a scope may start to go."""

    scope: ResourceState


_Graph = dict[ResourceState | Entry, list[ResourceState | Entry]]


async def delete_rows(
    context: OperationContext, tops: Iterable[ResourceState], *, early: bool = False
) -> None:
    """Delete these rows and all below them, or raise `Halted`.

    An `early` deletion is one in the middle of an update. It leaves what holds data, so that a
    rollback can keep it, and what a resource that has yet to be updated still uses.
    """
    state, tops = context.state, list(tops)
    # Two deletions can meet on a row, when one makes room for a new resource.
    await context.cancellation.wait_until(
        lambda: not any(row in context.doomed for row in below(state, tops))
    )
    rows = dict.fromkeys(below(state, tops))
    if not rows:
        return
    graph = teardown_graph(state, rows)
    if early:
        graph = _without_held(graph, [row for row in rows if _must_stay(state, row, rows)])
    context.doomed.update(rows)
    try:
        if not await _Deletion(context, graph).run():
            raise Halted
    finally:
        context.doomed.difference_update(rows)
        context.cancellation.notify()


def below(state: StackState, tops: Iterable[ResourceState]) -> Iterable[ResourceState]:
    return (row for top in tops if top in state for row in state.subtree(top))


def teardown_graph(state: StackState, rows: dict[ResourceState, None]) -> _Graph:
    """What each row waits for when dependents go first."""
    graph: _Graph = {}
    for row in rows:
        first: list[ResourceState | Entry] = [
            each for each in state.dependents(row) if each in rows
        ]
        if (parent := state.rows.get(row.parent)) is not None and parent in rows:
            first.append(Entry(parent))
        if row.nests:
            graph[Entry(row)] = first
            graph[row] = [Entry(row), *(r for r in state.children(row.serial) if r in rows)]
        else:
            graph[row] = first
    # Edges from different revisions can disagree, and no state may be a dead end.
    for cycle in in_order(graph)[1]:
        graph[cycle[-1]].remove(cycle[0])
    return graph


def _must_stay(state: StackState, row: ResourceState, going: dict[ResourceState, None]) -> bool:
    if driver_of(row).holds_data and row.physical_id is not None:
        return True
    users = (each for each in state.dependents(row) if each not in going)
    return any(driver_of(user).outside_effect for user in users)


def _without_held(graph: _Graph, staying: list[ResourceState]) -> _Graph:
    waiters = reversed_edges(graph)
    starts: list[ResourceState | Entry] = [Entry(row) if row.nests else row for row in staying]
    held = reachable(starts, lambda vertex: waiters.get(vertex, ()))
    return {vertex: edges for vertex, edges in graph.items() if vertex not in held}


class _Deletion:
    def __init__(self, context: OperationContext, graph: _Graph) -> None:
        self._context, self._graph = context, graph
        self._open: dict[ResourceState, ExitStack] = {}  # scopes that show as being deleted

    async def run(self) -> bool:
        try:
            return await run_graph(self._graph, self._visit)
        finally:
            for scope in reversed(self._open.values()):
                scope.__exit__(Halted, Halted(), None)

    async def _visit(self, vertex: ResourceState | Entry) -> bool:
        context = self._context
        # A failure elsewhere does not hold up a delete: whatever can go, goes.
        if context.cancellation.stop is not None:
            return False
        row = vertex.scope if isinstance(vertex, Entry) else vertex
        try:
            if isinstance(vertex, Entry):
                await self._enter(row)
            else:
                await self._finish(row)
        except Halted:
            return False
        except Exception as error:
            context.record_failure(error, DELETE, row, None)
            return False
        context.journal.relieve()
        return True

    async def _enter(self, row: ResourceState) -> None:
        if not row.blank and row in self._graph:
            self._context.guard.check(row, "deleted")
            await pause_at(self._context, row, "pre", DELETE)
            self._open[row] = ExitStack()
            self._open[row].enter_context(self._context.acting(row, DELETE))

    async def _finish(self, row: ResourceState) -> None:
        context = self._context
        if row in self._open:
            self._open.pop(row).close()
        elif not row.blank:
            context.guard.check(row, "deleted")
            await pause_at(context, row, "pre", DELETE)
            unused = row.never_completed
            with context.acting(row, DELETE):
                if row.is_locked:
                    context.emit_event(
                        row, DELETE, row.status, "It stays in the cloud: its id needs the key"
                    )
                elif not (context.options.abandon or is_retained(context.state, row)):
                    await self._destroy(row, unused=unused)
            row.intent = DELETE  # it must never be used again, though a hook keeps it here
        if not row.blank:
            await pause_at(context, row, "post", DELETE)
        context.drop(row)

    async def _destroy(self, row: ResourceState, *, unused: bool) -> None:
        """The one place where a resource's object is deleted."""
        context, driver = self._context, driver_of(row)
        resource = context.resource(row)
        if row.intent == CREATE and row.physical_id is None:
            await settle(context, row, resource)
        intent_before = row.intent
        await declare(context, row, DELETE)
        try:
            await self._save_what_must_stay(row, resource, unused=unused)
        except (ResourceError, CloudError):
            row.intent = intent_before  # the object is whole, and the next update may keep it
            if unused and row.readable:
                row.contents.unfinished = True
            raise
        await driver.delete(resource)

    async def _save_what_must_stay(
        self, row: ResourceState, resource: Resource, *, unused: bool
    ) -> None:
        driver = driver_of(row)
        if row.policy == SNAPSHOT_POLICY and resource.id is not None and unused:
            seen = await driver.observe(resource)
            if seen is None or seen.is_beyond_repair:  # there never was anything to save
                row.policy = DELETE_POLICY
        await self._context.guard.clear_casualties(row, resource, unused=unused)
        if row.policy == SNAPSHOT_POLICY and resource.id is not None:
            await driver.back_up(resource)
