"""A job is "converge this root stack". It is safe to run twice, and resumes from the tables."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from typing import Protocol

import sqlalchemy as sa

from hotplate.engine.control import Stop
from hotplate.engine.engine import Engine
from hotplate.errors import HotplateError
from hotplate.server.credentials import Credentials
from hotplate.store.lease import BusyError
from hotplate.store.records import IN_PROGRESS
from hotplate.store.tables import inbox, operations, stacks

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 5.0


class Jobs(Protocol):
    def enqueue(self, connection: sa.Connection, stack_id: str) -> None:
        """Called inside the transaction that records an operation."""

    def kick(self, stack_id: str) -> None:
        """Called once an operation or a message is committed, so that work starts at once."""

    def start(self) -> None: ...

    def stop(self) -> None:
        """Return when calls in flight are answered. What is unfinished stays for the next."""


def run_job(engine: Engine, credentials: Credentials, stack_id: str) -> None:
    """Raises `BusyError` while another process holds the stack."""
    if engine.unfinished(engine.store.stack(stack_id)) is None:
        engine.deliver(stack_id, credentials.transport)
    else:
        engine.converge(stack_id, credentials.transport)


def stacks_with_work(engine: Engine) -> list[str]:
    """The served stacks that have an unfinished operation, or a message."""
    busy = sa.union(
        sa.select(operations.c.stack_id).where(operations.c.status == IN_PROGRESS),
        sa.select(inbox.c.stack_id),
    )
    query = sa.select(stacks.c.id).where(stacks.c.id.in_(busy), stacks.c.credentials.is_not(None))
    with engine.store.database.reading() as connection:
        return list(connection.scalars(query))


class ThreadJobs:
    """Jobs inside this process. The record of the operation is all the queue that it needs.

    Each stack gets a thread, since a pool would fill up with stacks that wait for their guests.
    """

    def __init__(self, engine: Engine, work: Callable[[str], None]) -> None:
        self._engine, self._work = engine, work
        self._threads: dict[str, threading.Thread] = {}
        self._again: set[str] = set()
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._sweeper = threading.Thread(target=self._sweep, name="sweeper", daemon=True)

    def enqueue(self, connection: sa.Connection, stack_id: str) -> None:
        """The operation's own row will do."""

    def kick(self, stack_id: str) -> None:
        with self._lock:
            if stack_id in self._threads:
                self._again.add(stack_id)
            elif not self._stopped.is_set():
                thread = threading.Thread(target=self._run, args=[stack_id], name=stack_id)
                self._threads[stack_id] = thread
                thread.start()
        self._engine.wake(stack_id)

    def start(self) -> None:
        self._sweeper.start()

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
            threads = [self._sweeper, *self._threads.values()]
        self._engine.stop(Stop.HANDED_OVER)
        for thread in threads:
            thread.join()

    def _run(self, stack_id: str) -> None:
        while True:
            try:
                self._work(stack_id)
            except BusyError:
                pass  # if its holder dies, a sweep finds it
            except HotplateError as error:
                logger.warning("stack %s will be tried again: %s", stack_id, error.message)
            except Exception:
                logger.exception("stack %s will be tried again", stack_id)
            with self._lock:
                if stack_id not in self._again or self._stopped.is_set():
                    del self._threads[stack_id]
                    return
                self._again.remove(stack_id)

    def _sweep(self) -> None:
        while not self._stopped.is_set():
            try:
                for stack_id in set(stacks_with_work(self._engine)).difference(self._threads):
                    self.kick(stack_id)
            except HotplateError as error:
                logger.warning("cannot look for unfinished stacks: %s", error.message)
            self._stopped.wait(_SWEEP_SECONDS)
