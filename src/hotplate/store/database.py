"""Connections and transactions, alike on SQLite and PostgreSQL."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError

from hotplate.errors import HotplateError, UsageError

_SQLITE_PATIENCE = 60  # seconds to wait for another process's transaction
# A paused process must not keep a stack's row locked against the one that takes over.
_POSTGRESQL_OPTIONS = "-c idle_in_transaction_session_timeout=10s"
_FOLLOWERS = "after commit"


class StoreError(HotplateError):
    """The database cannot be read or written."""


class Database:
    def __init__(self, engine: sa.Engine, label: str) -> None:
        self.engine = engine
        self.label = label
        self.is_sqlite = engine.dialect.name == "sqlite"
        # SQLite makes a blocked writer sleep and try again; threads do better to queue.
        self._turn: AbstractContextManager[Any] = (
            threading.Lock() if self.is_sqlite else nullcontext()
        )

    @classmethod
    def sqlite(cls, path: Path) -> Database:
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            creator=lambda: _connect_to_sqlite(path),
            hide_parameters=True,
            max_overflow=-1,
        )
        return cls(engine, str(path))

    @classmethod
    def postgresql(cls, url: str) -> Database:
        try:
            parsed = sa.make_url(url)
        except (ArgumentError, ValueError):
            parsed = None
        if parsed is None or parsed.get_backend_name() not in ("postgresql", "postgres"):
            raise UsageError("the database URL must look like postgresql://USER@HOST/DATABASE")
        options = f"{_POSTGRESQL_OPTIONS} {parsed.query.get('options', '')}"
        engine = sa.create_engine(
            parsed.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": 10, "options": options},
            hide_parameters=True,
            pool_pre_ping=True,
            pool_timeout=120,
        )
        return cls(engine, parsed.set(query={}).render_as_string(hide_password=True))

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._plain_errors(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction, durable when the block ends."""
        with self._turn, self._plain_errors(), self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            followers = connection.info[_FOLLOWERS] = list[Callable[[], None]]()
            yield connection
        for follow in followers:
            follow()

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            raise StoreError(
                f"cannot use the database {self.label}: {cause}",
                "Nothing is lost: once that is mended, run the same command again.",
            ) from error

    def insert(self, table: sa.Table) -> Any:
        """An INSERT that takes `on_conflict_...`."""
        if self.is_sqlite:
            from sqlalchemy.dialects import sqlite

            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    def now(self) -> sa.ColumnElement[float]:
        """The time by the one clock that all users of the database share."""
        if self.is_sqlite:
            return sa.literal(time.time(), sa.Double)
        return sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)

    def close(self) -> None:
        self.engine.dispose()


def after_commit(connection: sa.Connection, follow: Callable[[], None]) -> None:
    """Have something done once the transaction of `Database.writing` is durable, if ever."""
    connection.info[_FOLLOWERS].append(follow)


def _connect_to_sqlite(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=_SQLITE_PATIENCE, isolation_level=None, check_same_thread=False
    )
    deadline = time.monotonic() + _SQLITE_PATIENCE
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # The first change to WAL does not wait for another process that makes it too.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    return connection
