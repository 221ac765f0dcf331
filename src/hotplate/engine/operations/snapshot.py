"""Saves the contents of a stack's servers and volumes, and deletes what was saved."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from hotplate.engine.context import OperationContext
from hotplate.engine.operations.lifecycle import visit_all
from hotplate.engine.runtime.cancellation import Halted
from hotplate.errors import HotplateError
from hotplate.plan.stack_state import driver_of, driver_of_type
from hotplate.state.records import SNAPSHOT, Part
from hotplate.state.resources import ResourceState
from hotplate.store.database import Transaction
from hotplate.store.snapshots import forget_part, parts_of, save_part, snapshots_with_data


async def take_snapshot(context: OperationContext) -> None:
    snapshot_id, state = context.options.snapshot_id, context.state

    async def visit(context: OperationContext, row: ResourceState) -> None:
        if driver_of(row).takes_snapshots and not row.external:
            identity = row.canonical_type, row.idempotency_key, row.name, row.physical_id
            part = Part(snapshot_id, row.serial, str(row.address), *identity)
            _commit(context, save_part, part)  # the intent
            await _save(context, row, part)

    rows = [r for r in state.rows.values() if r.physical_id and not state.is_superseded(r)]
    await visit_all(context, SNAPSHOT, visit, rows)


async def delete_snapshot(context: OperationContext) -> None:
    check_deletion(context, context.options.snapshot_id)
    await discard(context, await saved_parts(context, context.options.snapshot_id))


def check_deletion(context: OperationContext, snapshot_id: str | None = None) -> None:
    """Ask the guard about one snapshot or, before the stack is deleted, about all."""
    for snapshot in snapshots_with_data(context.store, context.stack.id):
        if snapshot_id in (None, snapshot.id):
            context.guard.check_snapshot(snapshot)


async def saved_parts(context: OperationContext, snapshot_id: str | None = None) -> list[Part]:
    """The parts of one snapshot or of all, with what interrupted saves have left in the cloud."""
    parts = parts_of(context.store, context.stack.id, snapshot_id)
    for part in parts:
        if part.data is None and (row := context.state.rows.get(part.serial)) is not None:
            # One label saves once, so saving again finds it. What cannot be saved never was.
            with suppress(HotplateError):
                await _save(context, row, part)
    return parts and parts_of(context.store, context.stack.id, snapshot_id)


async def discard(context: OperationContext, parts: Sequence[Part]) -> None:
    async def delete(part: Part) -> None:
        driver = driver_of_type(part.canonical_type)
        assert driver is not None
        if part.data is not None:
            await driver.delete_snapshot(
                context.host.resource_of_part(part, part.physical_id), part.data
            )
        _commit(context, forget_part, part)

    await asyncio.gather(*map(delete, parts))


async def _save(context: OperationContext, row: ResourceState, part: Part) -> None:
    data = await driver_of(row).snapshot(context.host.resource(row), part.snapshot_id)
    _commit(context, forget_part if data is None else save_part, part._replace(data=data))


def _commit(
    context: OperationContext, write: Callable[[Transaction, str, Part], None], part: Part
) -> None:
    context.journal.commit(lambda connection: write(connection, context.stack.id, part))
    if context.cancellation.error is not None:
        raise Halted
