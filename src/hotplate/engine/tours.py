"""Suspend, resume and check: operations that visit every resource, and make or delete none."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence

from hotplate.drivers.base import ResourceError
from hotplate.engine.control import Halted
from hotplate.engine.drift import drift_of
from hotplate.engine.schedule import run_graph
from hotplate.engine.site import STATE_CHANGED, Site
from hotplate.engine.sweep import Entry, teardown_graph
from hotplate.plan.ledger import driver_of
from hotplate.store.records import (
    CHECK,
    COMPLETE,
    CREATE,
    DELETE,
    FAILED,
    IN_PROGRESS,
    RESUME,
    SNAPSHOT,
    SUSPEND,
)
from hotplate.store.rows import Row
from hotplate.tree.graph import reversed_edges

TOURS = (SUSPEND, RESUME, CHECK, SNAPSHOT)

Visit = Callable[[Site, Row], Awaitable[None]]


async def suspend(site: Site) -> None:
    await tour(site, SUSPEND, _suspend, _made(site), dependents_first=True)


async def resume(site: Site) -> None:
    await tour(site, RESUME, _resume, _made(site))


async def check(site: Site) -> None:
    ledger = site.ledger
    rows = [row for row in ledger.rows.values() if not ledger.is_superseded(row)]
    await tour(site, CHECK, _check, rows)


async def _suspend(site: Site, row: Row) -> None:
    if not row.external:
        await driver_of(row).suspend(site.resource(row))


async def _resume(site: Site, row: Row) -> None:
    if not row.external:
        await driver_of(row).resume(site.resource(row))


async def _check(site: Site, row: Row) -> None:
    """A row that fails is looked at again by the next update, which replaces it if it must."""
    update = f"`hotplate up {site.stack.name} --existing"
    if not _is_finished(row):
        raise ResourceError(f"it is {row.state}", f"{update}` finishes it.")
    if (drift := await drift_of(site, row)) is not None:
        raise ResourceError(drift.summary, f"{update} --repair` restores it.")
    row.unhealthy = False  # as in Heat, a check that passes takes the mark back


def _made(site: Site) -> list[Row]:
    """Rows that wait to be deleted are among them: a replaced server may still be running."""
    return [row for row in site.ledger.rows.values() if row.physical_id and row.intent != DELETE]


def _is_finished(row: Row) -> bool:
    """Whether the last create or update of the row completed."""
    settled = row.physical_id is not None and row.intent is None
    settled = settled and not (row.contents.unfinished or row.contents.attempted)
    return settled and (row.status == COMPLETE or row.action in TOURS)


async def tour(
    site: Site, action: str, visit: Visit, rows: Sequence[Row], *, dependents_first: bool = False
) -> None:
    """Visit the rows along their stored edges. A failure holds up no other visit."""
    chosen = dict.fromkeys(above for row in rows for above in site.ledger.lineage(row))
    graph = teardown_graph(site.ledger, chosen)
    stops = _Stops(site, action, visit)
    await run_graph(graph if dependents_first else reversed_edges(graph), stops.at)
    if site.control.halted:
        raise Halted


class _Stops:
    def __init__(self, site: Site, action: str, visit: Visit) -> None:
        self._site, self._action, self._visit = site, action, visit
        self._entered: set[Row] = set()

    async def at(self, vertex: Row | Entry) -> bool:
        row = vertex.scope if isinstance(vertex, Entry) else vertex
        if row in self._entered:
            self._leave(row)
        elif self._site.control.stop is not None:
            pass
        elif row.nests and not row.blank:
            self._entered.add(row)
            self._show(row, IN_PROGRESS)
        elif row is vertex:
            await self._call(row)
        self._site.journal.relieve()
        return True

    def _leave(self, scope: Row) -> None:
        site = self._site
        inside = any(scope.address.contains(each.address) for each in site.control.failures)
        if inside or site.control.stop is not None:
            self._show(scope, FAILED, site.why_aborted(scope, self._action))
        else:
            self._show(scope, COMPLETE)

    async def _call(self, row: Row) -> None:
        # The row changes only when the visit ends, so one that is cut short leaves it as it was.
        self._site.tell(row, self._action, IN_PROGRESS, STATE_CHANGED)
        try:
            await self._visit(self._site, row)
        except Halted:
            self._show(row, FAILED, self._site.why_aborted(row, self._action))
        except Exception as error:
            self._show(row, FAILED, self._site.blame(error, self._action, row, None).message)
        else:
            self._show(row, COMPLETE)

    def _show(self, row: Row, status: str, reason: str = STATE_CHANGED) -> None:
        """A row that the next update has to mend keeps the status that says so."""
        keeps = row.unhealthy or not _is_finished(row) or status == IN_PROGRESS
        if self._action == CHECK and status == row.status == FAILED and row.intent is None:
            row.contents.unfinished |= row.action == CREATE  # which the status will no longer say
            keeps = row.unhealthy
        (self._site.tell if keeps else self._site.set_status)(row, self._action, status, reason)
