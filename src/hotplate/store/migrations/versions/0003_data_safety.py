"""Protection, the log of moves, each object's origin, shared values, and options of version 2."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

from hotplate.urls import is_in_the_clear

revision = "0003"
down_revision = "0002"

_MOVED_FROM = "Moved from "

_stacks = sa.table(
    "stacks", sa.column("id"), sa.column("moves", sa.JSON), sa.column("settings", sa.JSON)
)
_operations = sa.table(
    "operations",
    *map(sa.column, ("stack_id", "number", "action", "revision", "status", "started_at")),
    sa.column("options", sa.JSON),
)
_resources = sa.table(
    "resources",
    *map(sa.column, ("stack_id", "physical_id", "created_at", "made_by")),
    sa.column("adopted", sa.Boolean),
)
_events = sa.table(
    "events", *map(sa.column, ("id", "stack_id", "time", "address")), sa.column("reason", sa.Text)
)


def upgrade() -> None:
    for name in ("protection", "moves"):
        op.add_column("stacks", sa.Column(name, sa.JSON(), nullable=False, server_default="{}"))
    made_by = sa.Column("made_by", sa.Integer(), nullable=False, server_default="0")
    op.add_column("resources", made_by)
    op.add_column(
        "resources", sa.Column("adopted", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("events", sa.Column("follows", sa.Text()))
    _add_shared_values()
    op.create_table("purged_stacks", sa.Column("id", sa.Text(), primary_key=True))
    connection = op.get_bind()
    _date_resources(connection)
    _log_moves(connection)
    _rewrite_directives(connection)
    _keep_signal_urls(connection)


def _add_shared_values() -> None:
    """A document keeps its large values inside it until it is next written."""
    owner = sa.ForeignKey("stacks.id", ondelete="CASCADE")
    op.create_table(
        "shared_values",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("stack_id", sa.Text(), owner, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("shared", sa.Text()),
    )
    op.create_index("shared_values_by_stack", "shared_values", ["stack_id"])
    for table in ("resources", "revisions", "software_configs", "software_deployments"):
        op.add_column(table, sa.Column("shared", sa.Text()))


def _operation_at(stack_id: Any, time: Any) -> sa.Select[Any]:
    """The number of the latest operation that had begun by then."""
    begun = _operations.c.stack_id == stack_id, _operations.c.started_at <= time
    return sa.select(sa.func.coalesce(sa.func.max(_operations.c.number), 0)).where(*begun)


def _date_resources(connection: sa.Connection) -> None:
    maker = _operation_at(_resources.c.stack_id, _resources.c.created_at).scalar_subquery()
    connection.execute(_resources.update().values(made_by=maker))


def _log_moves(connection: sa.Connection) -> None:
    """Until now, only an event told of a move."""
    logs = defaultdict(list)
    told = sa.select(_events).where(_events.c.reason.startswith(_MOVED_FROM)).order_by(_events.c.id)
    for event in connection.execute(told).all():
        after = connection.scalar(_operation_at(event.stack_id, event.time))
        then = sa.select(_operations.c.revision).filter_by(stack_id=event.stack_id, number=after)
        move = {"old": event.reason.removeprefix(_MOVED_FROM), "new": event.address, "after": after}
        logs[event.stack_id].append(move | {"revision": connection.scalar(then) or 0})
    for stack_id, entries in logs.items():
        connection.execute(
            _stacks.update().filter_by(id=stack_id).values(moves={"entries": entries})
        )


def _rewrite_directives(connection: sa.Connection) -> None:
    good: dict[str, int] = {}  # of each stack, the last operation so far that followed a revision
    in_order = sa.select(_operations).order_by(_operations.c.stack_id, _operations.c.number)
    for each in connection.execute(in_order).all():
        options = dict(each.options)
        options |= options.pop("extras", {}) | {"v": 2}
        if approval := options.get("approval"):
            options["approval"] = {"rows": approval[0]}
        if options.pop("going_back", False):
            options["earlier"] = {"operation": good.get(each.stack_id, 0)}
        converges = each.action in ("CREATE", "UPDATE", "ROLLBACK", "RESTORE", "ADOPT")
        if converges and each.status == "COMPLETE" and not options.get("empty"):
            good[each.stack_id] = each.number
        this = _operations.update().filter_by(stack_id=each.stack_id, number=each.number)
        connection.execute(this.values(options=options))
        adopted = _resources.update().filter_by(stack_id=each.stack_id).values(adopted=True)
        if each.action == "ADOPT":
            connection.execute(adopted.filter_by(made_by=each.number))
        for id in options.get("adopt", {}).values():
            connection.execute(adopted.filter_by(physical_id=id))


def _keep_signal_urls(connection: sa.Connection) -> None:
    """A stack whose guests already call over plain HTTP goes on working."""
    for stack_id, settings in connection.execute(sa.select(_stacks.c.id, _stacks.c.settings)).all():
        if is_in_the_clear(settings.get("signal_url")):
            allowed = settings | {"signal_insecure": True}
            connection.execute(_stacks.update().filter_by(id=stack_id).values(settings=allowed))
