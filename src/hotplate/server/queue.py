"""The queue on PostgreSQL: Procrastinate's tables, and the way into them."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import sqlalchemy as sa
from procrastinate.jobs import Job
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager

from hotplate.store.database import Database

CHANNEL = "hotplate_stacks"  # a notification names a stack that has news

jobs = sa.table("procrastinate_jobs", sa.column("lock"), sa.column("status"))

_SCHEMA_NOTE = sa.text("SELECT obj_description(to_regclass('procrastinate_jobs'), 'pg_class')")
# While it is locked no worker takes a job that waits, so that job will see what we commit.
_DEFER = f"""
    WITH waiting AS (
        SELECT FROM procrastinate_jobs WHERE lock = %(id)s AND status = 'todo' LIMIT 1 FOR SHARE
    ), added AS (
        INSERT INTO procrastinate_jobs (queue_name, task_name, lock, args)
        SELECT 'stacks', 'converge', %(id)s, jsonb_build_object('request_id', %(request_id)s::text)
        WHERE NOT EXISTS (SELECT FROM waiting)
    )
    SELECT pg_notify('{CHANNEL}', %(id)s)
"""
# The function is called anew for each number only because it names that number.
_FETCH = """
    SELECT job.* FROM generate_series(1, %(most)s::integer) AS number,
    LATERAL procrastinate_fetch_job_v2(NULL, %(worker_id)s::bigint + 0 * number) AS job
    WHERE job.id IS NOT NULL
"""
_REPLACE = """
    WITH ended AS (
        DELETE FROM procrastinate_jobs WHERE id = ANY(%(ids)s::bigint[]) AND status = 'doing'
        RETURNING queue_name, task_name, lock, args
    )
    INSERT INTO procrastinate_jobs (queue_name, task_name, lock, args, scheduled_at)
    SELECT *, now() + make_interval(secs => %(delay)s) FROM ended RETURNING id
"""


class Queue(JobManager):
    """Adds steps on many jobs at once: in a busy process each round trip waits for its turn."""

    async def fetch_jobs(self, worker_id: int, most: int) -> list[Job]:
        rows = await self.connector.execute_query_all_async(_FETCH, worker_id=worker_id, most=most)
        return [Job.from_row(row) for row in rows]

    async def replace_jobs(self, old: Iterable[Job], delay: float = 0) -> int:
        """Queue new jobs for those that are still open, and tell how many that were.

        Were the same job tried again, a paused worker could later finish it and free its lock.
        """
        ids = [job.id for job in old]
        return len(await self.connector.execute_query_all_async(_REPLACE, ids=ids, delay=delay))


def prepare_queue(database: Database) -> None:
    """Procrastinate keeps no record of its migrations, so a comment on its table names the last."""
    migrations = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    with database.writing() as connection:
        database.lock(connection, "tables")
        if (applied := connection.scalar(_SCHEMA_NOTE)) is None:
            scripts: list[str] = [SchemaManager.get_schema()]
        else:
            scripts = [each.read_text("utf-8") for each in migrations if each.name > applied]
        if scripts:
            scripts.append(f"COMMENT ON TABLE procrastinate_jobs IS '{migrations[-1].name}'")
        for script in scripts:
            connection.exec_driver_sql(script, execution_options={"no_parameters": True})


def defer(connection: sa.Connection, stack_id: str, request_id: str | None) -> None:
    """See to it that a job for the stack starts after this transaction has committed.

    Procrastinate's queueing lock would not: the job that it finds may run before the commit.
    """
    connection.exec_driver_sql(_DEFER, {"id": stack_id, "request_id": request_id})


def cause_of(error: Exception) -> str:
    return str(error.__cause__ or error).strip().partition("\n")[0]
