"""The memory and CPU time that one request may take from a server.

The other limits bound each file and each value, but not how many of them a request makes. Code
that makes something large from a template calls `spend` or `counted`. Outside a request's thread,
these do nothing.
"""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from hotplate.errors import HotplateError
from hotplate.limits import MIB, Limits

T = TypeVar("T")

# A request that passes one of these is heavy.
_LIGHT_BYTES = 16 * MIB
_LIGHT_SECONDS = 0.5


class OverBudgetError(HotplateError):
    """The request is given up. It is no TemplateError, so no walk notes it and goes on."""


class _Budget:
    def __init__(self, limits: Limits, on_heavy: Callable[[], object]) -> None:
        self._limits = limits
        self._on_heavy: Callable[[], object] | None = on_heavy
        self._bytes = 0
        self._started = time.thread_time()
        self.paid_for: set[Hashable] = set()

    def spend(self, size: int) -> None:
        self._bytes += size
        seconds, limits = time.thread_time() - self._started, self._limits
        if self._bytes > limits.request_bytes:
            need = f"too much memory: the limit request_bytes is {limits.request_bytes:,}"
            raise OverBudgetError(f"The request needs {need}")
        if seconds > limits.request_seconds:
            need = f"too much CPU time: the limit request_seconds is {limits.request_seconds:,}"
            raise OverBudgetError(f"The request needs {need}")
        if self._on_heavy and (self._bytes > _LIGHT_BYTES or seconds > _LIGHT_SECONDS):
            on_heavy, self._on_heavy = self._on_heavy, None
            on_heavy()


class _Current(threading.local):
    budget: _Budget | None = None


_current = _Current()


@contextmanager
def budgeted(limits: Limits, on_heavy: Callable[[], object]) -> Iterator[None]:
    """Around a request's work on this thread.

    `on_heavy` is called once, when the request proves to be costly. It may block.
    """
    _current.budget = _Budget(limits, on_heavy)
    try:
        yield
    finally:
        _current.budget = None


def is_budgeted() -> bool:
    return _current.budget is not None


def spend(size: int = 0, *, once_for: Hashable = None) -> None:
    """Count some bytes of memory, and look at the clock. Raises OverBudgetError."""
    if (budget := _current.budget) is not None and once_for not in budget.paid_for:
        if once_for is not None:
            budget.paid_for.add(once_for)
        budget.spend(size)


def counted(value: T) -> T:
    """A value that was just made, after counting its memory but not that of its items."""
    if (budget := _current.budget) is not None:
        budget.spend(sys.getsizeof(value))
    return value
