"""Sends the signals that the sandbox's servers would send, if they booted."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fnmatch import fnmatchcase

from hotplate.app import Engine
from hotplate.guest.signals import signal
from hotplate.language.values import Value
from hotplate.state.records import Stack
from hotplate.state.resources import ResourceState

_LOOK_SECONDS = 0.05


@contextmanager
def answering(engine: Engine, stack_id: str, bodies: Mapping[str, Value]) -> Iterator[None]:
    """Answer each wait with the body whose pattern fits its address, or with a success."""
    ended = threading.Event()
    with ThreadPoolExecutor(1, "answering") as pool:
        answerer = pool.submit(_answer, engine, stack_id, bodies, ended)
        try:
            yield
        finally:
            ended.set()
    answerer.result()


def _answer(
    engine: Engine, stack_id: str, bodies: Mapping[str, Value], ended: threading.Event
) -> None:
    answered: set[tuple[int, float]] = set()
    try:
        while not ended.wait(_LOOK_SECONDS):
            for row in engine.store.waiting_rows(stack_id):
                assert row.waiting is not None
                key = row.serial, row.waiting.since
                if row.waiting.hook is None and key not in answered:
                    answered.add(key)
                    _release(engine, engine.store.stack(stack_id), row, bodies)
    except Exception:
        engine.cancel(engine.store.stack(stack_id))  # or the wait would run to its timeout
        raise


def _release(engine: Engine, stack: Stack, row: ResourceState, bodies: Mapping[str, Value]) -> None:
    fitting = (body for pattern, body in bodies.items() if fnmatchcase(str(row.address), pattern))
    body = next(fitting, None)
    signal(engine, stack, row, body, by_hand=True)
    if body is not None and row.canonical_type.endswith("WaitCondition"):
        signal(engine, stack, row, None, by_hand=True)  # for the rest of its count
