"""Takes jobs from the queue, and takes over those of workers that have gone silent.

It drives Procrastinate's job manager itself. Procrastinate's own worker stops when the database
restarts, and leaves a job that was queued behind a lock, or during a fetch, to its next poll.
"""

from __future__ import annotations

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
import sqlalchemy as sa
from procrastinate import PsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from psycopg_pool import AsyncConnectionPool

from hotplate.engine.engine import Engine
from hotplate.engine.runtime.cancellation import Stop
from hotplate.server import logs, queue
from hotplate.server.jobs import Work, stacks_with_work
from hotplate.server.metrics import JOBS_RECOVERED
from hotplate.store.database import APPLICATION, IDLE_TRANSACTION_SECONDS, StoreError
from hotplate.store.lease import LEASE_SECONDS, is_free
from hotplate.store.tables import stacks

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.5  # for jobs that become due; a new one is announced
_HEARTBEAT_SECONDS = 2.0
_SWEEP_SECONDS = 2.0
_TIDY_SECONDS = 4.0
_LARGEST_FETCH = 16
_FORGET_SECONDS = 3600  # a silent worker
_RECONNECT_SECONDS = 1.0

# PostgreSQL's own timeout spares a client that is paused in the middle of a batch of statements.
_END_STUCK_SESSIONS = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
    AND application_name = '{APPLICATION}' AND state = 'active' AND wait_event = 'ClientRead'
    AND state_change < now() - interval '{IDLE_TRANSACTION_SECONDS} seconds'
"""


class QueuedJobs:
    """An event loop in one thread talks to the queue. Each job blocks a thread of its own."""

    def __init__(self, engine: Engine, work: Work, capacity: int) -> None:
        self._engine, self._database = engine, engine.store.database
        self._work, self._capacity = work, capacity
        queue.prepare_queue(self._database)
        self._connector = PsycopgConnector(
            pool_factory=_unchecked_pool,
            kwargs=self._database.connection_options(),
            configure=_configure,
            min_size=0,
            max_size=4,
            timeout=5,
            reconnect_timeout=_RECONNECT_SECONDS,  # else its pauses grow, and outlast the outage
        )
        self._manager = queue.Queue(self._connector)
        self._threads = ThreadPoolExecutor(capacity, "job")
        self._thread = threading.Thread(target=self._run, name="queue")
        self._woken = asyncio.Event()
        self._running: dict[asyncio.Task[None], Job] = {}
        self._worker_id: int | None = None
        self._stopping = self._cut_off = self.has_died = False

    def enqueue(self, connection: sa.Connection, stack_id: str) -> None:
        queue.defer(connection, stack_id, logs.request_id())

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._engine.stop(Stop.HANDED_OVER)
        self._thread.join()
        self._threads.shutdown()

    def _run(self) -> None:
        try:
            asyncio.run(self._serve())
        except Exception:
            logger.exception("this process has stopped taking jobs")
            self.has_died = True
            self._engine.stop(Stop.HANDED_OVER)

    async def _serve(self) -> None:
        await self._connector.open_async()
        async with asyncio.TaskGroup() as tasks:
            errands = [
                tasks.create_task(self._repeat(self._beat, _HEARTBEAT_SECONDS)),
                tasks.create_task(self._repeat(self._listen, _RECONNECT_SECONDS)),
                tasks.create_task(self._repeat(self._tidy, _TIDY_SECONDS)),
            ]
            await self._take_jobs(tasks)
            if self._running:
                await asyncio.wait(self._running)
            for errand in errands:
                errand.cancel()
        if self._worker_id is not None:
            with self._outage_noted():
                await self._manager.unregister_worker(self._worker_id)
        await self._connector.close_async()

    async def _repeat(self, step: Callable[[], Awaitable[None]], seconds: float) -> None:
        while True:
            with self._outage_noted():
                await step()
            await asyncio.sleep(seconds)

    @contextmanager
    def _outage_noted(self) -> Iterator[None]:
        try:
            yield
        except (ConnectorException, StoreError) as error:
            if not self._cut_off:
                logger.warning(
                    "cannot use the queue", extra=logs.facts(cause=queue.cause_of(error))
                )
            self._cut_off = True
            if isinstance(error.__cause__, psycopg.errors.ForeignKeyViolation):
                self._worker_id = None  # the others have forgotten us

    async def _beat(self) -> None:
        if self._worker_id is not None:
            await self._manager.update_heartbeat(self._worker_id)
            if self._cut_off:
                logger.info("the queue is back")
                self._cut_off = False

    async def _listen(self) -> None:
        async def heard(*, channel: str, payload: str) -> None:
            self._woken.set()
            self._engine.wake(payload)

        await self._connector.listen_notify(heard, [queue.CHANNEL])

    async def _take_jobs(self, tasks: asyncio.TaskGroup) -> None:
        next_sweep, appetite = 0.0, 2
        while not self._stopping:
            self._woken.clear()
            with self._outage_noted():
                if self._worker_id is None:
                    self._worker_id = await self._manager.register_worker()
                worker_id = self._worker_id
                if time.monotonic() > next_sweep:
                    await self._sweep(worker_id)
                    next_sweep = time.monotonic() + _SWEEP_SECONDS
                most = min(appetite, self._capacity - len(self._running))
                fetched = await self._manager.fetch_jobs(worker_id, most)
                for job in fetched:
                    task = tasks.create_task(self._perform(job))
                    self._running[task] = job
                    task.add_done_callback(self._make_room)
                # It starts small, so that a few jobs are spread over the workers.
                if len(fetched) == appetite:
                    appetite = min(2 * appetite, _LARGEST_FETCH)
                    continue
            appetite = 2
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), _POLL_SECONDS)

    def _make_room(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self._woken.set()  # the stack's next job may have been waiting for this one

    async def _perform(self, job: Job) -> None:
        subject: Any = job.lock, job.task_kwargs.get("request_id")
        loop = asyncio.get_running_loop()
        delay = await loop.run_in_executor(self._threads, self._work, *subject)
        with self._outage_noted():  # a job that is left open is found by the deletion
            await (self._finish(job) if delay is None else self._manager.replace_jobs([job], delay))

    async def _finish(self, job: Job) -> None:
        try:
            await self._manager.finish_job(job, Status.SUCCEEDED, delete_job=True)
        except ConnectorException as error:
            if not isinstance(
                error.__cause__, psycopg.errors.RaiseException
            ):  # a deletion was first
                raise

    async def _sweep(self, worker_id: int) -> None:
        """It never runs during a fetch, so a job of ours that is not running has been dropped."""
        running = {job.id for job in self._running.values()}
        ours = await self._manager.list_jobs_async(status=Status.DOING.value, worker_id=worker_id)
        stalled = await self._manager.get_stalled_jobs(seconds_since_heartbeat=LEASE_SECONDS)
        left = [job for job in (*ours, *stalled) if job.id not in running]
        if left and (count := await self._manager.replace_jobs(left)):
            logger.warning("jobs queued again", extra=logs.facts(jobs=count))
            JOBS_RECOVERED.inc(count)

    async def _tidy(self) -> None:
        await self._connector.execute_query_async(_END_STUCK_SESSIONS)
        await self._manager.prune_stalled_workers(_FORGET_SECONDS)
        await asyncio.to_thread(self._queue_the_rest)

    def _queue_the_rest(self) -> None:
        """The command line records operations and messages with no job."""
        open_job = sa.exists().where(
            queue.jobs.c.lock == stacks.c.id,
            sa.text("procrastinate_jobs.status IN ('todo', 'doing')"),
        )
        for stack_id in stacks_with_work(self._engine, is_free(self._database), ~open_job):
            with self._database.writing() as connection:
                queue.defer(connection, stack_id, None)


def _unchecked_pool(check: object, **options: Any) -> AsyncConnectionPool[Any]:
    """A check would double every round trip, and each step here is repeated if it fails."""
    return AsyncConnectionPool(**options)


async def _configure(connection: psycopg.AsyncConnection[Any]) -> None:
    await connection.set_autocommit(True)
    # If a crash forgets that a job was taken or finished, the job runs once more.
    await connection.execute("SET synchronous_commit = off")
