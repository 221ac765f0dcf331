"""Ports."""

from __future__ import annotations

from collections.abc import Mapping, Set
from contextlib import suppress
from typing import ClassVar

from hotplate.cloud.transport import BadRequest, Json, NotFound
from hotplate.drivers.base import Resource
from hotplate.drivers.lookup import resolve
from hotplate.drivers.neutron import addresses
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
    canonical_address,
    fixed_ips,
    has_addresses,
    maps_in,
)
from hotplate.drivers.neutron.floating import bind
from hotplate.drivers.rest import APART, Field, claims_of
from hotplate.language.values import Properties, Value

_ADDRESSES = ("fixed_ips", "no_fixed_ips")
_SECURITY = ("port_security_enabled", "security_groups", "allowed_address_pairs")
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

    def disturbs(self, old: Properties, new: Properties) -> bool:
        had, wants = maps_in(old.get("fixed_ips")), maps_in(new.get("fixed_ips"))
        only_gains = bool(had) and all(wish in wants for wish in had)
        return not only_gains and any(old.get(name) != new.get(name) for name in _ADDRESSES)

    async def create_body(self, resource: Resource) -> Json:
        body, wanted = await super().create_body(resource), await self._addresses(resource)
        if wanted is None:
            wanted = await addresses.for_new_port(resource.host, body["network_id"])
        return body if wanted is None else {"fixed_ips": wanted} | body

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
        if changed.isdisjoint((*_ADDRESSES, *_SECURITY)):
            return body
        port = await self.need(resource)
        if not changed.isdisjoint(_ADDRESSES):
            body = await self._address_fields(resource, port) | body
        if not changed.isdisjoint(_SECURITY):
            body |= await self._security_fields(resource, port, body)
        return body

    async def write(self, resource: Resource, body: Json) -> None:
        try:
            await super().write(resource, body)
        except BadRequest as error:
            kept = {ip.get("ip_address") for ip in body.get("fixed_ips", ())}
            where = {"port_id": resource.id}
            for each in await resource.host.cloud.search(FLOATING_IPS, where):
                if "fixed_ips" in body and each["fixed_ip_address"] not in kept:
                    name = f"{each['floating_ip_address']} ({each['id']})"
                    error.advice = f"Detach the floating IP {name}, then run the command again."
            raise

    async def _address_fields(self, resource: Resource, port: Json) -> Json:
        if (wanted := await self._addresses(resource)) is None:
            return {"fixed_ips": await addresses.for_existing_port(resource.host, port)}
        return {"fixed_ips": addresses.keeping(wanted, port["fixed_ips"])}

    async def _security_fields(self, resource: Resource, port: Json, body: Json) -> Json:
        """Port security and the groups, which Neutron takes only if they go together."""
        cloud, given = resource.host.cloud, resource.properties
        was_secured = port.get("port_security_enabled", True)
        secured = body.get("port_security_enabled", given.get("port_security_enabled", was_secured))
        needs_security = given.get("security_groups") or given.get("allowed_address_pairs")
        inherits = "port_security_enabled" not in given
        if secured is None or (inherits and needs_security and not secured):
            network = await cloud.fetch(NETWORKS, port["network_id"])
            secured = (network or {}).get("port_security_enabled", True)
        switches = secured != was_secured
        fields: Json = {}
        if switches or "port_security_enabled" in body:
            fields["port_security_enabled"] = secured
        if "security_groups" not in given and (switches or "security_groups" in body):
            fields["security_groups"] = (
                [await resolve(cloud, "neutron.security_group", "default")] if secured else []
            )
        return fields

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
        if (port := await self.fetch(resource)) is None:
            return True
        if port["device_owner"].startswith("network:"):  # a router's port keeps its address
            return False
        freed = {canonical_address(str(claim[2])) for claim in claims}
        if resource.id in resource.host.outgoing(self.type_name):
            await self._unbind_floating_ips(resource, freed)
        kept = [ip for ip in port["fixed_ips"] if ip["ip_address"] not in freed]
        await self.write(resource, {"fixed_ips": kept})
        return True

    async def _unbind_floating_ips(self, resource: Resource, freed: Set[str]) -> None:
        """Neutron does not let a port lose the address that a floating IP points at."""
        cloud = resource.host.cloud
        floating = {
            each["id"]: each["fixed_ip_address"]
            for each in await cloud.search(FLOATING_IPS, {"port_id": resource.id})
            if each["fixed_ip_address"] in freed
        }
        if floating:
            earlier = resource.private.get("released", {}).get("floating", {})
            resource.private["released"] = {"floating": earlier | floating}
            await resource.host.save(resource)
        for id in floating:
            await bind(cloud, id, None)

    async def reclaim(self, resource: Resource) -> None:
        await self.write(resource, await self._address_fields(resource, await self.need(resource)))
        for id, address in resource.private.get("released", {}).get("floating", {}).items():
            with suppress(NotFound, BadRequest):  # it is gone, or the address is no longer wanted
                await bind(resource.host.cloud, id, resource.id, address)
        resource.private.pop("released", None)
