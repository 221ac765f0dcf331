"""OS::Swift::Container. Its name is its id, so whose it is must be decided before it is made."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

from hotplate.catalog import ResourceType
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import SWIFT, Conflict, NotFound, object_path, path_of
from hotplate.drivers.base import (
    Casualty,
    Driver,
    Effect,
    Loss,
    Observation,
    Resource,
    ResourceError,
)
from hotplate.drivers.blockers import some_of
from hotplate.drivers.compute import text_values
from hotplate.drivers.rest import claims_of
from hotplate.language.values import Properties, Value

_ACLS = ("X-Container-Read", "X-Container-Write")
_OWN_META, _ACCOUNT_META = "X-Container-Meta", "X-Account-Meta"
# Swift drops it with the container, so a later one of the same name does not have it.
_TOKEN = "x-container-meta-hotplate-token"
_LISTING_PATIENCE = 600.0  # seconds: twice the interval at which Swift updates its listings
_OBJECTS_PER_NOTE = 10_000
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class Container(Driver, type="OS::Swift::Container"):
    holds_data = True

    def effect(self, kind: ResourceType, name: str, old: Properties, new: Properties) -> Effect:
        """REPLACE only for a new name. Heat always replaces, and so deletes the one it kept."""
        return Effect.REPLACE if name == "name" else Effect.UPDATE

    def loss(self, properties: Properties) -> Loss:
        return Loss.STORED

    def predict_reference(self, properties: Properties) -> Value:
        return properties.get("name") or None

    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        return {"DomainName", "RootURL", "WebsiteURL"}

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("container", properties.get("name") or None))

    async def prepare(self, resource: Resource) -> None:
        if "/" in resource.properties.get("name", ""):
            raise ResourceError("A container's name cannot hold a slash")
        _headers(resource.properties, *_ACLS, _OWN_META, _ACCOUNT_META)
        resource.driver_data["purge"] = bool(resource.properties.get("PurgeOnDelete"))

    async def adopt(self, resource: Resource) -> None:
        await self.prepare(resource)

    async def find(self, resource: Resource) -> str | None:
        name: str | None = resource.driver_data.get("name")
        return name if name and await _ours(resource, name) is not None else None

    async def create(self, resource: Resource) -> None:
        cloud, name = resource.host.cloud, resource.properties.get("name") or resource.name
        if await head(cloud, path_of(name)):
            raise ResourceError(
                f"Container {name!r} already exists",
                "Choose another name, or refer to that container with `external_id`.",
            )
        resource.driver_data |= {"name": name, "marked": True}
        await resource.host.save(resource)
        headers = _headers(resource.properties, *_ACLS, _OWN_META) | {
            _TOKEN: resource.idempotency_key
        }
        await cloud.put(SWIFT, path_of(name), headers=headers)
        resource.id = name

    async def complete(self, resource: Resource) -> None:
        await _post(resource.host.cloud, "", _headers(resource.properties, _ACCOUNT_META))

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        await self.prepare(resource)
        cloud, path, properties = resource.host.cloud, path_of(resource.id), resource.properties
        if (live := await _ours(resource, str(resource.id))) is None:
            raise ResourceError(
                f"Container {resource.id!r} no longer exists, or is another one of that name",
                "Run `hotplate up` with `--repair` to make it again.",
            )
        acls = [name for name in _ACLS if name not in resource.ignored]
        meta = [] if _OWN_META in resource.ignored else [_OWN_META]
        stale = [name for name in live if name.startswith(tuple(map(_prefix, meta)))]
        cleared = dict.fromkeys([*stale, *map(str.lower, acls)], "")
        await _post(cloud, path, cleared | _headers(properties, *acls, *meta))
        if _ACCOUNT_META in resource.ignored:
            return
        # The account is shared, so only what this resource set is cleared.
        cleared = dict.fromkeys(_headers(previous, _ACCOUNT_META), "")
        await _post(cloud, "", cleared | _headers(properties, _ACCOUNT_META))

    async def casualties(self, resource: Resource) -> Sequence[Casualty]:
        """Its objects as one casualty, since they come and go while a user reads the plan."""
        if not resource.driver_data.get("purge"):
            return ()
        return [Casualty(resource.idempotency_key, "all the objects in it", own=True)]

    async def delete(self, resource: Resource) -> None:
        if resource.id is None or await _ours(resource, resource.id) is None:
            return
        attempt = partial(_try_deleting, resource, resource.id)
        what = f"Swift to see that container {resource.id!r} is empty"
        await resource.host.cloud.wait(attempt, what, _LISTING_PATIENCE)

    async def is_intact(self, resource: Resource) -> bool:
        return await _ours(resource, str(resource.id)) is not None

    async def observe(self, resource: Resource) -> Observation | None:
        cloud, properties = resource.host.cloud, resource.properties
        live = await _ours(resource, str(resource.id))
        if live is None:
            return None
        drift: dict[str, Value] = {}
        for name in _ACLS:
            if _acl(live.get(name.lower(), "")) != _acl(properties.get(name, "")):
                drift[name] = live.get(name.lower(), "")
        own = {name: text for name, text in live.items() if name.startswith(_prefix(_OWN_META))}
        if own != _headers(properties, _OWN_META):
            drift[_OWN_META] = _as_property(_OWN_META, own)
        if wanted := _headers(properties, _ACCOUNT_META):
            account = await head(cloud, "") or {}
            if (ours := {name: account[name] for name in wanted if name in account}) != wanted:
                drift[_ACCOUNT_META] = _as_property(_ACCOUNT_META, ours)
        return Observation(drift=drift)

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        root = await resource.host.cloud.transport.endpoint(SWIFT)
        live = await _ours(resource, str(resource.id))
        return {
            "DomainName": urlsplit(root).hostname,
            "RootURL": root,
            "WebsiteURL": f"{root}/{resource.id}",
            "ObjectCount": live and live["x-container-object-count"],
            "BytesUsed": live and live["x-container-bytes-used"],
            "HeadContainer": live,
            "show": live,
        }


async def head(cloud: Cloud, path: str) -> dict[str, str] | None:
    """The headers of the account, a container or an object. None if it does not exist."""
    try:
        return dict((await cloud.request(SWIFT, "HEAD", path)).headers)
    except NotFound:
        return None


async def _ours(resource: Resource, name: str) -> dict[str, str] | None:
    """The container's headers, without the token. None if it is gone, or is not the one we made.

    One that was adopted has no token of ours. It is ours on its user's word.
    """
    if (live := await head(resource.host.cloud, path_of(name))) is None:
        return None
    token = live.pop(_TOKEN, None)
    return (
        None if resource.driver_data.get("marked") and token != resource.idempotency_key else live
    )


async def _post(cloud: Cloud, path: str, headers: dict[str, str]) -> None:
    if headers:
        await cloud.post(SWIFT, path, headers=headers, idempotent=True)


async def _try_deleting(resource: Resource, name: str) -> bool | None:
    """Try to delete the container: True once it is gone. Swift lags, so it can take rounds."""
    cloud = resource.host.cloud
    try:
        await cloud.delete(SWIFT, path_of(name))
    except Conflict:
        if resource.driver_data.get("purge"):
            await _purge(resource, name)
        elif held := await _names_in(cloud, name):
            raise ResourceError(
                f"Container {name!r} is not empty: it holds {some_of(list(map(repr, held)))}",
                "It has no `PurgeOnDelete: true`, so empty it and run the command again.",
            ) from None
        return None
    return True


async def _purge(resource: Resource, container: str) -> None:
    """Delete what is listed, a page at a time, until the listing no longer changes."""
    cloud, count = resource.host.cloud, 0
    previous: list[str] = []
    while (names := await _names_in(cloud, container)) != previous:
        for name in names:
            if await cloud.delete(SWIFT, object_path(container, name)):
                count += 1
                if count % _OBJECTS_PER_NOTE == 0:
                    resource.host.note(resource, f"Deleted {count:,} of its objects so far")
        previous = names


async def _names_in(cloud: Cloud, container: str) -> list[str]:
    """The first page of the container's listing."""
    with suppress(NotFound):
        listed = await cloud.list(SWIFT, path_of(container), None, params={"format": "json"})
        return [each["name"] for each in listed]
    return []


def _prefix(property: str) -> str:
    return f"{property.lower()}-"


def _headers(properties: Properties, *names: str) -> dict[str, str]:
    headers: dict[str, str] = {}
    for name in names:
        given = properties.get(name) or {}
        entries = {name: given} if isinstance(given, str) else text_values(given)
        for key, text in entries.items():
            if not _HEADER_NAME.fullmatch(key) or re.search(r"[\r\n\0]", text):
                raise ResourceError(f"{name} has an entry that no HTTP header can hold")
            header = key if isinstance(given, str) else _prefix(name) + key.replace("_", "-")
            # Swift takes UTF-8, and HTTP libraries send and read headers as Latin-1.
            headers[header.lower()] = text.strip().encode().decode("latin-1")
    return {header: text for header, text in headers.items() if text}


def _as_property(name: str, headers: Mapping[str, str]) -> dict[str, str]:
    return {
        header.removeprefix(_prefix(name)): text.encode("latin-1").decode(errors="replace")
        for header, text in headers.items()
    }


def _acl(text: str) -> set[str]:
    """The access list as Swift tidies it."""
    text = re.sub(r"\.ref(err?er)?:", ".r:", text.replace(" ", "")).replace(":*.", ":.")
    return set(filter(None, text.split(",")))
