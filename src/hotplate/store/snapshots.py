"""Snapshots. The operations that take and delete one are its record; its parts have a table."""

from __future__ import annotations

from collections.abc import Iterable

import sqlalchemy as sa

from hotplate.errors import NotFoundError
from hotplate.state.records import (
    COMPLETE,
    CREATE,
    DELETE,
    DELETE_SNAPSHOT,
    SNAPSHOT,
    Action,
    Operation,
    Part,
    Snapshot,
    Stack,
)
from hotplate.store.store import Store
from hotplate.store.tables import operations, snapshot_parts

_ACTIONS = (SNAPSHOT, DELETE_SNAPSHOT)


def snapshots_of(store: Store, stack_id: str) -> list[Snapshot]:
    """Oldest first."""
    return snapshots_among(store.operations(stack_id, operations.c.action.in_(_ACTIONS)))


def snapshots_among(done: Iterable[Operation]) -> list[Snapshot]:
    """The snapshots that a stack's operations have taken and not deleted, oldest first."""
    found: dict[str, Snapshot] = {}
    for each in done:
        if each.action not in _ACTIONS:
            continue
        id, name = each.options.snapshot_id, each.options.snapshot_name
        first = found.get(id) or Snapshot(id, name, each.number, each.revision, each.started_at)
        action: Action = CREATE if each.action == SNAPSHOT else DELETE
        found[id] = first._replace(action=action, status=each.status, reason=each.reason)
    return [each for each in found.values() if (each.action, each.status) != (DELETE, COMPLETE)]


def find_snapshot(store: Store, stack: Stack, name_or_id: str) -> Snapshot:
    """The snapshot with this id, or the newest with this name."""
    for each in reversed(snapshots_of(store, stack.id)):
        if name_or_id in (each.id, each.name):
            return each
    raise NotFoundError(
        f"stack {stack.name} has no snapshot {name_or_id}",
        f"`hotplate snapshot list {stack.name}` shows them.",
    )


_PARTS = (
    sa.select(*snapshot_parts.c[Part._fields])
    .where(snapshot_parts.c.stack_id == sa.bindparam("stack"))
    .order_by(snapshot_parts.c.serial)
)


def parts_of(store: Store, stack_id: str, snapshot_id: str | None = None) -> list[Part]:
    """The parts of one snapshot, or of all."""
    query = _PARTS
    if snapshot_id is not None:
        query = query.where(snapshot_parts.c.snapshot_id == snapshot_id)
    with store.database.reading() as connection:
        return [Part(*found) for found in connection.execute(query, {"stack": stack_id})]


def snapshots_with_data(store: Store, stack_id: str) -> list[Snapshot]:
    """The snapshots that have an image or a backup in the cloud, or may have one."""
    holding = {part.snapshot_id for part in parts_of(store, stack_id)}
    return [each for each in snapshots_of(store, stack_id) if each.id in holding] if holding else []


def save_part(connection: sa.Connection, stack_id: str, part: Part) -> None:
    forget_part(connection, stack_id, part)
    connection.execute(snapshot_parts.insert(), {"stack_id": stack_id, **part._asdict()})


def forget_part(connection: sa.Connection, stack_id: str, part: Part) -> None:
    key = {"stack_id": stack_id, "snapshot_id": part.snapshot_id, "serial": part.serial}
    connection.execute(snapshot_parts.delete().filter_by(**key))
