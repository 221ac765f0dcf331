"""The queue of jobs on PostgreSQL, which is Procrastinate's. A job's lock is its stack's id.

Its `JobManager` adds, finishes and lists jobs, and tracks workers. Each statement below reaches
past that interface, and says why. No other module knows Procrastinate's tables.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import psycopg
import sqlalchemy as sa
from procrastinate import PsycopgConnector, SyncPsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager
from psycopg_pool import AsyncConnectionPool

from hotplate.store.database import (
    APPLICATION,
    IDLE_TRANSACTION_SECONDS,
    SET_IDLE_TIMEOUT,
    Database,
    StoreError,
    Transaction,
)
from hotplate.store.lease import is_free
from hotplate.store.tables import stacks
from hotplate.store.workers import stacks_with_work

CHANNEL = "hotplate_stacks"  # a notification names a stack that has a new operation or message
RECONNECT_SECONDS = 1.0

# Procrastinate keeps no record of its migrations, so a comment on its table names the last.
_LAST_MIGRATION = "SELECT obj_description(to_regclass('procrastinate_jobs'), 'pg_class')"
# No worker takes a waiting job while we lock it, so that job will see what we commit. The job
# that Procrastinate's queueing lock finds may run before the commit.
_NOTIFY_AND_LOCK_WAITING_JOB = f"""
    SELECT pg_notify('{CHANNEL}', %(id)s), (
        SELECT id FROM procrastinate_jobs WHERE lock = %(id)s AND status = 'todo' LIMIT 1 FOR SHARE
    ) AS job_id
"""
# `fetch_job` takes one job for each round trip, and in a busy process each of those waits for the
# interpreter's lock: too slow for taking over a dead worker's hundreds of stacks. PostgreSQL calls
# the function anew for each number only because the call names that number.
_FETCH_MANY = """
    SELECT job.* FROM generate_series(1, %(most)s::integer) AS number,
    LATERAL procrastinate_fetch_job_v2(NULL, %(worker_id)s::bigint + 0 * number) AS job
    WHERE job.id IS NOT NULL
"""
# `retry_job` keeps a job's id, so a paused worker could later finish it and free its lock.
# `finish_job` and then `defer_job` are not atomic, and take a round trip for each job.
_REPLACE_MANY = """
    WITH ended AS (
        DELETE FROM procrastinate_jobs WHERE id = ANY(%(ids)s::bigint[]) AND status = 'doing'
        RETURNING queue_name, task_name, lock, args
    )
    INSERT INTO procrastinate_jobs (queue_name, task_name, lock, args, scheduled_at)
    SELECT *, now() + make_interval(secs => %(delay)s) FROM ended RETURNING id
"""
# `list_jobs` would have every worker read every job, every few seconds.
_jobs = sa.table("procrastinate_jobs", sa.column("lock"))
_HAS_JOB = sa.exists().where(
    _jobs.c.lock == stacks.c.id, sa.text("procrastinate_jobs.status IN ('todo', 'doing')")
)
# PostgreSQL's own timeout spares a client that is paused in the middle of a batch of statements.
_END_STUCK_SESSIONS = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
    AND application_name = '{APPLICATION}' AND state = 'active' AND wait_event = 'ClientRead'
    AND state_change < now() - interval '{IDLE_TRANSACTION_SECONDS} seconds'
"""
_DEFERRER = JobManager(SyncPsycopgConnector())  # never opened: each call brings a connection


class Queue(JobManager):
    """A worker's side of the queue, on connections of its own. Open its `connector` first."""

    def __init__(self, database: Database) -> None:
        connector = PsycopgConnector(
            pool_factory=_unchecked_pool,
            kwargs=database.connection_options(),
            configure=_configure,
            min_size=0,
            max_size=4,
            timeout=5,
            reconnect_timeout=RECONNECT_SECONDS,  # else its pauses grow, and outlast the outage
        )
        super().__init__(connector)

    async def fetch_jobs(self, worker_id: int, most: int) -> list[Job]:
        rows = await self.connector.execute_query_all_async(
            _FETCH_MANY, worker_id=worker_id, most=most
        )
        return [Job.from_row(row) for row in rows]

    async def replace_jobs(self, old: Iterable[Job], delay: float = 0) -> int:
        """Queue new jobs in the place of those that are still open, and return how many."""
        ids = [job.id for job in old]
        return len(
            await self.connector.execute_query_all_async(_REPLACE_MANY, ids=ids, delay=delay)
        )

    async def remove_job(self, job: Job) -> None:
        """Finish a job, unless another worker has replaced it."""
        try:
            await self.finish_job(job, Status.SUCCEEDED, delete_job=True)
        except ConnectorException as error:
            if not isinstance(error.__cause__, psycopg.errors.RaiseException):
                raise

    async def end_stuck_sessions(self) -> None:
        await self.connector.execute_query_async(_END_STUCK_SESSIONS)


def prepare_queue(database: Database) -> None:
    """Create Procrastinate's tables, or bring them up to date."""
    migrations = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    with database.writing() as connection:
        database.lock(connection, "tables")
        if (applied := connection.scalar(sa.text(_LAST_MIGRATION))) is None:
            scripts: list[str] = [SchemaManager.get_schema()]
        else:
            scripts = [each.read_text("utf-8") for each in migrations if each.name > applied]
        if scripts:
            scripts.append(f"COMMENT ON TABLE procrastinate_jobs IS '{migrations[-1].name}'")
        for script in scripts:
            connection.exec_driver_sql(script, execution_options={"no_parameters": True})


def defer(transaction: Transaction, stack_id: str, request_id: str | None) -> None:
    """See to it that a job for the stack starts after this transaction has committed."""
    if transaction.exec_driver_sql(_NOTIFY_AND_LOCK_WAITING_JOB, {"id": stack_id}).one().job_id:
        return
    job = Job(
        queue="stacks",
        task_name="converge",
        lock=stack_id,
        queueing_lock=None,
        task_kwargs={"request_id": request_id},
    )
    try:
        _DEFERRER.defer_job(job, transaction.connection.driver_connection)
    except ConnectorException as error:
        raise StoreError(f"cannot queue a job: {cause_of(error)}") from error


def defer_missing_jobs(database: Database) -> None:
    """Queue a job for each stack that has work and no job, as the command line leaves them."""
    for stack_id in stacks_with_work(database, is_free(database), ~_HAS_JOB):
        with database.writing() as transaction:
            defer(transaction, stack_id, None)


def cause_of(error: Exception) -> str:
    """The first line of what the database said."""
    return str(error.__cause__ or error).strip().partition("\n")[0]


def _unchecked_pool(check: object, **options: Any) -> AsyncConnectionPool[Any]:
    """A pool with no check, which would double the round trips. A step that fails is repeated."""
    return AsyncConnectionPool(**options)


async def _configure(connection: psycopg.AsyncConnection[Any]) -> None:
    await connection.set_autocommit(True)
    await connection.execute(SET_IDLE_TIMEOUT)
    # If a crash forgets that a job was taken or finished, the job runs once more.
    await connection.execute("SET synchronous_commit = off")
