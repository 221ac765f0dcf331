"""Answers many tasks' reads of one collection with one listing.

A listing is believed only in what it shows. It can hide a soft-deleted server, another project's
object, a cell that is down or the pages beyond a cap, so whatever it lacks gets its own read.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Set
from typing import TypeAlias
from urllib.parse import urlencode

from hotplate.cloud.listings import Listing
from hotplate.cloud.polling import Fetch
from hotplate.cloud.transport import CloudError, Collection, Json, LostReply, Misrouted

Pages: TypeAlias = Callable[[Json], AsyncIterator[list[Json]]]  # lists what matches a query
Filter: TypeAlias = tuple[str, str]  # a field and its value

_ID = "id"
_LONGEST_QUERY = 6000  # Apache and eventlet take 8,190 bytes, with the path and a page's marker
_LISTED_PER_WANTED = 10  # an unfiltered listing ends here, where reads would have been cheaper
_LARGEST_PAGE = 1000  # the services' default maximum, beyond which Designate refuses
_QUIET_TURNS = 10  # of the event loop; a task takes a few from one read to its next
# A refusal, or a reply that is not the listing.
_FAILURES = (CloudError, LostReply, Misrouted, LookupError, TypeError, AttributeError)


class Batch:
    """What has been asked of one collection, and what its listings and reads have shown."""

    def __init__(self, collection: Collection, listing: Listing, fetch: Fetch, pages: Pages):
        self._collection, self._listing = collection, listing
        self._fetch, self._pages = fetch, pages
        self._asked: set[Filter] = set()  # and not yet taken by a round
        self._rounds: dict[Filter, asyncio.Task[None]] = {}  # the one that answers each
        self._next_round: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        self._is_over = False  # a further listing would tell nothing new
        self._listed: dict[str, Json] = {}
        self._matches: dict[Filter, list[Json]] = {}
        self._read: dict[str, Json | None] = {}
        self._reading: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._unknown_fields: set[str] = set()  # reads lack these too
        self._probing = asyncio.Lock()
        self._is_brief = False  # a read has shown a field that the listing lacks

    async def fetch(self, id: str, fields: Set[str]) -> Json | None:
        """One object, with those of `fields` that it has, or None if it is gone."""
        if id not in self._listed:
            await self._ask((_ID, id))
        item = self._listed.get(id)
        if item is not None and await self._is_whole(id, {*fields, *self._listing.fields}):
            return dict(item)
        return await self._read_once(id)

    async def matching(self, field: str, value: str) -> list[Json]:
        """The objects that a listing has shown with this value. There may be others."""
        await self._ask((field, value))
        found = self._matches.get((field, value), [])
        are_whole = all(item.keys() >= {*self._listing.fields} for item in found)
        return found if are_whole else []

    def expect(self, field: str, value: str) -> None:
        """Have the next listing, if there is one, answer a `matching` that is yet to come."""
        if (field, value) not in self._rounds:
            self._asked.add((field, value))

    def close(self) -> None:
        for task in set(self._rounds.values()):
            task.cancel()

    async def _is_whole(self, id: str, fields: Set[str]) -> bool:
        """Whether the listed object has the fields, apart from those that the cloud never shows.

        One read tells which those are, such as a password or the fields of a missing extension.
        """
        if not (lacking := fields - self._listed[id].keys()):
            return True
        async with self._probing:
            if not self._is_brief and not lacking <= self._unknown_fields:
                read = await self._read_once(id)
                if read is not None:
                    self._is_brief = not read.keys() <= self._listed[id].keys()
                    self._unknown_fields |= lacking
                return False
        return not self._is_brief

    async def _read_once(self, id: str) -> Json | None:
        async with self._reading[id]:
            if id not in self._read:
                self._read[id] = await self._fetch(id)
        item = self._read[id]
        return None if item is None else dict(item)

    async def _ask(self, wanted: Filter) -> None:
        if wanted not in self._rounds:
            self._next_round = self._next_round or asyncio.create_task(self._round())
            self._rounds[wanted] = self._next_round
            self._asked.add(wanted)
        await asyncio.shield(self._rounds[wanted])

    async def _round(self) -> None:
        """List all that has been asked for, once no task has anything to add."""
        async with self._turn:
            await self._until_quiet()
            assert self._next_round is not None
            self._rounds |= dict.fromkeys(self._asked, self._next_round)
            values: dict[str, list[str]] = defaultdict(list)
            for field, value in sorted(self._asked):
                values[field].append(value)
            self._asked, self._next_round = set(), None
            ids = values.pop(_ID, [])
            # These go first, since they often show the objects that are wanted by id.
            await self._all(
                self._list_matches(field, some)
                for field in values
                for some in _within_a_url(field, values[field])
            )
            await self._all(self._listings_for([id for id in ids if id not in self._listed]))

    async def _until_quiet(self) -> None:
        count = None
        while count != len(self._asked):
            count = len(self._asked)
            for _ in range(_QUIET_TURNS):
                await asyncio.sleep(0)

    async def _all(self, listings: Iterable[Awaitable[None]]) -> None:
        if self._is_over:
            return
        for outcome in await asyncio.gather(*listings, return_exceptions=True):
            if isinstance(outcome, _FAILURES):
                self._is_over = True
            elif outcome is not None:
                raise outcome

    def _listings_for(self, ids: list[str]) -> Iterator[Awaitable[None]]:
        if len(ids) < self._listing.fewest:
            return
        if by_ids := self._listing.by_ids:
            yield from (self._list(by_ids(some), set(some)) for some in _within_a_url(_ID, ids))
        else:
            self._is_over = True
            yield self._list({"limit": min(len(ids) * _LISTED_PER_WANTED, _LARGEST_PAGE)}, set(ids))

    async def _list(self, query: Json, ids: set[str]) -> None:
        """List until all of `ids` have been seen, or too many others."""
        room = len(ids) * _LISTED_PER_WANTED
        async for page in self._pages(query):
            self._note(page)
            room -= len(page)
            if room <= 0 or ids <= self._listed.keys():
                return

    async def _list_matches(self, field: str, values: list[str]) -> None:
        items = [item async for page in self._pages({field: values}) for item in page]
        self._note(items)
        matches: dict[Filter, list[Json]] = {(field, value): [] for value in values}
        for item in items:
            matches.get((field, item[field]), []).append(item)
        self._matches |= matches

    def _note(self, items: Iterable[Json]) -> None:
        if self._listing.wraps_each:
            items = map(self._collection.unwrap, items)
        self._listed |= {self._listing.id_of(item): item for item in items}


def _within_a_url(field: str, values: Iterable[str]) -> Iterator[list[str]]:
    """The values, in as few runs as fit a query each."""
    run: list[str] = []
    length = 0
    for value in values:
        size = len(urlencode({field: value})) + 1
        if run and length + size > _LONGEST_QUERY:
            yield run
            run, length = [], 0
        run.append(value)
        length += size
    yield run
