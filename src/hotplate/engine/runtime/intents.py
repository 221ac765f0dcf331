"""Creates a cloud object exactly once, whatever happens to the reply or to this process."""

from __future__ import annotations

import time

from hotplate.cloud.transport import CloudError, Conflict, LostReply
from hotplate.drivers.base import Resource
from hotplate.engine.runtime.host import DriverHost
from hotplate.engine.runtime.twins import note_landed, note_unanswered
from hotplate.plan.stack_state import driver_of
from hotplate.state.records import Action
from hotplate.state.resources import ResourceState

_ATTEMPTS = 5
_LOOK_AGAIN_SECONDS = 1.0


async def declare(host: DriverHost, row: ResourceState, action: Action) -> None:
    """Record an intent. Where the action reaches outside, it is durable when this returns."""
    row.intent, row.intent_at = action, time.time()
    host.journal.write(row)
    if driver_of(row).outside_effect:
        await host.journal.durable()


async def find_unanswered(host: DriverHost, row: ResourceState, resource: Resource) -> None:
    """Find what an unanswered create has made, giving a request in flight the time to land."""
    driver = driver_of(row)
    patience = host.cloud.transport.settle_seconds if driver.outside_effect else 0
    while (found := await driver.find(resource)) is None and patience > 0:
        await host.sleep(min(patience, _LOOK_AGAIN_SECONDS))
        patience -= _LOOK_AGAIN_SECONDS
    resource.id = found
    if found is not None:
        note_landed(resource)
    host.save_driver_result(resource)


async def create_once(
    host: DriverHost, row: ResourceState, resource: Resource, *, doubtful: bool
) -> None:
    """Create the object. If it is `doubtful` whether an earlier call has, look for it first."""
    reaches_outside = driver_of(row).outside_effect
    if doubtful and reaches_outside:
        note_unanswered(resource, was_sent=False)
    for attempts_left in reversed(range(_ATTEMPTS)):
        if doubtful and resource.id is None:
            await find_unanswered(host, row, resource)
        if resource.id is not None:
            return
        if doubtful and reaches_outside:
            await host.journal.durable()  # the earlier call is on record before the next is sent
        try:
            row.made_by = host.stack.operation
            await driver_of(row).create(resource)
        except (LostReply, Conflict) as error:
            if isinstance(error, LostReply) and reaches_outside:
                note_unanswered(resource, was_sent=True)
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
            note_landed(resource)
        else:
            host.made.append(row)
            return
        finally:
            host.save_driver_result(resource)
