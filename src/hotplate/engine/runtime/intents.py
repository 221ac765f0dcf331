"""Creates a cloud object exactly once, whatever happens to the reply or to this process."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import CloudError, Conflict, LostReply
from hotplate.drivers.base import Resource
from hotplate.engine.reading.reader import StateReader
from hotplate.engine.runtime.context import OperationContext
from hotplate.engine.runtime.guard import Guard
from hotplate.plan.stack_state import driver_of
from hotplate.state.options import Approval, PlanOptions
from hotplate.state.records import CREATE, Action
from hotplate.state.resources import ResourceState
from hotplate.store.database import StoreError
from hotplate.store.lease import FencedError
from hotplate.store.tables import resources

_ATTEMPTS = 3
_LOOK_AGAIN_SECONDS = 1.0
_STRAY_PATIENCE = 60.0


async def declare(context: OperationContext, row: ResourceState, action: Action) -> None:
    """Record an intent. Where the action reaches outside, it is durable when this returns."""
    row.intent, row.intent_at = action, time.time()
    context.journal.write(row)
    if driver_of(row).outside_effect:
        await context.journal.durable()


async def settle(context: OperationContext, row: ResourceState, resource: Resource) -> None:
    """Find what an unanswered create has made, giving a request in flight the time to land."""
    driver = driver_of(row)
    patience = context.fenced.settle_seconds if driver.outside_effect else 0
    while (found := await driver.find(resource)) is None and patience > 0:
        await context.sleep(min(patience, _LOOK_AGAIN_SECONDS))
        patience -= _LOOK_AGAIN_SECONDS
    resource.id = found
    context.save_driver_result(resource)


async def create_once(
    context: OperationContext, row: ResourceState, resource: Resource, *, doubtful: bool
) -> None:
    for attempts_left in reversed(range(_ATTEMPTS)):
        if doubtful and resource.id is None:
            await settle(context, row, resource)
        if resource.id is not None:
            return
        try:
            row.made_by = context.stack.operation
            await driver_of(row).create(resource)
        except (LostReply, Conflict) as error:
            # After a lost reply, a conflict may be with our own object, which landed late.
            if not attempts_left or (isinstance(error, Conflict) and not doubtful):
                raise
            doubtful = True
        except CloudError:
            # So may another refusal: Neutron answers 400 to a subnet that overlaps its twin.
            if not doubtful or resource.id is not None:
                raise
            resource.id = await driver_of(row).find(resource)
            if resource.id is None:
                raise
        else:
            context.made.append(row)
            return
        finally:
            context.save_driver_result(resource)


async def withdraw_strays(context: OperationContext) -> None:
    """Delete what this process made after it lost the lease, if the new holder made its own.

    A process can be paused between its last look at the lease and its call to the cloud.
    """
    deadline = time.monotonic() + _STRAY_PATIENCE

    async def withdraw(mine: ResourceState) -> None:
        # If nobody settles the intent in time, whoever does will find this object.
        while (is_stray := _is_stray(context, mine)) is None and time.monotonic() < deadline:
            await asyncio.sleep(_LOOK_AGAIN_SECONDS)
        if is_stray:
            reader = StateReader(
                context.store, context.stack, context.state, Cloud(context.transport)
            )
            resource = reader.resource(mine)
            guard = Guard(reader, PlanOptions(approval=Approval()))
            await guard.clear_casualties(mine, resource, unused=True)
            await driver_of(mine).delete(resource)

    unfinished = (
        row for row in context.made if row.intent == CREATE or row in context.journal.lost
    )
    await asyncio.gather(*(withdraw(row) for row in unfinished if driver_of(row).outside_effect))


def _is_stray(context: OperationContext, mine: ResourceState) -> bool | None:
    """None while that cannot be told: the database is away, or the intent is still open."""
    try:
        if not isinstance(context.cancellation.error, FencedError):
            with suppress(FencedError):
                context.lease.confirm()
                return False
        stored = context.store.rows(context.stack.id, resources.c.serial == mine.serial)
    except StoreError:
        return None
    if not stored:
        return mine.policy == "Delete"
    if stored[0].intent == CREATE and stored[0].physical_id is None:
        return None
    return stored[0].physical_id != mine.physical_id
