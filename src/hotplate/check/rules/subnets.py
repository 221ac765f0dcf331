"""Ranges and addresses of subnets that Neutron refuses."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from hotplate.catalog.relations import maps_in
from hotplate.check.model import CheckModel, Resource
from hotplate.check.topology import Network, address_of, is_host_of, network_of
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.values import Value
from hotplate.tree.definition import Path

_CODE = "invalid-address"
_LONGEST_PREFIX_WITH_DHCP = {4: 30, 6: 126}
_STATELESS = ("slaac", "dhcpv6-stateless")


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for subnet in model.of_type("OS::Neutron::Subnet"):
        if mixed := list(_other_versions(subnet)):
            yield from mixed
        elif (network := network_of(subnet.properties.get("cidr"))) is not None:
            yield from _size(subnet, network)
            yield from _gateway(subnet, network)
            yield from _pools(subnet, network)


def _other_versions(subnet: Resource) -> Iterator[Diagnostic]:
    properties = subnet.properties
    version, servers = properties["ip_version"], properties["dns_nameservers"]
    cidr = network_of(properties.get("cidr"))
    if cidr is not None and isinstance(version, int) and cidr.version != version:
        message = f"cidr {subnet.shown(str(cidr), 'cidr')} is not an IPv{version} range"
        yield subnet.error(_CODE, message, ("cidr",), f"Set ip_version: {cidr.version}.")
        return
    given: list[tuple[Path, Value]] = [(("gateway_ip",), properties.get("gateway_ip"))]
    for index, server in enumerate(servers) if isinstance(servers, list) else ():
        given.append((("dns_nameservers", index), server))
        if isinstance(server, str) and address_of(server) is None:
            shown = subnet.shown(server, "dns_nameservers")
            message = f"{shown!r} in dns_nameservers is not an IP address"
            advice = "Give each server's address as an item of its own, with no spaces."
            yield subnet.error(_CODE, message, ("dns_nameservers", index), advice)
        elif isinstance(server, str) and server in servers[:index]:
            message = f"{subnet.shown(server, 'dns_nameservers')} is in dns_nameservers twice"
            yield subnet.error(_CODE, message, ("dns_nameservers", index), "Name it once.")
    for index, route in maps_in(properties.get("host_routes")):
        given += ((("host_routes", index, key), value) for key, value in route.items())
    for path, value in given:
        found = network_of(value)
        if found is not None and isinstance(version, int) and found.version != version:
            message = f"{subnet.shown(value, path[0])} in {path[0]} is not an IPv{version} address"
            yield subnet.error(_CODE, message, path, "A subnet's addresses follow its ip_version.")


def _size(subnet: Resource, network: Network) -> Iterator[Diagnostic]:
    properties, cidr = subnet.properties, subnet.shown(str(network), "cidr")
    if properties["enable_dhcp"] is True:
        if network.prefixlen > _LONGEST_PREFIX_WITH_DHCP[network.version]:
            message = f"cidr {cidr} is too small for DHCP"
            yield subnet.error(_CODE, message, ("cidr",), "Widen it, or set enable_dhcp: false.")
        elif network.is_multicast or network.is_loopback:
            message = f"cidr {cidr} is a multicast or loopback range"
            yield subnet.error(_CODE, message, ("cidr",), "Choose a private range.")
    modes = (properties.get("ipv6_ra_mode"), properties.get("ipv6_address_mode"))
    if network.version == 6 and network.prefixlen != 64 and any(m in _STATELESS for m in modes):
        message = f"cidr {cidr} must be a /64 where hosts make their own addresses"
        yield subnet.error(_CODE, message, ("cidr",), "Use a /64, or the mode dhcpv6-stateful.")


def _gateway(subnet: Resource, network: Network) -> Iterator[Diagnostic]:
    gateway = address_of(subnet.properties.get("gateway_ip"))
    if gateway is None or is_host_of(gateway, network) or gateway.is_link_local:
        return
    subject = f"gateway_ip {subnet.shown(str(gateway), 'gateway_ip')}"
    cidr = subnet.shown(str(network), "cidr")
    advice = "Choose a host's address in the range, or leave gateway_ip out to get the first."
    if gateway in network:
        message = f"{subject} is the network or broadcast address of {cidr}"
        yield subnet.error(_CODE, message, ("gateway_ip",), advice)
    else:  # Neutron takes it, but no router can have it
        yield subnet.warning(_CODE, f"{subject} lies outside {cidr}", ("gateway_ip",), advice)


def _pools(subnet: Resource, network: Network) -> Iterator[Diagnostic]:
    cidr = subnet.shown(str(network), "cidr")
    gateway = address_of(subnet.properties.get("gateway_ip"))
    if "gateway_ip" not in subnet.properties and network.version == 4 and network.prefixlen < 31:
        gateway = network[1]
    sound = []
    for index, pool in maps_in(subnet.properties.get("allocation_pools")):
        start, end = address_of(pool["start"]), address_of(pool["end"])
        if start is None or end is None:
            continue
        at = ("allocation_pools", index)
        subject = f"the allocation pool {subnet.shown(f'{start} to {end}', at[0])}"
        if not (is_host_of(start, network) and is_host_of(end, network)):
            message = f"{subject} does not lie among the hosts of {cidr}"
            advice = "Keep it inside cidr, without the network and broadcast addresses."
            yield subnet.error(_CODE, message, at, advice)
        elif int(start) > int(end):
            yield subnet.error(_CODE, f"{subject} ends before it starts", at, "Swap the two.")
        elif gateway is not None and int(start) <= int(gateway) <= int(end):
            message = f"{subject} holds the gateway, {subnet.shown(str(gateway))}"
            yield subnet.error(_CODE, message, at, "Leave it out of the pool, or move gateway_ip.")
        else:
            sound.append((int(start), int(end), at, subject))
    for one, other in combinations(sound, 2):
        if one[0] <= other[1] and other[0] <= one[1]:
            yield subnet.error(_CODE, f"{other[3]} overlaps {one[3]}", other[2], "Merge them.")
