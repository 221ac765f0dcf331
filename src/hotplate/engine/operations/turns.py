"""Creates in turns, where a quota has no room for the old objects beside the new ones."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Container, Iterator, Set
from contextlib import asynccontextmanager

from hotplate.catalog.identifiers import NOVA_SERVERS
from hotplate.drivers.quota import headroom
from hotplate.engine.context import OperationContext
from hotplate.engine.operations.delete import delete_rows
from hotplate.engine.reading.quotas import with_flavors
from hotplate.engine.runtime.cancellation import Halted
from hotplate.language.values import Properties
from hotplate.plan.capacity import held_by, usage_of
from hotplate.plan.policies import is_retained
from hotplate.plan.stack_state import driver_of, loss_of
from hotplate.state.records import COMPLETE, CREATE, IN_PROGRESS
from hotplate.state.resources import ResourceState
from hotplate.tree.graph import reachable


class Turns:
    """Holds each create back until the quotas that the plan found short have room for it.

    It makes that room by deleting early what the operation is certain to delete anyway. An object
    that is replaced goes only once its successor is complete, and one that holds data never does.
    """

    def __init__(self, context: OperationContext, taken: Container[ResourceState]) -> None:
        self._context = context
        self._taken = taken  # the rows that this operation has settled on
        self._quotas = frozenset(context.options.turns)
        self._leaving = frozenset(context.options.leaving)
        self._dropped = frozenset(context.options.dropped)
        self._queue = asyncio.Lock()
        # What the creates that are under way take, which the cloud may not count yet.
        self._promised = Counter[str]()

    @asynccontextmanager
    async def turn(self, row: ResourceState, properties: Properties) -> AsyncIterator[None]:
        """Wait for room. It is kept for the row until the block ends.

        A create that was cut short has had its turn, and the others wait for it to end.
        """
        needed, resumed = Counter[str](), row.intent == CREATE
        if self._quotas and (resumed or row.physical_id is None):
            usage = usage_of(row.canonical_type, properties)
            sized = await with_flavors(self._context.host.cloud, usage)
            needed.update({name: count for name, count in sized if name in self._quotas})
        needed = +needed
        if resumed:
            self._promised += needed
        elif needed:
            async with self._queue:
                await self._make_room(needed)
                self._promised += needed
        try:
            yield
        finally:
            self._promised -= needed
            self.notify()

    def notify(self) -> None:
        """Have a waiting create look again, since a step has ended."""
        if self._quotas:
            self._context.cancellation.notify()

    async def _make_room(self, needed: Counter[str]) -> None:
        """Return once there is room, or nothing more can be done and the cloud must decide."""
        context = self._context
        while True:
            if context.cancellation.halted:
                raise Halted
            promised = self._promised.copy()
            quotas = await headroom(context.host.cloud, needed)
            short = {
                name
                for name, (used, limit) in quotas.items()
                if used + promised[name] + needed[name] > limit
            }
            if not short:
                return
            old = await self._next_to_go(short, patient=bool(promised))
            if old is not None:
                await self._delete(old)
            elif promised or self._promised:  # a resumed create may have come meanwhile
                await self._until_one_ends(promised)
            else:
                return

    async def _until_one_ends(self, promised: Counter[str]) -> None:
        await self._context.cancellation.wait_until(lambda: self._promised != promised)

    async def _delete(self, row: ResourceState) -> None:
        await self._context.cancellation.wait_until(lambda: not self._is_being_left(row))
        await delete_rows(self._context, reachable([row], self._going_with))

    async def _next_to_go(self, short: Set[str], *, patient: bool) -> ResourceState | None:
        """A row whose deletion helps. While it is `patient`, only one that has been replaced."""
        state = self._context.state
        rows = [row for row in map(state.rows.get, sorted(self._leaving)) if row]
        rows = [row for row in rows if self._may_go_early(row) and not self._is_held(row)]
        replaced = [row for row in rows if self._has_successor(row)]
        dropped = [] if patient else [row for row in rows if row.serial in self._dropped]
        for row in (*replaced, *dropped):
            usage = await with_flavors(self._context.host.cloud, held_by(row))
            if any(count and name in short for name, count in usage):
                return row
        return None

    def _may_go_early(self, row: ResourceState) -> bool:
        stays = row in self._taken or is_retained(self._context.state, row)
        return row.serial in self._leaving and not (stays or row.nests or driver_of(row).holds_data)

    def _has_successor(self, row: ResourceState) -> bool:
        new = self._context.state.at(row.address)
        return new is not None and new is not row and not new.blank and new.status == COMPLETE

    def _is_held(self, row: ResourceState) -> bool:
        """Whether the cloud would refuse its delete. It lets a server go from under its users."""
        if row.canonical_type in NOVA_SERVERS:
            return False
        going = reachable([row], self._going_with)
        users = (user for each in going for user in self._context.state.dependents(each))
        return any(driver_of(user).outside_effect for user in users if user not in going)

    def _going_with(self, row: ResourceState) -> Iterator[ResourceState]:
        """The outgoing rows that must not outlive this one, and whose deletion loses nothing."""
        for user in self._context.state.dependents(row):
            if self._may_go_early(user) and loss_of(user) is None:
                yield user

    def _is_being_left(self, row: ResourceState) -> bool:
        """Whether something that uses the row is moving to its successor just now."""
        users = self._context.state.dependents(row)
        return any(
            user.status == IN_PROGRESS and user in self._taken and driver_of(user).outside_effect
            for user in users
        )
