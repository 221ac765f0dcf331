"""Ports."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from typing import ClassVar

from hotplate.cloud.transport import Json, NotFound
from hotplate.drivers.base import Resource
from hotplate.drivers.lookup import resolve
from hotplate.drivers.neutron.common import (
    BUILT,
    COMMON_FIELDS,
    FLOATING_IPS,
    NETWORK_FIELD,
    NETWORKS,
    PORTS,
    QOS_FIELD,
    SUBNETS,
    NeutronDriver,
    fixed_ips,
    has_addresses,
    maps_in,
)
from hotplate.drivers.neutron.floating import bind
from hotplate.drivers.rest import APART, Field, claims_of
from hotplate.language.values import Properties, Value

_ADDRESSES = ("fixed_ips", "no_fixed_ips")
_SET_BY_NOVA = ("device_id", "device_owner", "dns_name")


def _pairs(pairs: list[Json]) -> list[Json]:
    return [{key: value.lower() for key, value in pair.items() if value} for pair in pairs]


class Port(NeutronDriver, type="OS::Neutron::Port"):
    collection = PORTS
    quota = "network.port"
    ready = BUILT
    fields: ClassVar = {
        **COMMON_FIELDS,
        **{name: Field(empty="") for name in _SET_BY_NOVA},
        "allowed_address_pairs": Field(empty=[], convert=_pairs),
        "fixed_ips": APART,
        "network": NETWORK_FIELD,
        "no_fixed_ips": APART,
        "propagate_uplink_status": Field(empty=True),
        "qos_policy": QOS_FIELD,
        "replacement_policy": APART,
        "security_groups": Field(lookup="neutron.security_group"),
    }
    changed_by: ClassVar = {
        **dict.fromkeys(("network_id", "tenant_id"), ()),
        "admin_state_up": ("admin_state_up",),
        "allowed_address_pairs": ("allowed_address_pairs",),
        "fixed_ips": _ADDRESSES,
        "mac_address": ("value_specs",),
        "name": ("name",),
        "port_security_enabled": ("port_security_enabled",),
        "qos_policy_id": ("qos_policy",),
        "security_groups": ("security_groups",),
    }
    filled_in_later = frozenset({"device_id", "device_owner", "dns_assignment", "status"})
    echoed = ("name", "admin_state_up", "port_security_enabled")

    def always_replaces(self, properties: Properties) -> bool:
        return properties.get("replacement_policy") == "REPLACE_ALWAYS"

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        network = properties.get("network")
        wishes = maps_in(properties.get("fixed_ips"))
        return claims_of(
            ("MAC address", network, properties.get("mac_address") or None),
            *(("address", network, wish.get("ip_address") or None) for wish in wishes),
        )

    async def body(self, resource: Resource, names: Iterable[str]) -> Json:
        names = list(names)
        body = await super().body(resource, names)
        if any(name in _ADDRESSES for name in names):
            wanted = await self._addresses(resource)
            if wanted is not None:
                body["fixed_ips"] = wanted
        return body

    async def _addresses(self, resource: Resource) -> list[Json] | None:
        """The fixed IPs to ask for, or None where the choice is Neutron's."""
        if resource.properties.get("no_fixed_ips"):
            return []
        wishes = resource.properties.get("fixed_ips", ())
        return await fixed_ips(resource.host.cloud, wishes) or None

    async def update_body(
        self, resource: Resource, previous: Properties, changed: Set[str]
    ) -> Json:
        """A property that was removed goes back to what a new port would have."""
        body = await super().update_body(resource, previous, changed)
        cloud = resource.host.cloud
        if body.get("port_security_enabled", False) is None:
            network = await cloud.fetch(NETWORKS, (await self.need(resource))["network_id"])
            body["port_security_enabled"] = (network or {}).get("port_security_enabled", True)
        if body.get("security_groups", ()) is None:
            secured = ((await self.need(resource)) | body).get("port_security_enabled", True)
            body["security_groups"] = (
                [await resolve(cloud, "neutron.security_group", "default")] if secured else []
            )
        return body

    def compares(self, resource: Resource, name: str) -> bool:
        left_to_nova = name in _SET_BY_NOVA and not resource.properties[name]
        return not left_to_nova and super().compares(resource, name)

    async def drift(self, resource: Resource, item: Json) -> dict[str, Value]:
        drift = await super().drift(resource, item)
        wanted = await self._addresses(resource)
        if wanted is not None and not has_addresses(wanted, item["fixed_ips"]):
            drift["fixed_ips"] = item["fixed_ips"]
        return drift

    def attributes_of(self, resource: Resource, item: Json) -> dict[str, Value]:
        attributes = super().attributes_of(resource, item)
        del attributes["network"], attributes["subnets"]
        return attributes

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        attributes, cloud = dict(await super().read(resource, names)), resource.host.cloud
        if attributes and "network" in names:
            attributes["network"] = await cloud.fetch(NETWORKS, attributes["network_id"])
        if attributes and "subnets" in names:
            ids = [ip["subnet_id"] for ip in attributes["fixed_ips"]]
            attributes["subnets"] = [await cloud.fetch(SUBNETS, id) for id in ids]
        return attributes

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        if any(claim[0] == "MAC address" for claim in claims):
            return False
        cloud, item = resource.host.cloud, await self.fetch(resource)
        if item is None:
            return True
        # Neutron does not let a port lose the address that a floating IP points at.
        floating = await cloud.search(FLOATING_IPS, {"port_id": item["id"]})
        if "released" not in resource.private:
            resource.private["released"] = {
                "fixed_ips": item["fixed_ips"],
                "floating": {each["id"]: each["fixed_ip_address"] for each in floating},
            }
            await resource.host.save(resource)
        for each in floating:
            await bind(cloud, each["id"], None)
        await self.write(resource, {"fixed_ips": []})
        return True

    async def reclaim(self, resource: Resource) -> None:
        if "released" not in resource.private:
            return
        cloud, held = resource.host.cloud, resource.private["released"]
        await self.write(resource, {"fixed_ips": held["fixed_ips"]})
        for id, address in held["floating"].items():
            with suppress(NotFound):
                await bind(cloud, id, resource.id, address)
        del resource.private["released"]
