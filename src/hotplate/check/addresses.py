"""Ids, IP addresses and ranges, read from values that may be anything, or unknown."""

from __future__ import annotations

import re
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from hotplate.language.values import Value

UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)

Host = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network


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
