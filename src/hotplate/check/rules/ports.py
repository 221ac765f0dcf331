"""Ports, subnets and routers that are sound alone and do not fit together."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

from hotplate.catalog.relations import is_set
from hotplate.check.model import CheckModel, Resource
from hotplate.check.topology import (
    FLOATING,
    INTERFACE,
    SERVER,
    SUBNET,
    Network,
    Plug,
    address_of,
    is_host_of,
    network_of,
    networks_joined,
    networks_of_port,
    plugs,
    subnets_by_network,
)
from hotplate.language.diagnostics import Diagnostic
from hotplate.tree.definition import Path

_NET = "OS::Neutron::Net"
_SHARING = "OS::Neutron::RBACPolicy"
_MOST_COMPARED = 500  # ranges are compared in pairs


def check(model: CheckModel) -> Iterator[Diagnostic]:
    subnets = subnets_by_network(model)
    # A network's subnets are all known only if it is known where each subnet is.
    placed = all(model.origin(each.properties["network"]) for each in model.of_type(SUBNET))
    for plug in plugs(model):
        yield from _fit(model, plug, subnets if placed and model.whole else {})
        yield from _port_security(model, plug)
        if placed and model.whole and plug.owner.type == SERVER:
            yield from _has_a_subnet(model, plug, subnets)
    for siblings in subnets.values():
        yield from _overlaps("network", ((each, each, ("cidr",)) for each in siblings))
    yield from _interfaces(model)
    for floating in model.of_type(*FLOATING):
        yield from _route(model, floating)
        yield from _is_external(model, floating)


def _has_a_subnet(
    model: CheckModel, plug: Plug, subnets: dict[Hashable, list[Resource]]
) -> Iterator[Diagnostic]:
    network = model.origin(plug.network, _NET)
    if network is None or plug.subnet or network.node.address in subnets:
        return
    if network.properties.get("port_security_enabled", True) is True and _is_plain(network):
        message = f"{network.label} has no subnet, and Nova boots no server on such a network"
        at = (*plug.path, "network")
        yield plug.owner.error("network-mismatch", message, at, f"Add an {SUBNET} on it.")


def _port_security(model: CheckModel, plug: Plug) -> Iterator[Diagnostic]:
    owner, network = plug.owner, model.origin(plug.network, _NET)
    if not _is_plain(owner) or owner.written_at((*plug.path, "port_extra_properties")):
        return
    decider = owner if "port_security_enabled" in owner.properties else network
    if not decider or decider.properties.get("port_security_enabled") is not False:
        return
    for name in ("security_groups", "allowed_address_pairs"):
        given = owner.properties.get(name)
        ignored = owner.type == SERVER and given == ["default"]  # Nova takes that for none
        if isinstance(given, list) and any(map(is_set, given)) and not ignored:
            message = f"{name} needs port security, which {decider.label} turns off"
            advice = f"Remove {name}, or turn port_security_enabled on."
            yield owner.error("cloud-refuses", message, (name,), advice)


def _is_external(model: CheckModel, floating: Resource) -> Iterator[Diagnostic]:
    network = model.origin(floating.properties.get("floating_network"), _NET)
    if network and _is_plain(network) and model.whole and not model.of_type(_SHARING):
        message = f"{network.label} is not an external network, so it has no floating IPs"
        advice = "Name the cloud's public network."
        yield floating.error("no-route", message, ("floating_network",), advice)


def _is_plain(resource: Resource) -> bool:
    return not resource.properties.get("value_specs")


def _fit(
    model: CheckModel, plug: Plug, subnets: dict[Hashable, list[Resource]]
) -> Iterator[Diagnostic]:
    owner, network = plug.owner, model.origin(plug.network, _NET)
    subnet = model.origin(plug.subnet, SUBNET)
    if subnet and network:
        home = model.origin(subnet.properties["network"], _NET)
        if home and home.node is not network.node:
            message = f"the subnet {subnet.label} is on {home.label}, not on {network.label}"
            advice = "Name a subnet of the same network."
            yield owner.error("network-mismatch", message, (*plug.path, "subnet"), advice)
    candidates = [subnet] if subnet else []
    if network and not plug.subnet:
        candidates = subnets.get(network.node.address, [])
    ranges = [network_of(each.properties.get("cidr")) for each in candidates]
    address = address_of(plug.address)
    if address and ranges and all(each and not is_host_of(address, each) for each in ranges):
        listed = " or ".join(each.shown(each.properties["cidr"], "cidr") for each in candidates)
        shown = owner.shown(plug.address, plug.path[0])
        message = f"{shown} is not the address of a host in {listed}"
        advice = f"Choose one in the range of {candidates[0].label}, or leave it to Neutron."
        yield owner.error("invalid-address", message, plug.address_path, advice)


def _overlaps(place: str, uses: Iterable[tuple[Resource, Resource, Path]]) -> Iterator[Diagnostic]:
    """Subnets that overlap in one place. `uses` has the resource and path that put each there."""
    earlier: list[tuple[Resource, Resource, Network]] = []
    for user, subnet, path in uses:
        if (cidr := network_of(subnet.properties.get("cidr"))) is None:
            continue
        for other_user, other, taken in earlier[-_MOST_COMPARED:]:
            rivals = other.node is not subnet.node and user.meets(other_user)
            if rivals and taken.version == cidr.version and taken.overlaps(cidr):
                mine, theirs = subnet.shown(str(cidr), "cidr"), other.shown(str(taken), "cidr")
                message = (
                    f"{mine} of {subnet.label} overlaps {theirs} of {other.label} on one {place}"
                )
                yield user.error("invalid-address", message, path, "Give each its own range.")
                break
        earlier.append((user, subnet, cidr))


def _interfaces(model: CheckModel) -> Iterator[Diagnostic]:
    by_router: dict[Hashable, list[tuple[Resource, Resource, Path]]] = {}
    for interface in model.of_type(INTERFACE):
        if (subnet := model.origin(interface.properties.get("subnet"), SUBNET)) is None:
            continue
        # Some releases of Neutron give a subnet from a pool a gateway that it did not ask for.
        if subnet.properties.get("gateway_ip") in ("", "~") and "cidr" in subnet.properties:
            message = f"the subnet {subnet.label} has no gateway_ip for a router to take"
            advice = "Give the subnet a gateway, or attach the router by a port."
            yield interface.error("no-route", message, ("subnet",), advice)
        if (router := model.identity(interface.properties.get("router"))) is not None:
            by_router.setdefault(router, []).append((interface, subnet, ("subnet",)))
    for uses in by_router.values():
        yield from _overlaps("router", uses)


def _route(model: CheckModel, floating: Resource) -> Iterator[Diagnostic]:
    """A floating IP that no router reaches, on a network that only the stack attaches to any."""
    port = model.origin(floating.properties.get("port_id"), "OS::Neutron::Port")
    network = port and model.origin(port.properties.get("network"), _NET)
    if not network or not model.whole:
        return
    wanted, routers = networks_of_port(model, floating.properties["port_id"]), []
    for interface in model.of_type(INTERFACE):
        joined = networks_joined(model, interface)
        if not joined or not joined.isdisjoint(wanted):
            routers.append(model.origin(interface.properties.get("router"), "OS::Neutron::Router"))
    if not routers:
        message = f"no router is attached to {network.label}, so a floating IP cannot reach it"
        advice = f"Add an {INTERFACE} for its subnet."
        yield floating.error("no-route", message, ("port_id",), advice)
    elif all(each and not _has_gateway(model, each) for each in routers):
        assert routers[0] is not None
        message = f"the router {routers[0].label} has no gateway to the floating network"
        yield floating.error("no-route", message, ("port_id",), "Set its external_gateway_info.")


def _has_gateway(model: CheckModel, router: Resource) -> bool:
    return bool(
        router.properties.get("external_gateway_info")
        or router.properties.get("value_specs")
        or model.of_type("OS::Neutron::RouterGateway")
    )
