"""How an operation ends early.

After a failure it halts: nothing new starts, waits for signals end, and work that is under way
in the cloud finishes. When told to stop, it also abandons that work, once the calls in flight
have been answered. Either way every open intent stays in the store, for the next operation.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum

from hotplate.address import Address
from hotplate.state.records import Failure


class Stop(Enum):
    """Why an operation was told to stop."""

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


class Halted(Exception):
    """The operation is ending for a cause that is already recorded."""


class Cancellation:
    """Whether an operation is to end early, and why. Waiting tasks are woken through it."""

    def __init__(self) -> None:
        self.failures: list[Failure] = []  # the root cause comes first
        self.stop: Stop | None = None
        self.error: BaseException | None = None  # what broke it off
        self.winding_down = False  # it is cancelled, and halts as it would after a failure
        self.may_roll_back = True  # by itself, if it was asked to on a failure
        self._deferrable: set[Address] = set()
        self._deferred: list[Failure] = []
        self._changed = asyncio.Event()

    @property
    def halted(self) -> bool:
        return self.stop is not None or bool(self.failures) or self.winding_down

    def fail(self, failure: Failure) -> None:
        (self._deferred if failure.address in self._deferrable else self.failures).append(failure)
        self.notify()

    def defer_failure_of(self, address: Address) -> None:
        """Let the others go on if this resource fails, within `deferring_failures`."""
        self._deferrable.add(address)

    @contextmanager
    def deferring_failures(self) -> Iterator[None]:
        """Halt at the end of the block for the failures that were deferred in it."""
        try:
            yield
        finally:
            self.failures += self._deferred
            self._deferrable.clear()
        if self._deferred:
            raise Halted

    def wind_down(self) -> None:
        self.winding_down = True
        self.notify()

    def request_stop(self, why: Stop) -> None:
        """Tell the operation to stop. Safe in another thread, and in a signal handler."""
        if self.stop is None or (self.stop.ends_operation and not why.ends_operation):
            self.stop = why

    def break_off(self, error: BaseException) -> None:
        self.error = self.error or error
        self.stop = Stop.BROKEN

    def notify(self) -> None:
        """Have every waiter look again."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def wait_until(self, done: Callable[[], object]) -> None:
        while not done():
            if self.halted:
                raise Halted
            await self._changed.wait()
