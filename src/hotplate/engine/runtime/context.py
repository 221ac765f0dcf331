"""One root stack while this process holds its lease: its rows, its journal and its cloud."""

from __future__ import annotations

import asyncio
import logging
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from hotplate.address import ROOT, Address
from hotplate.cloud.client import Cloud
from hotplate.cloud.polling import Sleep
from hotplate.cloud.transport import AccessError, CloudError, LostReply, Transport
from hotplate.drivers.base import Resource
from hotplate.engine.reading.reader import StateReader, load_state
from hotplate.engine.reading.secrets import StackSecrets
from hotplate.engine.runtime.cancellation import Cancellation, Failure, Halted, Stop
from hotplate.engine.runtime.fencing import FencedTransport
from hotplate.engine.runtime.guard import Guard
from hotplate.engine.runtime.journal import Journal, Listener
from hotplate.engine.runtime.writer import StateWriter
from hotplate.engine.signaling.credentials import OperationGuests
from hotplate.engine.signaling.endpoint import SignalEndpoint
from hotplate.errors import HotplateError
from hotplate.language.diagnostics import Span, TemplateError
from hotplate.language.program import Program
from hotplate.limits import Limits
from hotplate.plan.claims import Claims
from hotplate.plan.stack_state import StackState, driver_of
from hotplate.plan.state_values import contents_for
from hotplate.state.options import PlanOptions
from hotplate.state.records import (
    COMPLETE,
    DELETE,
    FAILED,
    IN_PROGRESS,
    STACK_TYPE,
    Action,
    Event,
    Stack,
    Status,
    storable,
)
from hotplate.state.resources import Contents, ResourceState
from hotplate.store.database import StoreError
from hotplate.store.lease import Lease
from hotplate.store.store import Store
from hotplate.tree.node import Node
from hotplate.tree.secrecy import secrecy_of

logger = logging.getLogger(__name__)

STATE_CHANGED = "state changed"  # the reason that Heat's clients expect on an ordinary event
_LONGEST_REASON = 16_000


class OperationContext(StateReader):
    def __init__(
        self,
        store: Store,
        stack: Stack,
        lease: Lease,
        transport: Transport,
        limits: Limits,
        sleep: Sleep = asyncio.sleep,
        listener: Listener | None = None,
        state: StackState | None = None,
        endpoint: SignalEndpoint | None = None,
    ) -> None:
        self.cancellation = Cancellation()
        self.transport, self.lease = transport, lease
        self.fenced = FencedTransport(transport, self.cancellation, lease)
        state = state or load_state(store, stack)
        super().__init__(store, stack, state, Cloud(self.fenced, sleep))
        self.limits = limits
        self.journal = Journal(store, lease, self.cancellation, listener)
        self.options = PlanOptions()
        self.claims = Claims(self.state)
        self.writer = StateWriter(stack, self.state, self.journal)
        self.made: list[ResourceState] = []  # whose objects this process has created
        self.doomed: set[ResourceState] = set()  # in a deletion that is under way
        self.cleared_hooks: set[tuple[Address, str]] = set()
        self._lent: dict[str, ResourceState] = {}
        self._guests = OperationGuests(self, endpoint or SignalEndpoint())

    @cached_property
    def program(self) -> Program:
        return Program(self.store.bundle(self.stack.id, self.stack.revision), self.limits)

    @cached_property
    def secrets(self) -> StackSecrets:
        secrets = StackSecrets(self.state.rows.values())
        if self.store.vault.is_open:
            secrets.note_values(secrecy_of(self.program).values)
        return secrets

    @cached_property
    def guard(self) -> Guard:
        return Guard(self, self.options)

    def new_row(self, node: Node, parent: int) -> ResourceState:
        role, nests = node.target.canonical_type, node.target.nests
        return self.writer.add_row(parent, node.address, node.type_name, role, nests=nests)

    def drop(self, row: ResourceState) -> None:
        self.writer.drop(row)
        self._lent.pop(row.idempotency_key, None)

    def keep_moves(self, moved: Stack) -> None:
        """Store what moves have changed in the stack's own record."""
        self.stack = moved
        self.journal.pending.stack |= {"moves": moved.moves, "protection": moved.protection}

    # What drivers may ask.

    @property
    def guests(self) -> OperationGuests:
        return self._guests

    def resource(self, row: ResourceState) -> Resource:
        self._lent[row.idempotency_key] = row
        self.secrets.note_row(row)
        return super().resource(row)

    def row_behind(self, resource: Resource) -> ResourceState:
        return self._lent[resource.idempotency_key]

    def save_driver_result(self, resource: Resource) -> None:
        """Copy to the row what a driver has set."""
        row = self._lent[resource.idempotency_key]
        if row.physical_id != resource.id:
            row.physical_id = resource.id
            self.index(row)
        row.driver_data = resource.driver_data
        self.secrets.note_row(row)
        contents = row.contents if row.readable else Contents()
        contents.reference, contents.private = resource.reference, resource.private
        if not driver_of(row).outside_effect:
            contents.attributes = resource.attributes
        self.journal.write(row)

    async def save(self, resource: Resource) -> None:
        self.save_driver_result(resource)
        await self.journal.durable()

    def note(self, resource: Resource, text: str) -> None:
        row = self._lent[resource.idempotency_key]
        self.emit_event(row, row.action, row.status, self.mask(text))

    # Status.

    def emit_event(self, row: ResourceState, action: Action, status: Status, reason: str) -> None:
        parent = self.state.rows.get(row.parent)
        scope_id = self.stack.id if parent is None else parent.physical_id or parent.idempotency_key
        text = reason if reason is STATE_CHANGED else _storable(reason)
        # Clients learn from a nested stack's first event whose the events inside it are.
        id = row.masked_id or (row.idempotency_key if row.nests and status == IN_PROGRESS else None)
        self.journal.emit_event(
            Event(scope_id, time.time(), row.address, row.type, id, action, status, text)
        )

    def set_status(
        self, row: ResourceState, action: Action, status: Status, reason: str = STATE_CHANGED
    ) -> None:
        if status == IN_PROGRESS and not row.blank:
            row.updated_at = time.time()
        row.action, row.status, row.waiting = action, status, None
        row.reason = reason if reason is STATE_CHANGED else _storable(reason)
        self.journal.write(row)
        self.emit_event(row, action, status, row.reason)

    @contextmanager
    def acting(
        self, row: ResourceState, action: Action, node: Node | None = None
    ) -> Iterator[None]:
        """Show the row as in progress, then complete or failed. A failure leaves as `Halted`."""
        self.set_status(row, action, IN_PROGRESS)
        try:
            yield
        except (Halted, asyncio.CancelledError):
            stop = self.cancellation.stop
            if row in self.state and (stop is None or stop.ends_operation):
                self.set_status(row, action, FAILED, self.why_aborted(row, action))
            raise
        except Exception as error:
            failure = self.record_failure(error, action, row, node)
            if row.intent != DELETE and _is_final(error):
                row.intent = None
            if row in self.state:
                self.set_status(row, action, FAILED, failure.message)
            raise Halted from None
        row.intent = None
        self.set_status(row, action, COMPLETE)

    def why_aborted(self, row: ResourceState, action: Action) -> str:
        for failure in self.cancellation.failures:
            if row.address.contains(failure.address):
                return f"{failure.address}: {failure.message}"
        stop = self.cancellation.stop or (
            Stop.CANCELLED if self.cancellation.winding_down else None
        )
        return f"{action} aborted ({stop.value if stop else 'another resource failed'})"

    def record_failure(
        self, error: Exception, action: Action, row: ResourceState | None, node: Node | None
    ) -> Failure:
        """Record the cause of a failure, in words that hold no secret."""
        if isinstance(error, StoreError):  # no fault of the resource: the next run goes on
            self.cancellation.break_off(error)
        span: Span | None = node.span if node else None
        if isinstance(error, TemplateError):
            first = error.diagnostics[0]
            message, advice, span = first.text, first.help, first.span
        elif isinstance(error, HotplateError):
            message, advice = error.message, error.advice
        else:
            message, advice = f"{type(error).__name__}: {error}", "This is a fault in hotplate."
            frames = "".join(traceback.format_tb(error.__traceback__))
            logger.error("%s in a %s\n%s", type(error).__name__, action, frames)
        if node is not None and node.resolved is not None:  # it may have no row yet
            self.secrets.note_values(contents_for(node).secret_parts())
        source = span.file if span else ""
        if span is not None and self.cancellation.error is None:
            span = span._replace(file=self.program.bundle.display(span.file))
        where, kind = (row.address, row.type) if row else (ROOT, STACK_TYPE)
        if node is not None:
            where, kind = node.address, node.type_name
        message, advice = _storable(self.mask(message)), self.mask(advice)
        failure = Failure(where, kind, action, message, advice, span, source)
        self.cancellation.fail(failure)
        return failure


def _is_final(error: Exception) -> bool:
    """Whether the outcome is known. If not, the intent stays open and the next run settles it."""
    if isinstance(error, CloudError):
        return error.status < 500 and error.status not in (401, 408, 429)
    return isinstance(error, HotplateError) and not isinstance(error, LostReply | AccessError)


def _storable(text: str) -> str:
    return storable(text[:_LONGEST_REASON])
