"""The resources that an update must touch, though their definitions stay the same.

A port that has its address from an outgoing subnet must move to another. And Neutron refuses some
changes in place while something rests on the object, such as a floating IP on a port's address.
That is then detached, and its own update puts it back.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from functools import cached_property
from typing import NamedTuple

from hotplate.language.values import Value
from hotplate.plan.changes import Change, Plan
from hotplate.plan.claims import cloud_objects, gateway_claims, router_ports
from hotplate.plan.stack_state import StackState, driver_of
from hotplate.state.resources import ResourceState
from hotplate.tree.ordering import ties_of

_PORT, _SERVER = "OS::Neutron::Port", "OS::Nova::Server"
_SUBNET, _ROUTER = "OS::Neutron::Subnet", "OS::Neutron::Router"
_INTERFACE = "OS::Neutron::RouterInterface"
_ROUTES = ("OS::Neutron::ExtraRoute", "OS::Neutron::ExtraRouteSet")

_ADDRESSES = {_PORT: "fixed_ips", _SERVER: "networks"}
# The property to set again, so that what is read from it is read again. Other types have none.
_ATTACHMENT = {"OS::Neutron::FloatingIP": "port_id", _SERVER: "networks"}
_NO_PROPERTY = "attachment"


class Revisit(NamedTuple):
    """Why a row is updated, and the property that is set again."""

    property: str
    reason: str


def revisits(plan: Plan, state: StackState) -> dict[ResourceState, Revisit]:
    """The rows that have to move off a subnet, or may have to be detached for another's update."""
    found = dict(_stranded(plan, state))
    disturbing = [*found]
    for row, change in _updates(plan, state):
        if driver_of(row).disturbs(row.contents.properties, plan.wanted[change.address]):
            disturbing.append(row)
    for pair in router_ports(state) if plan.leaving else ():
        disturbing += pair if pair[1].serial in plan.leaving else ()
    for interface, claims in gateway_claims(state).items() if plan.leaving else ():
        if interface.serial in plan.leaving and not claims.isdisjoint(plan.claimed):
            disturbing.append(interface)
    attachments = Attachments(state)
    for row in disturbing:
        reason = f"it is detached while {row.address} changes, if the cloud needs that"
        for each in attachments.resting_on(row):
            name = _ATTACHMENT.get(each.canonical_type, _NO_PROPERTY)
            found.setdefault(each, Revisit(name, reason))
        for server in _plugged_into(row, state):
            found.setdefault(server, Revisit("networks", f"{row.address} may get another address"))
    return found


def with_revisits(plan: Plan, state: StackState, made: Mapping[ResourceState, Revisit]) -> Plan:
    """The plan, which gives each revisit's reason in place of a property that stays the same."""
    changes, shown = list(plan.changes), {row for row in made if row.serial in plan.leaving}
    for place, change in enumerate(changes if made else ()):
        row = state.at(change.address)
        if row is not None and row in made and row not in shown:
            name, reason = made[row]
            real = [d for d in change.differences if d.name != name or d.old != d.new]
            changes[place] = change._replace(differences=real, reason=change.reason or reason)
            shown.add(row)
    revisit = sorted((row.serial, made[row].property) for row in shown)
    return plan._replace(changes=changes, revisit=revisit)


def _plugged_into(port: ResourceState, state: StackState) -> Iterator[ResourceState]:
    """The servers whose attributes hold the addresses of this row, if it is a port."""
    for row in state.dependents(port) if port.canonical_type == _PORT else ():
        if row.canonical_type == _SERVER and port.physical_id in row.driver_data.get(
            "given_ports", ()
        ):
            yield row


def _updates(plan: Plan, state: StackState) -> Iterator[tuple[ResourceState, Change]]:
    for change in plan.changes:
        in_place = change.action == "update" and change.address in plan.wanted
        if in_place and (row := state.at(change.address)):
            yield row, change


def _stranded(plan: Plan, state: StackState) -> Iterator[tuple[ResourceState, Revisit]]:
    """The ports and servers that take an address from a network which loses a subnet."""
    going = (state.rows[serial] for serial in sorted(plan.leaving - plan.retained))
    subnets = {
        tag: row
        for row in going
        if row.canonical_type == _SUBNET and row.physical_id
        for tag in ties_of(_SUBNET, row.contents.properties, str).offers
    }
    for row in cloud_objects(state) if subnets else ():
        if row.canonical_type in _ADDRESSES and row.serial not in plan.leaving:
            for tag in ties_of(row.canonical_type, row.contents.properties, str).needs:
                if tag in subnets:
                    reason = f"any address that it has in {subnets[tag].address} goes with that"
                    yield row, Revisit(_ADDRESSES[row.canonical_type], reason)


class Attachments:
    """An index of what rests on each port, server, subnet and router, as of the first call."""

    def __init__(self, state: StackState) -> None:
        self._state = state

    def resting_on(self, row: ResourceState) -> list[ResourceState]:
        """The rows that may keep the cloud from changing this one, in the order to detach them."""
        kind, id = row.canonical_type, row.physical_id
        if kind == _PORT:
            return [*self._floating.get(str(id), ()), *self._behind(self._interfaces("port", id))]
        if kind == _INTERFACE:
            return self._behind([row])
        if kind == _SERVER:  # on the ports that it has made itself
            users = self._state.dependents(row)
            return [each for each in users if self._floating_ports(each) - self._by_id.keys()]
        if kind == _ROUTER:
            return self._floating_behind(self._interfaces("router", id))
        if kind == _SUBNET:
            interfaces = self._interfaces("subnet", id)
            return [*self._behind(interfaces), *interfaces]
        return []

    def _interfaces(self, end: str, id: str | None) -> list[ResourceState]:
        return [row for row in self._all_interfaces if row.contents.properties.get(end) == id]

    def _behind(self, interfaces: list[ResourceState]) -> list[ResourceState]:
        """The floating IPs and routes that may need these interfaces."""
        if not (routers := {each.driver_data.get("router") for each in interfaces}):
            return []
        routes = [r for r in self._of_type(*_ROUTES) if r.driver_data.get("router") in routers]
        return [*self._floating_behind(interfaces), *routes]

    def _floating_behind(self, interfaces: list[ResourceState]) -> list[ResourceState]:
        """The rows that tie a floating IP to a port, unless that is known to be somewhere else."""
        inside = (row.contents.properties for row in interfaces)
        networks = {self._network_of(each.get("subnet") or each.get("port")) for each in inside}
        found = (
            row
            for port, rows in self._floating.items()
            if None in networks or self._network_of(port) in (None, *networks)
            for row in rows
        )
        return list(dict.fromkeys(found))

    def _network_of(self, id: Value) -> Value:
        """The id of the network of a port or a subnet, if both are the stack's own."""
        row = self._by_id.get(id)
        network = row.contents.properties.get("network") if row else None
        return network if network in self._by_id else None

    def _of_type(self, *types: str) -> list[ResourceState]:
        return [row for row in self._rows if row.canonical_type in types]

    @staticmethod
    def _floating_ports(row: ResourceState) -> Set[str]:
        return driver_of(row).floating_ports(row.driver_data)

    @cached_property
    def _rows(self) -> list[ResourceState]:
        return [row for row in cloud_objects(self._state) if row.physical_id]

    @cached_property
    def _all_interfaces(self) -> list[ResourceState]:
        return self._of_type(_INTERFACE)

    @cached_property
    def _by_id(self) -> dict[str | None, ResourceState]:
        return {row.physical_id: row for row in self._rows}

    @cached_property
    def _floating(self) -> dict[str, list[ResourceState]]:
        """For each port, the rows that point a floating IP at it."""
        found: dict[str, list[ResourceState]] = {}
        for row in self._rows:
            for port in self._floating_ports(row):
                found.setdefault(port, []).append(row)
        return found
