"""What is common to the resources that a guest signals, by whichever transport."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping

from hotplate.drivers.base import Awaited, Driver, HeatRecord, Resource
from hotplate.drivers.guests import NEEDS, Need
from hotplate.drivers.heat import access, signing, temp_urls
from hotplate.errors import HotplateError
from hotplate.language.values import Properties

_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 5.0


class Signalled(Driver):
    """A resource that a guest signals: at `private["signal_url"]`, if its transport has a URL."""

    outside_effect = False
    takes_signals = True
    route = "signal"

    def transport(self, properties: Properties) -> str:
        return str(properties.get("signal_transport", "CFN_SIGNAL"))

    def transports(self, properties: Properties) -> Mapping[str, str]:
        return {"signal_transport": self.transport(properties)}

    def place(self, resource: Resource) -> temp_urls.Place:
        """Where its signals go, if they go to Swift."""
        return temp_urls.Place(resource.idempotency_key, "signal")

    async def open_transport(self, resource: Resource) -> None:
        private, transport = resource.private, self.transport(resource.properties)
        if "signal_url" in private:
            return
        need = NEEDS.get(transport)
        if transport == "TOKEN_SIGNAL":
            private["signal_url"] = signing.plain_url(access.ensure_pass(resource), "signal")
        elif need is Need.URL:
            private["signal_url"] = signing.signed_url(access.ensure_pass(resource), self.route)
        elif need is Need.STACK_USER:
            project_id = (await access.ensure_user(resource))["project_id"]
            root = resource.host.guests.url()
            private["signal_url"] = access.api_signal_url(resource, root, project_id)
        elif need is Need.SWIFT:
            place = self.place(resource)
            private["signal_url"] = await temp_urls.open_place(resource, place, "PUT")
        elif need is Need.ZAQAR:
            await access.ensure_user(resource)

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        access.keep_signal_url(resource, self.transport(resource.properties), heat_record)

    async def close_transport(self, resource: Resource) -> None:
        await access.remove_user(resource)
        await temp_urls.close_place(resource)


async def await_signals(
    waiter: Resource, addressee: Resource, awaited: Awaited, done: Callable[[], object]
) -> bool:
    """Wait, and meanwhile fetch the signals that go to Swift. False if the time runs out."""
    place = temp_urls.place_of(addressee)
    fetching = None
    if place:
        fetching = asyncio.create_task(_fetch(addressee, temp_urls.Mailbox(addressee, place)))
    try:
        return await waiter.host.guests.wait(waiter, awaited, done)
    finally:
        if fetching:
            fetching.cancel()


async def _fetch(resource: Resource, mailbox: temp_urls.Mailbox) -> None:
    pause, failing = _FIRST_PAUSE, False
    while True:
        try:
            for body in await mailbox.fresh():
                await resource.host.guests.take(resource, body)
            failing = False
        except HotplateError as error:
            if not failing:
                resource.host.note(resource, f"Its signals cannot be fetched: {error.message}")
            failing = True
        await asyncio.sleep(pause)  # by the clock, as the wait's timeout is
        pause = min(pause * 1.2, _LONGEST_PAUSE)


def shown_url(resource: Resource) -> str | None:
    """Where its signals go, without the secret."""
    return resource.private.get("signal_url", "").partition("?")[0] or None
