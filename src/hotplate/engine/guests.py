"""One operation's dealings with guests: their credentials, their deployments, and the waits."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import sqlalchemy as sa

from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.guests import Awaited, Pass, StackUser
from hotplate.drivers.heat.access import resource_path
from hotplate.engine.reception import URL_SETTING, Reception
from hotplate.language.values import Properties
from hotplate.plan.ledger import driver_of
from hotplate.store.guest_keys import GuestKey, add_key, last_calls
from hotplate.store.rows import Row
from hotplate.store.software import Owner, Software
from hotplate.tree.graph import reachable

if TYPE_CHECKING:
    from hotplate.engine.site import Site

_WATCH_SECONDS = 1.0  # between looks at who is awaited, and whether they have called
_NAMED_SERVERS = 3


class SiteGuests:
    def __init__(self, site: Site, reception: Reception) -> None:
        self._site, self._reception = site, reception
        self._software = Software(site.store)
        self._unheard: dict[Row, Awaited] = {}  # waits whose guests have not called yet
        self._watcher: asyncio.Task[None] | None = None

    @cached_property
    def _url(self) -> str:
        site = self._site
        if obstacle := self._reception.obstacle(site.stack, "CFN_SIGNAL"):
            raise ResourceError(*obstacle)
        settings = site.stack.settings | self._reception.open(site.stack)
        if settings != site.stack.settings:
            site.stack = site.stack._replace(settings=settings)
            site.journal.pending.stack["settings"] = settings
        return str(settings[URL_SETTING])

    def url(self) -> str:
        return self._url

    def _attach(self, resource: Resource, write: Callable[[sa.Connection, Owner], None]) -> None:
        site = self._site
        site.absorb(resource)
        owner = Owner(site.stack.id, site.row_behind(resource).serial)
        site.journal.pending.attached.append((owner.serial, lambda to: write(to, owner)))

    # Credentials.

    def issue_pass(self, resource: Resource, url: str) -> Pass:
        project = quote(resource.stack.project_id, safe="")
        arn = f"arn:openstack:heat::{project}:{resource_path(resource)}"
        issued = Pass(secrets.token_hex(16), secrets.token_hex(20), url, arn)
        self._admit(resource, *issued)
        return issued

    async def add_user(self, resource: Resource, password: str) -> StackUser:
        stack = self._site.stack
        if (users := self._reception.users_for(stack)) is None:
            raise ResourceError("its transport needs `hotplate serve` with a `stack_domain`")
        user = await users.create(stack, resource.name, password)
        self._admit(resource, user.user_id)
        return user

    async def remove_user(self, resource: Resource) -> None:
        stack = self._site.stack
        if (users := self._reception.users_for(stack)) is None:
            resource.host.note(resource, f"Its Keystone user {resource.name} is left behind")
        else:
            await users.delete(stack, resource.name)

    def _admit(self, resource: Resource, id: str, *rest: Any) -> None:
        store = self._site.store
        self._attach(resource, lambda to, owner: add_key(store, to, GuestKey(id, *owner, *rest)))

    # Deployments.

    def publish(
        self, resource: Resource, deployment: Properties, config: Properties | None = None
    ) -> None:
        project_id, as_now = self._site.stack.project_id, dict(deployment)
        self._attach(
            resource,
            lambda to, owner: self._software.publish(to, project_id, owner, as_now, config),
        )

    # Waits.

    def changed(self, resource: Resource) -> None:
        self._site.absorb(resource)
        self._site.control.notify()

    @property
    def is_abandoning(self) -> bool:
        stop = self._site.control.stop
        return stop is None or stop.ends_operation

    async def wait(self, resource: Resource, awaited: Awaited, done: Callable[[], object]) -> bool:
        if done():
            return True
        site = self._site
        row = site.row_behind(resource)
        if awaited.url and site.stack.settings.get(URL_SETTING):
            self.url()  # a wait that is resumed has given out no URL, yet needs the listener
        row.waiting = {"since": time.time(), "url": awaited.url, "called": None}
        self._describe(row, awaited, self.servers(awaited))
        site.tell(row, row.action, row.status, _announcement(site, row))
        self._unheard[row] = awaited
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            async with asyncio.timeout(awaited.timeout):
                await site.control.wait_until(done)
        except TimeoutError:
            return False
        finally:
            self._unheard.pop(row, None)
            row.waiting = None
            site.journal.write(row)
        return True

    def servers(self, awaited: Awaited) -> Sequence[Resource]:
        site = self._site
        if awaited.handle is None:
            server = site.peer(awaited.server_id or "")
            return [] if server is None else [server]

        def users(row: Row) -> list[Row]:
            """A handle's secret reaches a server directly, or through configs and values."""
            passes_on = not driver_of(row).outside_effect and not row.nests and not row.waiting
            return site.ledger.dependents(row) if passes_on else []

        reached = reachable([site.row_behind(awaited.handle)], users)
        made = sorted((row for row in reached if row.physical_id), key=lambda row: row.serial)
        found = (site.resource(row) for row in made if row.current and not row.nests)
        return [each for each in found if each.type.reference.id_of == "nova.server"]

    def _describe(self, row: Row, awaited: Awaited, servers: Sequence[Resource]) -> None:
        assert row.waiting is not None
        names = [str(server.address) for server in servers[:_NAMED_SERVERS]]
        if len(servers) > len(names):
            names.append(f"{len(servers) - len(names)} more")
        who = ", ".join(names) or awaited.server_id
        shown = {"for": f"{awaited.what} from {who}" if who else awaited.what, "server": who}
        if not shown.items() <= row.waiting.items():
            row.waiting |= shown
            self._site.journal.write(row)

    async def _watch(self) -> None:
        """A server is often made after the wait for it has begun, and may be another stack's."""
        site = self._site
        while self._unheard:
            callers = {}
            for row, awaited in self._unheard.items():
                servers = self.servers(awaited) if row.waiting else ()
                if row.waiting:
                    self._describe(row, awaited, servers)
                holders = (each for each in (awaited.handle, *servers) if each is not None)
                callers[row] = [each.handles.get("caller", "") for each in holders]
            calls = last_calls(site.store, {id for ids in callers.values() for id in ids})
            for row, ids in callers.items():
                if row.waiting and (times := [calls[id] for id in ids if id in calls]):
                    row.waiting["called"] = max(times)
                    site.journal.write(row)
                    del self._unheard[row]
            await asyncio.sleep(_WATCH_SECONDS)


def _announcement(site: Site, row: Row) -> str:
    assert row.waiting is not None
    where = f" at {row.waiting['url']}" if row.waiting["url"] else ""
    release = f"`hotplate signal {site.stack.name} {row.address}` releases it"
    return f"Waiting for {row.waiting['for']}{where}; {release}"
