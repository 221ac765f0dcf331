"""Keeps a process that has lost its lease from writing to the cloud.

A process can still be paused between its last look at the lease and its call. When it wakes, it
deletes what it made too many, and leaves a message. The next update repairs what that names.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from hotplate.address import Address
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import CloudIdentity, Request, Response, Transport
from hotplate.engine.reading.reader import StateReader
from hotplate.engine.runtime.cancellation import Cancellation
from hotplate.engine.runtime.guard import Guard
from hotplate.engine.runtime.host import DriverHost
from hotplate.errors import HotplateError
from hotplate.plan.stack_state import StackState, driver_of
from hotplate.state.options import Approval, PlanOptions
from hotplate.state.records import CREATE, Stack
from hotplate.state.resources import ResourceState
from hotplate.store.database import StoreError
from hotplate.store.lease import LEASE_SECONDS, FencedError, Lease
from hotplate.store.store import Store

LATE_WRITE = "late-write"  # the kind of the message. Its payload is a list of addresses.
_STRAY_PATIENCE, _LOOK_AGAIN_SECONDS = 60.0, 1.0


class FencedTransport:
    """A transport that writes only while the lease holds, and never loses the reply to a write."""

    def __init__(self, transport: Transport, lease: Lease) -> None:
        self.unfenced, self.cancellation, self.lease = transport, Cancellation(), lease
        self.has_written = False

    @property
    def identity(self) -> CloudIdentity:
        return self.unfenced.identity

    @property
    def user_id(self) -> str:
        return self.unfenced.user_id

    @property
    def settle_seconds(self) -> float:
        return self.unfenced.settle_seconds

    async def endpoint(self, service: str) -> str:
        return await self.unfenced.endpoint(service)

    async def send(self, request: Request) -> Response:
        reads = request.method in ("GET", "HEAD")
        if not reads and self.cancellation.stop is None:
            try:
                self.lease.confirm()
            except HotplateError as error:
                self.cancellation.break_off(error)
        if self.cancellation.stop is not None:
            raise asyncio.CancelledError
        if reads:
            return await self.unfenced.send(request)
        self.has_written = True
        call = asyncio.create_task(self.unfenced.send(request), name=IN_FLIGHT)
        while not call.done():
            # The caller gets its reply, and is cancelled again at its next step.
            with suppress(asyncio.CancelledError):
                await asyncio.wait([call])
        return call.result()


IN_FLIGHT = "call in flight"  # the name of a task that must not be cancelled


def report_late_writes(
    store: Store, lease: Lease, rows: Iterable[ResourceState], *, fenced: bool
) -> None:
    """Leave a message that calls for these rows may have landed after the lease was lost."""
    addresses = sorted({str(row.address) for row in rows if driver_of(row).outside_effect})
    expired = fenced or time.time() - lease.renewed_at > LEASE_SECONDS
    if addresses and expired and store.vault.is_open:
        with suppress(StoreError):
            store.enqueue(lease.stack_id, LATE_WRITE, 0, addresses)


def suspects(
    store: Store, stack: Stack, state: StackState
) -> tuple[Sequence[int], set[ResourceState]]:
    """The ids of the messages, and the rows whose objects a late write may have changed."""
    if not stack.version:
        return (), set()
    messages = [each for each in store.read_inbox(stack.id)[1] if each.kind == LATE_WRITE]
    named = (state.at(Address.parse(text)) for each in messages for text in each.payload)
    rows = {row for row in named if row is not None}
    # A call about a volume or a port also changes what connects it to a server.
    linked = {dependent for row in rows for dependent in state.dependents(row)}
    return [each.id for each in messages], rows | linked


async def withdraw_strays(host: DriverHost, fenced: FencedTransport) -> None:
    """Delete what this process made after it lost the lease, if the new holder made its own.

    A process can be paused between its last look at the lease and its call to the cloud.
    """
    deadline = time.monotonic() + _STRAY_PATIENCE

    async def withdraw(mine: ResourceState) -> None:
        # If nobody settles the intent in time, whoever does will find this object.
        while (
            is_stray := _is_stray(host, fenced.lease, mine)
        ) is None and time.monotonic() < deadline:
            await asyncio.sleep(_LOOK_AGAIN_SECONDS)
        if is_stray:
            reader = StateReader(host.store, host.stack, host.state, Cloud(fenced.unfenced))
            resource = reader.resource(mine)
            guard = Guard(reader, PlanOptions(approval=Approval()))
            await guard.clear_casualties(mine, resource, unused=True)
            await driver_of(mine).delete(resource)

    unfinished = (row for row in host.made if row.intent == CREATE or row in host.journal.lost)
    await asyncio.gather(*(withdraw(row) for row in unfinished if driver_of(row).outside_effect))


def _is_stray(host: DriverHost, lease: Lease, mine: ResourceState) -> bool | None:
    """Whether the object is one too many. None while the database is away or the intent open."""
    try:
        if not isinstance(host.cancellation.error, FencedError):
            with suppress(FencedError):
                lease.confirm()
                return False
        stored = host.store.row(host.stack.id, mine.serial)
    except StoreError:
        return None
    if stored is None:
        return mine.policy == "Delete"
    if stored.intent == CREATE and stored.physical_id is None:
        return None
    return stored.physical_id != mine.physical_id
