"""Says what each wait is for: from which server, at what URL, and whether it has ever called."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from hotplate.drivers.base import Awaited, Host, Resource
from hotplate.drivers.consoles import console_report
from hotplate.engine.runtime.host import DriverHost
from hotplate.plan.stack_state import driver_of
from hotplate.state.resources import ResourceState, Wait
from hotplate.store.database import StoreError
from hotplate.store.guest_keys import used_keys
from hotplate.tree.graph import reachable

_WATCH_SECONDS = 0.5
_NAMED_SERVERS = 3
_CONSOLE_PATIENCE = 10  # seconds


class WaitBoard:
    """Keeps the description of each of an operation's waits up to date.

    It looks again and again, since a server is often made after the wait for it has begun, and
    its calls may reach another process.
    """

    def __init__(self, host: DriverHost) -> None:
        self._host = host
        self._waits: dict[ResourceState, Awaited] = {}
        self._unheard: dict[ResourceState, Awaited] = {}
        self._announced: dict[ResourceState, str] = {}
        self._watcher: asyncio.Task[None] | None = None

    @contextmanager
    def showing(self, row: ResourceState, awaited: Awaited) -> Iterator[None]:
        row.waiting = _described(self._host, awaited, self.servers(awaited))
        self._host.journal.write(row)
        self._waits[row] = self._unheard[row] = awaited
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            del self._waits[row]
            self._unheard.pop(row, None)
            self._announced.pop(row, None)
            row.waiting = None
            self._host.journal.write(row)

    def servers(self, awaited: Awaited) -> Sequence[Resource]:
        host = self._host
        if awaited.handle is None:
            server = host.peer(awaited.server_id or "")
            return [] if server is None else [server]

        def users(row: ResourceState) -> list[ResourceState]:
            """A handle's secret reaches a server directly, or through configs and values."""
            passes_on = not (
                driver_of(row).outside_effect or row.nests or "handle" in row.driver_data
            )
            return host.state.dependents(row) if passes_on else []

        reached = reachable([host.row_behind(awaited.handle)], users)
        made = sorted((row for row in reached if row.physical_id), key=lambda row: row.serial)
        found = (host.resource(row) for row in made if row.current and not row.nests)
        return [each for each in found if each.type.reference.id_of == "nova.server"]

    async def report_silence(self) -> None:
        """When the whole operation's time runs out, quote the servers that it still waits for."""
        host = self._host
        with suppress(TimeoutError):
            async with asyncio.timeout(_CONSOLE_PATIENCE):
                for row, awaited in list(self._waits.items())[:_NAMED_SERVERS]:
                    servers, resource = self.servers(awaited), host.resource(row)
                    what = _described(host, awaited, servers).what
                    report = await console_report(servers)
                    host.note(resource, f"Timed out while waiting for {what}{report}")

    async def _watch(self) -> None:
        while self._unheard:
            with suppress(StoreError):  # the journal meets the same fault, and reports it
                self._look()
            await asyncio.sleep(_WATCH_SECONDS)

    def _look(self) -> None:
        seen = {}
        for row, awaited in self._unheard.items():
            servers = self.servers(awaited)
            holders = [awaited.handle] if awaited.handle else servers
            keys = {each.driver_data["caller"] for each in holders if "caller" in each.driver_data}
            seen[row] = _described(self._host, awaited, servers), keys
        used = used_keys(self._host.store, {key for _, keys in seen.values() for key in keys})
        for row, (wait, keys) in seen.items():
            # A guest that calls Swift has no key of ours, and leaves no trace.
            self._show(row, wait.evolve(called=bool(keys & used) if keys else None))
            if keys & used:
                del self._unheard[row]

    def _show(self, row: ResourceState, wait: Wait) -> None:
        host, text = self._host, f"Waiting for {wait.what}"
        text += f" at {wait.url}" if wait.url else ""
        if wait.called is not None:
            text += "; the server has called" if wait.called else "; no server has called yet"
        text += f". `hotplate signal {host.stack.name} {row.address}` releases it"
        if row.waiting is not None and self._announced.get(row) != text:
            self._announced[row] = text
            row.waiting = wait.evolve(since=row.waiting.since)
            host.journal.write(row)
            host.reporter.emit_event(row, row.action, row.status, text)


def _described(host: Host, awaited: Awaited, servers: Sequence[Resource]) -> Wait:
    names = [str(server.address) for server in servers[:_NAMED_SERVERS]]
    if len(servers) > len(names):
        names.append(f"{len(servers) - len(names)} more")
    who = ", ".join(names) or (awaited.server_id and host.mask(awaited.server_id))
    what = f"{awaited.what} from {who}" if who else awaited.what
    return Wait(what, time.time(), server=who or None, url=awaited.url or None)
