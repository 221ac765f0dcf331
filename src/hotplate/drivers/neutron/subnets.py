"""Subnets, subnet pools and address scopes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from ipaddress import IPv4Network, IPv6Network, collapse_addresses, ip_network
from typing import Any, ClassVar

from hotplate.catalog.subnets import default_gateway, default_pools
from hotplate.cloud.transport import Json
from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.lookup import KINDS
from hotplate.drivers.neutron.common import (
    COMMON_FIELDS,
    NETWORK_FIELD,
    SUBNETS,
    NeutronDriver,
    canonical_address,
)
from hotplate.drivers.rest import Field, claims_of
from hotplate.language.values import Properties, Value

_NO_GATEWAY = ("", "~")


def _range(properties: Properties) -> IPv4Network | IPv6Network | None:
    try:
        return ip_network(str(properties.get("cidr")), strict=False)
    except ValueError:  # it is not known yet, or comes from a pool
        return None


def _enclosing(cidr: IPv4Network | IPv6Network) -> list[str]:
    """The range, and every larger one that holds it."""
    return [str(cidr.supernet(new_prefix=length)) for length in range(cidr.prefixlen + 1)]


def _canonical_pools(pools: list[Json]) -> list[Json]:
    return [{end: canonical_address(pool[end]) for end in ("start", "end")} for pool in pools]


class Subnet(NeutronDriver, type="OS::Neutron::Subnet"):
    collection = SUBNETS
    quota = "network.subnet"
    fields: ClassVar = {
        **COMMON_FIELDS,
        "allocation_pools": Field(empty=[], convert=_canonical_pools),
        "dns_nameservers": Field(empty=[]),
        "gateway_ip": Field(
            convert=lambda ip: None if ip in _NO_GATEWAY else canonical_address(ip)
        ),
        "host_routes": Field(empty=[]),
        "network": NETWORK_FIELD,
        "segment": Field("segment_id", "neutron.segment"),
        "subnetpool": Field("subnetpool_id", "neutron.subnetpool"),
    }
    changed_by: ClassVar = {
        **dict.fromkeys(("cidr", "ip_version", "network_id", "tenant_id"), ()),
        **{
            name: (name,)
            for name in (
                "allocation_pools",
                "dns_nameservers",
                "enable_dhcp",
                "gateway_ip",
                "host_routes",
                "name",
            )
        },
    }
    echoed = ("name", "ip_version", "enable_dhcp", "dns_nameservers")

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        known = dict(super().predict(properties))
        if ranges := _merged([properties.get("cidr")]):
            known["cidr"] = ranges[0]
        return known

    def objections(self, old: Properties, new: Properties) -> Mapping[str, str]:
        found = {}
        if new.get("gateway_ip") == "auto" != old.get("gateway_ip"):
            found["gateway_ip"] = "`auto` works only when a subnet is created"
        if old.get("segment") and not new.get("segment"):
            found["segment"] = "a subnet cannot leave its segment"
        return found

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        network, cidr = properties.get("network"), _range(properties)
        if cidr is None:
            return set()
        parts = (("part of range", network, each) for each in _enclosing(cidr))
        return claims_of(("whole range", network, str(cidr)), *parts)

    def conflicts(self, properties: Properties) -> Set[tuple[Value, ...]]:
        """Two ranges overlap only if one holds the other."""
        network, cidr = properties.get("network"), _range(properties)
        if cidr is None:
            return set()
        wholes = (("whole range", network, each) for each in _enclosing(cidr))
        return claims_of(("part of range", network, str(cidr)), *wholes)

    def disturbs(self, old: Properties, new: Properties) -> bool:
        return bool(old.get("gateway_ip") != new.get("gateway_ip"))

    async def create_body(self, resource: Resource) -> Json:
        body = await super().create_body(resource)
        if resource.properties.get("gateway_ip") in _NO_GATEWAY:
            body["gateway_ip"] = None
        elif body.get("gateway_ip") == "auto":
            del body["gateway_ip"]
        return body

    async def update_body(
        self, resource: Resource, previous: Properties, changed: Set[str]
    ) -> Json:
        if "gateway_ip" in changed and resource.properties.get("gateway_ip") == "auto":
            raise ResourceError("`gateway_ip: auto` works only when a subnet is created")
        body, given = await super().update_body(resource, previous, changed), resource.properties
        if resource.host.follows_heat or changed.isdisjoint(("gateway_ip", "allocation_pools")):
            return body
        # What is left out goes back to what a new subnet would have.
        subnet = await self.need(resource)
        cidr = ip_network(subnet["cidr"])
        if "gateway_ip" in changed and "gateway_ip" not in given:
            body["gateway_ip"] = default_gateway(cidr)
        if not given.get("allocation_pools"):
            body["allocation_pools"] = default_pools(cidr, (subnet | body)["gateway_ip"])
        return body

    def compares(self, resource: Resource, name: str) -> bool:
        given = (name, resource.properties[name])
        left_to_neutron = given in (("gateway_ip", "auto"), ("allocation_pools", []))
        return not left_to_neutron and super().compares(resource, name)

    async def drift(self, resource: Resource, item: Json) -> dict[str, Value]:
        drift = await super().drift(resource, item)
        # Their order counts.
        if item["dns_nameservers"] != resource.properties.get("dns_nameservers", []):
            drift["dns_nameservers"] = item["dns_nameservers"]
        return drift

    def users(self, id: str) -> Json:
        return {"fixed_ips": f"subnet_id={id}"}


def _merged(prefixes: Iterable[Value]) -> list[str] | None:
    """Ranges as Neutron keeps them. None if one is unknown or no range."""
    try:
        ranges: list[Any] = [ip_network(str(prefix), strict=False) for prefix in prefixes]
        return [str(each) for each in collapse_addresses(ranges)]
    except (ValueError, TypeError):
        return None


class SubnetPool(NeutronDriver, type="OS::Neutron::SubnetPool"):
    collection = KINDS["neutron.subnetpool"].collection
    quota = "network.subnetpool"
    fields: ClassVar = {
        **COMMON_FIELDS,
        "address_scope": Field("address_scope_id", "neutron.address_scope"),
        "prefixes": Field(convert=lambda prefixes: _merged(prefixes) or prefixes),
    }

    def objections(self, old: Properties, new: Properties) -> Mapping[str, str]:
        wanted = _merged(new["prefixes"])
        if wanted and _merged([*wanted, *old["prefixes"]]) != wanted:
            return {"prefixes": "a subnet pool can only grow"}
        return {}


class AddressScope(NeutronDriver, type="OS::Neutron::AddressScope"):
    collection = KINDS["neutron.address_scope"].collection
    description_field = None
    natural_key = ("name", "ip_version")
