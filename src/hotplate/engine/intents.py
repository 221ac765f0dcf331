"""Creates a cloud object exactly once, whatever happens to the reply or to this process."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress

from hotplate.cloud.client import Cloud
from hotplate.cloud.port import CloudError, Conflict, LostReply
from hotplate.drivers.base import Resource
from hotplate.engine.guard import Guard
from hotplate.engine.site import Site
from hotplate.engine.survey import Survey
from hotplate.plan.ledger import driver_of
from hotplate.store.database import StoreError
from hotplate.store.directives import Approval, Directives
from hotplate.store.lease import FencedError
from hotplate.store.records import CREATE
from hotplate.store.rows import Row
from hotplate.store.tables import resources

_ATTEMPTS = 3
_LOOK_AGAIN_SECONDS = 1.0
_STRAY_PATIENCE = 60.0


async def declare(site: Site, row: Row, action: str) -> None:
    """Record an intent. Where the action reaches outside, it is durable when this returns."""
    row.intent, row.intent_at = action, time.time()
    site.journal.write(row)
    if driver_of(row).outside_effect:
        await site.journal.durable()


async def settle(site: Site, row: Row, resource: Resource) -> None:
    """Find what an unanswered create has made, giving a request in flight the time to land."""
    driver = driver_of(row)
    patience = site.gate.settle_seconds if driver.outside_effect else 0
    while (found := await driver.find(resource)) is None and patience > 0:
        await site.sleep(min(patience, _LOOK_AGAIN_SECONDS))
        patience -= _LOOK_AGAIN_SECONDS
    resource.id = found
    site.absorb(resource)


async def create_once(site: Site, row: Row, resource: Resource, *, doubtful: bool) -> None:
    for attempts_left in reversed(range(_ATTEMPTS)):
        if doubtful and resource.id is None:
            await settle(site, row, resource)
        if resource.id is not None:
            return
        try:
            row.made_by = site.stack.operation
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
            site.made.append(row)
            return
        finally:
            site.absorb(resource)


async def withdraw_strays(site: Site) -> None:
    """Delete what this process made after it lost the lease, if the new holder made its own.

    A process can be paused between its last look at the lease and its call to the cloud.
    """
    deadline = time.monotonic() + _STRAY_PATIENCE

    async def withdraw(mine: Row) -> None:
        # If nobody settles the intent in time, whoever does will find this object.
        while (is_stray := _is_stray(site, mine)) is None and time.monotonic() < deadline:
            await asyncio.sleep(_LOOK_AGAIN_SECONDS)
        if is_stray:
            survey = Survey(site.store, site.stack, site.ledger, Cloud(site.transport))
            resource = survey.resource(mine)
            guard = Guard(survey, Directives(approval=Approval()))
            await guard.clear_casualties(mine, resource, unused=True)
            await driver_of(mine).delete(resource)

    unfinished = (row for row in site.made if row.intent == CREATE or row in site.journal.lost)
    await asyncio.gather(*(withdraw(row) for row in unfinished if driver_of(row).outside_effect))


def _is_stray(site: Site, mine: Row) -> bool | None:
    """None while that cannot be told: the database is away, or the intent is still open."""
    try:
        if not isinstance(site.control.error, FencedError):
            with suppress(FencedError):
                site.lease.confirm()
                return False
        stored = site.store.rows(site.stack.id, resources.c.serial == mine.serial)
    except StoreError:
        return None
    if not stored:
        return mine.policy == "Delete"
    if stored[0].intent == CREATE and stored[0].physical_id is None:
        return None
    return stored[0].physical_id != mine.physical_id
