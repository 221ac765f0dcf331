"""Connections and transactions, alike on SQLite and PostgreSQL. `bucket/` adds a third kind."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, InvalidatePoolError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from hotplate.errors import HotplateError, UsageError
from hotplate.state.vault import Key

Transaction = sa.Connection  # outside this package it is only handed on, from one call to another

_SQLITE_PATIENCE = 60  # seconds to wait for another process's transaction
# A paused process must not keep a stack's row locked against the one that takes over.
IDLE_TRANSACTION_SECONDS = 10
# Sent after connecting, because PgBouncer refuses a connection that brings `options`.
SET_IDLE_TIMEOUT = f"SET idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_SECONDS}s'"
APPLICATION = "hotplate"
# A URL may override these. Without them, a server that vanishes is missed for many minutes.
_POSTGRESQL_DEFAULTS = {
    "application_name": APPLICATION,
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
_CONNECTIONS = 12
_RESTED_SECONDS = 0.1
_FOLLOWERS, _CONFLICT, _LAST_USED = "after commit", "on conflict", "last used"
_SQLITE_NOW = sa.bindparam("now", callable_=time.time, type_=sa.Double)
_POSTGRESQL_NOW = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)


class StoreError(HotplateError):
    """The database cannot be read or written."""


class DamagedStoreError(StoreError):
    """The database has lost what it held, and trying again will not bring that back."""


class Database:
    """The connections to one SQLite file or PostgreSQL database."""

    # Where calls are slow, a run spaces those that nothing waits for by so many seconds.
    pace_seconds = 0.0
    # It also holds a commit back for so long, for the tasks that are nearly ready to share it.
    linger_seconds = 0.0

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
        query = {**_POSTGRESQL_DEFAULTS, **parsed.query}
        engine = sa.create_engine(
            parsed.set(drivername="postgresql+psycopg", query=query),
            # A read needs no transaction, whose rollback would discard the prepared statements.
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            pool_size=_CONNECTIONS,
            max_overflow=0,
            pool_use_lifo=True,
            pool_timeout=120,
        )
        sa.event.listen(engine, "connect", lambda made, _: made.execute(SET_IDLE_TIMEOUT))
        _ping_after_a_rest(engine)
        return cls(engine, parsed.set(query={}).render_as_string(hide_password=True))

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._plain_errors(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction, durable when the block ends."""
        with self._turn, self._plain_errors(), self._transaction() as connection:
            followers = connection.info[_FOLLOWERS] = list[Callable[[], None]]()
            connection.info.pop(_CONFLICT, None)
            yield connection
        for follow in followers:
            follow()

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Reads that all see the database as of one moment."""
        begin = "BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ"
        with self.reading() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except (DBAPIError, PoolTimeoutError) as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            if self.is_sqlite and _is_damage(getattr(error, "orig", None)):
                raise DamagedStoreError(
                    f"the state {self.label} is damaged: {cause}",
                    "Its stacks may still be in the cloud: restore it from a backup. Do not "
                    "delete it, or `up` would make everything a second time.",
                ) from error
            raise StoreError(
                f"cannot use the database {self.label}: {cause}",
                "Nothing is lost: once that is fixed, run the same command again.",
            ) from error

    def insert(self, table: sa.Table) -> Any:
        """An INSERT that takes `on_conflict_...`."""
        if self.is_sqlite:
            from sqlalchemy.dialects import sqlite

            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    def lock(self, connection: sa.Connection, name: str, *, shared: bool = False) -> None:
        """Hold a named lock until the transaction ends. SQLite's one writer needs none."""
        if not self.is_sqlite:
            take = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
            statement = f"SELECT {take}(hashtextextended(%s, 0))"
            connection.exec_driver_sql(statement, (f"hotplate {name}",))

    def now(self) -> sa.ColumnElement[float]:
        """The time by the one clock that all users of the database share."""
        return _SQLITE_NOW if self.is_sqlite else _POSTGRESQL_NOW

    def connection_options(self) -> dict[str, Any]:
        """The settings for a library that makes its own connections to the same PostgreSQL."""
        return dict(self.engine.dialect.create_connect_args(self.engine.url)[1], context=None)

    def change_key(self, connection: sa.Connection, key: Key) -> None:
        """Have what the database itself encrypts open with this key, from this transaction on."""

    def compact(self) -> None:
        """Drop the history that a kind of database keeps of its changes. SQL ones keep none."""

    def shrink(self) -> None:
        """Give back the space of erased rows. PostgreSQL keeps most of it, to use it again."""
        with self._turn, self.reading() as connection:
            connection.exec_driver_sql("VACUUM")
            if self.is_sqlite:  # the smaller database is in the write-ahead log until then
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()


def _is_damage(error: object) -> bool:
    name = getattr(error, "sqlite_errorname", "")
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "no such table" in str(error)


def after_commit(connection: sa.Connection, follow: Callable[[], None]) -> None:
    """Have something done once the transaction of `Database.writing` is durable, if ever."""
    connection.info[_FOLLOWERS].append(follow)


def on_conflict(connection: sa.Connection, error: HotplateError) -> None:
    """Name the error for this transaction, should another change what it has read.

    That cannot happen under SQL's locks, but a bucket has none. The first error to be named counts.
    """
    connection.info.setdefault(_CONFLICT, error)


def conflict_of(connection: sa.Connection) -> HotplateError:
    error: HotplateError = connection.info.get(_CONFLICT) or StoreError(
        "another process has changed the same part of the state at the same moment",
        "Nothing was written. Run the command again.",
    )
    return error


def _ping_after_a_rest(engine: sa.Engine) -> None:
    """SQLAlchemy's own pre-ping would double the round trips of every read.

    No server restarts so fast that a connection which has only just answered is left behind.
    """

    @sa.event.listens_for(engine, "checkin")
    def note_use(_: Any, record: Any) -> None:
        record.info[_LAST_USED] = time.monotonic()

    @sa.event.listens_for(engine, "checkout")
    def ping(connection: Any, record: Any, _: Any) -> None:
        now = time.monotonic()
        if now - record.info.get(_LAST_USED, now) > _RESTED_SECONDS:
            try:
                engine.dialect.do_ping(connection)
            except engine.dialect.loaded_dbapi.Error as error:
                raise InvalidatePoolError from error  # the pool then connects anew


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
