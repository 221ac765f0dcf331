"""The processes that work jobs, as an operator sees them. Failover does not depend on it."""

from __future__ import annotations

import socket
import time
import uuid
from typing import NamedTuple

import sqlalchemy as sa

from hotplate.store.database import Database
from hotplate.store.tables import workers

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
    with database.reading() as connection:
        return [Worker(*found) for found in connection.execute(query)]


class Presence:
    """This process's entry."""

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
