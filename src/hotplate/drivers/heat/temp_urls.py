"""Swift objects that a guest reads or writes through a temporary URL, with no route to hotplate."""

from __future__ import annotations

import hmac
import secrets
import shlex
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote, urlencode, urlsplit

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import (
    SWIFT,
    CloudError,
    Conflict,
    Json,
    NotFound,
    object_path,
    path_of,
)
from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.swift.container import head
from hotplate.language.values import Value

# The container's own, so that a URL outlives any change of the account's keys.
KEY_HEADER = "x-container-meta-temp-url-key"
SANDBOX_ROOT = "/swift/v1/AUTH_"  # below the routes for guests, and before the project's id

_MOST_UNLISTED_VERSIONS = 1000  # so that a store which accepts every delete cannot hold us up
_EXPIRES = 4_102_444_800  # in 2100. A new URL would change user data, and so replace the server.
_DIGESTS = ("sha256", "sha512", "sha1")
_FORMER = "swift_former"  # in the driver data, the places from which the resource has moved
_UNVERSIONED = "swift_unversioned"  # in the driver data, where a PUT overwrites the one before


class Place(NamedTuple):
    """A resource's object in Swift or, with `is_prefix`, all whose names start alike."""

    container: str
    name: str
    is_prefix: bool = False

    @property
    def path(self) -> str:
        return object_path(self.container, self.name)


def temp_signature(key: str, method: str, expires: object, path: str, digest: str) -> str:
    """A temporary URL's signature. `path` is as `signed_path` gives it."""
    return hmac.digest(key.encode(), f"{method}\n{expires}\n{path}".encode(), digest).hex()


def signed_path(path: str, *, is_prefix: bool) -> str:
    """What a signature covers: the path from Swift's version on."""
    return ("prefix:" if is_prefix else "") + path[path.index("/v1") :]


async def open_place(resource: Resource, place: Place, method: str) -> str:
    """Make the container, and give the URL. Every PUT to it is kept, where Swift has versions."""
    cloud, info = resource.host.cloud, await resource.host.cloud.swift_info()
    if (last := place_of(resource)) and last != place:
        former = [*former_places(resource), last]
        resource.driver_data[_FORMER] = [list(each) for each in former if each != place]
    resource.driver_data["swift"] = list(place)
    headers = {}
    if method == "PUT" and (info is None or "versioned_writes" in info):
        headers["x-versions-location"] = place.container
    elif method == "PUT":
        resource.driver_data[_UNVERSIONED] = True
    await resource.host.save(resource)
    async with cloud.lock(place.container):  # servers may share one that the template names
        present = await head(cloud, path_of(place.container)) or {}
        headers[KEY_HEADER] = key = present.get(KEY_HEADER) or secrets.token_hex(20)
        await cloud.put(SWIFT, path_of(place.container), headers=headers)
    if cloud.identity.kind == "sandbox":
        root = f"{resource.host.guests.url()}{SANDBOX_ROOT}{cloud.identity.project_id}"
    else:
        root = await cloud.transport.endpoint(SWIFT)
    url = root.rstrip("/") + place.path
    path = signed_path(unquote(urlsplit(url).path), is_prefix=place.is_prefix)
    for digest in _digests(info):
        signature = temp_signature(key, method, _EXPIRES, path, digest)
        query = {"temp_url_sig": signature, "temp_url_expires": _EXPIRES}
        query |= {"temp_url_prefix": place.name} if place.is_prefix else {}
        if await _is_accepted(cloud, place, query):
            return f"{url}?{urlencode(query)}"
    raise ResourceError(
        "this cloud's Swift refuses the temporary URL at which the server would call",
        "Use a direct transport: add --signals direct and --signal-url http://HOST:PORT.",
    )


def _digests(info: Json | None) -> list[str]:
    """Those worth trying, best first. A service that lists none is old, or Ceph's gateway."""
    if info is None:
        return list(_DIGESTS)
    offered = info.get("tempurl", {}).get("allowed_digests", ["sha1"])
    return [digest for digest in _DIGESTS if digest in offered]


async def _is_accepted(cloud: Cloud, place: Place, query: Json) -> bool:
    """Try the URL now, since a server that is refused later only makes a wait time out."""
    try:
        await cloud.request(SWIFT, "HEAD", place.path, params=query)
    except CloudError as error:
        if error.status not in (401, 403, 404):
            raise
        return error.status == 404
    return True


def curl_command(url: str) -> str:
    """The command that signals to a URL with a prefix. A script may add `--data-binary BODY`.

    The empty body is for a script that adds none: Swift refuses a PUT with no length.
    """
    path, _, query = url.partition("?")
    own_object = f"'{path}'$(hostname){shlex.quote(f'?{query}')}"
    return f"curl -i -X PUT --data-binary '' {own_object}"


def place_of(resource: Resource) -> Place | None:
    return Place(*resource.driver_data["swift"]) if "swift" in resource.driver_data else None


def former_places(resource: Resource) -> list[Place]:
    """Where the resource's object was before, oldest first. A guest may still look there."""
    return [Place(*each) for each in resource.driver_data.get(_FORMER, ())]


async def close_place(resource: Resource) -> None:
    """Delete the resource's objects. A container that holds others' objects stays."""
    if (place := place_of(resource)) is None:
        return
    for each in (*former_places(resource), place):
        await _delete_objects(resource.host.cloud, each)
    resource.driver_data.pop(_FORMER, None)
    del resource.driver_data["swift"]


async def _delete_objects(cloud: Cloud, place: Place) -> None:
    histories = await _histories(cloud, place)
    histories.setdefault(place.name, [])  # a listing may lag
    for name, versions in histories.items():
        for version in versions:
            await cloud.delete(SWIFT, object_path(place.container, version["name"]))
        # Each delete brings back any version that is not listed yet.
        for _ in range(_MOST_UNLISTED_VERSIONS):
            if not await cloud.delete(SWIFT, object_path(place.container, name)):
                break
    with suppress(Conflict):
        await cloud.delete(SWIFT, path_of(place.container))


async def _histories(cloud: Cloud, place: Place) -> dict[str, list[Json]]:
    """For each object of the place, the listing's entries of its versions, oldest first."""
    try:
        listed = await cloud.list(SWIFT, path_of(place.container), None, params={"format": "json"})
    except NotFound:
        return {}
    archives = defaultdict(list)
    for entry in sorted(listed, key=lambda each: each["name"]):
        archives[entry["name"].rpartition("/")[0]].append(entry)
    return {
        name: [*archives[f"{len(name):03x}{name}"], entry]
        for entry in listed
        if (name := entry["name"]) == place.name
        or (place.is_prefix and name.startswith(place.name))
    }


class Mailbox:
    """Reads each signal in a resource's place once. `private["fetched"]` names those it has."""

    def __init__(self, resource: Resource, place: Place) -> None:
        self._resource, self._place = resource, place
        self._last_listing: dict[str, list[Json]] = {}
        counted = range(resource.private.pop("collected", 0))  # as format 0002 stored them
        self._fetched.extend(f"{place.name}#{number}" for number in counted)

    @property
    def _fetched(self) -> list[str]:
        fetched: list[str] = self._resource.private.setdefault("fetched", [])
        return fetched

    async def skip(self) -> None:
        """Pass over the signals that have come so far."""
        self._fetched.extend(self._unread(await _histories(self._resource.host.cloud, self._place)))

    async def fresh(self) -> list[Value]:
        """The bodies that are new: parsed where they came as JSON, and else bytes."""
        cloud, bodies = self._resource.host.cloud, {}
        before, listing = self._last_listing, await _histories(cloud, self._place)
        self._last_listing = dict(listing)
        for name, versions in listing.items():
            # In the middle of a PUT, the object is listed beside its own copy.
            is_doubled = len(versions) > 1 and versions[-1]["hash"] == versions[-2]["hash"]
            if is_doubled and versions != before.get(name):
                listing[name] = versions[:-1]
        for id, entry in self._unread(listing).items():
            path = object_path(self._place.container, entry["name"])
            reply = await cloud.request(SWIFT, "GET", path)
            if reply.headers.get("etag", entry["hash"]).strip('"') != entry["hash"]:
                break  # it has been overwritten since, and the next listing has its copy
            bodies[id] = reply.body
        taken = set(self._fetched)  # meanwhile, by another wait on the same handle
        bodies = {id: body for id, body in bodies.items() if id not in taken}
        self._fetched.extend(bodies)
        # Older releases of curl join the command's empty body and the script's with `&`.
        found = (
            each.removeprefix(b"&") if isinstance(each, bytes) else each for each in bodies.values()
        )
        return [body for body in found if body != b"IN_PROGRESS"]  # Heat's placeholder

    def _unread(self, listing: dict[str, list[Json]]) -> dict[str, Json]:
        """The entries that have not been fetched, each under a name that is its own for good."""
        overwrites, fetched = _UNVERSIONED in self._resource.driver_data, set(self._fetched)
        named = (
            (f"{name}#{entry['last_modified'] + entry['hash'] if overwrites else number}", entry)
            for name, versions in listing.items()
            for number, entry in enumerate(versions)
        )
        return {id: entry for id, entry in named if id not in fetched}
