"""What every request and job of one process shares."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from hotplate.app import Engine, PreparedOperation, check_cloud
from hotplate.cloud.transport import Transport
from hotplate.errors import HotplateError
from hotplate.server.chores import housekeeping
from hotplate.server.config import Config
from hotplate.server.identity import Authority, Caller, Credentials
from hotplate.server.jobs import Jobs, ThreadJobs, run_job
from hotplate.state.options import Author
from hotplate.state.records import DELETE, Stack, storable
from hotplate.store.counts import Counted, count_in_project
from hotplate.store.database import Transaction
from hotplate.store.store import StalePlanError, Store

_ATTEMPTS = 8


class QuotaError(HotplateError):
    """The project would have more of something than it may."""


@dataclass
class Service:
    """The engine, the authority and the jobs of one process, and the way to start an operation."""

    config: Config
    engine: Engine
    authority: Authority
    credentials: Credentials
    jobs: Jobs

    @classmethod
    def assemble(cls, config: Config, engine: Engine, authority: Authority) -> Service:
        engine.store.vault.key  # noqa: B018 (a server without its key is refused at the start)
        credentials = Credentials(engine.store, authority)
        work, database = partial(run_job, engine, credentials), engine.store.database
        if database.is_sqlite:
            jobs: Jobs = ThreadJobs(engine, work)
        else:
            from hotplate.server.worker import QueuedJobs

            jobs = QueuedJobs(engine, work, config.jobs_at_once)
        return cls(config, engine, authority, credentials, jobs)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Work jobs, if this process is to. What is unfinished at the end is handed over."""
        if not self.config.work_jobs:
            yield
            return
        with housekeeping(self.config, self.store.database, self.authority):
            self.jobs.start()
            try:
                yield
            finally:
                self.jobs.stop()

    @property
    def store(self) -> Store:
        return self.engine.store

    def transport(self, caller: Caller, stack: Stack | None = None) -> Transport:
        """The cloud as the caller; for an administrator from outside, as the stack's owner."""
        if stack is None or caller.project_id == stack.project_id:
            return self.authority.transport(caller.grant, caller.project_id)
        return self.credentials.transport(stack)

    def operate(
        self,
        caller: Caller,
        stack: Stack | None,
        prepare: Callable[[Any, Transport], PreparedOperation],
    ) -> Stack:
        """Record an operation and start its job. `prepare` is given the stack as it then is."""
        transport = self.transport(caller, stack)
        if stack is not None:
            check_cloud(stack, transport.identity)
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._submit(caller, prepare(stack, transport))
            except StalePlanError:
                assert stack is not None
                if (stack := self.store.stack(stack.id)).deleted_at is not None:
                    raise
        return self._submit(caller, prepare(stack, transport))

    def _submit(self, caller: Caller, prepared: PreparedOperation) -> Stack:
        # A reader may start a check, and must not leave the stack with a reader's rights.
        owns = caller.project_id == prepared.stack.project_id and "member" in caller.roles
        grant = self.authority.delegate(caller) if owns else None
        author = Author(user=storable(caller.user_name))
        prepared = prepared._replace(options=prepared.options.evolve(author=author))
        with self.store.database.writing() as connection:
            stack = self.engine.submit(connection, prepared)
            if grant is not None:
                self.credentials.keep(connection, stack.id, grant)
            self.jobs.enqueue(connection, stack.id)
            if not prepared.stack.version:
                self.enforce_quota(connection, stack.project_id, "stacks")
            if prepared.action != DELETE:
                self.enforce_quota(connection, stack.project_id, "operations")
        return stack

    def enforce_quota(self, transaction: Transaction, project_id: str, what: Counted) -> None:
        """Raise `QuotaError` if the one that this transaction has just added is one too many."""
        setting = f"max_{what}_per_project"
        own = self.config.projects.get(project_id, {})
        most = own.get(setting, getattr(self.config, setting))
        if most and count_in_project(self.store.database, transaction, project_id, what) > most:
            noun = "operations under way" if what == "operations" else what.replace("_", " ")
            raise QuotaError(
                f"The project has as many {noun} as it may: the limit {setting} is {most:,}."
            )
