"""Deletes rows, each after those that require it. It evaluates nothing: it follows stored edges."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import ExitStack

from hotplate.cloud.transport import CloudError
from hotplate.drivers.base import Resource, ResourceError
from hotplate.engine.context import OperationContext
from hotplate.engine.operations import snapshot
from hotplate.engine.runtime.cancellation import Halted
from hotplate.engine.runtime.intents import declare, find_unanswered
from hotplate.engine.runtime.scheduler import (
    Entry,
    Graph,
    Release,
    Teardown,
    run_graph,
    teardown_graph,
)
from hotplate.engine.runtime.twins import outwait_twins
from hotplate.plan.policies import (
    DELETE_POLICY,
    RETAIN_POLICY,
    SNAPSHOT_POLICY,
    is_retained,
    safest,
)
from hotplate.plan.stack_state import StackState, driver_of
from hotplate.state.records import CREATE, DELETE
from hotplate.state.resources import ROOT_SERIAL, ResourceState
from hotplate.tree.graph import reachable, reversed_edges


async def delete_stack(context: OperationContext) -> None:
    """Delete every resource, and then what the stack's snapshots have saved."""
    if not context.options.abandon:
        snapshot.check_deletion(context)
    saved = [] if context.options.abandon else await snapshot.saved_parts(context)
    await delete_all(context)
    await snapshot.discard(context, saved)  # last, since a server's disk may rest on its image


async def delete_all(context: OperationContext) -> None:
    adopted = (row for row in context.state.rows.values() if row.adopted)
    policies = [(row.serial, RETAIN_POLICY) for row in adopted if context.options.going_back]
    prepare_removals(context, context.state.rows, policies)
    await delete_rows(context, context.state.children(ROOT_SERIAL))


def prepare_removals(
    context: OperationContext, leaving: Collection[int], policies: Iterable[tuple[int, str]]
) -> None:
    """Refuse before the first call if the guard would refuse later, and store safer policies."""
    rows = context.state.rows
    context.guard.check_all(leaving)
    for serial, policy in policies:
        if (row := rows.get(serial)) is not None:
            row.policy = safest(row.policy, policy)
            context.writer.clear_fingerprints(
                row
            )  # so that one which stays after all gets its own again
            context.journal.write(row)
    for row in filter(None, map(rows.get, leaving)):
        if not is_retained(context.state, row):
            context.host.expect_deletion(row)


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
        lambda: not any(row in context.deleting for row in below(state, tops))
    )
    rows = dict.fromkeys(below(state, tops))
    if not rows:
        return
    graph = teardown_graph(state, rows)
    if early:
        graph = _without_held(graph, [row for row in rows if _must_stay(state, row, rows)])
    context.deleting.update(rows)
    try:
        if not await _Deletion(context, graph).run():
            raise Halted
    finally:
        context.deleting.difference_update(rows)
        context.cancellation.notify()


def below(state: StackState, tops: Iterable[ResourceState]) -> Iterable[ResourceState]:
    return (row for top in tops if top in state for row in state.subtree(top))


def _must_stay(state: StackState, row: ResourceState, going: dict[ResourceState, None]) -> bool:
    if driver_of(row).holds_data and row.physical_id is not None:
        return True
    users = (each for each in state.dependents(row) if each not in going)
    return any(driver_of(user).outside_effect for user in users)


def _without_held(graph: Graph, staying: list[ResourceState]) -> Graph:
    waiters = reversed_edges(graph)
    starts: list[Teardown] = [Entry(row) if row.nests else row for row in staying]
    held = reachable(starts, lambda vertex: waiters.get(vertex, ()))
    return {vertex: edges for vertex, edges in graph.items() if vertex not in held}


class _Deletion:
    def __init__(self, context: OperationContext, graph: Graph) -> None:
        self._context, self._graph = context, graph
        self._open: dict[ResourceState, ExitStack] = {}  # scopes that show as being deleted

    async def run(self) -> bool:
        try:
            return await run_graph(self._graph, self._visit)
        finally:
            for scope in reversed(self._open.values()):
                scope.__exit__(Halted, Halted(), None)

    async def _visit(self, vertex: Teardown) -> bool:
        if isinstance(vertex, Release):
            return True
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
            context.reporter.record_failure(error, DELETE, row, None)
            return False
        context.journal.relieve()
        return True

    async def _enter(self, row: ResourceState) -> None:
        if not row.blank and row in self._graph:
            self._context.guard.check(row, "deleted")
            await self._context.hooks.pause_at(row, "pre", DELETE)
            self._open[row] = ExitStack()
            self._open[row].enter_context(self._context.reporter.acting(row, DELETE))

    async def _finish(self, row: ResourceState) -> None:
        context = self._context
        if row in self._open:
            self._open.pop(row).close()
        elif not row.blank:
            context.guard.check(row, "deleted")
            await context.hooks.pause_at(row, "pre", DELETE)
            unused = row.never_completed
            with context.reporter.acting(row, DELETE):
                if row.is_locked:
                    context.reporter.emit_event(
                        row, DELETE, row.status, "It stays in the cloud: its id needs the key"
                    )
                elif not context.options.abandon:
                    await outwait_twins(context.host, row)
                    if not is_retained(context.state, row):
                        await self._destroy(row, unused=unused)
            row.intent = DELETE  # it must never be used again, though a hook keeps it here
        if not row.blank:
            await context.hooks.pause_at(row, "post", DELETE)
        context.writer.drop(row)
        context.host.forget(row)

    async def _destroy(self, row: ResourceState, *, unused: bool) -> None:
        """The one place where a resource's object is deleted."""
        context, driver = self._context, driver_of(row)
        resource = context.host.resource(row)
        if row.intent == CREATE and row.physical_id is None:
            await find_unanswered(context.host, row, resource)
        intent_before = row.intent
        await declare(context.host, row, DELETE)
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
