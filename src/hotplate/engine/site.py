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
from hotplate.cloud.port import AccessError, CloudError, LostReply, Transport
from hotplate.drivers.base import Resource
from hotplate.engine.control import Control, Failure, Halted, Stop
from hotplate.engine.gate import Gate
from hotplate.engine.guard import Guard
from hotplate.engine.guests import SiteGuests
from hotplate.engine.journal import Journal, Listener
from hotplate.engine.reception import Reception
from hotplate.engine.secrets import StackSecrets
from hotplate.engine.survey import Survey, load_ledger
from hotplate.engine.writer import StateWriter
from hotplate.errors import HotplateError
from hotplate.language.diagnostics import Span, TemplateError
from hotplate.language.program import Program
from hotplate.limits import Limits
from hotplate.plan.claims import Claims
from hotplate.plan.ledger import Ledger, driver_of
from hotplate.plan.recorded import contents_for
from hotplate.store.database import StoreError
from hotplate.store.directives import Directives
from hotplate.store.lease import Lease
from hotplate.store.records import (
    COMPLETE,
    DELETE,
    FAILED,
    IN_PROGRESS,
    STACK_TYPE,
    Event,
    Stack,
    storable,
)
from hotplate.store.rows import Contents, Row
from hotplate.store.store import Store
from hotplate.tree.node import Node
from hotplate.tree.secrecy import secrecy_of

logger = logging.getLogger(__name__)

STATE_CHANGED = "state changed"  # the reason that Heat's clients expect on an ordinary event
_LONGEST_REASON = 16_000


class Site(Survey):
    def __init__(
        self,
        store: Store,
        stack: Stack,
        lease: Lease,
        transport: Transport,
        limits: Limits,
        sleep: Sleep = asyncio.sleep,
        listener: Listener | None = None,
        ledger: Ledger | None = None,
        reception: Reception | None = None,
    ) -> None:
        self.control = Control()
        self.transport, self.lease = transport, lease
        self.gate = Gate(transport, self.control, lease)
        ledger = ledger or load_ledger(store, stack)
        super().__init__(store, stack, ledger, Cloud(self.gate, sleep))
        self.limits = limits
        self.journal = Journal(store, lease, self.control, listener)
        self.directives = Directives()
        self.claims = Claims(self.ledger)
        self.state = StateWriter(stack, self.ledger, self.journal)
        self.made: list[Row] = []  # whose objects this process has created
        self.doomed: set[Row] = set()  # in a sweep that is under way
        self.cleared_hooks: set[tuple[Address, str]] = set()
        self._lent: dict[str, Row] = {}
        self._guests = SiteGuests(self, reception or Reception())

    @cached_property
    def program(self) -> Program:
        return Program(self.store.bundle(self.stack.id, self.stack.revision), self.limits)

    @cached_property
    def secrets(self) -> StackSecrets:
        secrets = StackSecrets(self.ledger.rows.values())
        if self.store.vault.is_open:
            secrets.note_values(secrecy_of(self.program).values)
        return secrets

    @cached_property
    def guard(self) -> Guard:
        return Guard(self, self.directives)

    def new_row(self, node: Node, parent: int) -> Row:
        role, nests = node.target.role, node.target.nests
        return self.state.add_row(parent, node.address, node.type_name, role, nests=nests)

    def drop(self, row: Row) -> None:
        self.state.drop(row)
        self._lent.pop(row.token, None)

    def keep_moves(self, moved: Stack) -> None:
        """Store what moves have changed in the stack's own record."""
        self.stack = moved
        self.journal.pending.stack |= {"moves": moved.moves, "protection": moved.protection}

    # What drivers may ask.

    @property
    def guests(self) -> SiteGuests:
        return self._guests

    def resource(self, row: Row) -> Resource:
        self._lent[row.token] = row
        self.secrets.note_row(row)
        return super().resource(row)

    def row_behind(self, resource: Resource) -> Row:
        return self._lent[resource.token]

    def absorb(self, resource: Resource) -> None:
        """Copy to the row what a driver has set."""
        row = self._lent[resource.token]
        if row.physical_id != resource.id:
            row.physical_id = resource.id
            self.index(row)
        row.handles = resource.handles
        self.secrets.note_row(row)
        contents = row.contents if row.readable else Contents()
        contents.reference, contents.private = resource.reference, resource.private
        if not driver_of(row).outside_effect:
            contents.attributes = resource.attributes
        self.journal.write(row)

    async def save(self, resource: Resource) -> None:
        self.absorb(resource)
        await self.journal.durable()

    def note(self, resource: Resource, text: str) -> None:
        row = self._lent[resource.token]
        self.tell(row, row.action, row.status, self.mask(text))

    # Status.

    def tell(self, row: Row, action: str, status: str, reason: str) -> None:
        parent = self.ledger.rows.get(row.parent)
        scope_id = self.stack.id if parent is None else parent.physical_id or parent.token
        text = reason if reason is STATE_CHANGED else _storable(reason)
        # Clients learn from a nested stack's first event whose the events inside it are.
        id = row.masked_id or (row.token if row.nests and status == IN_PROGRESS else None)
        self.journal.tell(
            Event(scope_id, time.time(), row.address, row.type, id, action, status, text)
        )

    def set_status(self, row: Row, action: str, status: str, reason: str = STATE_CHANGED) -> None:
        if status == IN_PROGRESS and not row.blank:
            row.updated_at = time.time()
        row.action, row.status, row.waiting = action, status, None
        row.reason = reason if reason is STATE_CHANGED else _storable(reason)
        self.journal.write(row)
        self.tell(row, action, status, row.reason)

    @contextmanager
    def acting(self, row: Row, action: str, node: Node | None = None) -> Iterator[None]:
        """Show the row as in progress, then complete or failed. A failure leaves as `Halted`."""
        self.set_status(row, action, IN_PROGRESS)
        try:
            yield
        except (Halted, asyncio.CancelledError):
            stop = self.control.stop
            if row in self.ledger and (stop is None or stop.ends_operation):
                self.set_status(row, action, FAILED, self.why_aborted(row, action))
            raise
        except Exception as error:
            failure = self.blame(error, action, row, node)
            if row.intent != DELETE and _is_final(error):
                row.intent = None
            if row in self.ledger:
                self.set_status(row, action, FAILED, failure.message)
            raise Halted from None
        row.intent = None
        self.set_status(row, action, COMPLETE)

    def why_aborted(self, row: Row, action: str) -> str:
        for failure in self.control.failures:
            if row.address.contains(failure.address):
                return f"{failure.address}: {failure.message}"
        stop = self.control.stop or (Stop.CANCELLED if self.control.winding_down else None)
        return f"{action} aborted ({stop.value if stop else 'another resource failed'})"

    def blame(self, error: Exception, action: str, row: Row | None, node: Node | None) -> Failure:
        """Record the cause of a failure, in words that hold no secret."""
        if isinstance(error, StoreError):  # no fault of the resource: the next run goes on
            self.control.break_off(error)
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
        if span is not None and self.control.error is None:
            span = span._replace(file=self.program.bundle.display(span.file))
        where, kind = (row.address, row.type) if row else (ROOT, STACK_TYPE)
        if node is not None:
            where, kind = node.address, node.type_name
        message, advice = _storable(self.mask(message)), self.mask(advice)
        failure = Failure(where, kind, action, message, advice, span, source)
        self.control.fail(failure)
        return failure


def _is_final(error: Exception) -> bool:
    """Whether the outcome is known. If not, the intent stays open and the next run settles it."""
    if isinstance(error, CloudError):
        return error.status < 500 and error.status not in (401, 408, 429)
    return isinstance(error, HotplateError) and not isinstance(error, LostReply | AccessError)


def _storable(text: str) -> str:
    return storable(text[:_LONGEST_REASON])
