"""Saves the contents of a stack's servers and volumes, and deletes what was saved."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

import sqlalchemy as sa

from hotplate.address import Address
from hotplate.catalog import resource_type
from hotplate.drivers.base import Resource, StackIdentity
from hotplate.engine.control import Halted
from hotplate.engine.site import Site
from hotplate.engine.tours import tour
from hotplate.errors import HotplateError
from hotplate.plan.ledger import driver_of, driver_of_type
from hotplate.store.records import SNAPSHOT
from hotplate.store.rows import Row
from hotplate.store.snapshots import Part, forget_part, parts_of, save_part


async def take_snapshot(site: Site) -> None:
    snapshot_id, ledger = site.directives.extras["snapshot"], site.ledger

    async def visit(site: Site, row: Row) -> None:
        kind = resource_type(row.role)
        if kind is not None and "snapshot" in kind.actions and not row.external:
            identity = row.role, row.token, row.name, row.physical_id
            part = Part(snapshot_id, row.serial, str(row.address), *identity)
            _commit(site, save_part, part)  # the intent
            await _save(site, row, part)

    rows = [r for r in ledger.rows.values() if r.physical_id and not ledger.is_superseded(r)]
    await tour(site, SNAPSHOT, visit, rows)


async def delete_snapshot(site: Site) -> None:
    await discard(site, await settled_parts(site, site.directives.extras["snapshot"]))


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
        kind, driver, stack = resource_type(part.role), driver_of_type(part.role), site.stack
        assert kind is not None and driver is not None
        if part.data is not None:
            owner = StackIdentity(stack.id, stack.name, stack.project_id)
            address = Address.parse(part.address)
            resource = Resource(site, kind, address, owner, part.token, part.name, {})
            resource.id = part.physical_id
            await driver.delete_snapshot(resource, part.data)
        _commit(site, forget_part, part)

    await asyncio.gather(*map(delete, parts))


async def _save(site: Site, row: Row, part: Part) -> None:
    data = await driver_of(row).snapshot(site.resource(row), part.snapshot_id)
    _commit(site, forget_part if data is None else save_part, part._replace(data=data))


def _commit(site: Site, write: Callable[[sa.Connection, str, Part], None], part: Part) -> None:
    site.journal.commit(lambda connection: write(connection, site.stack.id, part))
    if site.control.error is not None:
        raise Halted
