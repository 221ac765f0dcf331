"""One operation's dealings with guests: their credentials, deployments, signals and waits."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

from hotplate.drivers.base import Awaited, Resource, ResourceError
from hotplate.drivers.guests import Pass, SignalError, StackUser, check_depth, parse_details
from hotplate.engine.runtime.host import DriverHost
from hotplate.engine.signaling.endpoint import SignalEndpoint
from hotplate.engine.signaling.waits import WaitBoard
from hotplate.language.values import Properties, Value
from hotplate.plan.stack_state import ECHOES_SECRET, driver_of
from hotplate.state.records import SIGNAL
from hotplate.state.resources import ResourceState
from hotplate.store.database import Transaction
from hotplate.store.guest_keys import GuestKey, add_key
from hotplate.store.software import Owner, Software


class OperationGuests:
    """The `Guests` that drivers reach through their host."""

    def __init__(self, host: DriverHost, endpoint: SignalEndpoint) -> None:
        self._host, self._endpoint = host, endpoint
        self._software = Software(host.store)
        self.board = WaitBoard(host)

    @cached_property
    def _url(self) -> str:
        host = self._host
        if obstacle := self._endpoint.obstacle(host.stack, "CFN_SIGNAL"):
            raise ResourceError(*obstacle)
        settings = self._endpoint.open(host.stack)
        if settings != host.stack.settings:
            host.update_stack(settings=settings)
        return str(settings.signal_url)

    def url(self) -> str:
        return self._url

    def _attach(self, resource: Resource, write: Callable[[Transaction, Owner], None]) -> None:
        host = self._host
        host.save_driver_result(resource)
        owner = Owner(host.stack.id, host.row_behind(resource).serial)
        host.journal.pending.attached.append((owner.serial, lambda to: write(to, owner)))

    # Credentials.

    def issue_pass(self, resource: Resource, url: str) -> Pass:
        project = quote(resource.stack.project_id, safe="")
        arn = f"arn:openstack:heat::{project}:{resource.api_path}"
        issued = Pass(secrets.token_hex(16), secrets.token_hex(20), url, arn)
        self._admit(resource, *issued)
        return issued

    def honour_pass(self, resource: Resource, given: Pass) -> None:
        self._admit(resource, *given)

    async def add_user(self, resource: Resource, password: str) -> StackUser:
        stack = self._host.stack
        if (users := self._endpoint.users_for(stack)) is None:
            raise ResourceError("its transport needs `hotplate serve` with a `stack_domain`")
        user = await users.create(stack, resource.name, password)
        self._admit(resource, user.user_id)
        return user

    async def remove_user(self, resource: Resource) -> None:
        stack = self._host.stack
        if (users := self._endpoint.users_for(stack)) is None:
            resource.host.note(resource, f"Its Keystone user {resource.name} is left behind")
        else:
            await users.delete(stack, resource.name)

    def _admit(self, resource: Resource, id: str, *rest: Any) -> None:
        store = self._host.store
        self._attach(resource, lambda to, owner: add_key(store, to, GuestKey(id, *owner, *rest)))

    # Deployments.

    def publish(
        self, resource: Resource, deployment: Properties, config: Properties | None = None
    ) -> None:
        project_id, as_now = self._host.stack.project_id, dict(deployment)
        self._attach(
            resource,
            lambda to, owner: self._software.publish(to, project_id, owner, as_now, config),
        )

    # Waits.

    async def take(self, resource: Resource, body: Value) -> None:
        await take_unchecked(self._host, self._host.row_behind(resource), body)
        self.changed(resource)

    def changed(self, resource: Resource) -> None:
        self._host.save_driver_result(resource)
        self._host.cancellation.notify()

    @property
    def is_abandoning(self) -> bool:
        stop = self._host.cancellation.stop
        return stop is None or stop.ends_operation

    async def wait(self, resource: Resource, awaited: Awaited, done: Callable[[], object]) -> bool:
        if done():
            return True
        host = self._host
        row = host.row_behind(resource)
        if awaited.url and host.stack.settings.signal_url:
            self.url()  # a wait that is resumed has given out no URL, yet needs the listener
        try:
            with self.board.showing(row, awaited), host.waiting_up_to(awaited.timeout or 0):
                async with asyncio.timeout(awaited.timeout):
                    await host.cancellation.wait_until(done)
        except TimeoutError:
            return False
        return True

    def servers(self, awaited: Awaited) -> Sequence[Resource]:
        return self.board.servers(awaited)


async def take_signal(host: DriverHost, row: ResourceState, details: Value) -> None:
    """Give a signal to its resource. `details` have passed the driver's check."""
    resource = host.resource(row)
    try:
        outcome = await driver_of(row).signal(resource, details)
    except SignalError as error:
        await note_refusal(host, row, f"Signal refused: {error.message}")
        return
    host.save_driver_result(resource)
    for each in (row, *host.state.dependents(row)):
        if not driver_of(each).outside_effect:
            host.cache.forget(each)
    if host.secrets.are_in(details):  # so that no output shows what the guest has sent back
        row.driver_data[ECHOES_SECRET] = True
        host.state.echoing.add(row.serial)
    host.reporter.emit_event(row, SIGNAL, row.status, host.mask(f"Signal: {outcome}"))


async def take_unchecked(host: DriverHost, row: ResourceState, body: Value) -> None:
    try:
        details = parse_details(body) if isinstance(body, bytes) else body
        check_depth(details)
        details = driver_of(row).check_signal(host.resource(row), details)
    except SignalError as error:
        await note_refusal(host, row, f"Signal refused: {error.message}")
    else:
        await take_signal(host, row, details)


async def note_refusal(host: DriverHost, row: ResourceState, reason: str) -> None:
    host.reporter.emit_event(row, row.action, row.status, host.mask(reason))
