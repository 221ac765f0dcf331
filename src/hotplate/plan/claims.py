"""Which rows hold what a new resource needs, and what has to go with them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Set
from functools import cached_property
from ipaddress import ip_network

from hotplate.catalog import named_objects, resource_type
from hotplate.catalog.subnets import default_gateway
from hotplate.drivers.base import Effect
from hotplate.language.values import Properties, Value
from hotplate.plan.changes import Plan
from hotplate.plan.stack_state import StackState, driver_of, driver_of_type
from hotplate.state.resources import ResourceState
from hotplate.tree.graph import reachable
from hotplate.tree.ordering import ORDERED_TYPES, ties_of

Claim = tuple[Value, ...]

# The one type that can neither give up its claim nor be deleted while it is in use.
_PINNED = "OS::Neutron::Subnet"
_GROUP = "OS::Neutron::SecurityGroup"
_PORT = "OS::Neutron::Port"
_INTERFACE = "OS::Neutron::RouterInterface"
_ROUTES = "OS::Neutron::ExtraRoute"


class Claims:
    """An index of the rows that hold each claim, such as a fixed address."""

    def __init__(self, state: StackState) -> None:
        self._state = state

    @cached_property
    def _holders(self) -> dict[Claim, list[ResourceState]]:
        holders: dict[Claim, list[ResourceState]] = {}
        for row in cloud_objects(self._state):
            for claim in self._held(row):
                holders.setdefault(claim, []).append(row)
        return holders

    @cached_property
    def _gateways(self) -> dict[ResourceState, Set[Claim]]:
        return gateway_claims(self._state)

    def _held(self, row: ResourceState) -> Set[Claim]:
        return claims_held(row).union(self._gateways.get(row, ()))

    def holders(self, wanted: Set[Claim]) -> dict[ResourceState, Set[Claim]]:
        """The rows that hold any of these claims, of those that existed at the first call."""
        rows = {row for claim in wanted for row in self._holders.get(claim, ())}
        held = {row: self._held(row) & wanted for row in rows if row in self._state}
        return {row: claims for row, claims in held.items() if claims}

    def servers_on(self, row: ResourceState) -> dict[ResourceState, Set[Claim]]:
        """The servers that this row is plugged into, if it is a port."""
        return self.holders({("server port", row.physical_id)})

    def in_the_way(self, holder: ResourceState) -> list[set[ResourceState]]:
        """The rows to delete before the holder can be deleted, in rounds."""
        if holder.canonical_type in (_PORT, _INTERFACE):
            return [{*pair} for pair in self._router_ports if holder in pair]
        if holder.canonical_type != _PINNED:
            return []
        offers = ties_of(holder.canonical_type, holder.contents.properties, str).offers
        users, interfaces = set[ResourceState](), set[ResourceState]()
        for row in cloud_objects(self._state):
            properties = row.contents.properties
            if any(_naming(row, holder)):
                (interfaces if row.canonical_type == _INTERFACE else users).add(row)
            elif (
                row.canonical_type in ORDERED_TYPES
                and ties_of(row.canonical_type, properties, str).needs & offers
            ):
                users.add(row)
        routers_own = users.intersection(port for _, port in self._router_ports)
        users, interfaces = users - routers_own, interfaces | routers_own
        # An interface cannot go while a floating IP is routed through it to one of the users.
        return [reachable(rows, self._bound_to) for rows in (users, interfaces)]

    @cached_property
    def _router_ports(self) -> list[tuple[ResourceState, ResourceState]]:
        return router_ports(self._state)

    def _bound_to(self, row: ResourceState) -> Iterator[ResourceState]:
        """The rows that cannot be pointed at another object in this one's place."""
        for dependent in self._state.dependents(row):
            driver, kind = driver_of(dependent), resource_type(dependent.canonical_type)
            if driver.outside_effect and kind is not None and not dependent.external:
                old = dependent.contents.properties
                effects = (driver.effect(kind, name, old, old) for name in _naming(dependent, row))
                # A route names no interface, yet Neutron keeps the one that leads to its next hop.
                routed = row.canonical_type == _INTERFACE and dependent.canonical_type.startswith(
                    _ROUTES
                )
                if routed or Effect.REPLACE in effects:
                    yield dependent


def router_ports(state: StackState) -> list[tuple[ResourceState, ResourceState]]:
    """Each interface that was given one of the stack's ports, with that port.

    The two go together: Neutron deletes the port with the interface, and keeps its address fixed.
    """
    rows = cloud_objects(state)
    ports = {
        row.physical_id: row for row in rows if row.canonical_type == _PORT and row.physical_id
    }
    interfaces = (row for row in rows if row.canonical_type == _INTERFACE)
    found = ((row, ports.get(row.contents.properties.get("port", ""))) for row in interfaces)
    return [(interface, port) for interface, port in found if port is not None]


def gateway_claims(state: StackState) -> dict[ResourceState, Set[Claim]]:
    """Each interface that was given one of the stack's subnets, with the address that it has there.

    No property of the interface names that address: it is the subnet's gateway.
    """
    rows = cloud_objects(state)
    subnets = {row.physical_id: row for row in rows if row.canonical_type == _PINNED}
    found: dict[ResourceState, Set[Claim]] = {}
    for row in rows:
        id = row.contents.properties.get("subnet") if row.canonical_type == _INTERFACE else None
        if id and id in subnets:
            given = subnets[id].contents.properties
            found[row] = {("address", given.get("network"), _gateway_of(given))}
    return found


def _gateway_of(subnet: Properties) -> Value:
    if (gateway := subnet.get("gateway_ip", "auto")) != "auto":
        return gateway
    try:
        return default_gateway(ip_network(str(subnet.get("cidr")), strict=False))
    except ValueError:  # its range comes from a pool
        return None


def lost_router_ports(plan: Plan, state: StackState) -> Iterator[ResourceState]:
    """The ports that cannot stay as they are, because their interface goes or they move."""
    for interface, port in router_ports(state) if plan.changes else ():
        have, want = port.contents.properties, plan.wanted.get(port.address)
        is_renamed = interface.contents.properties in plan.wanted.values()
        goes = interface.serial in plan.leaving - plan.retained and not is_renamed
        moves = want is not None and driver_of(port).disturbs(have, want)
        if goes or moves:
            yield port


def objections_in_use(state: StackState, row: ResourceState, new: Properties) -> dict[str, str]:
    """The changes in place that the cloud refuses for as long as other rows use this one."""
    if row.canonical_type != _GROUP:
        return {}
    changes = row.contents.properties.get("stateful", True) != new.get("stateful", True)
    users = (each for each in state.dependents(row) if "security_groups" in _naming(each, row))
    if changes and any(users):
        return {"stateful": "Neutron does not change it while ports use it, so rename the group"}
    return {}


def yielding(plan: Plan, state: StackState) -> list[int]:
    """The rows that stay, and give up a claim which another resource is to have."""
    staying = {
        row: plan.wanted[change.address]
        for change in plan.changes
        if change.address in plan.wanted and (row := state.at(change.address))
        if row.physical_id and not row.external and row.serial not in plan.leaving
    }
    if not staying:
        return []
    wanted = Counter[Claim]()
    for change in plan.changes:
        driver = driver_of_type(change.canonical_type) if change.address in plan.wanted else None
        if driver is not None and change.action != "delete":
            wanted.update(driver.conflicts(plan.wanted[change.address]))
    found = []
    for row, properties in staying.items():
        kept, own = driver_of(row).claims(properties), driver_of(row).conflicts(properties)
        contested = {claim for claim in claims_held(row) if wanted[claim] > (claim in own)}
        if contested and contested.isdisjoint(kept):
            found.append(row.serial)
    return found


def cloud_objects(state: StackState) -> list[ResourceState]:
    """The rows that own something in the cloud."""
    rows = state.rows.values()
    return [
        row for row in rows if driver_of(row).outside_effect and not (row.blank or row.external)
    ]


def claims_held(row: ResourceState) -> set[Claim]:
    """The row's claims, with those that an unfinished update may have taken."""
    return {*driver_of(row).claims(row.contents.properties), *attempted_claims(row)}


def attempted_claims(row: ResourceState) -> Set[Claim]:
    """The claims that the row holds only if its unfinished update got that far."""
    driver, have = driver_of(row), row.contents
    if not have.attempted:
        return frozenset()
    return driver.claims(attempted_properties(row)) - driver.claims(have.properties)


def attempted_properties(row: ResourceState) -> Properties:
    """The properties that the row would have if its unfinished update had ended."""
    merged = {**row.contents.properties, **row.contents.attempted}
    return {name: value for name, value in merged.items() if value is not None}


def _naming(row: ResourceState, other: ResourceState) -> Iterator[str]:
    """The properties in which a row names the other by its id."""
    if (kind := resource_type(row.canonical_type)) is not None and other.physical_id is not None:
        for _, value, path in named_objects(kind, row.contents.properties):
            if value == other.physical_id:
                yield str(path[0])
