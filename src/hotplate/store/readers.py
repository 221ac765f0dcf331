"""Finds the stacks that read another's outputs."""

from __future__ import annotations

from typing import NamedTuple

import sqlalchemy as sa

from hotplate.state.records import Stack
from hotplate.store.database import Transaction
from hotplate.store.statements import STACK_COLUMNS
from hotplate.store.tables import stacks

# The settings are searched as text, which serves both databases. That finds a few too many.
_MENTIONING = (
    sa.select(*STACK_COLUMNS)
    .where(stacks.c.project_id == sa.bindparam("project"), stacks.c.deleted_at.is_(None))
    .where(sa.cast(stacks.c.settings, sa.Text).like(sa.bindparam("pattern")))
    .order_by(stacks.c.name)
)


class Reading(NamedTuple):
    """One output, and a stack that reads it."""

    reader: Stack
    output: str


def readings_of(connection: Transaction, stack: Stack) -> list[Reading]:
    if not stack.version:
        return []
    sought = {"project": stack.project_id, "pattern": f'%"{stack.name}"%'}
    others = (Stack(*found) for found in connection.execute(_MENTIONING, sought))
    return [
        Reading(other, output)
        for other in others
        for output in sorted({link.output for link in other.links if link.stack == stack.name})
        if other.id != stack.id
    ]
