"""One set of tables for SQLite and PostgreSQL.

Times are seconds since the epoch. Every `LargeBinary` column is encrypted; all that a delete
needs stands in the clear. A change here needs a migration, and a new `VERSION`.
"""

from __future__ import annotations

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    event,
    text,
)
from sqlalchemy.schema import SchemaItem

from hotplate.state.forms import Form
from hotplate.state.options import PlanOptions
from hotplate.state.protection import Protection
from hotplate.state.records import Failure, MoveLog, Settings, StackCloud

VERSION = "0003"

metadata = MetaData()

_Serial = BigInteger().with_variant(Integer, "sqlite")
_LIVE_NAMES = Index("live_stack_names", "name", "project_id", unique=True)


class _Document(TypeDecorator[Any]):
    """A JSON column that holds one record."""

    impl = JSON
    cache_ok = True

    def __init__(self, form: type[Form]) -> None:
        super().__init__()
        self.form = form

    def process_bind_param(self, value: Any, dialect: object) -> Any:
        return value.dump()

    def process_result_value(self, value: Any, dialect: object) -> Any:
        return self.form.load(value)


class _Documents(_Document):
    """A JSON column that holds a list of records."""

    cache_ok = True

    def process_bind_param(self, value: Any, dialect: object) -> Any:
        return [each.dump() for each in value]

    def process_result_value(self, value: Any, dialect: object) -> Any:
        return [self.form.load(each) for each in value]


def _stack_id(*, primary_key: bool) -> Column[str]:
    owner = ForeignKey("stacks.id", ondelete="CASCADE")
    return Column("stack_id", Text, owner, primary_key=primary_key, nullable=False)


def _owning_row(table: str) -> list[SchemaItem]:
    """The columns and the key that tie a table's rows to a resource, and delete them with it."""
    row = ["resources.stack_id", "resources.serial"]
    return [
        Column("stack_id", Text),
        Column("serial", Integer),
        ForeignKeyConstraint(["stack_id", "serial"], row, ondelete="CASCADE"),
        Index(f"{table}_by_row", "stack_id", "serial"),
    ]


keys = Table(
    "keys",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("fingerprint", Text, nullable=False),  # of the key file
    Column("data_key", LargeBinary, nullable=False),  # encrypted with the key file
)

# Root stacks only: a nested stack is the row of the resource that holds it.
stacks = Table(
    "stacks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("project_id", Text, nullable=False),
    Column("cloud", _Document(StackCloud), nullable=False),
    Column("action", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("version", Integer, nullable=False),  # rises with every change that voids a plan
    Column("operation", Integer, nullable=False),  # the number of the latest
    Column("revision", Integer, nullable=False),
    Column("good_revision", Integer),  # the last that completed
    Column("good_operation", Integer, nullable=False),  # the one that completed it
    Column("last_serial", Integer, nullable=False),
    Column("settings", _Document(Settings), nullable=False),
    Column("protection", _Document(Protection), nullable=False),
    Column("moves", _Document(MoveLog), nullable=False),
    Column("outputs", LargeBinary),
    Column("credentials", LargeBinary),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double),
    Column("deleted_at", Double),
    Column("lease_owner", Text),
    Column("lease_epoch", Integer, nullable=False),
    Column("lease_until", Double),
    _LIVE_NAMES,
    Index("stacks_by_project", "project_id", "deleted_at", "created_at", "id"),
    Index("stacks_by_age", "deleted_at", "created_at", "id"),
)


@event.listens_for(stacks, "before_create")
def _index_only_live_names(table: Table, connection: Connection, **_: Any) -> None:
    """Declaring `postgresql_where` would have every command load that dialect, which is slow."""
    _LIVE_NAMES.dialect_options[connection.dialect.name]["where"] = text("deleted_at IS NULL")


# All that a purge leaves of a stack that a saved plan has created, so that the plan stays stale.
purged_stacks = Table("purged_stacks", metadata, Column("id", Text, primary_key=True))

files = Table(
    "files",
    metadata,
    Column("digest", Text, primary_key=True),  # keyed, so that it confirms no guess at a secret
    Column("content", LargeBinary, nullable=False),
)

file_uses = Table(
    "file_uses",
    metadata,
    _stack_id(primary_key=True),
    Column("digest", Text, ForeignKey("files.digest"), primary_key=True, index=True),
)

# The large values of a stack's documents. A column `shared` has the names of those in its row.
shared_values = Table(
    "shared_values",
    metadata,
    Column("name", Text, primary_key=True),  # keyed, as a file's digest is
    _stack_id(primary_key=False),
    Column("content", LargeBinary, nullable=False),
    Column("shared", Text),
    Index("shared_values_by_stack", "stack_id"),
)

revisions = Table(
    "revisions",
    metadata,
    _stack_id(primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("manifest", LargeBinary, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("shared", Text),
)

operations = Table(
    "operations",
    metadata,
    _stack_id(primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("action", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("options", _Document(PlanOptions), nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("failures", _Documents(Failure), nullable=False, default=[]),
    Index("operations_by_status", "status"),
)

# `state.resources.ResourceState` explains the columns.
resources = Table(
    "resources",
    metadata,
    _stack_id(primary_key=True),
    Column("serial", Integer, primary_key=True, autoincrement=False),
    Column("parent", Integer, nullable=False),
    Column("address", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("nests", Boolean, nullable=False),
    Column("token", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double),
    Column("physical_id", Text, index=True),
    Column("action", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("current", Boolean, nullable=False),
    Column("intent", Text),
    Column("intent_at", Double),
    Column("unhealthy", Boolean, nullable=False),
    Column("external", Boolean, nullable=False),
    Column("released", Boolean, nullable=False),
    Column("volatile", Boolean, nullable=False),
    Column("newcomer", Boolean, nullable=False),
    Column("policy", Text, nullable=False),
    Column("made_by", Integer, nullable=False),
    Column("adopted", Boolean, nullable=False),
    Column("fingerprint", Text),
    Column("requires", Text, nullable=False),
    Column("handles", Text),
    Column("waiting", Text),
    Column("contents", LargeBinary),
    Column("shared", Text),
)

events = Table(
    "events",
    metadata,
    Column("id", _Serial, primary_key=True),
    _stack_id(primary_key=False),
    Column("scope_id", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("address", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("physical_id", Text),
    Column("action", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("follows", Text),
    Index("events_by_stack", "stack_id", "id"),
    sqlite_autoincrement=True,
)

# `snapshots.Part` explains the columns.
snapshot_parts = Table(
    "snapshot_parts",
    metadata,
    _stack_id(primary_key=True),
    Column("snapshot_id", Text, primary_key=True),
    Column("serial", Integer, primary_key=True, autoincrement=False),
    Column("address", Text, nullable=False),
    Column("role", Text, nullable=False, key="canonical_type"),
    Column("token", Text, nullable=False, key="idempotency_key"),
    Column("name", Text, nullable=False),
    Column("physical_id", Text),
    Column("data", JSON),
)

# `guest_keys.GuestKey` explains the columns.
guest_keys = Table(
    "guest_keys",
    metadata,
    Column("id", Text, primary_key=True),
    *_owning_row("guest_keys"),
    Column("secret", LargeBinary, nullable=False),
    Column("url", Text, nullable=False),
    Column("arn", Text, nullable=False),
    Column("called_at", Double),
)

software_configs = Table(
    "software_configs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("project_id", Text, nullable=False, index=True),
    *_owning_row("software_configs"),
    Column("name", Text),
    Column("group", Text),
    Column("created_at", Double, nullable=False),
    Column("contents", LargeBinary, nullable=False),
    Column("shared", Text),
)

software_deployments = Table(
    "software_deployments",
    metadata,
    Column("id", Text, primary_key=True),
    Column("project_id", Text, nullable=False),
    *_owning_row("software_deployments"),
    Column("server_id", Text),
    Column("config_id", Text, nullable=False, index=True),
    Column("action", Text),
    Column("status", Text),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double),
    Column("contents", LargeBinary, nullable=False),
    Column("shared", Text),
    Index("deployments_by_server", "project_id", "server_id"),
)

# What others want of the holder of a stack's lease.
inbox = Table(
    "inbox",
    metadata,
    Column("id", _Serial, primary_key=True),
    _stack_id(primary_key=False),
    Column("kind", Text, nullable=False),
    Column("target", Integer, nullable=False),  # a row's serial, or an operation's number
    Column("payload", LargeBinary),
    Index("inbox_by_stack", "stack_id", "id"),
    sqlite_autoincrement=True,
)

# The Keystone trusts that the server holds. One is of no use to anybody but its trustee.
trusts = Table(
    "trusts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("project_id", Text, nullable=False, index=True),
    Column("user_id", Text, nullable=False),
    Column("roles", Text, nullable=False),
    Column("confirmed_at", Double, nullable=False),
)

# The processes that work a server's jobs, for its operator to see.
workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
)
