"""Saves the contents of a stack's servers and volumes, and deletes what was saved."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

import sqlalchemy as sa

from hotplate.engine.control import Halted
from hotplate.engine.site import Site
from hotplate.engine.tours import tour
from hotplate.errors import HotplateError
from hotplate.plan.ledger import driver_of, driver_of_type
from hotplate.store.records import SNAPSHOT
from hotplate.store.rows import Row
from hotplate.store.snapshots import Part, forget_part, parts_of, save_part, snapshots_with_data


async def take_snapshot(site: Site) -> None:
    snapshot_id, ledger = site.directives.snapshot_id, site.ledger

    async def visit(site: Site, row: Row) -> None:
        if driver_of(row).takes_snapshots and not row.external:
            identity = row.role, row.token, row.name, row.physical_id
            part = Part(snapshot_id, row.serial, str(row.address), *identity)
            _commit(site, save_part, part)  # the intent
            await _save(site, row, part)

    rows = [r for r in ledger.rows.values() if r.physical_id and not ledger.is_superseded(r)]
    await tour(site, SNAPSHOT, visit, rows)


async def delete_snapshot(site: Site) -> None:
    check_deletion(site, site.directives.snapshot_id)
    await discard(site, await settled_parts(site, site.directives.snapshot_id))


def check_deletion(site: Site, snapshot_id: str | None = None) -> None:
    """Ask the guard about one snapshot or, before the stack is deleted, about all."""
    for snapshot in snapshots_with_data(site.store, site.stack.id):
        if snapshot_id in (None, snapshot.id):
            site.guard.check_snapshot(snapshot)


async def settled_parts(site: Site, snapshot_id: str | None = None) -> list[Part]:
    """The parts of one snapshot or of all, with what interrupted saves have left in the cloud."""
    parts = parts_of(site.store, site.stack.id, snapshot_id)
    for part in parts:
        if part.data is None and (row := site.ledger.rows.get(part.serial)) is not None:
            # One label saves once, so saving again finds it. What cannot be saved never was.
            with suppress(HotplateError):
                await _save(site, row, part)
    return parts and parts_of(site.store, site.stack.id, snapshot_id)


async def discard(site: Site, parts: Sequence[Part]) -> None:
    async def delete(part: Part) -> None:
        driver = driver_of_type(part.role)
        assert driver is not None
        if part.data is not None:
            await driver.delete_snapshot(site.resource_of_part(part, part.physical_id), part.data)
        _commit(site, forget_part, part)

    await asyncio.gather(*map(delete, parts))


async def _save(site: Site, row: Row, part: Part) -> None:
    data = await driver_of(row).snapshot(site.resource(row), part.snapshot_id)
    _commit(site, forget_part if data is None else save_part, part._replace(data=data))


def _commit(site: Site, write: Callable[[sa.Connection, str, Part], None], part: Part) -> None:
    site.journal.commit(lambda connection: write(connection, site.stack.id, part))
    if site.control.error is not None:
        raise Halted
