"""How an operation ends early.

After a failure it halts: nothing new starts, waits for signals end, and work that is under way
in the cloud finishes. When told to stop, it also abandons that work, once the calls in flight
have been answered. Either way every open intent stays in the store, for the next operation.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from hotplate.address import Address
from hotplate.language.diagnostics import Span
from hotplate.state.records import Action, StoredFailure


class Stop(Enum):
    CANCELLED = "cancelled"
    CANCELLED_WITH_ROLLBACK = "cancelled, to be rolled back"
    TIMED_OUT = "timed out"
    # After these, the operation is not this process's to end.
    SUPERSEDED = "superseded"
    HANDED_OVER = "handed over"
    BROKEN = "broken off"

    @property
    def ends_operation(self) -> bool:
        return self in (Stop.CANCELLED, Stop.CANCELLED_WITH_ROLLBACK, Stop.TIMED_OUT)


class Failure(NamedTuple):
    address: Address
    type: str
    action: Action
    message: str
    advice: str = ""
    span: Span | None = None  # its file is named as the user would type it
    source: str = ""  # that file's name in the revision

    def stored(self) -> StoredFailure:
        address, span = str(self.address), self.span
        return StoredFailure(
            address, self.type, self.action, self.message, self.advice, span, self.source
        )

    @classmethod
    def from_stored(cls, stored: StoredFailure) -> Failure:
        address, span = Address.parse(stored.address), stored.span and Span(*stored.span)
        return cls(
            address, stored.type, stored.action, stored.message, stored.advice, span, stored.source
        )


class Halted(Exception):
    """The operation is ending for a cause that is already recorded."""


class Cancellation:
    def __init__(self) -> None:
        self.failures: list[Failure] = []  # the root cause comes first
        self.stop: Stop | None = None
        self.error: BaseException | None = None  # what broke it off
        self.winding_down = False  # it is cancelled, and halts as it would after a failure
        self._news = asyncio.Event()

    @property
    def halted(self) -> bool:
        return self.stop is not None or bool(self.failures) or self.winding_down

    def fail(self, failure: Failure) -> None:
        self.failures.append(failure)
        self.notify()

    def wind_down(self) -> None:
        self.winding_down = True
        self.notify()

    def request_stop(self, why: Stop) -> None:
        """Safe in another thread, and in a signal handler."""
        if self.stop is None or (self.stop.ends_operation and not why.ends_operation):
            self.stop = why

    def break_off(self, error: BaseException) -> None:
        self.error = self.error or error
        self.stop = Stop.BROKEN

    def notify(self) -> None:
        """Have every waiter look again."""
        self._news.set()
        self._news = asyncio.Event()

    async def wait_until(self, done: Callable[[], object]) -> None:
        while not done():
            if self.halted:
                raise Halted
            await self._news.wait()
