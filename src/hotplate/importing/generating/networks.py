"""Drafts of networks, subnets and routers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from hotplate.catalog.subnets import default_gateway, default_pools
from hotplate.cloud.transport import Json
from hotplate.importing.generating.drafts import Draft, Ref, properties_from, ref_to
from hotplate.importing.generating.kinds import INTERFACE, NETWORK, PORT, ROUTER, ROUTES, SUBNET
from hotplate.importing.generating.listing import Listing

# What Ethernet leaves with no tunnel, and with GRE, VXLAN and Geneve. A member cannot ask for the
# cloud's default, so any other MTU is taken to be somebody's choice.
_USUAL_MTUS = (None, 1500, 1458, 1450, 1442)
_INTERFACE_OWNERS = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)
_MARKER = re.compile(r"hotplate:[0-9a-f-]{36}")


def drafts(listing: Listing) -> Iterator[Draft]:
    yield from map(_network, listing.free(NETWORK))
    yield from (_subnet(listing, each) for each in listing.free(SUBNET))
    yield from map(_router, listing.free(ROUTER))
    yield from _interfaces(listing)
    for router in listing.free(ROUTER):
        yield from _routes(listing, router)


def description_of(item: Json) -> str:
    """The object's description, unless it is only the marker of the stack that once made it."""
    text = item.get("description") or ""
    return "" if _MARKER.fullmatch(text) else text


def value_specs(item: Json, *names: str) -> Json:
    """The description and these other fields, which the types have no property for."""
    fields = {"description": description_of(item)} | {name: item.get(name) for name in names}
    return {"value_specs": {name: value for name, value in fields.items() if value}}


def _network(network: Json) -> Draft:
    properties = properties_from(NETWORK, network, port_security_enabled=True)
    chosen = () if network.get("mtu") in _USUAL_MTUS else ("mtu",)
    return Draft(
        NETWORK, network["id"], network["name"], properties | value_specs(network, *chosen)
    )


def _subnet(listing: Listing, subnet: Json) -> Draft:
    cidr, gateway = ip_network(subnet["cidr"]), subnet["gateway_ip"]
    pools = sorted(subnet["allocation_pools"], key=lambda pool: ip_address(pool["start"]))
    properties = properties_from(
        SUBNET,
        subnet | {"allocation_pools": pools, "subnetpool_id": None},
        gateway_ip=default_gateway(cidr),
        allocation_pools=default_pools(cidr, gateway),
    )
    if gateway is None:
        properties["gateway_ip"] = ""
    label = subnet["name"] or listing.name_of(NETWORK, subnet["network_id"])
    draft = Draft(SUBNET, subnet["id"], label, properties | value_specs(subnet))
    draft.comes_with.append(ref_to(NETWORK, subnet["network_id"]))
    if subnet.get("subnetpool_id"):
        draft.gaps.append("it keeps its range, and so cannot also name its subnet pool")
    return draft


def _router(router: Json) -> Draft:
    # Only an administrator sees or sets these two, and the cloud's settings choose them.
    properties = properties_from(ROUTER, router | {"distributed": None, "ha": None})
    if gateway := router["external_gateway_info"]:
        properties["external_gateway_info"] = {"network": gateway["network_id"]}
        if gateway.get("enable_snat") is False:
            properties["external_gateway_info"]["enable_snat"] = False
    return Draft(ROUTER, router["id"], router["name"], properties | value_specs(router))


def _router_ports(listing: Listing) -> Iterator[Json]:
    return (p for p in listing.seen[PORT].values() if p["device_owner"] in _INTERFACE_OWNERS)


def is_given_to_router(listing: Listing, port: Json) -> bool:
    """Whether it is a router's port that Neutron would not have made for a subnet."""
    if port["device_owner"] not in _INTERFACE_OWNERS:
        return False
    subnets = listing.seen[SUBNET]
    is_gateway = all(
        ip["ip_address"] == subnets.get(ip["subnet_id"], {}).get("gateway_ip")
        for ip in port["fixed_ips"]
    )
    return bool(port["name"] or listing.owners.of(PORT, port["id"])) or not is_gateway


def _joined(listing: Listing, port: Json) -> Iterator[tuple[str, str, str]]:
    """For each interface that the port stands for: its id, and its property with the value."""
    if is_given_to_router(listing, port):
        ends = [("port", port["id"])]
    else:
        ends = [("subnet", ip["subnet_id"]) for ip in port["fixed_ips"]]
    return ((f"{port['device_id']}:{by}_id={id}", by, id) for by, id in ends)


def _interfaces(listing: Listing) -> Iterator[Draft]:
    for port in _router_ports(listing):
        router, subnets = port["device_id"], [ip["subnet_id"] for ip in port["fixed_ips"]]
        touches_ours = listing.is_free(ROUTER, router) or any(
            listing.is_free(SUBNET, each) for each in subnets
        )
        for id, by, inside in _joined(listing, port):
            if owner := listing.owners.of(INTERFACE, id):
                listing.leave_to(owner, INTERFACE, id)
            elif touches_ours:
                subnet = inside if by == "subnet" else subnets[0]
                label = listing.name_of(SUBNET, subnet) or listing.name_of(ROUTER, router)
                draft = Draft(INTERFACE, id, label, {"router": router, by: inside})
                draft.comes_with.append(ref_to(SUBNET, subnet))
                yield draft


def interfaces_to(listing: Listing, address: str, router: str | None) -> list[Ref]:
    """The interfaces by which a router reaches an address."""
    found = []
    for port in _router_ports(listing):
        subnets = (listing.seen[SUBNET].get(ip["subnet_id"]) for ip in port["fixed_ips"])
        ranges = (ip_network(each["cidr"]) for each in subnets if each)
        if port["device_id"] == router and any(ip_address(address) in each for each in ranges):
            found += [ref_to(INTERFACE, id) for id, _, _ in _joined(listing, port)]
    return found


def _routes(listing: Listing, router: Json) -> Iterator[Draft]:
    id = router["id"]
    if owner := listing.owners.of(ROUTES, id):
        listing.leave_to(owner, ROUTES, id)
        return
    routes = [
        each
        for each in router.get("routes", ())
        if not listing.owners.of(ROUTER, f"{id}:{each['destination']}:{each['nexthop']}")
    ]
    if routes:
        draft = Draft(ROUTES, id, router["name"], {"router": id, "routes": routes})
        draft.comes_with.append(ref_to(ROUTER, id))
        for route in routes:
            draft.after += interfaces_to(listing, route["nexthop"], id)
        yield draft
