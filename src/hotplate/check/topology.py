"""Where resources stand on networks, and which wait for which, as their templates tell."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import NamedTuple

from hotplate.catalog.relations import maps_in
from hotplate.check.model import CheckModel, Resource
from hotplate.language.values import Value
from hotplate.tree.definition import Path
from hotplate.tree.graph import reachable
from hotplate.tree.scope import Node

INTERFACE = "OS::Neutron::RouterInterface"
PORT = "OS::Neutron::Port"
SERVER = "OS::Nova::Server"
SUBNET = "OS::Neutron::Subnet"
FLOATING = ("OS::Neutron::FloatingIP", "OS::Neutron::FloatingIPAssociation")
UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)

Host = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network


class Plug(NamedTuple):
    """A wish for one address. Any part but its owner may be missing."""

    owner: Resource
    network: Value
    subnet: Value
    address: Value
    path: Path  # of the map that holds the subnet and the address
    address_key: str

    @property
    def address_path(self) -> Path:
        return (*self.path, self.address_key)


def plugs_of(resource: Resource) -> Iterator[Plug]:
    properties = resource.properties
    if resource.type == PORT:
        wishes = list(maps_in(properties.get("fixed_ips"))) or [(0, {})]
        for index, wish in wishes:
            subnet, address = wish.get("subnet"), wish.get("ip_address")
            network = properties.get("network")
            yield Plug(resource, network, subnet, address, ("fixed_ips", index), "ip_address")
    elif resource.type == SERVER:
        for index, wish in maps_in(properties.get("networks")):
            if not wish.get("port"):
                network, subnet, address = map(wish.get, ("network", "subnet", "fixed_ip"))
                yield Plug(resource, network, subnet, address, ("networks", index), "fixed_ip")


def plugs(model: CheckModel) -> Iterator[Plug]:
    for resource in model.of_type(PORT, SERVER):
        yield from plugs_of(resource)


def network_key(model: CheckModel, plug: Plug) -> Hashable:
    subnet = model.origin(plug.subnet, SUBNET)
    return model.identity(plug.network or (subnet and subnet.properties["network"]))


def subnets_by_network(model: CheckModel) -> dict[Hashable, list[Resource]]:
    found: dict[Hashable, list[Resource]] = {}
    for subnet in model.of_type(SUBNET):
        if (network := model.identity(subnet.properties["network"])) is not None:
            found.setdefault(network, []).append(subnet)
    return found


def networks_of_port(model: CheckModel, value: Value) -> set[Hashable]:
    """The networks of the port whose reference a value is, if the stack makes that port."""
    port = model.origin(value, PORT)
    return {network_key(model, plug) for plug in plugs_of(port)} - {None} if port else set()


def networks_joined(model: CheckModel, interface: Resource) -> set[Hashable]:
    """The network that a router's interface is on. It is empty if that cannot be told."""
    if subnet := model.origin(interface.properties.get("subnet"), SUBNET):
        return {model.identity(subnet.properties["network"])} - {None}
    return networks_of_port(model, interface.properties.get("port"))


def parting(one: Node, other: Node) -> tuple[Node, Node] | None:
    """The two siblings that are, or hold, these nodes. None if one holds the other."""
    pairs = zip(_lineage(one), _lineage(other), strict=False)
    return next(((mine, theirs) for mine, theirs in pairs if mine.name != theirs.name), None)


def awaited_by(node: Node) -> set[str]:
    """The node's name, and those of the siblings that it waits for at any remove."""
    dependencies = node.scope.dependencies
    return reachable([node.name], lambda name: dependencies.get(name, ()))


def waits_for(one: Node, other: Node) -> bool:
    siblings = parting(one, other)
    return siblings is not None and siblings[1].name in awaited_by(siblings[0])


def _lineage(node: Node) -> list[Node]:
    return [*_lineage(node.scope.owner), node] if node.scope.owner else [node]


def address_of(value: Value) -> Host | None:
    try:
        return ip_address(value) if isinstance(value, str) else None
    except ValueError:
        return None


def network_of(value: Value) -> Network | None:
    try:
        return ip_network(value, strict=False) if isinstance(value, str) else None
    except ValueError:
        return None


def is_host_of(address: Host, network: Network) -> bool:
    has_reserved_ends = network.version == 4 and network.prefixlen < 31
    reserved = (network.network_address, network.broadcast_address) if has_reserved_ends else ()
    return address in network and address not in reserved
