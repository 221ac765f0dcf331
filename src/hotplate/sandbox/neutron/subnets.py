"""Subnets, the pools that their ranges come from, and the pools' scopes."""

from __future__ import annotations

from ipaddress import collapse_addresses
from itertools import pairwise
from typing import Any, ClassVar

from hotplate.catalog.subnets import default_gateway, default_pools
from hotplate.cloud.transport import Json
from hotplate.sandbox.neutron.addresses import Range, parse_address, parse_range
from hotplate.sandbox.neutron.api import Api, invalid, need_if_given
from hotplate.sandbox.neutron.tables import (
    ADDRESS_HOLDERS,
    ADDRESS_SCOPE,
    NETWORK,
    PORT,
    SEGMENT,
    SUBNET,
    SUBNET_POOL,
)
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Refusal


class Subnets(Api):
    table, path, singular = SUBNET, "/subnets", "subnet"
    required = ("network_id", "ip_version")
    defaults: ClassVar = {
        "name": "",
        "subnetpool_id": None,
        "segment_id": None,
        "enable_dhcp": True,
        "ipv6_ra_mode": None,
        "ipv6_address_mode": None,
        "host_routes": [],
        "dns_nameservers": [],
        "service_types": [],
        "_handed_out": 0,
    }
    optional = ("cidr", "prefixlen", "gateway_ip", "allocation_pools")
    fixed = ("cidr", "subnetpool_id", "ipv6_ra_mode", "ipv6_address_mode")

    def creating(self, call: Call, item: Json) -> None:
        call.need(NETWORK, item["network_id"])
        need_if_given(call, SEGMENT, item["segment_id"])
        cidr = _range_of(call, item)
        if cidr.version != item["ip_version"]:
            raise invalid("operation", f"cidr '{cidr}' does not match the ip_version")
        for other in call.find(SUBNET, {"network_id": item["network_id"]}):
            if parse_range(other["cidr"]).overlaps(cidr):
                raise invalid(
                    "operation",
                    f"Requested subnet with cidr: {cidr} for network: {item['network_id']}"
                    " overlaps with another subnet",
                )
        item["cidr"] = str(cidr)
        item.setdefault("gateway_ip", default_gateway(cidr))
        if item["gateway_ip"]:
            parse_address(item["gateway_ip"], "gateway_ip")
        if not item.get("allocation_pools"):
            item["allocation_pools"] = default_pools(cidr, item["gateway_ip"])
        _check(item)

    def updating(self, call: Call, item: Json, changes: Json) -> None:
        need_if_given(call, SEGMENT, changes.get("segment_id"))
        for name in ("host_routes", "dns_nameservers"):
            if name in changes:
                changes[name] = changes[name] or []
        gateway = item["gateway_ip"]
        if changes.get("gateway_ip", gateway) != gateway:
            for port in call.find(PORT, {"_routed": item["id"], "fixed_ips.ip_address": gateway}):
                raise Refusal(
                    409, f"Current gateway ip {gateway} already in use by port {port['id']}."
                )
        _check(item | changes)

    def deleting(self, call: Call, item: Json) -> None:
        if any(call.taken(table, "_subnets", item["id"]) for table in ADDRESS_HOLDERS):
            raise Refusal(
                409,
                f"Unable to complete operation on subnet {item['id']}:"
                " One or more ports have an IP allocation from this subnet.",
            )


def _range_of(call: Call, subnet: Json) -> Range:
    length = subnet.pop("prefixlen", None)
    if subnet.get("cidr"):
        return parse_range(subnet["cidr"])
    if subnet["subnetpool_id"] is None:
        raise Refusal(400, "A subnetpool must be specified in the absence of a cidr.")
    pool = call.need(SUBNET_POOL, subnet["subnetpool_id"])
    if pool.get("_stand_in") and subnet["ip_version"] == 6:  # nobody knows which version it has
        pool |= {"prefixes": ["2001:db8::/32"], "default_prefixlen": 64, "max_prefixlen": 128}
    length = int(length or pool["default_prefixlen"])
    if not pool["min_prefixlen"] <= length <= pool["max_prefixlen"]:
        raise Refusal(400, f"Unable to allocate subnet with prefix length {length}.")
    used = [parse_range(each["cidr"]) for each in call.find(SUBNET, {"subnetpool_id": pool["id"]})]
    for prefix in map(parse_range, pool["prefixes"]):
        for part in prefix.subnets(new_prefix=length) if prefix.prefixlen <= length else ():
            if not any(part.overlaps(other) for other in used):
                return part
    raise Refusal(409, "Failed to allocate subnet: Insufficient prefix space.")


def _check(subnet: Json) -> None:
    cidr = parse_range(subnet["cidr"])
    if subnet["enable_dhcp"] and cidr.num_addresses <= 2:
        raise invalid("operation", "Subnet has a prefix length that is incompatible with DHCP")
    for server in subnet["dns_nameservers"]:
        parse_address(server, "dns_nameservers")
    if len(set(subnet["dns_nameservers"])) < len(subnet["dns_nameservers"]):
        raise invalid("dns_nameservers", "Duplicate nameserver")
    for route in subnet["host_routes"]:
        parse_range(route["destination"], "host_routes")
        parse_address(route["nexthop"], "host_routes")
    spans = []
    for pool in subnet["allocation_pools"]:
        start, end = parse_address(pool["start"]), parse_address(pool["end"])
        if start not in cidr or end not in cidr or int(start) > int(end):
            raise Refusal(400, f"The allocation pool {start}-{end} spans beyond the subnet {cidr}.")
        spans.append((int(start), int(end)))
    if any(later[0] <= earlier[1] for earlier, later in pairwise(sorted(spans))):
        raise Refusal(409, f"Found overlapping allocation pools for subnet {cidr}.")
    if subnet["gateway_ip"] is not None:
        gateway = parse_address(subnet["gateway_ip"], "gateway_ip")
        if any(start <= int(gateway) <= end for start, end in spans):
            raise Refusal(409, f"Gateway ip {gateway} conflicts with an allocation pool.")


class SubnetPools(Api):
    table, path, singular = SUBNET_POOL, "/subnetpools", "subnetpool"
    required = changeable = ("name", "prefixes")
    defaults: ClassVar = {
        "address_scope_id": None,
        "default_quota": None,
        "is_default": False,
        "shared": False,
    }
    optional = ("min_prefixlen", "default_prefixlen", "max_prefixlen")
    fixed = ("shared",)

    def creating(self, call: Call, item: Json) -> None:
        need_if_given(call, ADDRESS_SCOPE, item["address_scope_id"])
        prefixes = _merged(item["prefixes"])
        item |= {"prefixes": list(map(str, prefixes)), "ip_version": prefixes[0].version}
        item.setdefault("min_prefixlen", 8 if prefixes[0].version == 4 else 64)
        item.setdefault("max_prefixlen", prefixes[0].max_prefixlen)
        item.setdefault("default_prefixlen", item["min_prefixlen"])

    def updating(self, call: Call, item: Json, changes: Json) -> None:
        need_if_given(call, ADDRESS_SCOPE, changes.get("address_scope_id"))
        if "prefixes" in changes:
            prefixes = _merged(changes["prefixes"])
            if _merged(changes["prefixes"] + item["prefixes"]) != prefixes:
                raise Refusal(400, "Existing prefixes must be a subset of the new prefixes.")
            changes["prefixes"] = list(map(str, prefixes))

    def deleting(self, call: Call, item: Json) -> None:
        if call.taken(SUBNET, "subnetpool_id", item["id"]):
            raise Refusal(400, "Unable to delete subnet pool: it has existing allocations.")


def _merged(prefixes: list[str]) -> list[Range]:
    ranges: list[Any] = [parse_range(prefix, "prefixes") for prefix in prefixes]
    if len({each.version for each in ranges}) != 1:
        raise Refusal(400, "A subnet pool needs prefixes, all of one IP version.")
    return list(collapse_addresses(ranges))


class AddressScopes(Api):
    table, path, singular = ADDRESS_SCOPE, "/address-scopes", "address_scope"
    required = ("ip_version",)
    defaults: ClassVar = {"name": "", "shared": False}
    standard = False

    def deleting(self, call: Call, item: Json) -> None:
        if call.taken(SUBNET_POOL, "address_scope_id", item["id"]):
            raise Refusal(409, f"Address scope {item['id']} is in use by one or more subnet pools.")
