"""What Neutron gives a subnet that names no gateway, or no allocation pools."""

from __future__ import annotations

from ipaddress import IPv4Network, IPv6Network, ip_address


def default_gateway(cidr: IPv4Network | IPv6Network) -> str:
    return str(cidr[0] + 1 if cidr.version == 4 else cidr[0])


def default_pools(cidr: IPv4Network | IPv6Network, gateway: str | None) -> list[dict[str, str]]:
    """Every address that a host can have, apart from the gateway's."""
    first, last = int(cidr[0]), int(cidr[-1])
    if cidr.num_addresses > 2:
        first, last = first + 1, last - (cidr.version == 4)
    spans = [(first, last)]
    if gateway and first <= (middle := int(ip_address(gateway))) <= last:
        spans = [(first, middle - 1), (middle + 1, last)]
    kind = type(cidr[0])
    return [{"start": str(kind(a)), "end": str(kind(b))} for a, b in spans if a <= b]
