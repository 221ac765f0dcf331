"""How drivers call a cloud: within bounds, with safe retries, paging and patient waits."""

from __future__ import annotations

import asyncio
import builtins
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict, TypeVar, Unpack, cast
from urllib.parse import parse_qs, urlsplit

from hotplate.cloud import features
from hotplate.cloud.batching import Batch
from hotplate.cloud.deadlines import PATIENCE, Deadline, Stalled, state_of
from hotplate.cloud.features import Feature, Unsupported
from hotplate.cloud.listings import listing_of
from hotplate.cloud.polling import Pacer, Poller, Sleep, pauses
from hotplate.cloud.transport import (
    CALLS_IN_FLIGHT,
    CloudError,
    CloudIdentity,
    Collection,
    Json,
    LostReply,
    Misrouted,
    NoSuchService,
    NotFound,
    RateLimited,
    Request,
    Response,
    Transport,
    Unreachable,
    error_from,
    retry_after,
)

T = TypeVar("T")

RETRIES = 7  # which take about a minute
RETRIES_WHEN_THROTTLED = 10
_LONGEST_RETRY_PAUSE = 32.0
_LONGEST_RETRY_AFTER = 300.0
_POLLS_IN_AN_OUTAGE = 10  # each with all its retries
_IDEMPOTENT_METHODS = frozenset({"GET", "HEAD", "PUT", "DELETE"})

# Set for the tasks that were started within `Cloud.batching`, and for no others.
_batches: ContextVar[dict[tuple[Cloud, Collection], Batch]] = ContextVar("batches")


class Options(TypedDict, total=False):
    params: Mapping[str, Any]
    data: bytes
    headers: Mapping[str, str]
    microversion: str | None  # or the service's newest, where that is older
    needs: Feature | None  # it is sent at this one's microversion, or raises `Unsupported`
    idempotent: bool  # whether sending it twice is harmless; by default, what HTTP says


class Cloud:
    """The client with which one operation calls a cloud. It belongs to one event loop."""

    def __init__(self, transport: Transport, sleep: Sleep = asyncio.sleep) -> None:
        self.transport = transport
        self.sleep = sleep
        self.patience = PATIENCE  # of a wait that names none
        self.known_ids: set[tuple[str, str]] = set()  # (collection's path, id), seen to exist
        self._slots: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(CALLS_IN_FLIGHT)
        )
        self._locks: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._answers: dict[Hashable, dict[Hashable, Any]] = defaultdict(dict)
        self._pacer = Pacer(sleep)
        self._pollers: dict[Collection, Poller] = {}
        self._maximums: dict[str, features.Version] = {}  # of services that have refused a later
        self._given_up: dict[str, Stalled] = {}  # by what was waited for
        self._descriptions: dict[tuple[str, str], Any] = {}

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
        feature = options.pop("needs", None)
        request = Request(service, method, path, json=json, **cast(Json, options))
        try:
            return await self._negotiate(request, idempotent, feature)
        finally:
            if method not in ("GET", "HEAD"):
                self._answers.pop(_topic(service, path), None)

    async def _negotiate(
        self, request: Request, idempotent: bool, feature: Feature | None
    ) -> Response:
        """Send the request at a microversion that the service has.

        Only an older service's refusal tells its maximum, so a current one is never asked for it.
        """
        service = request.service
        if feature is not None:
            request = replace(request, microversion=feature.version)
        elif request.microversion and service in self._maximums:
            version = min(features.parsed(request.microversion), self._maximums[service])
            request = replace(request, microversion=features.dotted(version))
        try:
            return await self._send(request, idempotent)
        except CloudError as error:
            oldest = features.OLDEST_MICROVERSIONS.get(service)
            if error.status != 406 or not (request.microversion and oldest):
                raise
            maximum, asked = features.maximum_in(error), features.parsed(request.microversion)
            if feature is not None:
                raise Unsupported(error, feature.explain_absence(maximum)) from None
            if asked <= features.parsed(oldest):
                reason = f"{error.message}. hotplate needs {features.OLDEST_RELEASE} or later"
                raise Unsupported(error, reason) from None
            named = [maximum] if maximum and maximum < asked else []
            self._maximums[service] = max([features.parsed(oldest), *named])
        return await self._negotiate(request, idempotent, None)

    async def _send(self, request: Request, idempotent: bool) -> Response:
        attempt, retries = 0, 1 if request.unversioned else RETRIES  # one can do without those
        while True:
            pause = min(0.5 * 2**attempt, _LONGEST_RETRY_PAUSE)
            try:
                async with self._slots[request.service]:
                    response = await self.transport.send(request)
            except (Unreachable, LostReply) as error:
                is_unsafe = isinstance(error, LostReply) and not idempotent
                if attempt >= retries or is_unsafe:
                    raise
            else:
                if response.status < 400:
                    return response
                _raise_unless_worth_retrying(request, response, idempotent, attempt, retries)
                pause = max(pause, min(retry_after(response), _LONGEST_RETRY_AFTER))
            await self.sleep(pause)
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
        pages = self._pages(service, path, key, between, **options)
        return [item async for page in pages for item in page]

    async def _pages(
        self,
        service: str,
        path: str,
        key: str | None,
        between: Callable[[], Awaitable[None]] | None = None,
        **options: Unpack[Options],
    ) -> AsyncIterator[builtins.list[Json]]:
        while True:
            body = await self.get(service, path, **options)
            page = (body[key] if key else body) or []
            yield page
            link = _next_link(body, key) if page and key else None
            if link is None:
                return
            # Only the query is followed: behind a proxy, a link's host is often wrong.
            params = {**options.get("params", {}), **parse_qs(urlsplit(link).query)}
            if params == options.get("params"):
                return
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
        pages = self._pages_of(collection, filters, between)
        return [item async for page in pages for item in page]

    def _pages_of(
        self,
        collection: Collection,
        filters: Mapping[str, Any] | None,
        between: Callable[[], Awaitable[None]] | None = None,
        repeats: bool = True,
    ) -> AsyncIterator[builtins.list[Json]]:
        return self._pages(
            collection.service,
            collection.list_path or collection.path,
            collection.plural,
            between,
            params={**dict(collection.list_params), **(filters or {})},
            microversion=collection.microversion,
            idempotent=repeats,
        )

    async def fetch(
        self, collection: Collection, id: str, fields: Set[str] = frozenset()
    ) -> Json | None:
        """One object, or None if it is gone. A listing that lacks `fields` cannot stand in."""
        if batch := self._batch(collection):
            return await batch.fetch(id, fields)
        return await self._read(collection, id)

    async def _read(self, collection: Collection, id: str) -> Json | None:
        path = collection.path_to(id)
        try:
            body = await self.get(collection.service, path, microversion=collection.microversion)
        except NotFound:
            return None
        return collection.unwrap(body)

    # Reads that share listings.

    @contextmanager
    def batching(self) -> Iterator[None]:
        """Within this, tasks share one listing for each collection, and see each object once.

        So they must neither change an object nor wait for one.
        """
        batches: dict[tuple[Cloud, Collection], Batch] = {}
        token = _batches.set(batches)
        try:
            yield
        finally:
            _batches.reset(token)
            for batch in batches.values():
                batch.close()

    def _batch(self, collection: Collection) -> Batch | None:
        batches, listing = _batches.get(None), listing_of(collection)
        if batches is None or listing is None:
            return None
        if (self, collection) not in batches:
            # A listing that fails is not repeated: the reads that take its place are.
            pages = partial(self._pages_of, collection, repeats=False)
            fetch = partial(self._read, collection)
            batches[self, collection] = Batch(collection, listing, fetch, pages)
        return batches[self, collection]

    async def search_by(
        self,
        collection: Collection,
        field: str,
        value: str,
        suffices: Callable[[builtins.list[Json]], bool] = bool,
    ) -> builtins.list[Json]:
        """As `search`, by one of Neutron's text fields, whose filters take many values at once.

        What a shared listing shows is checked by a search of its own, unless it `suffices`.
        """
        batch = self._batch(collection)
        if batch and suffices(found := await batch.matching(field, value)):
            return found
        return await self.search(collection, {field: value})

    def expect_search(self, collection: Collection, field: str, value: str) -> None:
        """Announce a `search_by`, so that an earlier listing can answer it too."""
        if batch := self._batch(collection):
            batch.expect(field, value)

    # Waits. Each raises `Stalled` once it has seen nothing new for `patience` seconds.

    async def watch(
        self,
        collection: Collection,
        id: str,
        until: Callable[[Json], bool],
        goal: str = "to be ready",
        patience: float | None = None,
    ) -> Json | None:
        """The object once `until` accepts it, or None if it is gone. Waiters share calls."""
        with self._deadline(f"{collection.noun} {id} {goal}", patience) as deadline:
            ends = partial(_ends, until, deadline)
            found = await self._watch(collection, id, ends)
            while found is None:
                # A list can lack what exists: another project's object, or one in a broken cell.
                await self._pacer.turn()
                found = await _outlasting(self._read, collection, id)
                if found is None or ends(found):
                    break
                await self.sleep(1)
                found = await self._watch(collection, id, ends)
            return found

    async def watch_gone(
        self,
        collection: Collection,
        id: str,
        stuck: Callable[[Json], bool] = lambda _: False,
        goal: str = "to be deleted",
        patience: float | None = None,
    ) -> Json | None:
        """Wait until the object is gone (None), or is `stuck` and will not go (the object)."""
        with self._deadline(f"{collection.noun} {id} {goal}", patience) as deadline:
            return await self._watch(collection, id, partial(_ends, stuck, deadline))

    async def _watch(
        self, collection: Collection, id: str, until: Callable[[Json], bool]
    ) -> Json | None:
        if collection not in self._pollers:
            fetch = partial(_outlasting, self._read, collection)
            search = partial(_outlasting, self.search, collection, None, self._pacer.turn)
            self._pollers[collection] = Poller(
                fetch, search, self._pacer, self.sleep, collection.lists_cheaply
            )
        return await self._pollers[collection].wait(id, until)

    async def wait(
        self,
        probe: Callable[[], Awaitable[T | None]],
        what: str = "the cloud",
        patience: float | None = None,
    ) -> T:
        """The first result of `probe` that is not None. Prefer `watch`, which shares calls.

        `what` completes "waiting for". The probe must be safe to run again after an error.
        """
        waits = pauses()
        with self._deadline(what, patience) as deadline:
            while (result := await _outlasting(probe)) is None:
                deadline.check()
                await self.sleep(next(waits))
                await self._pacer.turn()
            return result

    @contextmanager
    def _deadline(self, what: str, patience: float | None) -> Iterator[Deadline]:
        # Tasks that queue for one stuck object must not sit out the whole time one after another.
        longest = 0 if what in self._given_up else self.patience
        deadline = Deadline(what, longest if patience is None else patience)
        try:
            yield deadline
        except Stalled as error:
            if patience is None:
                raise self._given_up.setdefault(what, error) from None
            raise
        except asyncio.CancelledError as error:
            error.add_note(f"waiting for {deadline}")
            raise

    # What the cloud can do.

    async def lack_of(self, feature: Feature) -> str | None:
        """Why the cloud cannot do this. None if it can, and also if it does not say."""
        try:
            await self.transport.endpoint(feature.service)
        except NoSuchService:
            return Feature(feature.what, feature.service).explain_absence()
        if not (feature.version or feature.extension):
            return None
        if not (offered := await self._offered(feature.service)):
            return None
        if feature.version:
            newest = max(map(features.parsed, offered))
            is_older = newest < features.parsed(feature.version)
            return feature.explain_absence(newest) if is_older else None
        return None if feature.extension in offered else feature.explain_absence()

    async def has_extension(self, alias: str) -> bool:
        """Whether Neutron has it. One that does not say is taken to have it."""
        offered = await self._offered("network")
        return offered is None or alias in offered

    async def _offered(self, service: str) -> Set[str] | None:
        discovery = features.DISCOVERIES[service]
        with suppress(LookupError, TypeError, AttributeError):  # it is not the service's document
            return discovery.read(await self._description(discovery.request))
        return None

    async def swift_info(self) -> Json | None:
        """What Swift says about its middleware, or None where the operator hides that."""
        body = await self._description(Request("object-store", "GET", "/info", unversioned=True))
        return body if isinstance(body, dict) else None

    async def _description(self, request: Request) -> Any:
        """What a service says about itself, or None. Gateways often route only the API proper."""
        key = request.service, request.path
        async with self.lock(key):
            if key not in self._descriptions:
                try:
                    self._descriptions[key] = (await self._send(request, idempotent=True)).body
                except (CloudError, Misrouted, LostReply):
                    self._descriptions[key] = None
            return self._descriptions[key]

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


def _topic(service: str, path: str) -> tuple[str, str]:
    return service, path.lstrip("/").partition("/")[0]


def _raise_unless_worth_retrying(
    request: Request, response: Response, idempotent: bool, attempt: int, retries: int
) -> None:
    error = error_from(request.service, response)
    if isinstance(error, RateLimited) or _is_contended(error):
        retries = RETRIES_WHEN_THROTTLED
    elif not _is_outage(error):
        raise error
    elif not idempotent:
        raise LostReply(error.message) from error
    if attempt >= retries:
        raise error


def _is_contended(error: CloudError) -> bool:
    """Whether Neutron has refused a call only because another holds a subnet of its network."""
    return error.status == 409 and "modified by another concurrent operation" in error.said


def _is_outage(error: Exception) -> bool:
    """Whether the same call may well succeed later. A missing route is seldom a passing fault."""
    if isinstance(error, CloudError):
        is_server_error = error.status >= 500 and error.status != 501
        return is_server_error or error.status == 408 or isinstance(error, RateLimited)
    return isinstance(error, Unreachable | LostReply) and not isinstance(error, Misrouted)


async def _outlasting(poll: Callable[..., Awaitable[T]], *arguments: Any) -> T:
    """The result of a poll, which is repeated through an outage: the work itself goes on."""
    for _ in range(_POLLS_IN_AN_OUTAGE - 1):
        try:
            return await poll(*arguments)
        except (CloudError, Unreachable, LostReply) as error:
            if not _is_outage(error):
                raise
    return await poll(*arguments)


def _ends(until: Callable[[Json], bool], deadline: Deadline, item: Json) -> bool:
    if until(item):
        return True
    deadline.check(state_of(item))
    return False


def _next_link(body: Json, key: str) -> str | None:
    links = body.get(f"{key}_links") or body.get("links") or ()
    if isinstance(links, dict):  # Keystone and Designate
        return links.get("next")
    following = (link["href"] for link in links if link.get("rel") == "next")
    return next(following, body.get("next"))  # the latter for Glance and Barbican
