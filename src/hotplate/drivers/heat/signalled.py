"""What is common to the resources that a guest signals, by whichever transport."""

from __future__ import annotations

from collections.abc import Mapping

from hotplate.drivers.base import Driver, Resource
from hotplate.drivers.guests import NEEDS, Need
from hotplate.drivers.heat import access, signing
from hotplate.language.values import Properties


class Signalled(Driver):
    """`private["signal_url"]` is where signals go, if the transport has such a place."""

    outside_effect = False
    takes_signals = True
    route = "signal"

    def transport(self, properties: Properties) -> str:
        return str(properties.get("signal_transport", "CFN_SIGNAL"))

    def transports(self, properties: Properties) -> Mapping[str, str]:
        return {"signal_transport": self.transport(properties)}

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
        elif need is Need.ZAQAR:
            await access.ensure_user(resource)

    async def close_transport(self, resource: Resource) -> None:
        await access.remove_user(resource)


def shown_url(resource: Resource) -> str | None:
    """Where its signals go, without the secret."""
    return resource.private.get("signal_url", "").partition("?")[0] or None
