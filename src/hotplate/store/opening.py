"""Opens a store: brings its tables up to date, and unlocks its data key."""

from __future__ import annotations

import os
import tempfile
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import sqlalchemy as sa

from hotplate.errors import UsageError
from hotplate.extras import missing_extra
from hotplate.state.vault import (
    KEY_BYTES,
    Key,
    MissingKeyError,
    Vault,
    ensure_key_file,
    read_key_file,
)
from hotplate.store import tables
from hotplate.store.database import DamagedStoreError, Database, StoreError
from hotplate.store.mounts import refuse_network_folder
from hotplate.store.queries import read_all
from hotplate.store.store import Store

MIGRATIONS = Path(__file__).with_name("migrations")
_DATA_KEY = "data key"
_FIRST_RELEASED = "0002"
_RESTORE = "Its stacks may still be in the cloud: restore it from a backup."
_START_AGAIN = "To start again with no stacks, name another place in HOTPLATE_HOME."

_versions = sa.Table(
    "alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)


def kind_of(database_url: str | None) -> Literal["sqlite", "postgresql", "bucket"]:
    if not database_url or database_url.startswith("sqlite:///"):
        return "sqlite"
    if database_url.startswith("s3://"):
        return "bucket"
    if database_url.startswith("postgres"):
        return "postgresql"
    raise UsageError(
        "the database URL must look like postgresql://USER@HOST/DATABASE, s3://BUCKET/PREFIX or "
        "sqlite:///FOLDER/state.db"
    )


def sqlite_file(home: Path, database_url: str | None) -> Path:
    """The path in a URL is absolute, after three slashes or four."""
    if not database_url:
        return home / "state.db"
    return Path("/", database_url.removeprefix("sqlite:").lstrip("/"))


def key_file_of(home: Path, database_url: str | None, key_file: Path | None) -> Path:
    """The file that is named or, for SQLite alone, the one beside the state."""
    if key_file is not None:
        return key_file
    if kind_of(database_url) == "sqlite":
        return sqlite_file(home, database_url).with_name("key")
    raise UsageError("the present key is not named", "Name it in HOTPLATE_KEY_FILE.")


def open_store(home: Path, database_url: str | None = None, key_file: Path | None = None) -> Store:
    """The store. Without the right key an SQL one opens, and refuses only what is encrypted."""
    kind = kind_of(database_url)
    if database_url and kind == "bucket":
        database = _open_bucket(database_url, home, key_file)
    elif database_url and kind == "postgresql":
        database = _open_postgresql(database_url)
    else:
        path = sqlite_file(home, database_url)
        database, home = _open_sqlite(path, key_file), path.parent
    try:
        _bring_up_to_date(database)
        return Store(database, _unlock(database, home, key_file))
    except BaseException:
        database.close()
        raise


def _open_postgresql(url: str) -> Database:
    if find_spec("psycopg") is None:
        raise missing_extra("postgresql", "state in PostgreSQL")
    return Database.postgresql(url)


def _open_bucket(url: str, home: Path, key_file: Path | None) -> Database:
    if find_spec("botocore") is None:
        raise missing_extra("s3", "state in a bucket")
    if key_file is None:
        raise _no_key("a bucket")
    from hotplate.store.bucket.database import BucketDatabase

    def initialize(connection: sa.Connection) -> None:
        _create_tables(connection)
        data_key = _locked(os.urandom(KEY_BYTES), read_key_file(key_file))
        connection.execute(tables.keys.insert(), data_key)

    database = BucketDatabase(url, home, key_file)
    try:
        database.open(initialize)
    except BaseException:
        database.close()
        raise
    return database


def _no_key(what: str) -> MissingKeyError:
    return MissingKeyError(
        f"{what} needs an encryption key",
        f"Name a file of {KEY_BYTES} or more random bytes in HOTPLATE_KEY_FILE.",
    )


def _open_sqlite(path: Path, key_file: Path | None) -> Database:
    """The SQLite database. A lost one must not pass for new, or `up` would make all again."""
    home, key = path.parent, path.with_name("key")
    refuse_network_folder(home)
    # The key is made after the state, so it is looked for first.
    traces = [Path(f"{path}-wal"), *([key] if key_file is None else [])]
    trace = next(filter(Path.exists, traces), None)
    try:
        if not path.exists():
            if trace is not None:
                raise DamagedStoreError(
                    f"the state {path} is missing, though {trace.name} beside it shows that there "
                    "was one",
                    f"{_RESTORE} If the stacks are in PostgreSQL or a bucket, set "
                    f"HOTPLATE_DATABASE_URL. {_START_AGAIN}",
                )
            _create_sqlite(path)
        elif path.stat().st_size == 0:  # SQLite would take it for new, and drop the log beside it
            raise DamagedStoreError(f"the state {path} is empty", f"{_RESTORE} {_START_AGAIN}")
    except OSError as error:
        raise StoreError(
            f"cannot keep state in {home}: {error.strerror}",
            "Name a folder that you can write to in HOTPLATE_HOME.",
        ) from None
    return Database.sqlite(path)


def _create_sqlite(path: Path) -> None:
    """Make the file whole before it gets its name. Of two makers, the first wins."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        with closing(Database.sqlite(Path(draft.name))) as database, database.writing() as to:
            _create_tables(to)
        with suppress(FileExistsError):
            os.link(draft.name, path)


def _create_tables(connection: sa.Connection) -> None:
    tables.metadata.create_all(connection, checkfirst=False)
    _versions.create(connection)
    connection.execute(_versions.insert().values(version_num=tables.VERSION))


def _version(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(_versions.name):
        return None
    version: str | None = connection.scalar(sa.select(_versions.c.version_num))
    return version


def _bring_up_to_date(database: Database) -> None:
    with database.reading() as connection:
        if _version(connection) == tables.VERSION:
            return
    with database.writing() as connection:
        database.lock(connection, "tables")
        if (version := _version(connection)) is None:
            if database.is_sqlite or sa.inspect(connection).has_table(tables.stacks.name):
                message = (
                    f"the database {database.label} has lost hotplate's tables, or their format"
                )
                raise DamagedStoreError(message, f"{_RESTORE} {_START_AGAIN}")
            _create_tables(connection)
        elif version > tables.VERSION:
            raise StoreError(
                f"the database {database.label} has format {version}, from a newer hotplate",
                "Upgrade hotplate.",
            )
        elif version < _FIRST_RELEASED:
            raise StoreError(f"the database {database.label} has format {version}, of no release")
        elif version < tables.VERSION:
            _migrate(connection)


def _migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def _unlock(database: Database, home: Path, key_file: Path | None) -> Vault:
    with database.reading() as connection:
        # A stack is stored only after the data key, so stacks are looked for first.
        has_stacks = connection.execute(sa.select(tables.stacks.c.id).limit(1)).first()
        stored = connection.execute(sa.select(tables.keys)).first()
    if has_stacks and stored is None:
        message = f"the database {database.label} has stacks, and has lost its data key"
        raise DamagedStoreError(message, _RESTORE)
    if key_file is None:
        if not database.is_sqlite:
            return Vault(_no_key("a PostgreSQL database"))
        key_file = home / "key"
        if stored is None:
            ensure_key_file(key_file)
    try:
        key = read_key_file(key_file)
    except MissingKeyError as error:
        return Vault(error)
    if stored is None:
        with database.writing() as connection:
            first = _locked(os.urandom(KEY_BYTES), key)
            connection.execute(database.insert(tables.keys).on_conflict_do_nothing(), first)
            stored = connection.execute(sa.select(tables.keys)).one()
    if stored.fingerprint != key.fingerprint:
        return Vault(
            MissingKeyError(
                f"{key_file} is not the key of this database: its fingerprint is "
                f"{key.fingerprint}, not {stored.fingerprint}",
                "Name the right key in HOTPLATE_KEY_FILE. `hotplate down` works without it.",
            )
        )
    return Vault(Key(key.open(stored.data_key, _DATA_KEY)))


def is_reachable(database: Database) -> bool:
    try:
        read_all(database, sa.select(1))
    except StoreError:
        return False
    return True


def rotate_key(database: Database, old_file: Path, new_file: Path) -> None:
    """Make another file the key. Processes that have the store open carry on."""
    old, new = read_key_file(old_file), read_key_file(new_file)
    with database.writing() as connection:
        stored = connection.execute(sa.select(tables.keys).with_for_update()).first()
        if stored is not None and stored.fingerprint == new.fingerprint:
            return
        if stored is None or stored.fingerprint != old.fingerprint:
            raise UsageError(f"{old_file} is not the key of this database")
        connection.execute(tables.keys.update(), _locked(old.open(stored.data_key, _DATA_KEY), new))
        database.change_key(connection, new)
    database.compact()


def _locked(data_key: bytes, key: Key) -> dict[str, object]:
    return {"id": 1, "fingerprint": key.fingerprint, "data_key": key.seal(data_key, _DATA_KEY)}
