"""Changes the rows of a ledger, and keeps its slots and edges true while it does."""

from __future__ import annotations

import time
import uuid
from typing import Protocol

from hotplate.address import Address
from hotplate.plan.ledger import Ledger
from hotplate.store.records import DELETE, Stack
from hotplate.store.rows import Row
from hotplate.tree.node import NESTED_STACK

FOUNDING = "founding"  # in the handles of a group until its first members are complete

_LONGEST_NAME = 255


class Sink(Protocol):
    """Where changed rows go."""

    def add(self, row: Row) -> None: ...

    def write(self, row: Row) -> None: ...

    def erase(self, row: Row) -> None: ...


class Nowhere:
    """The sink of a plan, whose ledger is its own copy."""

    def add(self, row: Row) -> None:
        """Nothing is stored."""

    write = erase = add


class StateWriter:
    """Adds, links and drops the rows of one root stack."""

    def __init__(self, stack: Stack, ledger: Ledger, sink: Sink) -> None:
        self._stack, self._last_serial = stack, stack.last_serial
        self.ledger, self.sink = ledger, sink

    def add_row(self, parent: int, address: Address, type: str, role: str, *, nests: bool) -> Row:
        """A blank row, which takes the place of whatever the slot holds."""
        self._last_serial += 1
        token, scope = str(uuid.uuid4()), self.ledger.rows.get(parent) or self._stack
        row = Row(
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
        self.ledger.add(row)
        self.sink.add(row)
        self.make_current(row)
        return row

    def _is_newcomer(self, parent: int, name: str) -> bool:
        """A replacement stands as its forerunner did."""
        holder = self.ledger.rows.get(parent)
        if holder is None or holder.role == NESTED_STACK or FOUNDING in holder.handles:
            return False
        forerunner = self.ledger.current(parent, name)
        return forerunner is None or forerunner.intent == DELETE or forerunner.newcomer

    def make_current(self, row: Row) -> None:
        if not row.current:
            for other in self.ledger.slots(row.parent)[row.address.name]:
                other.current = other is row
                self.sink.write(other)

    def require(self, row: Row, requires: frozenset[int]) -> None:
        if requires != row.requires:
            self.ledger.set_requires(row, frozenset(s for s in requires if s in self.ledger.rows))
            self.sink.write(row)

    def drop(self, row: Row) -> None:
        """Forget a row that holds no others."""
        for dependent in self.ledger.dependents(row):
            self.require(dependent, dependent.requires - {row.serial})
        if row.current:
            self.unsettle(row)
        self.ledger.remove(row)
        self.sink.erase(row)

    def unsettle(self, row: Row) -> None:
        """Make the next update look into every scope above the row."""
        for each in self.ledger.lineage(row):
            if each.fingerprint is not None:
                each.fingerprint = None
                self.sink.write(each)


def _shortened(name: str) -> str:
    """As Heat does it: the end of a generated name is the part that makes it unique."""
    return name if len(name) <= _LONGEST_NAME else f"{name[:2]}-{name[3 - _LONGEST_NAME :]}"
