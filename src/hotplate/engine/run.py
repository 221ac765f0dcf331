"""Runs one operation on a site: watches the inbox and the clock, and records how it ended."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import sqlalchemy as sa

from hotplate.engine.actions import MESSAGES, OPERATIONS, refresh_outputs
from hotplate.engine.control import Failure, Halted, Stop
from hotplate.engine.gate import IN_FLIGHT
from hotplate.engine.history import back_to
from hotplate.engine.intents import withdraw_strays
from hotplate.engine.late_writes import LATE_WRITE, report_late_writes
from hotplate.engine.metadata import refresh_metadata
from hotplate.engine.outputs import known_outputs, recorded_root
from hotplate.engine.scaling import SCALE, report_scaling
from hotplate.engine.site import Site
from hotplate.errors import HotplateError
from hotplate.plan.recorded import Observed, Stale
from hotplate.store.database import StoreError
from hotplate.store.directives import Directives, Earlier
from hotplate.store.lease import FencedError
from hotplate.store.records import (
    COMPLETE,
    CONVERGING,
    CREATE,
    FAILED,
    ROLLBACK,
    UPDATE,
    Operation,
    Stack,
)

CANCELLATIONS = {
    "cancel": Stop.CANCELLED,
    "cancel-and-roll-back": Stop.CANCELLED_WITH_ROLLBACK,
    "cancel-gently": None,  # what is under way in the cloud may finish
}

_TICK_SECONDS = 0.1  # after which a change that nobody waits for is committed
_FAILURES_KEPT = 20  # with the operation; events tell of the rest


class Outcome(NamedTuple):
    stack: Stack
    failures: Sequence[Failure] = ()  # the root cause first
    stop: Stop | None = None

    @property
    def succeeded(self) -> bool:
        return not self.failures and self.stop is None


class Run:
    def __init__(self, site: Site, operation: Operation | None, look_seconds: float) -> None:
        """With no operation, it only delivers what is in the inbox."""
        self.site, self._operation, self._look_seconds = site, operation, look_seconds
        self._tick: asyncio.TimerHandle | None = None
        if operation is not None:
            site.directives = operation.options
        self._woken = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None

    def wake(self) -> None:
        """Safe in another thread, and in a signal handler."""
        if self._loop is not None:
            with suppress(RuntimeError):  # the loop has just closed
                self._loop.call_soon_threadsafe(self._woken.set)

    async def perform(self) -> None:
        """Leaves the last changes in the journal, to be committed with the operation's end."""
        self._loop = asyncio.get_running_loop()
        await self._read_inbox()
        if self._operation is not None and self.site.control.stop is None:
            await self._supervise(self._operation)

    async def _supervise(self, operation: Operation) -> None:
        site, control = self.site, self.site.control
        work = asyncio.create_task(self._work(operation))
        work.add_done_callback(lambda _: self._woken.set())
        timeout = site.directives.timeout
        deadline = time.monotonic() + timeout if timeout else float("inf")
        site.journal.on_change = self._commit_soon
        while not work.done() and control.stop is None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), self._look_seconds)
            if work.done():
                break
            self._woken.clear()
            await self._read_inbox()
            if time.monotonic() > deadline:
                await site.guests.board.report_silence()
                control.request_stop(Stop.TIMED_OUT)
            site.journal.commit()
        await _drain()
        if not work.cancelled() and work.result() and control.error is None:
            control.stop = None  # it came too late to stop anything

    def _commit_soon(self) -> None:
        if self._tick is None and self._loop is not None and self._loop.is_running():
            self._tick = self._loop.call_later(_TICK_SECONDS, self._commit)

    def _commit(self) -> None:
        self._tick = None
        self.site.journal.commit()
        if self.site.control.stop is not None:
            self._woken.set()

    async def _work(self, operation: Operation) -> bool:
        try:
            await OPERATIONS[operation.action](self.site)
        except Halted:
            return False
        except Exception as error:
            self.site.blame(error, operation.action, None, None)
            return False
        return True

    async def _read_inbox(self) -> None:
        site = self.site
        try:
            latest, messages = site.store.news(site.stack.id)
        except Exception as error:
            site.control.break_off(error)
            return
        if self._operation is not None and latest != self._operation.number:
            site.control.request_stop(Stop.SUPERSEDED)
        for message in messages:
            if message.kind in CANCELLATIONS:
                # It stays until the operation has ended, so that a crash cannot undo it.
                if self._operation is not None and message.target == self._operation.number:
                    why = CANCELLATIONS[message.kind]
                    site.control.request_stop(why) if why else site.control.wind_down()
                if message.target >= latest:
                    continue
            elif message.kind == SCALE:
                continue  # it begins an operation of its own, once this one has ended
            elif message.kind == LATE_WRITE:
                continue  # it waits for the next plan
            elif (row := site.ledger.rows.get(message.target)) is not None:
                await MESSAGES[message.kind](site, row, message.payload)
            site.journal.pending.consumed.append(message.id)
        if self._operation is None and (
            signalled := {m.target for m in messages if m.kind == "signal"}
        ):
            await self._refresh_at_rest(signalled)
        if site.journal.pending.consumed:
            site.journal.commit()
            site.control.notify()

    async def _refresh_at_rest(self, signalled: set[int]) -> None:
        """A signal that comes after its wait has ended still changes the wait's data."""
        stack = self.site.stack
        if stack.status == COMPLETE and stack.revision == stack.good_revision:
            await refresh_outputs(self.site, Stale.NONE)
            for row in filter(None, map(self.site.ledger.rows.get, signalled)):
                with suppress(HotplateError):  # the next update brings it, and the signal is kept
                    await refresh_metadata(self.site, row.address)

    def conclude(self, release: Callable[[sa.Connection], None] | None) -> Outcome:
        """Commit the end of the operation, with the rollback that follows it, if one does."""
        site, control, operation = self.site, self.site.control, self._operation
        stack, ends = site.stack, control.stop is None or control.stop.ends_operation
        if operation is not None and ends:
            ended = self._ending(operation)
            rollback = self._rollback_after(ended)

            def finish(connection: sa.Connection) -> None:
                nonlocal stack
                if (finished := site.store.finish(connection, site.stack, ended)) is not None:
                    stack = finished
                    if rollback is not None:
                        revision = stack.good_revision or stack.revision
                        stack = site.store.begin(connection, stack, ROLLBACK, revision, rollback)
                if release is not None and stack.operation == ended.number:
                    release(connection)

            site.journal.commit(finish)
        else:
            site.journal.commit()
        if isinstance(control.error, FencedError | StoreError):
            if site.gate.has_written:
                under_way = (row for row in site.ledger.rows.values() if row.intent or row.released)
                fenced = isinstance(control.error, FencedError)
                rows = [*under_way, *site.journal.lost]
                report_late_writes(site.store, site.lease, rows, fenced=fenced)
            asyncio.run(withdraw_strays(site))
        if control.error is not None:
            raise control.error
        return Outcome(stack, control.failures, control.stop)

    def _ending(self, operation: Operation) -> Operation:
        site, control, action = self.site, self.site.control, operation.action
        follows_revision = action in CONVERGING and not site.directives.empty
        if not control.halted:
            status, reason = COMPLETE, f"Stack {action} completed successfully"
            if follows_revision:
                good = {"good_revision": operation.revision, "good_operation": operation.number}
                site.journal.pending.stack.update(good)
        elif control.failures:
            first = control.failures[0]
            cause = f"{first.address}: {first.message}" if first.address else first.message
            status, reason = FAILED, f"Resource {first.action} failed: {cause}"
        else:
            timed_out = control.stop is Stop.TIMED_OUT
            status, reason = FAILED, "Timed out" if timed_out else f"Stack {action} cancelled"
        report_scaling(site, status, reason)
        if control.halted and follows_revision:
            with suppress(HotplateError):
                facts = Observed(site.ledger, site.readings)
                root = recorded_root(site, site.program, facts)
                site.journal.pending.outputs = known_outputs(site, root)
        failures = [each.stored() for each in control.failures[:_FAILURES_KEPT]]
        return operation._replace(
            status=status, reason=reason, finished_at=time.time(), failures=failures
        )

    def _rollback_after(self, ended: Operation) -> Directives | None:
        """The directives of the automatic rollback, if one is to follow."""
        site, directives, control = self.site, self.site.directives, self.site.control
        cancelled = control.stop is Stop.CANCELLED or control.winding_down
        wanted = directives.roll_back_on_failure and not cancelled
        if not (wanted or control.stop is Stop.CANCELLED_WITH_ROLLBACK):
            return None
        if ended.status != FAILED or ended.action not in (CREATE, UPDATE):
            return None
        # It may destroy what the failed operation made, and what that was allowed to destroy.
        told = Directives(
            timeout=directives.timeout, approval=directives.approval, undoes=ended.number
        )
        stack = site.stack
        if stack.good_revision is None:
            return told.evolve(empty=True, earlier=Earlier(0))
        operations = site.store.operations(stack.id, since=stack.good_operation)
        return back_to(stack, operations, site.ledger, stack.good_operation, told)


async def _drain() -> None:
    """Cancel every other task, again and again, until the calls in flight have been answered."""
    while others := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in others:
            if task.get_name() != IN_FLIGHT:
                task.cancel()
        await asyncio.wait(others, timeout=_TICK_SECONDS)
