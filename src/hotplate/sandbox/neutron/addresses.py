"""Hands out the addresses of subnets to ports, routers' gateways and floating IPs."""

from __future__ import annotations

from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any, TypeAlias

from hotplate.cloud.transport import Json
from hotplate.sandbox.neutron.api import invalid
from hotplate.sandbox.neutron.tables import ADDRESS_HOLDERS, SUBNET
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Refusal

Range: TypeAlias = IPv4Network | IPv6Network


def parse_address(text: Any, field: str = "ip_address") -> IPv4Address | IPv6Address:
    try:
        return ip_address(str(text))
    except ValueError:
        raise invalid(field, f"'{text}' is not a valid IP address") from None


def parse_range(text: Any, field: str = "cidr") -> Range:
    try:
        return ip_network(str(text), strict=False)
    except ValueError:
        raise invalid(field, f"'{text}' is not a valid IP subnet") from None


def holding(fixed_ips: list[Json]) -> Json:
    """The fields that mark these addresses as taken."""
    return {
        "_addresses": [f"{ip['subnet_id']} {ip['ip_address']}" for ip in fixed_ips],
        "_subnets": [ip["subnet_id"] for ip in fixed_ips],
    }


def is_taken(call: Call, subnet_id: str, address: str) -> bool:
    key = f"{subnet_id} {address}"
    return any(call.taken(table, "_addresses", key) for table in ADDRESS_HOLDERS)


def allocate(
    call: Call,
    network_id: str,
    wanted: list[Json] | None,
    held: list[Json] | None = None,
    *,
    for_router: bool = False,
) -> list[Json]:
    """Addresses for these wishes, or one of each IP version. What is `held` may be kept."""
    subnets = call.find(SUBNET, {"network_id": network_id})
    if wanted is None:
        by_version = [[each for each in subnets if each["ip_version"] == v] for v in (4, 6)]
        return [_any_free(call, network_id, some, []) for some in by_version if some]
    spare, given = list(held or ()), list[Json]()
    # Named addresses go first, so that no other wish takes one of them.
    for wish in sorted(wanted, key=lambda wish: not wish.get("ip_address")):
        subnet = _subnet_for(call, network_id, subnets, wish, for_router=for_router)
        if wish.get("ip_address"):
            ip = {"subnet_id": subnet["id"], "ip_address": str(parse_address(wish["ip_address"]))}
            if ip in given or (ip not in spare and is_taken(call, *ip.values())):
                raise Refusal(
                    409, f"IP address {ip['ip_address']} already allocated in subnet {subnet['id']}"
                )
        else:
            kept = [ip for ip in spare if ip["subnet_id"] == subnet["id"] and ip not in given]
            ip = kept[0] if kept else _any_free(call, network_id, [subnet], given)
        given.append(ip)
    return given


def _subnet_for(
    call: Call, network_id: str, subnets: list[Json], wish: Json, *, for_router: bool
) -> Json:
    if wish.get("subnet_id"):
        if (named := call.need(SUBNET, wish["subnet_id"])).get("_stand_in"):
            return named  # nobody knows which network the subnet that it plays is on
        subnets = [subnet for subnet in subnets if subnet["id"] == wish["subnet_id"]]
        if not subnets:
            raise invalid("operation", f"subnet {wish['subnet_id']} is not on network {network_id}")
    elif not wish.get("ip_address"):
        raise invalid("operation", "IP allocation requires subnet_id or ip_address")
    if not wish.get("ip_address"):
        return subnets[0]
    address = parse_address(wish["ip_address"])
    for subnet in subnets:
        cidr = parse_range(subnet["cidr"])
        if cidr.version == 4:
            reserved = address in (cidr[0], cidr[-1])
        else:  # the first address is the routers' own, and the default gateway
            reserved = address == cidr[0] and not for_router
        # Nobody knows the range of the subnet that a stand-in plays.
        if subnet.get("_stand_in") or (
            address in cidr and not (reserved and cidr.num_addresses > 2)
        ):
            return subnet
    raise Refusal(400, f"IP address {address} is not a valid IP for the specified subnet.")


def _any_free(call: Call, network_id: str, subnets: list[Json], given: list[Json]) -> Json:
    for subnet in subnets:
        for pool in subnet["allocation_pools"]:
            first = parse_address(pool["start"])
            size = int(parse_address(pool["end"])) - int(first) + 1
            # Neutron picks at random. Starting high keeps clear of the addresses that people fix.
            start = min(size * 5 // 8, 2**16) + subnet["_handed_out"]
            for step in range(size):
                ip = {"subnet_id": subnet["id"], "ip_address": str(first + (start + step) % size)}
                if ip not in given and not is_taken(call, *ip.values()):
                    subnet["_handed_out"] += step + 1
                    call.save(SUBNET, subnet)
                    return ip
    raise Refusal(409, f"No more IP addresses available on network {network_id}.")
