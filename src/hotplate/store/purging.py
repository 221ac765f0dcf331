"""Erases what deleted stacks leave behind, in short transactions."""

from __future__ import annotations

import time

import sqlalchemy as sa

from hotplate.store.database import Database
from hotplate.store.queries import read_all
from hotplate.store.revisions import FILES_LOCK
from hotplate.store.tables import file_uses, files, operations, purged_stacks, stacks

_DAY_SECONDS = 86_400
_STACKS_AT_ONCE = 20
_FILES_AT_ONCE = 500


def days_ago(days: float) -> float:
    return time.time() - days * _DAY_SECONDS


def purge_stacks(database: Database, days: float) -> int:
    """Erase the stacks that were deleted more than `days` ago, with all their history."""
    old = sa.select(stacks.c.id).where(stacks.c.deleted_at < days_ago(days))
    # In order, because a bucket's writer may run the statement again, and must find the same.
    batch = old.order_by(stacks.c.deleted_at, stacks.c.created_at, stacks.c.id)
    batch = batch.limit(_STACKS_AT_ONCE).with_for_update(skip_locked=True)
    total = 0
    while True:
        with database.writing() as connection:
            if not (ids := list(connection.scalars(batch))):
                return total
            _remember_planned(connection, ids)
            connection.execute(stacks.delete().where(stacks.c.id.in_(ids)))
        total += len(ids)


def _remember_planned(connection: sa.Connection, ids: list[str]) -> None:
    """Keep the id of each stack that a saved plan has created, or the plan could do so again."""
    firsts = sa.select(operations.c.stack_id, operations.c.options).where(
        operations.c.stack_id.in_(ids), operations.c.number == 1
    )
    for stack_id, options in connection.execute(firsts).all():
        if options.approval is not None and options.approval.saved_plan:
            connection.execute(purged_stacks.insert(), {"id": stack_id})


def has_existed(database: Database, planned_id: str) -> bool:
    """Whether the stack that a saved plan was to create has been created, even if it is purged."""
    holders = (sa.select(each.c.id).filter_by(id=planned_id) for each in (stacks, purged_stacks))
    return bool(read_all(database, sa.union_all(*holders)))


def purge_files(database: Database) -> int:
    """Erase the files that no stack's revisions hold."""
    unused = ~sa.exists().where(file_uses.c.digest == files.c.digest)
    total = 0
    while True:
        with database.reading() as connection:
            query = sa.select(files.c.digest).where(unused).limit(_FILES_AT_ONCE)
            batch = list(connection.scalars(query))
        if not batch:
            return total
        with database.writing() as connection:
            database.lock(connection, FILES_LOCK)
            erase = files.delete().where(files.c.digest.in_(batch), unused)
            total += connection.execute(erase).rowcount
