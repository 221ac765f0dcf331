"""Where guests reach whoever runs the engine, and which transports can be served there."""

from __future__ import annotations

import socket
import uuid
from typing import Protocol
from urllib.parse import urlsplit

from hotplate.drivers.guests import NEEDS, Need, StackUser
from hotplate.state.records import Settings, Stack
from hotplate.urls import is_in_the_clear, is_loopback

_NOWHERE = "http://hotplate.invalid"


class StackUsers(Protocol):
    """Keystone users in a stack domain, one for a resource. Both calls are safe to repeat."""

    async def create(self, stack: Stack, name: str, password: str) -> StackUser: ...

    async def delete(self, stack: Stack, name: str) -> None: ...


class _SandboxUsers:
    """Logins that no Keystone knows, so that templates which use them can be rehearsed."""

    async def create(self, stack: Stack, name: str, password: str) -> StackUser:
        id = uuid.uuid5(uuid.UUID(stack.id), name).hex
        return StackUser(id, stack.project_id, "sandbox", "http://sandbox.invalid/identity", "")

    async def delete(self, stack: Stack, name: str) -> None:
        """Nothing was made."""


class SignalEndpoint:
    """The URL and the Keystone users with which guests call. This one listens nowhere itself."""

    def __init__(
        self, url: str | None = None, users: StackUsers | None = None, *, insecure: bool = False
    ) -> None:
        """`url` is the root of the routes for guests, without "/v1"."""
        self._insecure = insecure  # every stack may be served secrets over plain HTTP
        self._url, self._users = url and url.rstrip("/"), users

    def open(self, stack: Stack) -> Settings:
        """Be ready for the stack's guests. Gives its settings, with the URL for them to call."""
        return stack.settings.evolve(signal_url=self.url_for(stack) or _NOWHERE)

    def url_for(self, stack: Stack) -> str | None:
        return self._url or stack.settings.signal_url

    def users_for(self, stack: Stack) -> StackUsers | None:
        return _SandboxUsers() if stack.is_rehearsal else self._users

    def exposure(self, stack: Stack, url: str | None) -> tuple[str, str] | None:
        """Why the stack's guests must not be served secrets there, and what to do about it."""
        if self._insecure or stack.settings.signal_insecure or not is_in_the_clear(url):
            return None
        advice = "Put a TLS proxy in front and give its https URL, or add --signal-insecure."
        return f"a guest would fetch this secret from {url}, where others can listen in", advice

    def obstacle(self, stack: Stack, transport: str) -> tuple[str, str] | None:
        """Why the transport cannot be served to the stack, and what to do about it."""
        need = None if stack.is_rehearsal else NEEDS.get(transport)
        if need is Need.URL and self.url_for(stack) is None:
            advice = "give --signal-url http://HOST:PORT, an address of this machine"
        elif need is Need.STACK_USER and self._users is None:
            advice = "use the CFN transport, or `hotplate serve` with a `stack_domain`"
        elif need is Need.ZAQAR:
            advice = "hotplate has no Zaqar transport: use the CFN one"
        else:
            return None
        return f"{transport} needs {need.value}", advice

    def distance(self, stack: Stack) -> str | None:
        """Why the calls of the stack's guests would not reach this process."""
        return None if self._url or stack.is_rehearsal else listener_elsewhere(stack.settings)


def listener_elsewhere(settings: Settings) -> str | None:
    """Why the calls of a stack's guests do not come to this machine, or None if they may."""
    if settings.signal_listen is None:  # `serve` takes them, or there are none
        return None
    where = f"this command cannot listen at {settings.signal_url}, where the servers call"
    listened_on = settings.signal_listen.rpartition(":")[0].strip("[]")
    if not _is_own(listened_on):
        return f"{where}: {listened_on} is not an address of this machine"
    if settings.signal_host in (None, socket.gethostname()):
        return None
    # Every machine can listen on a wildcard or on loopback, so only the URL can say more.
    called = urlsplit(settings.signal_url or "").hostname or ""
    if _is_own(called) and not is_loopback(called):
        return None
    return f"{where}: the calls go to {settings.signal_host}, another machine"


def _is_own(host: str) -> bool:
    """Whether this machine can listen on an address, or on that of a name."""
    try:
        socket.create_server(
            (host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ).close()
    except OSError:
        return False
    return True
