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
from functools import partial
from typing import cast

import psycopg
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status

from hotplate.app import Engine, Stop
from hotplate.server import logs
from hotplate.server.jobs import JOBS_RECOVERED, Work
from hotplate.store import queue
from hotplate.store.database import StoreError, Transaction
from hotplate.store.lease import LEASE_SECONDS

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.5  # for jobs that become due; a new one is announced
_HEARTBEAT_SECONDS = 2.0
_RECOVERY_SECONDS = 2.0
_CLEAN_UP_SECONDS = 4.0
_LARGEST_FETCH = 16
_FORGET_SECONDS = 3600  # a silent worker


class QueuedJobs:
    """Jobs on PostgreSQL. An event loop talks to the queue, and each job blocks a thread."""

    def __init__(self, engine: Engine, work: Work, capacity: int) -> None:
        self._engine, self._database = engine, engine.store.database
        self._work, self._capacity = work, capacity
        queue.prepare_queue(self._database)
        self._queue = queue.Queue(self._database)
        self._threads = ThreadPoolExecutor(capacity, "job")
        self._thread = threading.Thread(target=self._run, name="queue")
        self._woken = asyncio.Event()
        self._running: dict[asyncio.Task[None], Job] = {}
        self._worker_id: int | None = None
        self._stopping = self._in_outage = self.has_died = False

    def enqueue(self, transaction: Transaction, stack_id: str) -> None:
        queue.defer(transaction, stack_id, logs.request_id())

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
        await self._queue.connector.open_async()
        async with asyncio.TaskGroup() as tasks:
            background = [
                tasks.create_task(self._repeat(self._send_heartbeat, _HEARTBEAT_SECONDS)),
                tasks.create_task(self._repeat(self._listen, queue.RECONNECT_SECONDS)),
                tasks.create_task(self._repeat(self._clean_up, _CLEAN_UP_SECONDS)),
            ]
            await self._take_jobs(tasks)
            if self._running:
                await asyncio.wait(self._running)
            for task in background:
                task.cancel()
        if self._worker_id is not None:
            with self._outage_noted():
                await self._queue.unregister_worker(self._worker_id)
        await self._queue.connector.close_async()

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
            if not self._in_outage:
                logger.warning(
                    "cannot use the queue", extra=logs.facts(cause=queue.cause_of(error))
                )
            self._in_outage = True
            if isinstance(error.__cause__, psycopg.errors.ForeignKeyViolation):
                self._worker_id = None  # the others have forgotten us

    async def _send_heartbeat(self) -> None:
        if self._worker_id is not None:
            await self._queue.update_heartbeat(self._worker_id)
            if self._in_outage:
                logger.info("the queue is back")
                self._in_outage = False

    async def _listen(self) -> None:
        async def heard(*, channel: str, payload: str) -> None:
            self._woken.set()
            self._engine.wake(payload)

        await self._queue.connector.listen_notify(heard, [queue.CHANNEL])

    async def _take_jobs(self, tasks: asyncio.TaskGroup) -> None:
        next_recovery, batch_size = 0.0, 2
        while not self._stopping:
            self._woken.clear()
            with self._outage_noted():
                if self._worker_id is None:
                    self._worker_id = await self._queue.register_worker()
                worker_id = self._worker_id
                if time.monotonic() > next_recovery:
                    await self._recover_jobs(worker_id)
                    next_recovery = time.monotonic() + _RECOVERY_SECONDS
                most = min(batch_size, self._capacity - len(self._running))
                fetched = await self._queue.fetch_jobs(worker_id, most)
                for job in fetched:
                    task = tasks.create_task(self._perform(job))
                    self._running[task] = job
                    task.add_done_callback(self._make_room)
                # It starts small, so that a few jobs are spread over the workers.
                if len(fetched) == batch_size:
                    batch_size = min(2 * batch_size, _LARGEST_FETCH)
                    continue
            batch_size = 2
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), _POLL_SECONDS)

    def _make_room(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self._woken.set()  # the stack's next job may have been waiting for this one

    async def _perform(self, job: Job) -> None:
        assert job.lock is not None
        work = partial(self._work, job.lock, cast(str | None, job.task_kwargs.get("request_id")))
        delay = await asyncio.get_running_loop().run_in_executor(self._threads, work)
        with self._outage_noted():  # `_recover_jobs` finds a job that is left open
            if delay is None:
                await self._queue.remove_job(job)
            else:
                await self._queue.replace_jobs([job], delay)

    async def _recover_jobs(self, worker_id: int) -> None:
        """Queue again the jobs of silent workers, and those that this one has dropped.

        It never runs during a fetch, so a job of ours that is not running has been dropped.
        """
        running = {job.id for job in self._running.values()}
        ours = await self._queue.list_jobs_async(status=Status.DOING.value, worker_id=worker_id)
        stalled = await self._queue.get_stalled_jobs(seconds_since_heartbeat=LEASE_SECONDS)
        left = [job for job in (*ours, *stalled) if job.id not in running]
        if left and (count := await self._queue.replace_jobs(left)):
            logger.warning("jobs queued again", extra=logs.facts(jobs=count))
            JOBS_RECOVERED.inc(count)

    async def _clean_up(self) -> None:
        await self._queue.end_stuck_sessions()
        await self._queue.prune_stalled_workers(_FORGET_SECONDS)
        await asyncio.to_thread(queue.defer_missing_jobs, self._database)
