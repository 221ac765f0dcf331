"""The stacks that need a worker, and the roster of workers, which only operators depend on."""

from __future__ import annotations

import socket
import time
import uuid
from typing import NamedTuple

import sqlalchemy as sa

from hotplate.state.records import IN_PROGRESS
from hotplate.store.database import Database
from hotplate.store.queries import Condition, read_all
from hotplate.store.tables import inbox, operations, stacks, workers

REPORT_SECONDS = 10
_REMEMBERED_SECONDS = 3600


class Worker(NamedTuple):
    id: str
    host: str
    started_at: float
    seen_at: float
    is_up: bool


def workers_on(database: Database) -> list[Worker]:
    is_up = workers.c.seen_at > database.now() - 2 * REPORT_SECONDS
    query = sa.select(workers, is_up).order_by(workers.c.started_at)
    return [Worker(*found) for found in read_all(database, query)]


def stacks_with_work(database: Database, *conditions: Condition) -> list[str]:
    """The ids of the served stacks with an unfinished operation, or a message that needs none."""
    busy = sa.union(
        sa.select(operations.c.stack_id).where(operations.c.status == IN_PROGRESS),
        sa.select(inbox.c.stack_id).where(inbox.c.kind.not_like("cancel%")),
    )
    query = sa.select(stacks.c.id).where(stacks.c.id.in_(busy), stacks.c.credentials.is_not(None))
    return [found.id for found in read_all(database, query.where(*conditions))]


class Presence:
    """This process's entry in the roster."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._id, self._started_at = str(uuid.uuid4()), time.time()

    def report(self) -> None:
        with self._database.writing() as connection:
            now = self._database.now()
            insert = self._database.insert(workers).values(
                id=self._id, host=socket.gethostname(), started_at=self._started_at, seen_at=now
            )
            connection.execute(
                insert.on_conflict_do_update(index_elements=["id"], set_={"seen_at": now})
            )
            connection.execute(
                workers.delete().where(workers.c.seen_at < now - _REMEMBERED_SECONDS)
            )

    def leave(self) -> None:
        with self._database.writing() as connection:
            connection.execute(workers.delete().where(workers.c.id == self._id))
