"""The engine's front door. Every method blocks; an operation runs on an event loop of its own."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from hotplate.check.policies import NO_RULESET, Ruleset
from hotplate.cloud.client import Cloud
from hotplate.cloud.polling import Sleep
from hotplate.cloud.transport import Transport
from hotplate.engine.context import OperationContext
from hotplate.engine.operations.scale import SCALE, begin_scaling
from hotplate.engine.preparing.identity import check_cloud
from hotplate.engine.preparing.prepared import PreparedOperation, check_protection
from hotplate.engine.preparing.preparer import Preparer, check_owned
from hotplate.engine.preparing.readers import check_readers
from hotplate.engine.reading.reader import StateReader, load_state
from hotplate.engine.run import CANCELLATIONS, Outcome, Run
from hotplate.engine.runtime.cancellation import Stop
from hotplate.engine.runtime.fencing import LATE_WRITE, FencedTransport
from hotplate.engine.runtime.handover import Handover
from hotplate.engine.runtime.journal import Listener
from hotplate.engine.signaling.endpoint import SignalEndpoint
from hotplate.errors import ConflictError
from hotplate.language.program import Program
from hotplate.large_values import remembering
from hotplate.limits import Limits
from hotplate.masking import Masker, leaves
from hotplate.state.options import Author, PlanOptions
from hotplate.state.records import ADOPT, Message, Operation, Outputs, Stack
from hotplate.store.database import Transaction
from hotplate.store.lease import BusyError, Lease
from hotplate.store.store import Enqueue, StalePlanError, Store
from hotplate.tree.secrecy import secrecy_of

# A function is asked again for each operation, since a newer one may be another user's.
Access = Transport | Callable[[Stack], Transport]


class Watchers(NamedTuple):
    """Who follows an operation in this process."""

    listener: Listener | None = None  # is given the events as they become durable
    endpoint: SignalEndpoint | None = None  # takes the guests' calls, in place of the engine's own
    handover: Handover | None = None  # the stacks that must be updated before it deletes anything


_NOBODY = Watchers()


class Engine:
    """Records operations on stacks, and runs them. One engine serves many threads."""

    def __init__(
        self,
        store: Store,
        limits: Limits,
        sleep: Sleep = asyncio.sleep,
        endpoint: SignalEndpoint | None = None,
        look_seconds: float = 0.3,
        user: str | None = None,
        ruleset: Ruleset = NO_RULESET,
    ) -> None:
        """An operation looks at its inbox every `look_seconds`, and when it is woken.

        `user` is the author of each operation that names none.
        """
        self.store = store
        self.limits = limits
        self.ruleset = ruleset  # its operator's, which binds every stack
        self.endpoint = endpoint or SignalEndpoint()
        self._sleep, self._look_seconds = sleep, look_seconds
        self._user = user
        self._runs: dict[str, Run] = {}
        self._stopping: Stop | None = None

    def stack(self, name_or_id: str) -> Stack:
        return self.store.named(name_or_id)

    def outputs(self, stack: Stack) -> Outputs:
        """The stored outputs, with every secret one marked."""
        stored = self.store.outputs(stack.id)
        if stored.marks_all or not stored.values:
            return stored
        program = Program(self.store.bundle(stack.id, stack.revision), self.limits)
        finds = Masker(secrecy_of(program).values).finds
        found = (name for name, value in stored.values.items() if any(map(finds, leaves(value))))
        return stored.evolve(secret=list(dict.fromkeys([*stored.secret, *found])))

    def cloud(self, transport: Transport) -> Cloud:
        return Cloud(transport, self._sleep)

    def reader(self, stack: Stack, transport: Transport) -> StateReader:
        """A reader of the stack's objects in the cloud. It needs the key, for their properties."""
        self.store.vault.key  # noqa: B018 (a missing key is refused before any work)
        return StateReader(self.store, stack, load_state(self.store, stack), self.cloud(transport))

    def preparer(self, stack: Stack, transport: Transport) -> Preparer:
        """What checks and plans an operation on the stack, without changing anything."""
        return Preparer(
            self.store, stack, self.cloud(transport), self.limits, self.endpoint, self.ruleset
        )

    # Operations.

    def apply(
        self, prepared: PreparedOperation, transport: Transport, watchers: Watchers = _NOBODY
    ) -> Outcome:
        """Record the operation and see it through, or refuse if another process is at work."""
        with Lease(self.store.database, prepared.stack.id) as lease:
            with self.store.database.writing() as connection:
                if prepared.stack.version:
                    lease.take(connection)
                stack = self.submit(connection, prepared)
                if not prepared.stack.version:
                    lease.take(connection)
            # The plan's rows are still true if nobody has held the lease since they were read.
            read = prepared.stack
            untouched = read.lease_owner is None and lease.epoch == read.lease_epoch + 1
            if not untouched or prepared.options.moves:
                prepared = prepared._replace(state=None)
            outcome = self._work(lease, stack, transport, watchers, prepared)
        self.deliver(stack.id, transport, watchers._replace(listener=None))
        return outcome

    def submit(self, connection: Transaction, prepared: PreparedOperation) -> Stack:
        """Record the operation, for `converge`. It supersedes one that is under way."""
        stack, action, source, options, *_ = prepared
        if action != ADOPT:
            check_owned(stack)
        check_protection(prepared)
        check_readers(connection, prepared)
        author = options.author or Author()
        options = options.evolve(author=author.evolve(user=author.user or self._user))
        return self.store.begin(connection, stack, action, source, options)

    def converge(self, stack_id: str, transport: Access, watchers: Watchers = _NOBODY) -> Outcome:
        """Finish whatever is recorded for the stack, or raise `BusyError`. Safe to run twice."""
        with self._lease(stack_id) as (lease, stack):
            outcome = self._work(lease, stack, transport, watchers)
        self.deliver(stack_id, transport, watchers._replace(listener=None))
        return outcome

    def _work(
        self,
        lease: Lease,
        stack: Stack,
        transport: Access,
        watchers: Watchers,
        prepared: PreparedOperation | None = None,
    ) -> Outcome:
        """Run operations until none is unfinished: a rollback or a newer one can follow."""
        outcome, operation = Outcome(stack), self.unfinished(stack)
        while True:
            while operation is not None and operation.number != stack.operation:
                # It was recorded after the stack was read, and may bring another revision.
                stack, prepared = self.store.stack(stack.id), None
                operation = self.unfinished(stack)
            context = self._context(lease, stack, transport, watchers, operation, prepared)
            last = self._run(context, operation, lease.release)
            outcome = Outcome(
                last.stack, [*outcome.failures, *last.failures], outcome.stop or last.stop
            )
            if lease.released or last.stop is Stop.HANDED_OVER:
                return outcome
            stack, prepared = self.store.stack(stack.id), None
            if (operation := self.unfinished(stack)) is None:
                return outcome._replace(stack=stack)

    def _run(
        self,
        context: OperationContext,
        operation: Operation | None,
        release: Callable[[Transaction], None] | None = None,
    ) -> Outcome:
        run = self._runs[context.stack.id] = Run(context, operation, self._look_seconds)
        try:
            if self._stopping is not None:
                context.cancellation.request_stop(self._stopping)
            with remembering():
                asyncio.run(run.perform())
                return run.conclude(release)
        finally:
            if self._runs.get(context.stack.id) is run:
                del self._runs[context.stack.id]

    def unfinished(self, stack: Stack) -> Operation | None:
        return self.store.unfinished(stack.id)

    @contextmanager
    def _lease(self, stack_id: str) -> Iterator[tuple[Lease, Stack]]:
        with Lease(self.store.database, stack_id) as lease:
            with self.store.database.writing() as connection:
                stack = lease.take(connection)
            yield lease, stack

    def _context(
        self,
        lease: Lease,
        stack: Stack,
        transport: Access,
        watchers: Watchers = _NOBODY,
        operation: Operation | None = None,
        prepared: PreparedOperation | None = None,
    ) -> OperationContext:
        """The context for one run, which takes over what `prepared` has already loaded."""
        if callable(transport):
            transport = transport(stack)
        check_cloud(stack, transport.identity)
        fenced, known = FencedTransport(transport, lease), prepared and prepared.program
        state = (prepared and prepared.state) or load_state(self.store, stack)

        def program() -> Program:
            return known or Program(self.store.bundle(stack.id, stack.revision), self.limits)

        reader = StateReader(self.store, stack, state, self.cloud(fenced))
        options = operation.options if operation else PlanOptions()
        endpoint = watchers.endpoint or self.endpoint
        context = OperationContext.open(
            reader, fenced, options, program, endpoint, watchers.listener, self.ruleset
        )
        # It is for the operation that was prepared, and not for a rollback that follows.
        return replace(context, handover=watchers.handover) if prepared else context

    @contextmanager
    def editing(self, stack_id: str, transport: Transport) -> Iterator[OperationContext]:
        """Change rows outside any operation. All of it is committed when the block ends."""
        with self._lease(stack_id) as (lease, stack):
            context = self._context(lease, stack, transport)
            check_owned(context.stack)
            yield context
            context.journal.commit(lambda connection: self.store.void_plans(connection, stack_id))
            if context.cancellation.error is not None:
                raise context.cancellation.error

    # Messages to whoever holds the lease.

    def send(
        self,
        stack_id: str,
        kind: str,
        target: int,
        payload: Any = None,
        enqueue: Enqueue | None = None,
    ) -> None:
        """Store a message durably. Then `deliver` it, in case nobody is at work."""
        self.store.enqueue(stack_id, kind, target, payload, enqueue)
        self.wake(stack_id)

    def deliver(self, stack_id: str, transport: Access, watchers: Watchers = _NOBODY) -> None:
        """Act on the inbox, unless a living holder of the lease will. No operation is resumed,
        but one that a scaling policy's signal begins is seen through.
        """
        while self._has_messages(stack_id):
            try:
                with self._lease(stack_id) as (lease, stack):
                    context = self._context(lease, stack, transport, watchers)
                    self._run(context, None)
                    if (message := self._next_scaling(stack_id)) is None:
                        continue
                    with suppress(StalePlanError):  # a user's operation has come first
                        if scaling := begin_scaling(context, message):
                            self._work(lease, scaling, transport, watchers)
            except BusyError:
                return

    def _has_messages(self, stack_id: str) -> bool:
        kinds = {each.kind for each in self.store.read_inbox(stack_id)[1]} - {
            *CANCELLATIONS,
            LATE_WRITE,
        }
        return self._next_scaling(stack_id) is not None if kinds == {SCALE} else bool(kinds)

    def _next_scaling(self, stack_id: str) -> Message | None:
        message = next(
            (each for each in self.store.read_inbox(stack_id)[1] if each.kind == SCALE), None
        )
        if message is None or self._stopping or self.store.unfinished(stack_id):
            return None
        return message

    def cancel(self, stack: Stack, *, roll_back: bool = False) -> None:
        """Ask the unfinished operation to stop. If its process is dead, `converge` ends it."""
        if (operation := self.unfinished(stack)) is None:
            raise ConflictError(f"stack {stack.name} is {stack.state}: there is nothing to cancel")
        self.send(stack.id, "cancel-and-roll-back" if roll_back else "cancel", operation.number)

    def wake(self, stack_id: str) -> None:
        if (run := self._runs.get(stack_id)) is not None:
            run.wake()

    def stop(self, why: Stop) -> None:
        """Stop all operations of this engine, now and from now on. Safe in a signal handler."""
        self._stopping = why
        for run in list(self._runs.values()):
            run.context.cancellation.request_stop(why)
            run.wake()
