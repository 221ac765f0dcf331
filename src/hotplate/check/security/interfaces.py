"""The network interfaces of a stack: what filters each, and how the world reaches it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from hotplate.address import Address
from hotplate.catalog.relations import is_set, maps_in
from hotplate.check.model import CheckModel, Resource, grouped
from hotplate.check.topology import PORT, SERVER, network_key, plugs_of
from hotplate.language.values import Properties, Value
from hotplate.tree.definition import Path

INSTANCE = "AWS::EC2::Instance"
NETWORKS = ("OS::Neutron::Net", "OS::Neutron::ProviderNet")
PORT_SECURITY = "port_security_enabled"

_FORWARD = "OS::Neutron::FloatingIPPortForward"
# By type, the property that names what a floating IP leads to.
_TARGETS = {
    "OS::Neutron::FloatingIP": "port_id",
    "OS::Neutron::FloatingIPAssociation": "port_id",
    _FORWARD: "internal_port",
    "OS::Nova::FloatingIPAssociation": "server_id",
    "AWS::EC2::EIP": "InstanceId",
    "AWS::EC2::EIPAssociation": "InstanceId",
}


class Route(NamedTuple):
    """A way in from outside."""

    maker: Resource
    name: str  # for a message
    only_port: Value = None  # where a single port is forwarded


class Interface(NamedTuple):
    """A port that a template defines, or that a server makes for itself."""

    definer: Resource
    host: Resource  # its server, or else the port itself
    groups: Sequence[Hashable]  # the identities of its security groups
    unfiltered: tuple[Resource, Path] | None  # where port security is turned off for it
    routes: Sequence[Route]


class Interfaces:
    """Finds the interfaces of a model."""

    def __init__(self, model: CheckModel) -> None:
        self._model = model
        self._floating = grouped(self._floating_ips())
        self._external = self._external_networks()
        self._hosts = {
            port.node.address: (server, index, wish)
            for server in model.of_type(SERVER)
            for index, wish in maps_in(server.properties.get("networks"))
            if (port := model.origin(wish.get("port"), PORT))
        }

    def __iter__(self) -> Iterator[Interface]:
        yield from map(self._of_port, self._model.of_type(PORT))
        for server in self._model.of_type(SERVER):
            yield from self._of_server(server)
        for each in self._model.of_type(INSTANCE):
            names = ("SecurityGroups", "SecurityGroupIds")
            groups = self._groups(next(filter(None, map(each.properties.get, names)), None))
            yield Interface(each, each, groups, None, self.floating_ips_of(each))

    def floating_ips_of(self, resource: Resource) -> list[Route]:
        return self._floating.get(resource.node.address, [])

    def _of_port(self, port: Resource) -> Interface:
        network = network_key(self._model, next(plugs_of(port)))
        host, routes = port, [*self.floating_ips_of(port), *self._direct(port, network)]
        if port.node.address in self._hosts:
            host, index, wish = self._hosts[port.node.address]
            routes += self._through_server(host, index, wish)
        groups = self._groups(port.properties.get("security_groups"))
        unfiltered = self._unfiltered(port, port.properties, (), network)
        return Interface(port, host, groups, unfiltered, routes)

    def _of_server(self, server: Resource) -> Iterator[Interface]:
        """Its own security groups apply only to the ports that it makes."""
        groups = self._groups(server.properties.get("security_groups") or None)
        if not (networks := server.properties.get("networks")):
            yield Interface(server, server, groups, None, self.floating_ips_of(server))
            return
        for plug in plugs_of(server):
            index, network = plug.path[-1], network_key(self._model, plug)
            wish, at = networks[index], (*plug.path, "port_extra_properties")
            unfiltered = self._unfiltered(server, wish.get(at[-1]), at, network)
            routes = [*self._through_server(server, index, wish), *self._direct(server, network)]
            yield Interface(server, server, groups, unfiltered, routes)

    def _groups(self, given: Value) -> list[Hashable]:
        if given is None:
            return ["default"]
        return list(map(self._model.identity, given)) if isinstance(given, list) else []

    def _unfiltered(
        self, owner: Resource, properties: Value, at: Path, network: Hashable
    ) -> tuple[Resource, Path] | None:
        enabled = properties.get(PORT_SECURITY) if isinstance(properties, dict) else None
        home = self._model.resources.get(network) if isinstance(network, Address) else None
        if enabled is None and home is not None and home.type in NETWORKS:
            owner, at, enabled = home, (), home.properties.get(PORT_SECURITY)
        return (owner, (*at, PORT_SECURITY)) if enabled is False else None

    def _through_server(self, server: Resource, index: int, wish: Properties) -> list[Route]:
        """A floating IP that is given to a server as a whole goes to its first interface."""
        own = [Route(server, "its floating_ip")] if is_set(wish.get("floating_ip")) else []
        return own + (self.floating_ips_of(server) if index == 0 else [])

    def _direct(self, owner: Resource, network: Hashable) -> list[Route]:
        is_external = network in self._external
        return [Route(owner, "its address on the external network")] if is_external else []

    def _floating_ips(self) -> Iterator[tuple[object, Route]]:
        """Each with the address of what it leads to, be that by an id or by an attribute."""
        for each in self._model.of_type(*_TARGETS):
            only_port = each.properties.get("internal_port_number")
            route = Route(each, f"the floating IP {each.label}", only_port)
            if (name := _TARGETS[each.type]) in each.properties:
                yield from ((source, route) for source in each.resolved.trace_at((name,)))

    def _external_networks(self) -> set[Hashable]:
        """Those that the stack's own floating IPs and gateways show to be external."""
        model = self._model
        floating, routers = model.of_type("OS::Neutron::FloatingIP"), "OS::Neutron::Router"
        gateways = (each.properties.get("external_gateway_info") for each in model.of_type(routers))
        named = [each.properties.get("floating_network") for each in floating]
        named += (each.get("network") for each in gateways if isinstance(each, dict))
        return set(map(model.identity, named)) - {None}
