"""Records how an operation goes: each resource's status, the events, and the failures."""

from __future__ import annotations

import asyncio
import logging
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from hotplate.address import ROOT
from hotplate.cloud.deadlines import Stalled, announcer
from hotplate.cloud.transport import AccessError, CloudError, LostReply, RateLimited
from hotplate.engine.reading.secrets import StackSecrets
from hotplate.engine.runtime.cancellation import Cancellation, Halted, Stop
from hotplate.engine.runtime.journal import Journal
from hotplate.engine.runtime.succession import last_step, note_step
from hotplate.errors import HotplateError
from hotplate.language.diagnostics import Span, TemplateError
from hotplate.language.program import Program
from hotplate.plan.stack_state import StackState
from hotplate.plan.state_values import contents_for
from hotplate.state.records import (
    ANOTHER_FAILED,
    COMPLETE,
    DELETE,
    FAILED,
    IN_PROGRESS,
    STACK_TYPE,
    STATE_CHANGED,
    Action,
    Event,
    Failure,
    Status,
    storable,
)
from hotplate.state.resources import ResourceState
from hotplate.store.database import StoreError
from hotplate.tree.scope import Node

logger = logging.getLogger(__name__)

_LONGEST_REASON = 16_000


class Reporter:
    """Writes the statuses, events and failures of one operation to its journal."""

    def __init__(
        self,
        stack_id: str,
        state: StackState,
        journal: Journal,
        cancellation: Cancellation,
        secrets: StackSecrets,
        program: Callable[[], Program],
    ) -> None:
        self._stack_id, self._state, self._journal = stack_id, state, journal
        self._cancellation, self._secrets, self._program = cancellation, secrets, program
        self.events_emitted = 0  # by which the operation's progress is judged

    def emit_event(self, row: ResourceState, action: Action, status: Status, reason: str) -> None:
        """Add an event about the resource, and leave its stored status as it is."""
        parent = self._state.rows.get(row.parent)
        scope_id = (
            self._stack_id if parent is None else parent.physical_id or parent.idempotency_key
        )
        text = reason if reason is STATE_CHANGED else _storable(reason)
        # Clients learn from a nested stack's first event whose the events inside it are.
        id = row.masked_id or (row.idempotency_key if row.nests and status == IN_PROGRESS else None)
        self.events_emitted += 1
        follows = str(last_step.get()[1])
        event = Event(
            scope_id, time.time(), row.address, row.type, id, action, status, text, follows
        )
        if event.marks_step:
            note_step(row.address)
        self._journal.emit_event(event)

    def set_status(
        self, row: ResourceState, action: Action, status: Status, reason: str = STATE_CHANGED
    ) -> None:
        """Store the resource's status, and add an event about it."""
        row.show_status(action, status, reason if reason is STATE_CHANGED else _storable(reason))
        self._journal.write(row)
        self.emit_event(row, action, status, row.reason)

    @contextmanager
    def acting(
        self, row: ResourceState, action: Action, node: Node | None = None
    ) -> Iterator[None]:
        """Show the row as in progress, then complete or failed. A failure leaves as `Halted`."""
        self.set_status(row, action, IN_PROGRESS)
        announcer.set(partial(self._announce_wait, row))
        try:
            yield
        except (Halted, asyncio.CancelledError) as error:
            stop = self._cancellation.stop
            if row in self._state and (stop is None or stop.ends_operation):
                reason = self.why_aborted(row, action)
                if stop is Stop.TIMED_OUT and (waits := getattr(error, "__notes__", ())):
                    reason += f" while {self._secrets.mask(waits[0])}"
                self.set_status(row, action, FAILED, reason)
            raise
        except Exception as error:
            failure = self.record_failure(error, action, row, node)
            if row.intent != DELETE and _is_final(error):
                row.intent = None
            if row in self._state:
                self.set_status(row, action, FAILED, failure.message)
            raise Halted from None
        row.intent = None
        self.set_status(row, action, COMPLETE)

    def _announce_wait(self, row: ResourceState, text: str) -> None:
        if row.status == IN_PROGRESS:
            self.emit_event(row, row.action, row.status, self._secrets.mask(text))

    def why_aborted(self, row: ResourceState, action: Action) -> str:
        """The reason to show for a resource whose action was cut short."""
        for failure in self._cancellation.failures:
            if row.address.contains(failure.address):
                return f"{failure.address}: {failure.message}"
        stop = self._cancellation.stop or (
            Stop.CANCELLED if self._cancellation.winding_down else None
        )
        return f"{action} aborted ({stop.value})" if stop else f"{action} {ANOTHER_FAILED}"

    def record_failure(
        self, error: Exception, action: Action, row: ResourceState | None, node: Node | None
    ) -> Failure:
        """Record the cause of a failure, in words that hold no secret."""
        if isinstance(error, StoreError):  # no fault of the resource: the next run goes on
            self._cancellation.break_off(error)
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
            self._secrets.note_values(contents_for(node).secret_parts())
        source = span.file if span else ""
        if span is not None and self._cancellation.error is None:
            span = span._replace(file=self._program().bundle.display(span.file))
        where, kind = (row.address, row.type) if row else (ROOT, STACK_TYPE)
        if node is not None:
            where, kind = node.address, node.type_name
        message, advice = _storable(self._secrets.mask(message)), self._secrets.mask(advice)
        failure = Failure(str(where), kind, action, message, advice, span, source)
        self._cancellation.fail(failure)
        return failure


def _is_final(error: Exception) -> bool:
    """Whether the outcome is known. If not, the intent stays open and the next run settles it."""
    if isinstance(error, LostReply | AccessError | RateLimited | Stalled):
        return False
    if isinstance(error, CloudError):
        return error.status < 500 and error.status not in (401, 408)
    return isinstance(error, HotplateError)


def _storable(text: str) -> str:
    return storable(text[:_LONGEST_REASON])
