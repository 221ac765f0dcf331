"""How drivers call a cloud: within bounds, with safe retries, paging and patient waits."""

from __future__ import annotations

import asyncio
import builtins
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Mapping
from functools import partial
from typing import Any, TypedDict, TypeVar, Unpack, cast
from urllib.parse import parse_qs, urlsplit

from hotplate.cloud.polling import Pacer, Poller, Sleep, pauses
from hotplate.cloud.transport import (
    CALLS_IN_FLIGHT,
    CloudIdentity,
    Collection,
    Json,
    LostReply,
    NotFound,
    Request,
    Response,
    Transport,
    Unreachable,
    error_from,
)

T = TypeVar("T")

RETRIES = 5
RETRIES_WHEN_THROTTLED = 10
_LONGEST_RETRY_PAUSE = 30.0
_IDEMPOTENT_METHODS = frozenset({"GET", "HEAD", "PUT", "DELETE"})


class Options(TypedDict, total=False):
    params: Mapping[str, Any]
    data: bytes
    headers: Mapping[str, str]
    microversion: str | None
    idempotent: bool  # whether sending it twice is harmless; by default, what HTTP says


class Cloud:
    """The client with which one operation calls a cloud. It belongs to one event loop."""

    def __init__(self, transport: Transport, sleep: Sleep = asyncio.sleep) -> None:
        self.transport = transport
        self.sleep = sleep
        self.known_ids: set[tuple[str, str]] = set()  # (collection's path, id), seen to exist
        self._slots: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(CALLS_IN_FLIGHT)
        )
        self._locks: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._answers: dict[Hashable, dict[Hashable, Any]] = defaultdict(dict)
        self._pacer = Pacer(sleep)
        self._pollers: dict[Collection, Poller] = {}

    @property
    def identity(self) -> CloudIdentity:
        return self.transport.identity

    # Single calls. Build a path that holds a user's text with `path_of`.

    async def get(self, service: str, path: str, **options: Unpack[Options]) -> Any:
        return (await self.request(service, "GET", path, **options)).body

    async def post(
        self, service: str, path: str, json: Any = None, **options: Unpack[Options]
    ) -> Any:
        return (await self.request(service, "POST", path, json, **options)).body

    async def put(
        self, service: str, path: str, json: Any = None, **options: Unpack[Options]
    ) -> Any:
        return (await self.request(service, "PUT", path, json, **options)).body

    async def patch(
        self, service: str, path: str, json: Any = None, **options: Unpack[Options]
    ) -> Any:
        return (await self.request(service, "PATCH", path, json, **options)).body

    async def delete(self, service: str, path: str, **options: Unpack[Options]) -> bool:
        """Delete an object, and return False if it was gone already."""
        try:
            await self.request(service, "DELETE", path, **options)
        except NotFound:
            return False
        return True

    async def request(
        self, service: str, method: str, path: str, json: Any = None, **options: Unpack[Options]
    ) -> Response:
        """A successful reply, or `CloudError`, `LostReply` or `AccessError`."""
        idempotent = options.pop("idempotent", method in _IDEMPOTENT_METHODS)
        request = Request(service, method, path, json=json, **cast(Json, options))
        try:
            return await self._send(request, idempotent)
        finally:
            if method not in ("GET", "HEAD"):
                self._answers.pop(_topic(service, path), None)

    async def _send(self, request: Request, idempotent: bool) -> Response:
        attempt = 0
        while True:
            pause = 0.5 * 2**attempt
            try:
                async with self._slots[request.service]:
                    response = await self.transport.send(request)
            except (Unreachable, LostReply) as error:
                if attempt >= RETRIES or (isinstance(error, LostReply) and not idempotent):
                    raise
            else:
                if response.status < 400:
                    return response
                _raise_unless_worth_retrying(request, response, idempotent, attempt)
                if (asked := response.headers.get("retry-after", "")).isdecimal():
                    pause = max(pause, int(asked))
            await self.sleep(min(pause, _LONGEST_RETRY_PAUSE))
            attempt += 1

    # Lists and collections.

    async def list(
        self,
        service: str,
        path: str,
        key: str | None,
        between: Callable[[], Awaitable[None]] | None = None,
        **options: Unpack[Options],
    ) -> builtins.list[Json]:
        """The items under `key` on every page. `between` runs before each further page."""
        items: builtins.list[Json] = []
        while True:
            body = await self.get(service, path, **options)
            page = (body[key] if key else body) or []
            items += page
            link = _next_link(body, key) if page and key else None
            if link is None:
                return items
            # Only the query is followed: behind a proxy, a link's host is often wrong.
            params = {**options.get("params", {}), **parse_qs(urlsplit(link).query)}
            if params == options.get("params"):
                return items
            options["params"] = params
            if between:
                await between()

    async def search(
        self,
        collection: Collection,
        filters: Mapping[str, Any] | None = None,
        between: Callable[[], Awaitable[None]] | None = None,
    ) -> builtins.list[Json]:
        """The objects that match. Some services ignore a filter or match loosely, so check."""
        return await self.list(
            collection.service,
            collection.list_path or collection.path,
            collection.plural,
            between,
            params={**dict(collection.list_params), **(filters or {})},
            microversion=collection.microversion,
        )

    async def fetch(self, collection: Collection, id: str) -> Json | None:
        """One object, or None if it is gone."""
        path = collection.path_to(id)
        try:
            body = await self.get(collection.service, path, microversion=collection.microversion)
        except NotFound:
            return None
        return collection.unwrap(body)

    # Waits. They end only by success, error or cancellation: the engine keeps the timeouts.

    async def watch(
        self, collection: Collection, id: str, until: Callable[[Json], bool]
    ) -> Json | None:
        """The object once `until` accepts it, or None if it is gone. Waiters share calls."""
        found = await self._watch(collection, id, until)
        while found is None:
            # A list can lack what exists: another project's object, or one in a cell that is down.
            await self._pacer.turn()
            found = await self.fetch(collection, id)
            if found is None or until(found):
                break
            await self.sleep(1)
            found = await self._watch(collection, id, until)
        return found

    async def watch_gone(
        self, collection: Collection, id: str, stuck: Callable[[Json], bool] = lambda _: False
    ) -> Json | None:
        """Wait until the object is gone (None), or is `stuck` and will not go (the object)."""
        return await self._watch(collection, id, stuck)

    async def _watch(
        self, collection: Collection, id: str, until: Callable[[Json], bool]
    ) -> Json | None:
        if collection not in self._pollers:
            fetch = partial(self.fetch, collection)
            search = partial(self.search, collection, between=self._pacer.turn)
            self._pollers[collection] = Poller(fetch, search, self._pacer, self.sleep)
        return await self._pollers[collection].wait(id, until)

    async def wait(self, probe: Callable[[], Awaitable[T | None]]) -> T:
        """The first result of `probe` that is not None. Prefer `watch`, which shares calls."""
        waits = pauses()
        while (result := await probe()) is None:
            await self.sleep(next(waits))
            await self._pacer.turn()
        return result

    # What the tasks of one operation share.

    def lock(self, key: Hashable) -> asyncio.Lock:
        """A lock for changes to one object that must take turns."""
        return self._locks[key]

    async def once(
        self, service: str, path: str, key: Hashable, ask: Callable[[], Awaitable[T]]
    ) -> T:
        """The result of `ask`, kept until this operation writes to the collection at `path`."""
        topic = _topic(service, path)
        async with self.lock((topic, key)):
            answers = self._answers[topic]
            if key not in answers:
                answers[key] = await ask()
            return cast(T, answers[key])

    async def has_extension(self, alias: str, service: str = "network") -> bool:
        extensions = await self.once(
            service, "/extensions", None, lambda: self.list(service, "/extensions", "extensions")
        )
        return any(extension["alias"] == alias for extension in extensions)


def _topic(service: str, path: str) -> tuple[str, str]:
    return service, path.lstrip("/").partition("/")[0]


def _raise_unless_worth_retrying(
    request: Request, response: Response, idempotent: bool, attempt: int
) -> None:
    if response.status == 429 and attempt < RETRIES_WHEN_THROTTLED:
        return
    error = error_from(request.service, response)
    if response.status < 500 or response.status == 501:
        raise error
    if not idempotent:
        raise LostReply(error.message) from error
    if attempt >= RETRIES:
        raise error


def _next_link(body: Json, key: str) -> str | None:
    links = body.get(f"{key}_links") or body.get("links") or ()
    if isinstance(links, dict):  # Keystone and Designate
        return links.get("next")
    following = (link["href"] for link in links if link.get("rel") == "next")
    return next(following, body.get("next"))  # the latter for Glance and Barbican
