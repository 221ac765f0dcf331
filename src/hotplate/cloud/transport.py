"""What passes between a driver and a cloud, and the ways in which it goes wrong."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias
from urllib.parse import quote

from hotplate.errors import HotplateError

Json: TypeAlias = dict[str, Any]

CALLS_IN_FLIGHT = 16  # for each service
SWIFT = "object-store"

_SERVICE_NAMES = {
    "alarming": "Aodh",
    "block-storage": "Cinder",
    "compute": "Nova",
    "dns": "Designate",
    "identity": "Keystone",
    "image": "Glance",
    "key-manager": "Barbican",
    "load-balancer": "Octavia",
    "network": "Neutron",
    SWIFT: "Swift",
    "orchestration": "Heat",
    "shared-file-system": "Manila",
}
_MESSAGE_KEYS = ("message", "faultstring", "description", "error_message", "detail")


def service_name(service: str) -> str:
    return _SERVICE_NAMES.get(service, service)


def path_of(*segments: object) -> str:
    """A path in which each argument stays one segment, whatever text it holds."""
    texts = [str(segment) for segment in segments]
    for text in texts:
        # No quoting protects these: HTTP libraries would address the parent in their place.
        if text in ("", ".", ".."):
            raise HotplateError(f"{text!r} cannot be the name or id of a cloud object")
    return "".join("/" + quote(text, safe="") for text in texts)


def object_path(container: str, name: str) -> str:
    """The path of a Swift object. Its slashes stay as they are, since Apache refuses %2F."""
    if {".", ".."}.isdisjoint(name.split("/")):
        return f"{path_of(container)}/{quote(name)}"
    return path_of(container, name)


@dataclass(frozen=True, slots=True)
class Request:
    """One call to a service."""

    service: str  # the official service type, as in "block-storage"
    method: str
    path: str  # quoted, and below the service's versioned root: "/ports", not "/v2.0/ports"
    params: Mapping[str, Any] = field(default_factory=dict)  # a list or tuple repeats its key
    json: Any = field(default=None, repr=False)
    data: bytes | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    microversion: str | None = None
    unversioned: bool = False  # the path starts above the version, where a service describes itself


@dataclass(frozen=True, slots=True)
class Response:
    status: int = 200
    body: Any = None  # parsed where the reply is JSON, else bytes; None where it is empty
    headers: Mapping[str, str] = field(default_factory=dict)  # with lower-case names


@dataclass(frozen=True, slots=True)
class Collection:
    """Where a service keeps the objects of one kind, and how it wraps them."""

    service: str
    path: str  # may hold a parent's id as `{name}`, which `under` fills in
    singular: str | None  # the key around one object, if there is one
    plural: str | None  # the key around a list
    microversion: str | None = None
    list_path: str | None = None  # where whole objects are listed, if not at `path`
    list_params: tuple[tuple[str, str | tuple[str, ...]], ...] = ()  # sent with every listing
    lists_cheaply: bool = False  # a listing costs the service less than reading even one object

    @property
    def noun(self) -> str:
        """What a message calls one of its objects."""
        return (self.singular or (self.plural or "object").removesuffix("s")).replace("_", " ")

    def under(self, parents: Mapping[str, Any]) -> Collection:
        if "{" not in self.path:
            return self
        path = re.sub(r"/\{(\w+)\}", lambda match: path_of(parents[match[1]]), self.path)
        return replace(self, path=path)

    def path_to(self, id: str, *rest: str) -> str:
        return self.path + path_of(id, *rest)

    def wrap(self, fields: Json) -> Json:
        return {self.singular: fields} if self.singular else fields

    def unwrap(self, body: Json) -> Json:
        return body[self.singular] if self.singular else body


class CloudIdentity(NamedTuple):
    kind: Literal["sandbox", "openstack"]
    name: str
    auth_url: str
    region: str
    project_id: str


class Transport(Protocol):
    """A cloud. One transport serves many threads, each with an event loop of its own."""

    @property
    def identity(self) -> CloudIdentity: ...

    @property
    def user_id(self) -> str: ...

    @property
    def settle_seconds(self) -> float:
        """How long after a lost create its object may still appear."""

    async def send(self, request: Request) -> Response:
        """One attempt. Any status is a reply; with none, `LostReply` or `AccessError` is raised."""

    async def endpoint(self, service: str) -> str:
        """The URL of a service's versioned root, or `NoSuchService`."""


class AccessError(HotplateError):
    """The cloud cannot be reached, or does not let us in. The request had no effect."""


class Unreachable(AccessError):
    """No connection was made."""


class Misrouted(Unreachable):
    """Something in front of the service has answered 404, which says nothing about the object."""


class NoSuchService(AccessError):
    """The cloud's catalog lacks the service."""


class LostReply(HotplateError):
    """The request may or may not have taken effect."""


class CloudError(HotplateError):
    """The cloud refused a request."""

    def __init__(self, status: int, service: str, said: str, request_id: str = "") -> None:
        detail = f"HTTP {status}, {request_id}" if request_id else f"HTTP {status}"
        super().__init__(f"{service_name(service)} said: {said} ({detail})")
        self.status = status
        self.service = service
        self.said = said
        self.request_id = request_id


class BadRequest(CloudError):
    """400"""


class Forbidden(CloudError):
    """403"""


class NotFound(CloudError):
    """404"""


class Conflict(CloudError):
    """409"""


class RateLimited(CloudError):
    """The request was turned away because too many came, and had no effect."""


def retry_after(response: Response) -> float:
    """The seconds that the reply asks a client to wait, or 0."""
    asked = response.headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", asked):
        return float(asked)
    date = parsedate_tz(asked)
    return max(mktime_tz(date) - time.time(), 0) if date else 0


def error_from(service: str, response: Response) -> CloudError:
    kinds = {400: BadRequest, 403: Forbidden, 404: NotFound, 409: Conflict}
    kinds |= {429: RateLimited, 498: RateLimited}  # the latter is Swift's
    if response.status == 413 and retry_after(response) > 0:  # Cinder's quota error asks for 0
        kinds[413] = RateLimited
    said = " ".join(_plain_words(response.body).split()) or "nothing"  # clipped once it is masked
    request_id = response.headers.get("x-openstack-request-id", "")
    return kinds.get(response.status, CloudError)(response.status, service, said, request_id)


def _plain_words(body: Any) -> str:
    """Each service nests its message differently, and proxies answer in HTML."""
    if isinstance(body, bytes):
        body = body.decode(errors="replace")
    if isinstance(body, str):
        return re.sub(r"(?is)<head.*?</head>|</?(?:html|body|h1|p|br|hr|center)\b[^>]*>", " ", body)
    parts: Iterable[Any] = body if isinstance(body, list) else ()
    if isinstance(body, dict):
        nested = (value for value in body.values() if isinstance(value, dict | list))
        parts = (*(body.get(key) for key in _MESSAGE_KEYS), *nested, body.get("title"))
    return next(filter(None, map(_plain_words, parts)), "")
