"""Deletes rows, each after those that require it. It evaluates nothing: it follows stored edges."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple

from hotplate.cloud.port import CloudError
from hotplate.drivers.base import Resource, ResourceError
from hotplate.engine.control import Halted
from hotplate.engine.hooks import pause_at
from hotplate.engine.intents import declare, settle
from hotplate.engine.schedule import run_graph
from hotplate.engine.site import Site
from hotplate.plan.ledger import Ledger, driver_of
from hotplate.plan.policies import DELETE_POLICY, SNAPSHOT_POLICY, is_retained
from hotplate.store.records import CREATE, DELETE
from hotplate.store.rows import Row
from hotplate.tree.graph import in_order, reachable, reversed_edges


class Entry(NamedTuple):
    """The moment at which the rows in a scope may start to go."""

    scope: Row


_Graph = dict[Row | Entry, list[Row | Entry]]


async def sweep(site: Site, tops: Iterable[Row], *, early: bool = False) -> None:
    """Delete these rows and all below them, or raise `Halted`.

    An `early` sweep is one in the middle of an update. It leaves what holds data, so that a
    rollback can keep it, and what a resource that has yet to be updated still uses.
    """
    ledger, tops = site.ledger, list(tops)
    # Two sweeps can meet on a row, when one makes room for a new resource.
    await site.control.wait_until(
        lambda: not any(row in site.doomed for row in below(ledger, tops))
    )
    rows = dict.fromkeys(below(ledger, tops))
    if not rows:
        return
    graph = teardown_graph(ledger, rows)
    if early:
        graph = _without_held(graph, [row for row in rows if _must_stay(ledger, row, rows)])
    site.doomed.update(rows)
    try:
        if not await _Sweep(site, graph).run():
            raise Halted
    finally:
        site.doomed.difference_update(rows)
        site.control.notify()


def below(ledger: Ledger, tops: Iterable[Row]) -> Iterable[Row]:
    return (row for top in tops if top in ledger for row in ledger.subtree(top))


def teardown_graph(ledger: Ledger, rows: dict[Row, None]) -> _Graph:
    """What each row waits for when dependents go first."""
    graph: _Graph = {}
    for row in rows:
        first: list[Row | Entry] = [each for each in ledger.dependents(row) if each in rows]
        if (parent := ledger.rows.get(row.parent)) is not None and parent in rows:
            first.append(Entry(parent))
        if row.nests:
            graph[Entry(row)] = first
            graph[row] = [Entry(row), *(r for r in ledger.children(row.serial) if r in rows)]
        else:
            graph[row] = first
    # Edges from different revisions can disagree, and no state may be a dead end.
    for cycle in in_order(graph)[1]:
        graph[cycle[-1]].remove(cycle[0])
    return graph


def _must_stay(ledger: Ledger, row: Row, going: dict[Row, None]) -> bool:
    if driver_of(row).holds_data and row.physical_id is not None:
        return True
    users = (each for each in ledger.dependents(row) if each not in going)
    return any(driver_of(user).outside_effect for user in users)


def _without_held(graph: _Graph, staying: list[Row]) -> _Graph:
    waiters = reversed_edges(graph)
    starts: list[Row | Entry] = [Entry(row) if row.nests else row for row in staying]
    held = reachable(starts, lambda vertex: waiters.get(vertex, ()))
    return {vertex: edges for vertex, edges in graph.items() if vertex not in held}


class _Sweep:
    def __init__(self, site: Site, graph: _Graph) -> None:
        self._site, self._graph = site, graph
        self._open: dict[Row, ExitStack] = {}  # scopes that show as being deleted

    async def run(self) -> bool:
        try:
            return await run_graph(self._graph, self._visit)
        finally:
            for scope in reversed(self._open.values()):
                scope.__exit__(Halted, Halted(), None)

    async def _visit(self, vertex: Row | Entry) -> bool:
        site = self._site
        # A failure elsewhere does not hold up a delete: whatever can go, goes.
        if site.control.stop is not None:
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
            site.blame(error, DELETE, row, None)
            return False
        site.journal.relieve()
        return True

    async def _enter(self, row: Row) -> None:
        if not row.blank and row in self._graph:
            self._site.guard.check(row, "deleted")
            await pause_at(self._site, row, "pre", DELETE)
            self._open[row] = ExitStack()
            self._open[row].enter_context(self._site.acting(row, DELETE))

    async def _finish(self, row: Row) -> None:
        site = self._site
        if row in self._open:
            self._open.pop(row).close()
        elif not row.blank:
            site.guard.check(row, "deleted")
            await pause_at(site, row, "pre", DELETE)
            unused = row.never_completed
            with site.acting(row, DELETE):
                if row.is_locked:
                    site.tell(
                        row, DELETE, row.status, "It stays in the cloud: its id needs the key"
                    )
                elif not (site.directives.abandon or is_retained(site.ledger, row)):
                    await self._destroy(row, unused=unused)
            row.intent = DELETE  # it must never be used again, though a hook keeps it here
        if not row.blank:
            await pause_at(site, row, "post", DELETE)
        site.drop(row)

    async def _destroy(self, row: Row, *, unused: bool) -> None:
        """The one place where a resource's object is deleted."""
        site, driver = self._site, driver_of(row)
        resource = site.resource(row)
        if row.intent == CREATE and row.physical_id is None:
            await settle(site, row, resource)
        intent_before = row.intent
        await declare(site, row, DELETE)
        try:
            await self._save_what_must_stay(row, resource, unused=unused)
        except (ResourceError, CloudError):
            row.intent = intent_before  # the object is whole, and the next update may keep it
            if unused and row.readable:
                row.contents.unfinished = True
            raise
        await driver.delete(resource)

    async def _save_what_must_stay(self, row: Row, resource: Resource, *, unused: bool) -> None:
        driver = driver_of(row)
        if row.policy == SNAPSHOT_POLICY and resource.id is not None and unused:
            seen = await driver.observe(resource)
            if seen is None or seen.is_beyond_repair:  # there never was anything to save
                row.policy = DELETE_POLICY
        await self._site.guard.clear_casualties(row, resource, unused=unused)
        if row.policy == SNAPSHOT_POLICY and resource.id is not None:
            await driver.back_up(resource)
