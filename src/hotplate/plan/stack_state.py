"""The rows of one root stack, in memory, with the indexes that a walk needs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cache
from itertools import chain
from typing import Final

from hotplate.catalog import resource_type
from hotplate.drivers import driver_for
from hotplate.drivers.base import Driver, Loss, Resource
from hotplate.language.values import Value
from hotplate.state.records import COMPLETE, INIT
from hotplate.state.requirements import Requirements, Serials
from hotplate.state.resources import ROOT_SERIAL, ResourceState
from hotplate.tree.embedded import EMBEDDED_KINDS
from hotplate.tree.groups import GROUP_KINDS

_NO_SLOTS: Mapping[str, list[ResourceState]] = {}


class _ScopeDriver(Driver):
    """Answers the plan's questions for nested stacks and groups, which the walk makes itself."""

    outside_effect = False


class _Undriven(Driver):
    """Answers for a resource of a stack in Heat whose type hotplate does not deploy."""

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        shown: Mapping[str, Value] = resource.private["attributes"]
        return shown


SCOPE_DRIVER, UNDRIVEN_DRIVER = _ScopeDriver(), _Undriven()
UNDRIVEN: Final = "undriven"  # in the driver data of such a resource
ECHOES_SECRET: Final = "echoes_secret"  # in the driver data, once a signal has brought one back


@cache
def driver_of_type(type_name: str) -> Driver | None:
    kind = resource_type(type_name)
    return driver_for("OS::Heat::None" if kind and kind.retired else type_name)


def is_deployable(type_name: str) -> bool:
    holds_a_scope = type_name in GROUP_KINDS or type_name in EMBEDDED_KINDS
    return holds_a_scope or driver_of_type(type_name) is not None


def driver_of(row: ResourceState) -> Driver:
    driver = SCOPE_DRIVER if row.nests else driver_of_type(row.canonical_type)
    if driver is None and UNDRIVEN in row.driver_data:
        return UNDRIVEN_DRIVER
    assert driver is not None, f"no driver for the stored type {row.canonical_type}"
    return driver


def loss_of(row: ResourceState) -> Loss | None:
    """What destroying the row's object loses, apart from what the cloud takes along."""
    return driver_of(row).loss(row.contents.properties if row.readable and not row.nests else {})


class StackState:
    """All the rows of one root stack, indexed by serial, by address and by edge."""

    def __init__(self, rows: Iterable[ResourceState], digest: Callable[[Value], str]) -> None:
        self.rows: dict[int, ResourceState] = {}
        self._slots: dict[int, dict[str, list[ResourceState]]] = {}
        self._dependents: dict[int, set[int]] | None = None
        self._sharers: dict[Serials, set[int]] = {}  # of each large set that is required
        self._present: set[Serials] = set()  # large sets that are known to lack no row
        self.echoing: set[int] = set()  # the rows that have `ECHOES_SECRET`
        self._digest = digest
        for row in rows:
            self.add(row)

    def digest(self, value: Value) -> str | None:
        """A keyed digest of the value, or None if a part of it is unknown."""
        try:
            return self._digest(value)
        except TypeError:
            return None

    def add(self, row: ResourceState) -> None:
        self.rows[row.serial] = row
        self._slots.setdefault(row.parent, {}).setdefault(row.address.name, []).append(row)
        self._index_edges(row)
        if ECHOES_SECRET in row.driver_data:
            self.echoing.add(row.serial)

    def remove(self, row: ResourceState) -> None:
        """Take the row out of its slot. Edges to it are the caller's to drop."""
        del self.rows[row.serial]
        self._stop_sharing(row)
        self._present.clear()
        slots = self._slots[row.parent]
        slots[row.address.name].remove(row)
        if not slots[row.address.name]:
            del slots[row.address.name]

    def __contains__(self, row: ResourceState) -> bool:
        return row.serial in self.rows

    def slots(self, parent: int | None) -> Mapping[str, Sequence[ResourceState]]:
        """The rows of a scope by name, oldest first. A scope that is not made yet has none."""
        return _NO_SLOTS if parent is None else self._slots.get(parent, _NO_SLOTS)

    def current(self, parent: int | None, name: str) -> ResourceState | None:
        for row in self.slots(parent).get(name, ()):
            if row.current:
                return row
        return None

    def at(self, address: Sequence[str]) -> ResourceState | None:
        row = None
        for name in address:
            if (row := self.current(row.serial if row else ROOT_SERIAL, name)) is None:
                break
        return row

    def children(self, parent: int | None) -> list[ResourceState]:
        return [row for slot in self.slots(parent).values() for row in slot]

    def subtree(self, row: ResourceState) -> Iterator[ResourceState]:
        yield row
        if row.nests:
            for child in self.children(row.serial):
                yield from self.subtree(child)

    def lineage(self, row: ResourceState) -> Iterator[ResourceState]:
        """The row, then each row above it."""
        yield row
        while row.parent != ROOT_SERIAL:
            row = self.rows[row.parent]
            yield row

    def is_superseded(self, row: ResourceState) -> bool:
        return not all(each.current for each in self.lineage(row))

    def set_requires(self, row: ResourceState, requires: Requirements) -> None:
        self._stop_sharing(row)
        row.requires = requires
        self._index_edges(row)

    def absent(self, serials: Requirements) -> set[int]:
        """Those of the serials that no row has."""
        found = {each for each in serials.own if each not in self.rows}
        for shared in serials.shared - self._present:
            if lacking := shared.difference(self.rows):
                found |= lacking
            else:
                self._present.add(shared)
        return found

    def dependents(self, row: ResourceState) -> list[ResourceState]:
        """The rows that require this one."""
        found = self.direct_dependents(row)
        if sets := self.sets_with(row):
            return list(dict.fromkeys(chain(found, *map(self.sharers, sets))))
        return found

    def sets_with(self, row: ResourceState) -> list[Serials]:
        """The large sets through which the row is required."""
        return [each for each in self._sharers if row.serial in each]

    def sharers(self, serials: Serials) -> list[ResourceState]:
        """The rows that require a large set."""
        return [self.rows[each] for each in sorted(self._sharers[serials]) if each in self.rows]

    def direct_dependents(self, row: ResourceState) -> list[ResourceState]:
        """The rows that require this one by itself, and not through a large set."""
        if self._dependents is None:
            self._dependents = {}
            for each in self.rows.values():
                self._index_edges(each)
        # The index only grows, so what it says is checked against the rows.
        found = (self.rows.get(serial) for serial in self._dependents.get(row.serial, ()))
        return [each for each in found if each is not None and row.serial in each.requires.own]

    def _index_edges(self, row: ResourceState) -> None:
        for shared in row.requires.shared:
            self._sharers.setdefault(shared, set()).add(row.serial)
        if self._dependents is not None:
            for serial in row.requires.own:
                self._dependents.setdefault(serial, set()).add(row.serial)

    def _stop_sharing(self, row: ResourceState) -> None:
        for shared in row.requires.shared:
            self._sharers.setdefault(shared, set()).discard(row.serial)
            if not self._sharers[shared]:
                del self._sharers[shared]

    def restless(self, singled_out: Iterable[int]) -> set[int]:
        """The rows that must be visited even if their inputs are the same, and all above them."""
        starts = [self.rows[serial] for serial in singled_out if serial in self.rows]
        starts += (row for row in self.rows.values() if not is_at_rest(row))
        return {each.serial for row in starts for each in self.lineage(row)}


def is_at_rest(row: ResourceState) -> bool:
    troubled = row.intent or row.unhealthy or row.released or row.volatile or row.waiting
    return row.current and row.status == COMPLETE and row.action != INIT and not troubled
