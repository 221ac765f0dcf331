"""Runs one operation: watches the inbox and the clock, and records how it ended."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from hotplate.cloud.deadlines import PATIENCE, duration
from hotplate.engine.context import OperationContext
from hotplate.engine.operations import adopt, converge, delete, lifecycle, snapshot
from hotplate.engine.operations.scale import SCALE, report_scaling
from hotplate.engine.preparing.going_back import back_to
from hotplate.engine.preparing.readers import Readers
from hotplate.engine.reading.outputs import known_outputs, recorded_root
from hotplate.engine.runtime.cancellation import Halted, Stop
from hotplate.engine.runtime.fencing import (
    IN_FLIGHT,
    LATE_WRITE,
    report_late_writes,
    withdraw_strays,
)
from hotplate.engine.runtime.twins import remove_twins
from hotplate.engine.signaling.guests import note_refusal, take_signal
from hotplate.engine.signaling.refresh import refresh_metadata, refresh_outputs
from hotplate.errors import HotplateError
from hotplate.plan.state_values import LiveValues, Stale
from hotplate.state.options import Earlier, PlanOptions
from hotplate.state.records import (
    CHECK,
    COMPLETE,
    CONVERGING,
    CREATE,
    FAILED,
    ROLLBACK,
    UPDATE,
    Action,
    Failure,
    Message,
    Operation,
    Stack,
    Status,
)
from hotplate.state.resources import ResourceState
from hotplate.store.database import StoreError, Transaction
from hotplate.store.lease import FencedError

_OPERATIONS: Mapping[Action, Callable[[OperationContext], Awaitable[None]]] = {
    "CREATE": converge.converge,
    "UPDATE": converge.converge,
    "ROLLBACK": converge.converge,
    "RESTORE": converge.converge,
    "ADOPT": adopt.adopt,
    "DELETE": delete.delete_stack,
    "SUSPEND": lifecycle.suspend,
    "RESUME": lifecycle.resume,
    "CHECK": lifecycle.check,
    "SNAPSHOT": snapshot.take_snapshot,
    "DELETE_SNAPSHOT": snapshot.delete_snapshot,
}
CANCELLATIONS = {
    "cancel": Stop.CANCELLED,
    "cancel-and-roll-back": Stop.CANCELLED_WITH_ROLLBACK,
    "cancel-gently": None,  # what is under way in the cloud may finish
}

_TICK_SECONDS = 0.1  # after which a change that nobody waits for is committed
_FAILURES_KEPT = 20  # with the operation; events tell of the rest


class Outcome(NamedTuple):
    """How an operation ended."""

    stack: Stack
    failures: Sequence[Failure] = ()  # the root cause first
    stop: Stop | None = None

    @property
    def succeeded(self) -> bool:
        return not self.failures and self.stop is None


class Run:
    """One operation in this process, from its first look at the inbox to its last commit."""

    def __init__(
        self, context: OperationContext, operation: Operation | None, look_seconds: float
    ) -> None:
        """With no operation, it only delivers what is in the inbox."""
        self.context, self._operation, self._look_seconds = context, operation, look_seconds
        self._tick: asyncio.TimerHandle | None = None
        self._woken = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None

    def wake(self) -> None:
        """Have the run look at its inbox now. Safe in another thread, and in a signal handler."""
        if self._loop is not None:
            with suppress(RuntimeError):  # the loop has just closed
                self._loop.call_soon_threadsafe(self._woken.set)

    async def perform(self) -> None:
        """Leaves the last changes in the journal, to be committed with the operation's end."""
        self._loop = asyncio.get_running_loop()
        await self._read_inbox()
        if self._operation is not None and self.context.cancellation.stop is None:
            await self._supervise(self._operation)

    async def _supervise(self, operation: Operation) -> None:
        context, cancellation = self.context, self.context.cancellation
        work = asyncio.create_task(self._work(operation))
        work.add_done_callback(lambda _: self._woken.set())
        timeout, now = context.options.timeout, asyncio.get_running_loop().time
        deadline, events = now() + (timeout or PATIENCE), 0
        if timeout:
            context.host.cloud.patience = math.inf  # the user has said how long the work may take
        pace = context.store.database.pace_seconds
        if pace < _TICK_SECONDS:  # else a change that nobody waits for goes with the next look
            context.journal.on_change = self._commit_soon
        while not work.done() and cancellation.stop is None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), max(self._look_seconds, pace))
            if work.done():
                break
            self._woken.clear()
            context.journal.keep_up()  # first, since a bucket's commit brings the inbox up to date
            await self._read_inbox()
            has_progressed = context.reporter.events_emitted > events or context.host.long_waits
            if has_progressed and not timeout:
                deadline, events = now() + PATIENCE, context.reporter.events_emitted
            if now() > deadline:
                await context.waits.report_silence()
                cancellation.request_stop(Stop.TIMED_OUT)
        await _drain()
        if not work.cancelled() and work.result() and cancellation.error is None:
            cancellation.stop = None  # it came too late to stop anything

    def _commit_soon(self) -> None:
        if self._tick is None and self._loop is not None and self._loop.is_running():
            self._tick = self._loop.call_later(_TICK_SECONDS, self._commit)

    def _commit(self) -> None:
        self._tick = None
        self.context.journal.commit()
        if self.context.cancellation.stop is not None:
            self._woken.set()

    async def _work(self, operation: Operation) -> bool:
        context, succeeded = self.context, False
        try:
            with suppress(Halted):
                await _OPERATIONS[operation.action](context)
                succeeded = True
            if operation.action != CHECK and not context.options.abandon:
                await remove_twins(context.host)
        except Exception as error:
            context.reporter.record_failure(error, operation.action, None, None)
            return False
        return succeeded

    async def _read_inbox(self) -> None:
        context = self.context
        try:
            latest, messages = context.store.read_inbox(context.stack.id)
        except Exception as error:
            context.cancellation.break_off(error)
            return
        if self._operation is not None and latest != self._operation.number:
            context.cancellation.request_stop(Stop.SUPERSEDED)
        for message in messages:
            if message.kind in CANCELLATIONS:
                # It stays until the operation has ended, so that a crash cannot undo it.
                if self._operation is not None and message.target == self._operation.number:
                    if why := CANCELLATIONS[message.kind]:
                        context.cancellation.request_stop(why)
                    else:
                        context.cancellation.wind_down()
                if message.target >= latest:
                    continue
            elif message.kind == SCALE:
                continue  # it begins an operation of its own, once this one has ended
            elif message.kind == LATE_WRITE:
                continue  # it waits for the next plan
            elif (row := context.state.rows.get(message.target)) is not None:
                await self._act_on(message, row)
            context.journal.pending.consumed.append(message.id)
        if self._operation is None and (
            signalled := {m.target for m in messages if m.kind == "signal"}
        ):
            await self._refresh_at_rest(signalled)
        if context.journal.pending.consumed:
            context.journal.commit()
            context.cancellation.notify()

    async def _act_on(self, message: Message, row: ResourceState) -> None:
        """Act on a message about one resource, between the steps of any operation."""
        if message.kind == "clear-hook":
            self.context.hooks.clear(row, message.payload)
        elif message.kind == "refusal":
            await note_refusal(self.context.host, row, message.payload)
        else:
            await take_signal(self.context.host, row, message.payload)

    async def _refresh_at_rest(self, signalled: set[int]) -> None:
        """A signal that comes after its wait has ended still changes the wait's data."""
        stack = self.context.stack
        if stack.status == COMPLETE and stack.revision == stack.good_revision:
            await refresh_outputs(self.context.host, Stale.NONE)
            for row in filter(None, map(self.context.state.rows.get, signalled)):
                with suppress(HotplateError):  # the next update brings it, and the signal is kept
                    await refresh_metadata(self.context.host, row.address)

    def conclude(self, release: Callable[[Transaction], None] | None) -> Outcome:
        """Commit the end of the operation, with the rollback that follows it, if one does."""
        context, cancellation, operation = self.context, self.context.cancellation, self._operation
        stack, ends = context.stack, cancellation.stop is None or cancellation.stop.ends_operation
        if operation is not None and ends:
            ended = self._ending(operation)
            rollback = self._rollback_after(ended)
            if rollback is not None and (objection := self._objection_to_rollback(ended)):
                rollback, reason = None, f"{ended.reason}. It is not rolled back, since {objection}"
                ended = ended._replace(reason=reason)

            def finish(connection: Transaction) -> None:
                nonlocal stack
                if (finished := context.store.finish(connection, context.stack, ended)) is not None:
                    stack = finished
                    if rollback is not None:
                        revision = stack.good_revision or stack.revision
                        stack = context.store.begin(connection, stack, ROLLBACK, revision, rollback)
                if release is not None and stack.operation == ended.number:
                    release(connection)

            context.journal.commit(finish)
        else:
            context.journal.commit()
        if isinstance(cancellation.error, FencedError | StoreError):
            if context.fenced.has_written:
                under_way = (
                    row for row in context.state.rows.values() if row.intent or row.released
                )
                fenced = isinstance(cancellation.error, FencedError)
                rows = [*under_way, *context.journal.lost]
                report_late_writes(context.store, context.fenced.lease, rows, fenced=fenced)
            asyncio.run(withdraw_strays(context.host, context.fenced))
        if cancellation.error is not None:
            raise cancellation.error
        return Outcome(stack, cancellation.failures, cancellation.stop)

    def _ending(self, operation: Operation) -> Operation:
        context, cancellation, action = self.context, self.context.cancellation, operation.action
        follows_revision = action in CONVERGING and not context.options.empty
        status: Status
        if not cancellation.halted:
            status, reason = COMPLETE, f"Stack {action} completed successfully"
            if follows_revision:
                good = {"good_revision": operation.revision, "good_operation": operation.number}
                context.journal.pending.stack.update(good)
        elif cancellation.failures:
            first = cancellation.failures[0]
            cause = f"{first.address}: {first.message}" if first.address else first.message
            status, reason = FAILED, f"Resource {first.action} failed: {cause}"
        elif cancellation.stop is Stop.TIMED_OUT:
            standstill = f"Timed out: nothing has progressed for {duration(PATIENCE)}"
            status, reason = FAILED, "Timed out" if context.options.timeout else standstill
        else:
            status, reason = FAILED, f"Stack {action} cancelled"
        report_scaling(context, status, reason)
        if cancellation.halted and follows_revision:
            with suppress(HotplateError):
                facts = LiveValues(context.state, context.host.cache)
                root = recorded_root(context.host, context.program, facts)
                context.journal.pending.outputs = known_outputs(context.host, root)
        failures = cancellation.failures[:_FAILURES_KEPT]
        return operation._replace(
            status=status, reason=reason, finished_at=time.time(), failures=failures
        )

    def _rollback_after(self, ended: Operation) -> PlanOptions | None:
        """The options of the automatic rollback, if one is to follow."""
        context, options, cancellation = (
            self.context,
            self.context.options,
            self.context.cancellation,
        )
        cancelled = cancellation.stop is Stop.CANCELLED or cancellation.winding_down
        wanted = options.roll_back_on_failure and cancellation.may_roll_back and not cancelled
        if not (wanted or cancellation.stop is Stop.CANCELLED_WITH_ROLLBACK):
            return None
        if ended.status != FAILED or ended.action not in (CREATE, UPDATE):
            return None
        # It may destroy what the failed operation made, and what that was allowed to destroy.
        given = PlanOptions(timeout=options.timeout, approval=options.approval, undoes=ended.number)
        stack = context.stack
        if stack.good_revision is None:
            return given.evolve(empty=True, earlier=Earlier(0))
        operations = context.store.operations(stack.id, since=stack.good_operation)
        return back_to(stack, operations, context.state, stack.good_operation, given)

    def _objection_to_rollback(self, ended: Operation) -> str | None:
        """Why an automatic rollback must not delete what the operation has made, if it must not."""
        context = self.context
        if not context.cancellation.may_roll_back:
            return "the stacks that read it may already use its new objects"
        # The process that handed the new objects over may have died since.
        readers = Readers(context.store, context.stack)
        if users := readers.using_objects_of(ended.number, context.state):
            return f"its new objects are used by {', '.join(users)}"
        return None


async def _drain() -> None:
    """Cancel every other task, again and again, until the calls in flight have been answered."""
    while others := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in others:
            if task.get_name() != IN_FLIGHT:
                task.cancel()
        await asyncio.wait(others, timeout=_TICK_SECONDS)
