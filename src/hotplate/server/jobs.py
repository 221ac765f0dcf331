"""A job is "converge this root stack". It is safe to run twice, and resumes from the tables."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from typing import Protocol

from prometheus_client import Counter, Gauge, Histogram

from hotplate.app import Engine, Stop
from hotplate.errors import HotplateError
from hotplate.server import logs
from hotplate.server.chores import Chore
from hotplate.server.identity import Credentials
from hotplate.state.records import IN_PROGRESS
from hotplate.store.database import StoreError, Transaction, after_commit
from hotplate.store.lease import BusyError, FencedError
from hotplate.store.workers import stacks_with_work

logger = logging.getLogger(__name__)

JOBS = Counter("hotplate_jobs", "Jobs that ended in this process.", ["outcome"])
JOBS_RUNNING = Gauge("hotplate_jobs_running", "Jobs under way in this process.")
JOB_SECONDS = Histogram(
    "hotplate_job_seconds",
    "Time that a job took.",
    buckets=(0.05, 0.25, 1, 5, 15, 60, 300, 900, 3600),
)
JOBS_RECOVERED = Counter("hotplate_jobs_recovered", "Jobs queued again, for a silent worker.")

# Takes the ids of a stack and a request. Gives the seconds until the next try, if one is due.
Work = Callable[[str, str | None], float | None]

_SCAN_SECONDS = 5.0
_RETRY_SECONDS = {"handed_over": 0.0, "busy": 1.0, "interrupted": 1.0, "error": 5.0}
_LOG_LEVELS = {"busy": logging.DEBUG, "delivered": logging.DEBUG}


class Jobs(Protocol):
    """Where a process's jobs wait and run: `ThreadJobs` on SQLite, `QueuedJobs` on PostgreSQL."""

    def enqueue(self, transaction: Transaction, stack_id: str) -> None:
        """Have a job run once the transaction, with its operation or message, has committed."""

    def start(self) -> None: ...

    def stop(self) -> None:
        """Return when calls in flight are answered. What is unfinished stays for the next."""

    @property
    def has_died(self) -> bool:
        """Whether this process has stopped taking jobs, without being told to."""


def run_job(
    engine: Engine, credentials: Credentials, stack_id: str, request_id: str | None
) -> float | None:
    """Run one job, and log and count it. Returns the seconds until a next try, if one is due."""
    logs.begin(request_id=request_id, stack_id=stack_id)
    began, state = time.monotonic(), None
    try:
        with JOBS_RUNNING.track_inprogress():
            outcome, state = _converge(engine, credentials, stack_id)
    except BusyError:
        outcome = "busy"
    except HotplateError as error:
        outcome = "interrupted" if isinstance(error, StoreError | FencedError) else "error"
        logger.warning("job will be tried again", extra=logs.facts(cause=error.message))
    except Exception:
        outcome = "error"
        logger.exception("job will be tried again")
    seconds = time.monotonic() - began
    JOBS.labels(outcome).inc()
    JOB_SECONDS.observe(seconds)
    facts = logs.facts(outcome=outcome, state=state, seconds=round(seconds, 3))
    logger.log(_LOG_LEVELS.get(outcome, logging.INFO), "job ended", extra=facts)
    return _RETRY_SECONDS.get(outcome)


def _converge(engine: Engine, credentials: Credentials, stack_id: str) -> tuple[str, str | None]:
    """How the job ended, and the state in which it left the stack."""
    if (operation := engine.store.unfinished(stack_id)) is None:
        engine.deliver(stack_id, credentials.transport)
        return "delivered", None
    logger.info("job started", extra=logs.facts(action=operation.action))
    outcome = engine.converge(stack_id, credentials.transport)
    if outcome.stop is Stop.HANDED_OVER or outcome.stack.status == IN_PROGRESS:
        return "handed_over", outcome.stack.state
    return outcome.stack.status.lower(), outcome.stack.state


class ThreadJobs:
    """Jobs inside this process. The record of the operation is all the queue that it needs.

    Each stack gets a thread, since a pool would fill up with stacks that wait for their guests.
    A job that must be tried again is found by the next scan.
    """

    has_died = False

    def __init__(self, engine: Engine, work: Work) -> None:
        self._engine, self._work = engine, work
        self._threads: dict[str, threading.Thread] = {}
        self._wanted: dict[str, str | None] = {}  # by stack, the request that asked last
        self._lock = threading.Lock()
        self._stopped = False
        self._scanner = Chore("looking for unfinished stacks", _SCAN_SECONDS, self._scan)

    def enqueue(self, transaction: Transaction, stack_id: str) -> None:
        after_commit(transaction, lambda: self._schedule(stack_id))

    def start(self) -> None:
        self._scanner.start()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            threads = list(self._threads.values())
        self._engine.stop(Stop.HANDED_OVER)
        self._scanner.stop()
        for thread in threads:
            thread.join()

    def _schedule(self, stack_id: str) -> None:
        with self._lock:
            self._wanted[stack_id] = logs.request_id()
            if stack_id not in self._threads and not self._stopped:
                thread = threading.Thread(target=self._run, args=[stack_id], name=stack_id)
                thread.start()
                self._threads[stack_id] = thread
        self._engine.wake(stack_id)

    def _run(self, stack_id: str) -> None:
        while True:
            with self._lock:
                if stack_id not in self._wanted or self._stopped:
                    del self._threads[stack_id]
                    return
                request_id = self._wanted.pop(stack_id)
            self._work(stack_id, request_id)

    def _scan(self) -> None:
        for stack_id in stacks_with_work(self._engine.store.database):
            if stack_id not in self._threads:
                self._schedule(stack_id)
