"""Erases the old events and revisions of live stacks, in short transactions.

The record of each operation stays. Snapshots, saved plans, moves, cooldowns and allowed losses are
all read from those, and they say who did what.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from hotplate.state.records import ROLLBACK, Operation, Stack
from hotplate.state.vault import Key
from hotplate.store import statements as sql
from hotplate.store.database import Database
from hotplate.store.revisions import Manifest
from hotplate.store.shared_values import release_unused
from hotplate.store.snapshots import snapshots_among
from hotplate.store.store import Store
from hotplate.store.tables import events, file_uses, resources, revisions

_EVENTS_AT_ONCE = 5000


class Trimmed(NamedTuple):
    """How many of each were erased."""

    events: int
    revisions: int


def trim_stacks(store: Store, before: float) -> Trimmed:
    """Erase what every live stack has from before a moment, and no longer needs.

    It needs the key, to learn which files the remaining revisions hold. `purge_files` then erases
    the others.
    """
    database, key = store.database, store.vault.key
    erased_events = erased_revisions = 0
    for stack in store.stacks():
        recent = _recent(store.operations(stack.id), before)
        since = min([before, *(each.started_at for each in recent)])
        erased_events += _trim_events(database, stack.id, since)
        with database.writing() as connection:
            erased_revisions += _trim_revisions(connection, key, stack.id, before)
    return Trimmed(erased_events, erased_revisions)


def _recent(operations: Sequence[Operation], before: float) -> list[Operation]:
    """The operations that stay whole: the latest, and those that had not ended by the moment.

    A rollback is explained by the failure that led to it, so that counts as the latest too.
    """
    latest = 2 if operations and operations[-1].action == ROLLBACK else 1
    older = operations[:-latest]
    return [*(each for each in older if (each.finished_at or 0) >= before), *operations[-latest:]]


def _trim_events(database: Database, stack_id: str, since: float) -> int:
    """Erase events from the oldest on, and never the newest.

    What remains has no gap, so a client whose marker is erased still gets all that follows it.
    """
    own = events.c.stack_id == stack_id
    ids = sa.select(events.c.id).where(own).order_by(events.c.id)
    with database.reading() as connection:
        first_kept = connection.scalar(ids.where(events.c.time >= since).limit(1))
        first_kept = first_kept or connection.scalar(sa.select(sa.func.max(events.c.id)).where(own))
    batch = ids.where(events.c.id < (first_kept or 0)).limit(_EVENTS_AT_ONCE)
    total, erased = 0, _EVENTS_AT_ONCE
    while erased == _EVENTS_AT_ONCE:
        with database.writing() as connection:
            erased = connection.execute(events.delete().where(events.c.id.in_(batch))).rowcount
        total += erased
    return total


def _trim_revisions(connection: sa.Connection, key: Key, stack_id: str, before: float) -> int:
    which = {"stack": stack_id}
    # With the stack's row locked, no operation begins on a revision while that is being erased.
    if connection.scalar(sql.HOLD_VERSION, which) is None:
        return 0
    stack = Stack(*connection.execute(sql.STACK, which).one())
    found = connection.execute(sql.OPERATIONS, which | {"nth": 0})
    kept = _revisions_in_use(stack, [Operation(*each) for each in found], before)
    of_rows = sa.select(resources.c.revision).where(resources.c.stack_id == stack_id)
    own = revisions.c.stack_id == stack_id
    unused = revisions.c.number.not_in(sorted(kept)), revisions.c.number.not_in(of_rows)
    erased = connection.execute(revisions.delete().where(own, *unused)).rowcount
    if erased:
        _release_files(connection, key, stack_id)
        if connection.execute(sql.UNFINISHED, which).first() is None:  # else its end does this
            release_unused(connection, stack_id)
    return erased


def _revisions_in_use(stack: Stack, operations: Sequence[Operation], before: float) -> set[int]:
    recent = {each.number for each in _recent(operations, before)}
    # An operation's changes are shown against the revision of the one before it.
    kept = {each.revision for each in operations if {each.number, each.number + 1} & recent}
    # `rollback` goes to the last revision that completed or, from that, to the one before.
    completed = (each.revision for each in reversed(operations) if each.has_followed_its_revision)
    kept.update([*dict.fromkeys(completed)][:2])
    kept.update(each.revision for each in snapshots_among(operations))
    # The next revision is numbered after the highest, and no number may be given out twice.
    highest = max(each.revision for each in operations)
    return kept | {stack.revision, stack.good_revision or stack.revision, highest}


def _release_files(connection: sa.Connection, key: Key, stack_id: str) -> None:
    """Give up the stack's use of each file that none of its revisions holds."""
    manifests = sa.select(revisions.c.manifest).where(revisions.c.stack_id == stack_id)
    held: set[str] = set()
    for sealed in connection.scalars(manifests):
        held.update(Manifest.load(key.open(sealed, stack_id)).files.values())
    own = file_uses.c.stack_id == stack_id
    used = connection.scalars(sa.select(file_uses.c.digest).where(own))
    if released := [{"released": digest} for digest in sorted({*used} - held)]:
        release = file_uses.delete().where(own, file_uses.c.digest == sa.bindparam("released"))
        connection.execute(release, released)
