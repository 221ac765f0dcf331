"""Swift objects that a guest reads or writes through a temporary URL, with no route to hotplate."""

from __future__ import annotations

import hmac
import secrets
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Conflict, NotFound, path_of
from hotplate.drivers.base import Resource
from hotplate.drivers.swift.container import SWIFT, head
from hotplate.language.values import Value

KEY_HEADER = "x-account-meta-temp-url-key"
SANDBOX_ROOT = "/swift/v1/AUTH_"  # below the routes for guests, and before the project's id

_EXPIRES = 2**31 - 1


class Place(NamedTuple):
    container: str
    name: str

    @property
    def path(self) -> str:
        return path_of(self.container, *self.name.split("/"))


def temp_signature(key: str, method: str, expires: int | str, path: str) -> str:
    """A temporary URL's signature. It covers the path from Swift's version on, and no prefix."""
    text = f"{method}\n{expires}\n{path[path.index('/v1') :]}"
    return hmac.digest(key.encode(), text.encode(), "sha256").hex()


async def open_place(resource: Resource, place: Place, method: str) -> str:
    """Make the container, and give the URL. Every PUT to a URL for that is kept, as a version."""
    cloud = resource.host.cloud
    resource.driver_data["swift"] = list(place)
    await resource.host.save(resource)
    headers = {"x-versions-location": place.container} if method == "PUT" else {}
    await cloud.put(SWIFT, path_of(place.container), headers=headers)
    if cloud.identity.kind == "sandbox":
        root = f"{resource.host.guests.url()}{SANDBOX_ROOT}{cloud.identity.project_id}"
    else:
        root = await cloud.transport.endpoint(SWIFT)
    url = root.rstrip("/") + place.path
    signed = temp_signature(await _key(cloud), method, _EXPIRES, unquote(urlsplit(url).path))
    return f"{url}?temp_url_sig={signed}&temp_url_expires={_EXPIRES}"


async def _key(cloud: Cloud) -> str:
    async with cloud.lock(KEY_HEADER):
        while not (key := (await head(cloud, "") or {}).get(KEY_HEADER)):
            headers = {KEY_HEADER: secrets.token_hex(20)}
            await cloud.post(SWIFT, "", headers=headers, idempotent=True)
    return key


def place_of(resource: Resource) -> Place | None:
    return Place(*resource.driver_data["swift"]) if "swift" in resource.driver_data else None


async def close_place(resource: Resource) -> None:
    """A container that holds others' objects stays."""
    if (place := place_of(resource)) is None:
        return
    cloud = resource.host.cloud
    for name, _ in await _versions(cloud, place):
        await cloud.delete(SWIFT, place._replace(name=name).path)
    while await cloud.delete(SWIFT, place.path):  # each delete brings back any unlisted version
        pass
    with suppress(Conflict):
        await cloud.delete(SWIFT, path_of(place.container))
    del resource.driver_data["swift"]


async def _versions(cloud: Cloud, place: Place) -> list[tuple[str, str]]:
    """The name and hash of each, oldest first."""
    try:
        listed = await cloud.list(SWIFT, path_of(place.container), None, params={"format": "json"})
    except NotFound:
        return []
    archive = f"{len(place.name):03x}{place.name}/"
    older = sorted((each["name"], each["hash"]) for each in listed)
    current = [each for each in older if each[0] == place.name]
    return [each for each in older if each[0].startswith(archive)] + current


class Mailbox:
    """Reads each version of a resource's object once. `private["collected"]` counts them."""

    def __init__(self, resource: Resource, place: Place) -> None:
        self._resource, self._place = resource, place
        self._last_listing: list[tuple[str, str]] = []

    async def skip(self) -> None:
        versions = await _versions(self._resource.host.cloud, self._place)
        self._resource.private["collected"] = len(versions)

    async def fresh(self) -> list[Value]:
        """The bodies that are new: parsed where they came as JSON, and else bytes."""
        cloud, private = self._resource.host.cloud, self._resource.private
        before, versions = self._last_listing, await _versions(cloud, self._place)
        self._last_listing = versions
        # In the middle of a PUT, the object is listed beside its own copy.
        if len(versions) > 1 and versions[-1][1] == versions[-2][1] and versions != before:
            versions = versions[:-1]
        bodies, first = [], private.get("collected", 0)
        for name, hash in versions[first:]:
            reply = await cloud.request(SWIFT, "GET", self._place._replace(name=name).path)
            if reply.headers.get("etag", hash).strip('"') != hash:
                break  # it has been overwritten since, and the next listing has its copy
            bodies.append(reply.body)
        if private.get("collected", 0) != first:
            return []  # another wait on the same handle has taken them
        private["collected"] = first + len(bodies)
        return [body for body in bodies if body != b"IN_PROGRESS"]  # Heat's placeholder
