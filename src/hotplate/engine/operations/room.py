"""Makes room for a resource: frees what it claims, and detaches what keeps it from changing."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Container, Set
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TypeVar

from hotplate.cloud.transport import BadRequest, Conflict
from hotplate.drivers.base import Resource, ResourceError
from hotplate.engine.context import OperationContext
from hotplate.engine.operations.delete import delete_rows
from hotplate.errors import HotplateError
from hotplate.language.values import Properties
from hotplate.plan.claims import Claim, attempted_claims, attempted_properties, claims_held
from hotplate.plan.policies import is_retained
from hotplate.plan.revisits import Attachments
from hotplate.plan.stack_state import driver_of
from hotplate.state.records import DELETE
from hotplate.state.resources import ResourceState

T = TypeVar("T")


class Room:
    """Moves other rows out of a resource's way, as far as the plan has shown that they change.

    A row that gives way is marked as released before the cloud is called. So its own update, in
    this operation or after a crash, takes back what it still wants.
    """

    def __init__(self, context: OperationContext, taken: Container[ResourceState]) -> None:
        self._context = context
        self._taken = taken  # the rows that this operation has settled on
        self._under_way: set[ResourceState] = set()  # those of them that are yet to finish
        self._leaving = frozenset(context.options.leaving)
        self._yielding = frozenset(context.options.yielding)
        self._revisited = dict(context.options.revisit)
        self._attachments = Attachments(context.state)
        self._locks: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def made_for(self, row: ResourceState, properties: Properties) -> AsyncIterator[None]:
        """Free what the row needs. Inside, no row that has given way to it is being updated."""
        context, driver = self._context, driver_of(row)
        wanted = driver.conflicts(properties)
        self._under_way.add(row)
        try:
            async with AsyncExitStack() as locks:
                for serial in self._involved(row, wanted):
                    await locks.enter_async_context(self._locks[serial])
                for holder, held in context.claims.holders(wanted).items():
                    if holder is not row and self._can_give_way(holder):
                        await self._displace(holder, held)
                # An update may keep what the template no longer names, such as an address.
                if row.serial in self._yielding:
                    await self._release(row, claims_held(row) - driver.claims(properties))
                yield
        finally:
            self._under_way.discard(row)

    async def past_attachments(self, row: ResourceState, change: Callable[[], Awaitable[T]]) -> T:
        """Make a change. If the cloud refuses it, detach what rests on the row and try again."""
        try:
            return await change()
        except (BadRequest, Conflict):
            resting = [each for each in self._resting_on(row) if self._can_give_way(each)]
            if not resting:
                raise
        for each in resting:
            await self._detach(each)
        try:
            return await change()
        except (BadRequest, Conflict):  # they were not the cause
            for each in reversed(resting):
                if each.serial not in self._leaving:
                    with suppress(HotplateError):
                        await self._call(each, driver_of(each).reclaim)
            raise

    def _involved(self, row: ResourceState, wanted: Set[Claim]) -> list[int]:
        """The rows to lock, in the one order that rules a deadlock out."""
        if not self._yielding and not self._revisited:
            return []
        rows = [row, *self._context.claims.holders(wanted)]
        serials = {each.serial for top in rows for each in (top, *self._resting_on(top))}
        return sorted(each for each in serials if each in self._yielding or each in self._revisited)

    def _resting_on(self, row: ResourceState) -> list[ResourceState]:
        resting = self._attachments.resting_on(row) if self._revisited else ()
        return [each for each in resting if each.serial in self._revisited]

    def _can_give_way(self, row: ResourceState) -> bool:
        return row in self._context.state and (row not in self._taken or row in self._under_way)

    def _is_outgoing(self, row: ResourceState) -> bool:
        going = self._context.state.is_superseded(row) or row.serial in self._leaving
        return going and row not in self._taken

    async def _displace(self, holder: ResourceState, claims: Set[Claim]) -> None:
        context = self._context
        if self._is_outgoing(holder):
            context.guard.check(holder, "displaced")
            if is_retained(context.state, holder) and driver_of(holder).holds_data:
                message = f"it needs the name of {holder.address}, which is to be retained"
                raise ResourceError(message, "Give it another name.")
            if not await self._release(holder, claims):
                for each in filter(self._can_give_way, self._resting_on(holder)):
                    await self._detach(each)
                for rows in (*context.claims.in_the_way(holder), [holder]):
                    await self._unplug(rows)
                    await delete_rows(context, rows)
        elif holder.serial in self._yielding:
            await self._release(holder, claims)

    async def _unplug(self, going: Collection[ResourceState]) -> None:
        """Take ports off the servers that outlive them, or Neutron may refuse their delete."""
        for row in going:
            for server, held in self._context.claims.servers_on(row).items():
                if server not in going and self._can_give_way(server):
                    self._context.guard.check(row, "deleted")
                    await self._release(server, held)

    async def _release(self, holder: ResourceState, claims: Set[Claim]) -> bool:
        if not await self._mark_released(holder):
            return False

        driver, attempted = driver_of(holder), claims & attempted_claims(holder)

        async def release(resource: Resource) -> bool:
            """A driver finds what it is to give up in the properties that have claimed it."""
            if not attempted:
                return await driver.release(resource, claims)
            if (older := claims - attempted) and not await driver.release(resource, older):
                return False
            resource.properties = attempted_properties(holder)
            return await driver.release(resource, attempted)

        return await self.past_attachments(holder, lambda: self._call(holder, release))

    async def _detach(self, row: ResourceState) -> None:
        if self._is_outgoing(row):
            self._context.guard.check(row, "detached")
        else:  # after a crash, its update must still read again what follows from this property
            have, name = row.contents, self._revisited[row.serial]
            have.attempted = {name: have.properties.get(name), **have.attempted}
        if await self._mark_released(row):
            await self._call(row, driver_of(row).detach)

    async def _mark_released(self, row: ResourceState) -> bool:
        """False for a row that has no object to call."""
        context = self._context
        if row.physical_id is None or row.intent == DELETE or row in context.deleting:
            return False
        row.released = True
        context.journal.write(row)
        await context.journal.durable()
        return True

    async def _call(self, row: ResourceState, method: Callable[[Resource], Awaitable[T]]) -> T:
        context = self._context
        resource = context.host.resource(row)
        try:
            return await method(resource)
        finally:
            if row in context.state:
                context.host.save_driver_result(resource)
