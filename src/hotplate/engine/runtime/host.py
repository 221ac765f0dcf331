"""What drivers may ask of a running operation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hotplate.cloud.deadlines import PATIENCE
from hotplate.drivers.base import Guests, Resource
from hotplate.engine.reading.reader import StateReader
from hotplate.engine.runtime.cancellation import Cancellation
from hotplate.engine.runtime.journal import Journal
from hotplate.engine.runtime.reporter import Reporter
from hotplate.language.program import Program
from hotplate.plan.stack_state import driver_of
from hotplate.state.options import PlanOptions
from hotplate.state.resources import Contents, ResourceState
from hotplate.tree.secrecy import secrecy_of


class DriverHost(StateReader):
    """The `Host` of drivers that change the cloud.

    It lends each driver a `Resource`, and copies what the driver sets there back to the state.
    """

    def __init__(
        self,
        reader: StateReader,
        journal: Journal,
        cancellation: Cancellation,
        program: Callable[[], Program],
        guests: Callable[[DriverHost], Guests],
        options: PlanOptions,
    ) -> None:
        """`program` is asked only when it is needed, since a delete may have no key to read it."""
        super().__init__(reader.store, reader.stack, reader.state, reader.cloud)
        self.journal, self.cancellation, self._program = journal, cancellation, program
        if self.store.vault.is_open:
            self.secrets.note_source(lambda: secrecy_of(program()).values)
        self.reporter = Reporter(
            self.stack.id, self.state, journal, cancellation, self.secrets, program
        )
        self.made: list[ResourceState] = []  # whose objects this process has created
        self.long_waits = 0  # that may outlast the operation's patience
        self._lent: dict[str, ResourceState] = {}
        self._guests = guests(self)
        self._options = options

    @property
    def follows_heat(self) -> bool:
        return self._options.approval is None

    @property
    def program(self) -> Program:
        return self._program()

    @property
    def guests(self) -> Guests:
        return self._guests

    def update_stack(self, **fields: Any) -> None:
        """Change fields of the stack's own record, with the next commit."""
        self.stack = self.stack._replace(**fields)
        self.journal.pending.stack |= fields

    def resource(self, row: ResourceState) -> Resource:
        self._lent[row.idempotency_key] = row
        self.secrets.note_row(row)
        return super().resource(row)

    def row_behind(self, resource: Resource) -> ResourceState:
        """The row for which the resource was lent."""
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
        self.reporter.emit_event(row, row.action, row.status, self.mask(text))

    async def sleep(self, seconds: float) -> None:
        with self.waiting_up_to(seconds):
            await super().sleep(seconds)

    @contextmanager
    def waiting_up_to(self, seconds: float) -> Iterator[None]:
        """Around a wait whose length a template or a person decides, and which is no standstill."""
        is_long = seconds >= PATIENCE
        self.long_waits += is_long
        try:
            yield
        finally:
            self.long_waits -= is_long

    def forget(self, row: ResourceState) -> None:
        """Let go of a row that has left the stack."""
        self._lent.pop(row.idempotency_key, None)
