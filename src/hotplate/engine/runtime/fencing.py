"""Stands between an operation and its cloud, so that stopping loses no reply."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from hotplate.cloud.transport import CloudIdentity, Request, Response, Transport
from hotplate.engine.runtime.cancellation import Cancellation
from hotplate.errors import HotplateError
from hotplate.store.lease import Lease


class FencedTransport:
    def __init__(self, transport: Transport, cancellation: Cancellation, lease: Lease) -> None:
        self._transport, self._cancellation, self._lease = transport, cancellation, lease
        self.has_written = False

    @property
    def identity(self) -> CloudIdentity:
        return self._transport.identity

    @property
    def user_id(self) -> str:
        return self._transport.user_id

    @property
    def settle_seconds(self) -> float:
        return self._transport.settle_seconds

    async def endpoint(self, service: str) -> str:
        return await self._transport.endpoint(service)

    async def send(self, request: Request) -> Response:
        reads = request.method in ("GET", "HEAD")
        if not reads and self._cancellation.stop is None:
            try:
                self._lease.confirm()
            except HotplateError as error:
                self._cancellation.break_off(error)
        if self._cancellation.stop is not None:
            raise asyncio.CancelledError
        if reads:
            return await self._transport.send(request)
        self.has_written = True
        call = asyncio.create_task(self._transport.send(request), name=IN_FLIGHT)
        while not call.done():
            # The caller gets its reply, and is cancelled again at its next step.
            with suppress(asyncio.CancelledError):
                await asyncio.wait([call])
        return call.result()


IN_FLIGHT = "call in flight"  # the name of a task that must not be cancelled
