"""Status polling on a budget: many waiters share one list call, and calls keep their distance."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

from hotplate.cloud.transport import CloudError, Json

Sleep: TypeAlias = Callable[[float], Awaitable[None]]
Fetch: TypeAlias = Callable[[str], Awaitable[Json | None]]  # reads one object by its id
Search: TypeAlias = Callable[[], Awaitable[list[Json]]]  # lists the whole collection

POLLS_PER_SECOND = 15  # for the whole process
_LONGEST_PAUSE = 5.0
_REST_PER_CALL = 2  # times as long as the call took, so that a busy service is asked less often
_LONGEST_REST = 1.0  # any longer, and one slow call would hide work that has ended
_LISTED_PER_READ = 50  # listing this many objects costs a service about as much as reading one


def _pause_after(waited: float) -> float:
    """A small share of the time already waited, so that little is lost."""
    return min(max(waited / 16, 0.25), _LONGEST_PAUSE)


def pauses() -> Iterator[float]:
    waited = 0.0
    while True:
        pause = _pause_after(waited)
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


@dataclass(eq=False)
class _Wait:
    id: str
    until: Callable[[Json], bool]
    since: float
    answer: asyncio.Future[Json | None]

    def offer(self, found: Json | None) -> None:
        with _failing([self]):
            if not self.answer.done() and (found is None or self.until(found)):
                self.answer.set_result(found)


@contextmanager
def _failing(waits: Iterable[_Wait]) -> Iterator[None]:
    """Hands an error to those whom it concerns, so that the others wait on."""
    try:
        yield
    except asyncio.CancelledError:
        raise
    except BaseException as error:
        for wait in waits:
            if not wait.answer.done():
                wait.answer.set_exception(error)


class Poller:
    """Looks at one collection in rounds. Each round serves everyone who waited when it began."""

    def __init__(
        self, fetch: Fetch, search: Search, pacer: Pacer, sleep: Sleep, lists_cheaply: bool
    ) -> None:
        self._fewest_to_list = 1 if lists_cheaply else 2
        self._fetch = fetch
        self._search = search
        self._sleep = sleep
        self._pacer = pacer
        self._waits: list[_Wait] = []
        self._task: asyncio.Task[None] | None = None
        self._pause: asyncio.Future[None] | None = None
        self._size = 0  # of the last listing
        self._rests_until = 0.0

    async def wait(self, id: str, until: Callable[[Json], bool]) -> Json | None:
        """The object once `until` accepts it, or None once a call does not show it."""
        loop = asyncio.get_running_loop()
        wait = _Wait(id, until, loop.time(), loop.create_future())
        self._waits.append(wait)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._serve())
        elif self._pause:
            self._pause.cancel()  # many objects are ready at the first look
        return await wait.answer

    def _open_waits(self) -> list[_Wait]:
        self._waits = [wait for wait in self._waits if not wait.answer.done()]
        return self._waits.copy()

    async def _serve(self) -> None:
        now = asyncio.get_running_loop().time
        try:
            while self._open_waits():
                if (rest := self._rests_until - now()) > 0:
                    await self._sleep(rest)
                await self._pacer.turn()
                served, started = self._open_waits(), now()
                with _failing(served):
                    await self._look(served)
                left = self._open_waits()
                if left and left[0] in served:  # a call that has ended all its waits was no waste
                    took = now() - started
                    self._rests_until = now() + min(took * _REST_PER_CALL, _LONGEST_REST)
                if left and left[-1] in served:  # nobody is new
                    pause = _pause_after(now() - left[-1].since)
                    self._pause = asyncio.ensure_future(self._sleep(pause))
                    await asyncio.wait([self._pause])
        finally:
            for wait in self._waits:
                wait.answer.cancel()

    async def _look(self, waits: list[_Wait]) -> None:
        by_id: dict[str, list[_Wait]] = defaultdict(list)
        for wait in waits:
            by_id[wait.id].append(wait)
        worth_listing = len(by_id) >= max(self._fewest_to_list, self._size / _LISTED_PER_READ)
        if worth_listing and (listed := await self._list()) is not None:
            for wait in waits:
                wait.offer(listed.get(wait.id))
            return
        for number, (id, sharing) in enumerate(by_id.items()):
            if number or worth_listing:
                await self._pacer.turn()
            with _failing(sharing):
                found = await self._fetch(id)
                for wait in sharing:
                    wait.offer(found)

    async def _list(self) -> dict[str, Json] | None:
        try:
            listed = await self._search()
        except CloudError as error:
            if error.status >= 500:
                raise
            return None  # a page's marker can be deleted under us, and a policy can forbid listing
        self._size = len(listed)
        return {item["id"]: item for item in listed}
