"""Stands between an operation and its cloud."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from hotplate.cloud.transport import CloudIdentity, Request, Response, Transport
from hotplate.engine.runtime.cancellation import Cancellation
from hotplate.errors import HotplateError
from hotplate.store.lease import Lease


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
