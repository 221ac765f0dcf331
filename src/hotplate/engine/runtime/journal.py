"""Group commit: all tasks of an operation write through one journal, and share transactions."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Sequence

from hotplate.engine.runtime.cancellation import Cancellation
from hotplate.engine.runtime.writer import Sink
from hotplate.state.records import Event
from hotplate.state.resources import ResourceState
from hotplate.store.database import Transaction
from hotplate.store.lease import Lease
from hotplate.store.store import Changes, Store

Listener = Callable[[Sequence[Event]], None]

_LONGEST_BATCH = 4000  # events, so that other writers get their turn


class Journal(Sink):
    """Changes become durable in the order in which they were made, a batch at a time.

    A commit blocks the event loop. That is safe, because each operation has a loop of its own.
    """

    def __init__(
        self, store: Store, lease: Lease, cancellation: Cancellation, listener: Listener | None
    ) -> None:
        self._store, self._lease, self._cancellation = store, lease, cancellation
        self._listener = listener
        self.pending = Changes()
        self.lost: set[ResourceState] = set()  # changed, after the store stopped taking writes
        self.on_change: Callable[[], None] = lambda: None
        self._next_commit: asyncio.Future[None] | None = None
        self._committed_at = time.monotonic()

    def add(self, row: ResourceState) -> None:
        self.pending.stack["last_serial"] = row.serial
        self.write(row)

    def write(self, row: ResourceState) -> None:
        self.pending.rows[row.serial] = row
        self.on_change()

    def erase(self, row: ResourceState) -> None:
        self.pending.rows.pop(row.serial, None)
        self.pending.removed.add(row.serial)

    def emit_event(self, event: Event) -> None:
        self.pending.events.append(event)
        self.on_change()

    def relieve(self) -> None:
        """Commit if much has piled up. Work that never waits calls this between resources."""
        if len(self.pending.events) >= _LONGEST_BATCH:
            self.commit()

    def keep_up(self) -> None:
        """Commit the changes that nobody waits for, unless that would exceed the store's pace."""
        if time.monotonic() >= self._committed_at + self._store.database.pace_seconds:
            self.commit()

    async def durable(self) -> None:
        """Return once all changes so far are on disk. Tasks that are ready now share a commit."""
        if self._next_commit is None:
            loop = asyncio.get_running_loop()
            self._next_commit = loop.create_future()
            linger = self._store.database.linger_seconds
            loop.call_later(linger, self._commit_for, self._next_commit)
        await asyncio.shield(self._next_commit)

    def _commit_for(self, waiters: asyncio.Future[None]) -> None:
        if waiters is self._next_commit:  # else an earlier commit has served them
            self.commit()

    def commit(self, also: Callable[[Transaction], None] | None = None) -> None:
        """Commit what is pending. If that fails, the operation is broken off and tries no other."""
        changes, self.pending = self.pending, Changes()
        waiters, self._next_commit = self._next_commit, None
        if self._cancellation.error is None and (changes or also):
            try:
                with self._store.database.writing() as connection:
                    self._store.commit(connection, self._lease, changes)
                    if also is not None:
                        also(connection)
                self._committed_at = time.monotonic()
                if self._listener is not None and changes.events:
                    self._listener(changes.events)
            except Exception as error:
                self._cancellation.break_off(error)
        if self._cancellation.error is not None:
            self.lost.update(changes.rows.values())
        if waiters is not None:
            if self._cancellation.error is None:
                waiters.set_result(None)
            else:
                waiters.cancel()
