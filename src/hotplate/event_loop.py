"""Runs a coroutine whose result may be large."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


def result_of(work: Awaitable[T]) -> T:
    """As `asyncio.run`, but the result does not pass through the main task.

    Python 3.11 builds the `repr` of that task twice as it restores the handler of SIGINT. For a
    plan, that writes out each shared value once for every resource.
    """
    results: list[T] = []

    async def main() -> None:
        results.append(await work)

    asyncio.run(main())
    return results.pop()
