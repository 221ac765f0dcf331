"""Changes the rows of a stack, and keeps its slots and edges true while it does."""

from __future__ import annotations

import time
import uuid

from hotplate.address import Address
from hotplate.plan.stack_state import StackState
from hotplate.state.records import DELETE, Stack
from hotplate.state.requirements import Requirements
from hotplate.state.resources import ResourceState
from hotplate.tree.scope import NESTED_STACK

FOUNDING = "founding"  # in the driver data of a group until its first members are complete

_LONGEST_NAME = 255


class Sink:
    """Where changed rows go. This one stores nothing, for a plan, whose state is its own copy."""

    def add(self, row: ResourceState) -> None:
        """Note a new row."""

    def write(self, row: ResourceState) -> None:
        """Note a changed row."""

    def erase(self, row: ResourceState) -> None:
        """Note that a row is gone."""


class StateWriter:
    """Adds, links and drops the rows of one root stack."""

    def __init__(self, stack: Stack, state: StackState, sink: Sink) -> None:
        self._stack, self._last_serial = stack, stack.last_serial
        self.state, self.sink = state, sink

    def add_row(
        self, parent: int, address: Address, type: str, role: str, *, nests: bool
    ) -> ResourceState:
        """A blank row, which takes the place of whatever the slot holds."""
        self._last_serial += 1
        token, scope = str(uuid.uuid4()), self.state.rows.get(parent) or self._stack
        row = ResourceState(
            self._last_serial,
            parent,
            address,
            type,
            role,
            nests,
            token,
            _shortened(f"{scope.name}-{address.name}-{token[-12:]}"),
            self._stack.revision,
            time.time(),
            current=False,
            newcomer=self._is_newcomer(parent, address.name),
            made_by=self._stack.operation,
        )
        self.state.add(row)
        self.sink.add(row)
        self.make_current(row)
        return row

    def _is_newcomer(self, parent: int, name: str) -> bool:
        """A replacement stands as its forerunner did."""
        holder = self.state.rows.get(parent)
        if (
            holder is None
            or holder.canonical_type == NESTED_STACK
            or FOUNDING in holder.driver_data
        ):
            return False
        forerunner = self.state.current(parent, name)
        return forerunner is None or forerunner.intent == DELETE or forerunner.newcomer

    def make_current(self, row: ResourceState) -> None:
        if not row.current:
            for other in self.state.slots(row.parent)[row.address.name]:
                other.current = other is row
                self.sink.write(other)

    def require(self, row: ResourceState, requires: Requirements) -> None:
        """Set the rows that must outlive this one."""
        if requires != row.requires:
            # An edge that the row has stays, since a move takes its target out for a moment.
            added = Requirements(requires.own, requires.shared - row.requires.shared)
            lost = {each for each in self.state.absent(added) if each not in row.requires}
            self.state.set_requires(row, requires - lost if lost else requires)
            self.sink.write(row)

    def drop(self, row: ResourceState) -> None:
        """Forget a row that holds no others."""
        for dependent in self.state.dependents(row):
            self.require(dependent, dependent.requires - {row.serial})
        if row.current:
            self.clear_fingerprints(row)
        self.state.remove(row)
        self.sink.erase(row)

    def clear_fingerprints(self, row: ResourceState) -> None:
        """Make the next update look into every scope above the row."""
        for each in self.state.lineage(row):
            if each.fingerprint is not None:
                each.fingerprint = None
                self.sink.write(each)


def _shortened(name: str) -> str:
    """The name, cut as Heat cuts it: its end is the part that makes it unique."""
    return name if len(name) <= _LONGEST_NAME else f"{name[:2]}-{name[3 - _LONGEST_NAME :]}"
