"""When Neutron takes two security group rules to be the same."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_interface
from typing import Any

ICMP = (1, 58)
WITH_PORTS = (6, 17, 33, 132, 136)

# The names that Neutron accepts, with IANA's numbers.
_PROTOCOLS = {
    "hopopt": 0,
    "ip": 0,
    "icmp": 1,
    "igmp": 2,
    "ipip": 4,
    "tcp": 6,
    "egp": 8,
    "udp": 17,
    "dccp": 33,
    "ipv6-encap": 41,
    "ipv6-route": 43,
    "ipv6-frag": 44,
    "rsvp": 46,
    "gre": 47,
    "esp": 50,
    "ah": 51,
    "icmpv6": 58,
    "ipv6-icmp": 58,
    "ipv6-nonxt": 59,
    "ipv6-opts": 60,
    "ospf": 89,
    "vrrp": 112,
    "pgm": 113,
    "sctp": 132,
    "udplite": 136,
}


def protocol_number(protocol: object) -> int | None:
    text = str(protocol).lower()
    return int(text) if text.isdecimal() and int(text) < 256 else _PROTOCOLS.get(text)


def rule_key(rule: Mapping[str, Any]) -> tuple[Any, ...]:
    """Equal for two rules that cannot be in one group, and for a rule as sent and as stored."""
    given = rule.get("protocol") or None
    protocol = given if protocol_number(given) is None else protocol_number(given)
    if protocol == 1 and rule.get("ethertype") == "IPv6":
        protocol = 58
    ports = (rule.get("port_range_min"), rule.get("port_range_max"))
    if ports == (1, 65535) and protocol in WITH_PORTS:
        ports = (None, None)
    prefix = rule.get("remote_ip_prefix") or None
    if isinstance(prefix, str):
        with suppress(ValueError):
            prefix = str(ip_interface(prefix))  # Neutron keeps the host's bits, and compares them
    if prefix in ("0.0.0.0/0", "::/0"):
        prefix = None
    remote = rule.get("remote_group_id") or rule.get("remote_address_group_id") or None
    return rule.get("direction"), rule.get("ethertype"), protocol, *ports, prefix, remote
