"""Status polling on a budget: many waiters share one list call, and calls keep their distance."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, TypeAlias

from hotplate.cloud.port import CloudError, Collection, Json

if TYPE_CHECKING:
    from hotplate.cloud.client import Cloud

Sleep: TypeAlias = Callable[[float], Awaitable[None]]

POLLS_PER_SECOND = 15  # for the whole process
_LONGEST_PAUSE = 5.0
_REST_PER_CALL = 2  # times as long as the call took, so that a busy service is asked less often
_LONGEST_REST = 1.0  # any longer, and one slow call would hide work that has ended
_LISTED_PER_READ = 50  # listing this many objects costs a service about as much as reading one


def pauses() -> Iterator[float]:
    """Pauses that stay a small share of the time already waited, so that little is lost."""
    waited = 0.0
    while True:
        pause = min(max(waited / 8, 0.25), _LONGEST_PAUSE)
        waited += pause
        yield pause


class Pacer:
    """Spaces one operation's polls. Operations that poll at the same time share the budget."""

    def __init__(self, sleep: Sleep) -> None:
        self._sleep = sleep
        self._lock = asyncio.Lock()
        self._rest: asyncio.Future[None] | None = None

    async def turn(self) -> None:
        await self._lock.acquire()
        _resting.add(self)
        self._rest = asyncio.ensure_future(self._sleep(len(_resting) / POLLS_PER_SECOND))
        self._rest.add_done_callback(self._wake)

    def _wake(self, rest: asyncio.Future[None]) -> None:
        _resting.discard(self)
        self._lock.release()


_resting: set[Pacer] = set()


class Poller:
    """Reads the objects of one collection for everyone who waits on them."""

    def __init__(self, cloud: Cloud, collection: Collection, pacer: Pacer) -> None:
        self._cloud = cloud
        self._collection = collection
        self._pacer = pacer
        self._asked: dict[asyncio.Future[Json | None], str] = {}
        self._task: asyncio.Task[None] | None = None
        self._size = 0  # of the last listing
        self._rests_until = 0.0

    async def read(self, id: str) -> Json | None:
        """The object as a call made after this moment shows it. None if it shows none."""
        answer: asyncio.Future[Json | None] = asyncio.get_running_loop().create_future()
        self._asked[answer] = id
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._serve())
        return await answer

    async def _serve(self) -> None:
        now = asyncio.get_running_loop().time
        while self._asked:
            if (rest := self._rests_until - now()) > 0:
                await self._cloud.sleep(rest)
            await self._pacer.turn()
            batch, started = self._next_batch(), now()
            serves_all = not self._asked
            try:
                found = await self._look(set(batch.values()))
            except asyncio.CancelledError:
                for answer in (*batch, *self._asked):
                    answer.cancel()
                raise
            except BaseException as error:
                for answer in batch:
                    if not answer.done():
                        answer.set_exception(error)
            else:
                for answer, id in batch.items():
                    if not answer.done():
                        answer.set_result(found.get(id))
            if serves_all:
                rest = min((now() - started) * _REST_PER_CALL, _LONGEST_REST)
                self._rests_until = now() + rest

    def _next_batch(self) -> dict[asyncio.Future[Json | None], str]:
        asked = {answer: id for answer, id in self._asked.items() if not answer.done()}
        if len(asked) * _LISTED_PER_READ >= self._size or not asked:
            self._asked = {}
            return asked
        oldest = next(iter(asked.values()))
        self._asked = {answer: id for answer, id in asked.items() if id != oldest}
        return {answer: id for answer, id in asked.items() if id == oldest}

    async def _look(self, ids: set[str]) -> dict[str, Json | None]:
        if len(ids) > 1:
            try:
                listed = await self._cloud.search(self._collection, between=self._pacer.turn)
            except CloudError as error:
                # A page's marker can be deleted under us, and a policy can forbid listing.
                if error.status >= 500:
                    raise
            else:
                self._size = len(listed)
                return {item["id"]: item for item in listed}
        found: dict[str, Json | None] = {}
        for id in ids:
            if len(ids) > 1:
                await self._pacer.turn()
            found[id] = await self._cloud.fetch(self._collection, id)
        return found
