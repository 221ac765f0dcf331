"""A `Database` whose commits are the objects of a log in a bucket.

A transaction runs on the working copy, and is rolled back there. Its statements are then written
as the log's next commit, and reach the working copy as anybody's commit does.
"""

from __future__ import annotations

import logging
import math
import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from hotplate.state.vault import Key
from hotplate.store.bucket.bookmark import Bookmark
from hotplate.store.bucket.client import Bucket, RefusedError
from hotplate.store.bucket.envelope import Envelope
from hotplate.store.bucket.log import Log, News
from hotplate.store.bucket.recording import Recording
from hotplate.store.bucket.working_copy import Commit, Effect, Position, WorkingCopy
from hotplate.store.database import Database, StoreError, conflict_of

logger = logging.getLogger(__name__)

FRESH_SECONDS = 0.25  # for so long after a look at the log, a read takes no other
_FRESH_FOR_WRITING_SECONDS = 2.5  # longer, since a commit finds out what it has missed
CHECKPOINT_COMMITS = 32  # between two checkpoints of a small state
_CHECKPOINT_BYTES = 2**17  # for each commit between them, beyond which they are spaced further
_ASK_SECONDS = 2.0  # of lost races, after which a writer asks the others for a turn
_GIVE_WAY_SECONDS = 1.0
_PATIENCE_SECONDS = 120.0
_NEW_KEY = "new key"


class BucketDatabase(Database):
    """The state in a bucket. Its threads take turns on one working copy."""

    pace_seconds = 1.0
    linger_seconds = 0.01

    def __init__(self, url: str, home: Path, key_file: Path) -> None:
        envelope = Envelope(key_file)
        self._bucket, self._copy = Bucket(url), WorkingCopy()
        engine = sa.create_engine(
            "sqlite://",
            creator=lambda: self._copy.connection,
            poolclass=sa.StaticPool,
            hide_parameters=True,
        )
        sa.event.listen(engine, "handle_error", _keep_connection)
        super().__init__(engine, self._bucket.label)
        self._log, self._bookmark = Log(self._bucket, envelope), Bookmark(home, self.label)
        self._now = sa.bindparam("now", callable_=self._bucket.now, type_=sa.Double)
        self._turn = threading.RLock()
        self._in_use: sa.Connection | None = None
        self._looked_at = -math.inf
        self._given_way_to: str | None = None
        self._refusal: RefusedError | None = None  # to begin the log
        self._checkpoints = ThreadPoolExecutor(1, "checkpoint")
        self._is_closed = False

    def open(self, initialize: Callable[[sa.Connection], None]) -> None:
        """Read the log. If it is empty, begin it with the transaction `initialize`."""
        self._apply(self._log.read(Position()))
        self._bookmark.check(self._copy)
        self._given_way_to = self._log.waiting
        if self._copy.position.number:
            return
        with self._recording() as first:
            initialize(first)
        commit = Commit(Position(1, os.urandom(8)), first.writes)
        try:
            while not self._copy.position.number:  # anybody's first commit will do
                self._apply(self._log.append(Position(), commit))
        except RefusedError as refusal:
            if refusal.code != "AccessDenied":
                raise
            # With keys that only read, a first `plan` has an empty state all the same.
            self._refusal, self._looked_at = refusal, math.inf
            self._copy.apply([commit])

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._turn, self._plain_errors():
            if self._in_use is not None:  # by this very thread
                yield self._in_use
                return
            self._catch_up(FRESH_SECONDS)
            with self._using(self.engine.connect()) as connection:
                yield connection

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        if self._refusal is not None:
            raise self._refusal
        self._give_way()
        self._catch_up(_FRESH_FOR_WRITING_SECONDS)
        with self._recording() as recording:
            notes = recording.info
            notes.pop(_NEW_KEY, None)
            yield recording
            conflict = conflict_of(recording)
        if recording.writes and not self._commit(recording, notes.get(_NEW_KEY)):
            raise conflict

    @contextmanager
    def _using(self, connection: sa.Connection) -> Iterator[sa.Connection]:
        try:
            self._in_use = connection
            yield connection
        finally:
            self._in_use = None
            connection.close()

    @contextmanager
    def _recording(self) -> Iterator[Recording]:
        """A transaction on the working copy, which is rolled back when the block ends."""
        with self._using(recording := Recording(self.engine)):
            self._copy.connection.execute("BEGIN")
            yield recording

    def _commit(self, recording: Recording, new_key: Key | None) -> bool:
        """Append a transaction to the log, unless a commit that got there first conflicts with it.

        After a lost race it is tried out on the newer state. If all that its author saw is the
        same there, the author would have done the same, and it competes for the next number.
        """
        id, seen = os.urandom(8), list[Effect]()
        started = asked_at = time.monotonic()
        while True:
            after = self._copy.position
            commit = Commit(Position(after.number + 1, id), recording.writes)
            news = self._log.append(after, commit, new_key)
            if not seen and commit.position not in (each.position for each in news.commits):
                seen = self._copy.try_out(recording.statements) or []
            self._apply(news)
            winner = self._copy.id_at(commit.position.number)
            if winner == id:
                self._checkpoint_if_due(commit.position.number)
                return True
            if winner is None and self._copy.position != after:
                raise self._unsure(
                    "this process was held up for too long to learn if it has written"
                )
            now = self._copy.try_out(recording.statements)
            if not seen or now is None or not recording.look_alike(seen, now):
                return False
            if time.monotonic() > started + _PATIENCE_SECONDS:
                raise self._unsure("other writers have kept it busy for too long")
            if time.monotonic() > asked_at + _ASK_SECONDS * random.uniform(1, 1.5):
                self._log.ask_for_turn()
                self._apply(self._log.read(self._copy.position))
                self._given_way_to, asked_at = self._log.waiting, time.monotonic()

    def _unsure(self, why: str) -> StoreError:
        advice = "Nothing is lost: run the same command again."
        return StoreError(f"cannot write the state {self.label}: {why}", advice)

    def _give_way(self) -> None:
        """Pause for a writer that has asked, since a far one never wins against a busy near one."""
        if self._log.waiting not in (None, self._given_way_to):
            self._given_way_to = self._log.waiting
            time.sleep(_GIVE_WAY_SECONDS)

    def _catch_up(self, unless_within: float) -> None:
        if self._is_closed:  # the thread that renews leases may come late
            raise StoreError(f"the state {self.label} has been closed")
        if time.monotonic() >= self._looked_at + unless_within:
            self._apply(self._log.read(self._copy.position))

    def _apply(self, news: News) -> None:
        if news.checkpoint is not None:
            self._copy.load(news.checkpoint)
        self._copy.apply(news.commits)
        self._looked_at = time.monotonic()

    def _checkpoint_if_due(self, number: int) -> None:
        """The writer of every so-manieth commit saves one, so that no two do."""
        spacing = CHECKPOINT_COMMITS
        while number % spacing == 0:
            if self._copy.size <= spacing * _CHECKPOINT_BYTES:
                self._checkpoints.submit(self._save, self._copy.position, self._copy.dump())
                return
            spacing *= 2

    def _save(self, position: Position, state: bytes) -> None:
        try:
            self._log.save_checkpoint(position, state)
        except StoreError as error:  # the log is whole without it, and the next one makes up for it
            logger.warning("The state's old objects were not cleaned up: %s", error.message)

    def now(self) -> sa.ColumnElement[float]:
        return self._now

    def change_key(self, connection: sa.Connection, key: Key) -> None:
        connection.info[_NEW_KEY] = key

    def compact(self) -> None:
        with self._turn:
            position, state = self._copy.position, self._copy.dump()
        self._checkpoints.submit(self._log.save_checkpoint, position, state).result()

    def shrink(self) -> None:
        """Others get the smaller working copy with the next checkpoint, which `compact` saves."""
        with self._turn:
            self._copy.shrink()

    def close(self) -> None:
        with self._turn:
            if self._is_closed:
                return
            self._is_closed = True
            self._checkpoints.shutdown()
            if self._refusal is None:
                self._bookmark.save(self._copy.position)
            self._bucket.close()
            super().close()


def _keep_connection(error: sa.engine.ExceptionContext) -> None:
    """SQLAlchemy closes a connection after an interrupt, and this one is the working copy."""
    error.is_disconnect = False
