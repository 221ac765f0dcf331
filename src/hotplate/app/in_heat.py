"""--in-heat: reads a stack that stays in Heat, and forecasts its updates. Nothing is kept."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from hotplate.app import lifecycle
from hotplate.app.importing import with_heat
from hotplate.app.review import Review, review
from hotplate.app.workspace import CloudChoice, Workspace
from hotplate.cloud.transport import (
    CloudIdentity,
    Request,
    Response,
    Transport,
)
from hotplate.engine.engine import Engine
from hotplate.engine.preparing import prepared
from hotplate.engine.reading.drift import Drift
from hotplate.engine.signaling.endpoint import SignalEndpoint
from hotplate.errors import HotplateError
from hotplate.importing.forecast import forecast
from hotplate.importing.mirror import Mirror, mirror
from hotplate.limits import Limits
from hotplate.state.records import Stack


class _ReadOnly:
    """A transport that lets nothing but reads through, whatever a driver may try."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    @property
    def identity(self) -> CloudIdentity:
        return self._transport.identity

    @property
    def user_id(self) -> str:
        return self._transport.user_id

    @property
    def settle_seconds(self) -> float:
        return self._transport.settle_seconds

    async def send(self, request: Request) -> Response:
        if request.method not in ("GET", "HEAD"):
            raise HotplateError("a stack that stays in Heat is only read")
        return await self._transport.send(request)

    async def endpoint(self, service: str) -> str:
        return await self._transport.endpoint(service)


class HeatWorkspace(Workspace):
    """A scratch workspace whose one stack is the mirror of one of Heat's."""

    mirror: Mirror
    _transport: Transport

    @cached_property
    def engine(self) -> Engine:
        # No guest is ever given this URL. It stands in for any that Heat does not show.
        return Engine(self.store, self.limits, endpoint=SignalEndpoint("https://heat.invalid"))

    def read(self, transport: Transport, name_or_id: str) -> None:
        """Fill the workspace with Heat's stack."""
        self._transport = _ReadOnly(transport)
        self.mirror = mirror(self.engine, self._transport, name_or_id)

    def stack(self, name_or_id: str) -> Stack:
        return self.mirror.stack

    def cloud(self, stack: Stack | None = None, choice: CloudChoice | None = None) -> Transport:
        return self._transport

    def forecast(self, request: prepared.Request) -> tuple[prepared.PreparedOperation, Review]:
        """What Heat would do if it were sent this update, with the remarks on that."""
        update = asyncio.run(forecast(self.engine, self.mirror, self._transport, request))
        # Heat cannot move a resource, and keeps no size from outside.
        return update, review(self.engine, self._transport, update)._replace(renames=(), sizes=())

    def drift(self) -> list[Drift]:
        """The stack's drift, apart from properties whose values in Heat cannot be told."""
        found = []
        for each in lifecycle.drift(self.engine, self.mirror.stack, self._transport):
            doubts = self.mirror.doubts.get(each.row.serial, ())
            sure = [one for one in each.differences if one.name not in doubts]
            if sure or each.fault or each.kind == "missing":
                found.append(each._replace(differences=sure))
        return found


@contextmanager
def scratch_workspace(limits: Limits) -> Iterator[HeatWorkspace]:
    """An empty workspace that is erased when the block ends."""
    with (
        TemporaryDirectory(prefix="hotplate-") as folder,
        HeatWorkspace(Path(folder), limits=limits) as workspace,
    ):
        # Without its key, what a killed process leaves behind cannot be read.
        workspace.store.vault.key  # noqa: B018 (it is read before its file goes)
        (workspace.home / "key").unlink()
        yield workspace


@contextmanager
def stack_in_heat(
    name_or_id: str, choice: CloudChoice, heat_url: str | None, limits: Limits
) -> Iterator[HeatWorkspace]:
    """A workspace with the mirror of Heat's stack, until the block ends."""
    with scratch_workspace(limits) as workspace:
        login = Workspace.cloud(workspace, None, choice)
        workspace.read(with_heat(login, heat_url), name_or_id)
        yield workspace
