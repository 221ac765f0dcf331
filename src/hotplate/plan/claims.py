"""Which rows hold what a new resource needs, and what has to go with them."""

from __future__ import annotations

from collections.abc import Iterator, Set
from functools import cached_property

from hotplate.catalog import named_objects, resource_type
from hotplate.drivers.base import Effect
from hotplate.language.values import Value
from hotplate.plan.ledger import Ledger, driver_of
from hotplate.store.rows import Row
from hotplate.tree.graph import reachable
from hotplate.tree.ordering import ORDERED_TYPES, ties_of

Claim = tuple[Value, ...]

# The one type that can neither give up its claim nor be deleted while it is in use.
_PINNED = "OS::Neutron::Subnet"
_INTERFACE = "OS::Neutron::RouterInterface"
_ROUTES = "OS::Neutron::ExtraRoute"


class Claims:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    @cached_property
    def _holders(self) -> dict[Claim, list[Row]]:
        holders: dict[Claim, list[Row]] = {}
        for row in _cloud_objects(self._ledger):
            for claim in _claims_of(row):
                holders.setdefault(claim, []).append(row)
        return holders

    def holders(self, wanted: Set[Claim]) -> dict[Row, Set[Claim]]:
        """Of the rows that were there when this was first asked."""
        rows = {row for claim in wanted for row in self._holders.get(claim, ())}
        held = {row: _claims_of(row) & wanted for row in rows if row in self._ledger}
        return {row: claims for row, claims in held.items() if claims}

    def in_the_way(self, holder: Row) -> list[set[Row]]:
        """The rows to delete before the holder can be deleted, in rounds."""
        if holder.role != _PINNED:
            return []
        offers = ties_of(holder.role, holder.contents.properties, str).offers
        users, interfaces = set[Row](), set[Row]()
        for row in _cloud_objects(self._ledger):
            properties = row.contents.properties
            if any(_naming(row, holder)):
                (interfaces if row.role == _INTERFACE else users).add(row)
            elif row.role in ORDERED_TYPES and ties_of(row.role, properties, str).needs & offers:
                users.add(row)
        # An interface cannot go while a floating IP is routed through it to one of the users.
        return [reachable(rows, self._bound_to) for rows in (users, interfaces)]

    def _bound_to(self, row: Row) -> Iterator[Row]:
        """The rows that cannot be pointed at another object in this one's place."""
        for dependent in self._ledger.dependents(row):
            driver, kind = driver_of(dependent), resource_type(dependent.role)
            if driver.outside_effect and kind is not None and not dependent.external:
                old = dependent.contents.properties
                effects = (driver.effect(kind, name, old, old) for name in _naming(dependent, row))
                # A route names no interface, yet Neutron keeps the one that leads to its next hop.
                routed = row.role == _INTERFACE and dependent.role.startswith(_ROUTES)
                if routed or Effect.REPLACE in effects:
                    yield dependent


def _cloud_objects(ledger: Ledger) -> list[Row]:
    rows = ledger.rows.values()
    return [
        row for row in rows if driver_of(row).outside_effect and not (row.blank or row.external)
    ]


def _claims_of(row: Row) -> set[Claim]:
    driver, have = driver_of(row), row.contents
    claims = set(driver.claims(have.properties))
    if have.attempted:
        merged = {**have.properties, **have.attempted}
        claims |= driver.claims({name: v for name, v in merged.items() if v is not None})
    return claims


def _naming(row: Row, other: Row) -> Iterator[str]:
    """The properties in which a row names the other by its id."""
    if (kind := resource_type(row.role)) is not None and other.physical_id is not None:
        for _, value, path in named_objects(kind, row.contents.properties):
            if value == other.physical_id:
                yield str(path[0])
