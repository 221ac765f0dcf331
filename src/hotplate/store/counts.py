"""Counts of what the store holds, for quotas, metrics and overviews."""

from __future__ import annotations

from typing import Literal

import sqlalchemy as sa

from hotplate.state.records import IN_PROGRESS, Action, Status
from hotplate.store.database import Database, Transaction
from hotplate.store.lease import is_free
from hotplate.store.queries import read_all
from hotplate.store.tables import operations, resources, stacks
from hotplate.store.tables import software_configs as configs
from hotplate.store.tables import software_deployments as deployments

Counted = Literal["stacks", "operations", "software_configs", "software_deployments"]

_COUNT, _PROJECT = sa.select(sa.func.count()), sa.bindparam("project", type_=sa.Text)
_UNFINISHED = _COUNT.join_from(operations, stacks).where(operations.c.status == IN_PROGRESS)
# A config or a deployment that belongs to a stack does not count.
_IN_PROJECT: dict[Counted, sa.Executable] = {
    "stacks": _COUNT.where(stacks.c.project_id == _PROJECT, stacks.c.deleted_at.is_(None)),
    "operations": _UNFINISHED.where(stacks.c.project_id == _PROJECT),
    "software_configs": _COUNT.where(
        configs.c.project_id == _PROJECT, configs.c.stack_id.is_(None)
    ),
    "software_deployments": _COUNT.where(
        deployments.c.project_id == _PROJECT, deployments.c.stack_id.is_(None)
    ),
}


def count_in_project(
    database: Database, transaction: Transaction, project_id: str, what: Counted
) -> int:
    """How many a project has. Others who count for it wait until this transaction has ended."""
    database.lock(transaction, f"project {project_id}")
    return int(transaction.execute(_IN_PROJECT[what], {"project": project_id}).scalar_one())


def stacks_by_state(database: Database) -> list[tuple[Action, Status, int]]:
    """How many live root stacks there are in each state."""
    state = stacks.c.action, stacks.c.status
    query = sa.select(*state, sa.func.count()).where(stacks.c.deleted_at.is_(None))
    return list(read_all(database, query.group_by(*state)))


def waiting_operations(database: Database) -> tuple[int, float | None]:
    """How many unfinished operations nobody works on, and when the oldest was accepted."""
    query = _UNFINISHED.add_columns(sa.func.min(operations.c.started_at)).where(is_free(database))
    [(count, oldest)] = read_all(database, query)
    return count, oldest


def resources_by_state(
    database: Database, stack_id: str | None
) -> list[tuple[str, Action, Status, bool, int]]:
    """Counts of current resources, by stack id, action, status and whether they are waiting."""
    c = resources.c
    keys = c.stack_id, c.action, c.status, c.waiting.is_not(None)
    query = sa.select(*keys, sa.func.count()).where(c.current).group_by(*keys)
    if stack_id is not None:
        query = query.where(c.stack_id == stack_id)
    return list(read_all(database, query))
