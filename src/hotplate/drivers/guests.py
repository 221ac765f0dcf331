"""What a driver may ask of the engine about the servers that call back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple, Protocol

from hotplate.errors import UsageError
from hotplate.language.values import Properties, Value

if TYPE_CHECKING:
    from hotplate.drivers.base import Resource


class SignalError(UsageError):
    """The resource does not take this signal."""


class Need(Enum):
    """What it takes to serve a transport."""

    URL = "a URL at which guests reach hotplate"
    STACK_USER = "users in a Keystone stack domain"
    SWIFT = "Swift"
    ZAQAR = "Zaqar"


NEEDS = {
    "CFN_SIGNAL": Need.URL,
    "POLL_SERVER_CFN": Need.URL,
    "TOKEN_SIGNAL": Need.URL,
    "HEAT_SIGNAL": Need.STACK_USER,
    "POLL_SERVER_HEAT": Need.STACK_USER,
    "POLL_TEMP_URL": Need.SWIFT,
    "TEMP_URL_SIGNAL": Need.SWIFT,
    "ZAQAR_MESSAGE": Need.ZAQAR,
    "ZAQAR_SIGNAL": Need.ZAQAR,
}


class Pass(NamedTuple):
    """Opens one resource and nothing else. Nothing in it changes once it is given out."""

    id: str
    secret: str
    url: str  # the root of the routes for guests, without "/v1"
    arn: str  # the resource, as it was named then


class StackUser(NamedTuple):
    """A Keystone user that stands for one resource."""

    user_id: str
    project_id: str
    domain_id: str
    auth_url: str
    region_name: str


class Awaited(NamedTuple):
    what: str  # completes "waiting for"
    url: str | None = None  # where the signal is due, with no secret
    handle: Resource | None = None  # the servers that were given this are the ones to call
    server_id: str | None = None  # or else this one is
    timeout: float | None = None


class Adjustment(NamedTuple):
    """What a scaling policy does to its group."""

    group: str
    kind: str  # "change_in_capacity", "exact_capacity" or "percent_change_in_capacity"
    amount: float
    least_step: int | None = None
    cooldown: float | None = None  # the group's own, if none


class Guests(Protocol):
    """What these methods record becomes durable together with the resource."""

    def url(self) -> str:
        """The root of the URLs that are given out now."""

    def issue_pass(self, resource: Resource, url: str) -> Pass: ...

    def honour_pass(self, resource: Resource, given: Pass) -> None:
        """Let in the bearer of a pass that was issued before the resource was adopted."""

    async def add_user(self, resource: Resource, password: str) -> StackUser:
        """The same user, however often it is asked for."""

    async def remove_user(self, resource: Resource) -> None: ...

    def publish(
        self, resource: Resource, deployment: Properties, config: Properties | None = None
    ) -> None:
        """Show the resource's deployment to its server and to the API, with any new config."""

    async def wait(self, resource: Resource, awaited: Awaited, done: Callable[[], object]) -> bool:
        """Show what is awaited until it is done. False if the time runs out first."""

    async def take(self, resource: Resource, body: Value) -> None:
        """Act on a signal that was fetched and not sent. It may be bytes, and may be malformed."""

    def changed(self, resource: Resource) -> None:
        """Record a change to this or another resource, and have every wait look again."""

    def servers(self, awaited: Awaited) -> Sequence[Resource]: ...

    @property
    def is_abandoning(self) -> bool:
        """Whether a wait that is cut short now is given up, and not left to another process."""
