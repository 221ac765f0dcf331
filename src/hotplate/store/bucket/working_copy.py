"""The state as of one commit, in an SQLite database in memory. Only the log changes it."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

# Of so many commits, a writer whose reply was lost can still find out whether one is its own.
REMEMBERED_COMMITS = 1000


class Statement(NamedTuple):
    sql: str
    parameters: Sequence[Sequence[Any]]  # for each time that it is run


class Position(NamedTuple):
    """A commit's number in the log, and its random id."""

    number: int = 0
    id: bytes = b""


class Commit(NamedTuple):
    position: Position
    statements: Sequence[Statement]


class Effect(NamedTuple):
    """What a statement tells its caller."""

    rows: list[Any]
    rowcount: int


class WorkingCopy:
    """It holds its own position, so that an interrupt cannot part that from the contents."""

    def __init__(self) -> None:
        self.connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self.connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # no commit may reach a file
        self.connection.executescript("""
            PRAGMA foreign_keys = ON;
            PRAGMA secure_delete = ON;  -- what is erased must not live on in a checkpoint
            PRAGMA temp_store = MEMORY;
            CREATE TABLE bucket_commits (number INTEGER PRIMARY KEY, id BLOB NOT NULL);
        """)

    @property
    def position(self) -> Position:
        newest = "SELECT number, id FROM bucket_commits ORDER BY number DESC LIMIT 1"
        return Position(*self.connection.execute(newest).fetchone() or ())

    @property
    def size(self) -> int:
        """In bytes."""
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self.connection.execute(query).fetchone()[0])

    def id_at(self, number: int) -> bytes | None:
        """The id of a commit, or None if that is too new or too old."""
        query = "SELECT id FROM bucket_commits WHERE number = ?"
        found = self.connection.execute(query, [number]).fetchone()
        return found[0] if found else None

    def apply(self, commits: Iterable[Commit]) -> None:
        with self.connection:
            self.connection.execute("BEGIN")
            for position, statements in commits:
                for each in statements:
                    self._run(each)
                self.connection.execute("INSERT INTO bucket_commits VALUES (?, ?)", position)
                forgotten = [position.number - REMEMBERED_COMMITS]
                self.connection.execute("DELETE FROM bucket_commits WHERE number <= ?", forgotten)

    def try_out(self, statements: Iterable[Statement]) -> list[Effect] | None:
        """What each statement would give now, or None if one would fail. Nothing is changed."""
        try:
            self.connection.execute("BEGIN")
            return [self._run(each) for each in statements]
        except sqlite3.DatabaseError:
            return None
        finally:
            self.connection.rollback()

    def _run(self, statement: Statement) -> Effect:
        if len(statement.parameters) == 1:
            cursor = self.connection.execute(statement.sql, statement.parameters[0])
        else:
            cursor = self.connection.executemany(statement.sql, statement.parameters)
        return Effect(cursor.fetchall(), cursor.rowcount)

    def shrink(self) -> None:
        """Drop the pages that erased rows have left empty."""
        self.connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 1)  # for VACUUM's own draft
        try:
            self.connection.execute("VACUUM")
        finally:
            self.connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)

    def dump(self) -> bytes:
        return self.connection.serialize()

    def load(self, dumped: bytes) -> None:
        # Through a backup, which tells the connection's prepared statements of the change.
        with closing(sqlite3.connect(":memory:")) as loaded:
            loaded.deserialize(dumped)
            loaded.backup(self.connection)
