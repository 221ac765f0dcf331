"""Floating IPs, their ties to ports, and the ports that they forward."""

from __future__ import annotations

from collections.abc import Mapping, Set
from contextlib import suppress
from typing import Any, ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Collection, Json, NotFound
from hotplate.drivers.base import Observation, Resource
from hotplate.drivers.lookup import resolve
from hotplate.drivers.neutron.common import COMMON_FIELDS, FLOATING_IPS, PORTS, NeutronDriver
from hotplate.drivers.neutron.links import Link
from hotplate.drivers.rest import Field, claims_of
from hotplate.language.values import Properties, Value

_BINDING = ("port_id", "fixed_ip_address")


async def bind(cloud: Cloud, id: str, port_id: str | None, address: str | None = None) -> None:
    """Point a floating IP at a port, or at none."""
    body = {"port_id": port_id} | ({"fixed_ip_address": address} if address else {})
    await cloud.put("network", FLOATING_IPS.path_to(id), FLOATING_IPS.wrap(body))


def association_id(floating_ip: str) -> str:
    return f"{floating_ip}:association"


def port_claim(port: Value) -> tuple[Value, ...]:
    return "port's floating IP", port or None


def _noted_port(driver_data: Mapping[str, Any]) -> Set[str]:
    return {driver_data["port_id"]} if driver_data.get("port_id") else set()


class FloatingIP(NeutronDriver, type="OS::Neutron::FloatingIP"):
    collection = FLOATING_IPS
    quota = "network.floatingip"
    generates_name = False
    fields: ClassVar = {
        **COMMON_FIELDS,
        "floating_network": Field("floating_network_id", "neutron.network"),
        "floating_subnet": Field("subnet_id", "neutron.subnet"),
        "port_id": Field(lookup="neutron.port"),
    }
    changed_by: ClassVar = {
        **dict.fromkeys(("floating_ip_address", "floating_network_id", "tenant_id"), ()),
        **dict.fromkeys(_BINDING, _BINDING),
    }
    filled_in_later = frozenset({"router_id"})
    echoed = ("floating_ip_address",)
    unchangeable = ("dns_name", "dns_domain")

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        address = properties.get("floating_ip_address") or None
        return claims_of(("floating address", address), port_claim(properties.get("port_id")))

    def floating_ports(self, driver_data: Mapping[str, Any]) -> Set[str]:
        return _noted_port(driver_data)

    async def prepare(self, resource: Resource) -> None:
        await super().prepare(resource)
        await self._note_port(resource)

    async def adopt(self, resource: Resource) -> None:
        await self._note_port(resource)

    async def _note_port(self, resource: Resource) -> None:
        """Record the port, so that an association which goes sees that the tie is still wanted."""
        resource.driver_data |= await self.body(resource, ["port_id"])

    async def update_body(
        self, resource: Resource, previous: Properties, changed: Set[str]
    ) -> Json:
        body = await super().update_body(resource, previous, changed)
        if not changed.isdisjoint(_BINDING):
            await self._note_port(resource)
            body["port_id"] = resource.driver_data["port_id"]
            body["fixed_ip_address"] = resource.properties.get("fixed_ip_address") or None
        return body

    def compares(self, resource: Resource, name: str) -> bool:
        return bool(resource.properties[name]) and super().compares(resource, name)

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        if any(claim[0] == "floating address" for claim in claims):
            return False
        await self.detach(resource)
        return True

    async def detach(self, resource: Resource) -> None:
        with suppress(NotFound):
            await bind(resource.host.cloud, self.object_id(resource), None)

    async def reclaim(self, resource: Resource) -> None:
        await self.update(resource, resource.properties, {"port_id"})


class Association(Link, type="OS::Neutron::FloatingIPAssociation"):
    """The tie between a floating IP and a port."""

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        floating_ip, port = properties.get("floatingip_id"), properties.get("port_id")
        return claims_of(("association", floating_ip), port_claim(port))

    def floating_ports(self, driver_data: Mapping[str, Any]) -> Set[str]:
        return _noted_port(driver_data)

    async def locate(self, resource: Resource) -> None:
        resource.driver_data |= await self._ends(resource)

    async def _ends(self, resource: Resource) -> Json:
        cloud, given = resource.host.cloud, resource.properties
        return {
            "floating_ip": await resolve(cloud, "neutron.floatingip", given["floatingip_id"]),
            "port_id": await resolve(cloud, "neutron.port", given["port_id"]),
        }

    def link_id(self, resource: Resource) -> str:
        return association_id(resource.driver_data["floating_ip"])

    def is_shared(self, resource: Resource) -> bool:
        ids = (self.link_id(resource), resource.driver_data["floating_ip"])
        return any(
            other.idempotency_key != resource.idempotency_key
            and other.driver_data.get("port_id") == resource.driver_data["port_id"]
            for other in filter(None, map(resource.host.peer, ids))
        )

    async def delete(self, resource: Resource) -> None:
        if resource.id is not None and not await self._moved_into_server(resource):
            await super().delete(resource)

    async def _moved_into_server(self, resource: Resource) -> bool:
        """Whether the `networks` of the port's server now ask for the same tie."""
        ends = resource.driver_data
        port = await resource.host.cloud.fetch(PORTS, ends["port_id"])
        server = resource.host.peer(port["device_id"]) if port and port["device_id"] else None
        held = server.driver_data.get("floating_ips", {}) if server else {}
        return bool(held.get(ends["floating_ip"]) == ends["port_id"])

    async def _live(self, resource: Resource) -> Json | None:
        return await resource.host.cloud.fetch(FLOATING_IPS, resource.driver_data["floating_ip"])

    async def exists(self, resource: Resource) -> bool:
        live = await self._live(resource)
        return live is not None and live["port_id"] == resource.driver_data["port_id"]

    async def complete(self, resource: Resource) -> None:
        # `find` cannot see the fixed address, so what it found may point at another.
        if resource.properties.get("fixed_ip_address"):
            await self.tie(resource)

    async def tie(self, resource: Resource) -> None:
        ends, address = resource.driver_data, resource.properties.get("fixed_ip_address")
        if ends.pop("untied", None):
            await resource.host.save(resource)
        await bind(resource.host.cloud, ends["floating_ip"], ends["port_id"], address)

    async def untie(self, resource: Resource) -> None:
        if resource.driver_data.get("untied"):  # the same tie may be somebody else's by now
            return
        live, ends = await self._live(resource), resource.driver_data
        if live and live["port_id"] in (ends["port_id"], ends.get("former_port_id", "")):
            await bind(resource.host.cloud, ends["floating_ip"], None)

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        if not changed:
            return
        ends = await self._ends(resource)
        if ends["floating_ip"] != resource.driver_data["floating_ip"]:
            await self.delete(resource)
        elif await self.exists(resource):
            # After a crash in the middle, a delete must know the tie by either port.
            resource.driver_data["former_port_id"] = resource.driver_data["port_id"]
        resource.driver_data |= ends
        await resource.host.save(resource)
        await self.tie(resource)
        resource.driver_data.pop("former_port_id", None)

    async def observe(self, resource: Resource) -> Observation | None:
        live = await self._live(resource)
        if live is None or live["port_id"] is None:
            return None
        wanted = {
            "port_id": resource.driver_data["port_id"],
            "fixed_ip_address": resource.properties.get("fixed_ip_address"),
        }
        drift = {name: live[name] for name in wanted if wanted[name] and wanted[name] != live[name]}
        return Observation(drift=drift)

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        # A successor for the same floating IP moves it in one step, with no gap.
        if all(claim[0] != "association" for claim in claims):
            await self.detach(resource)
        return True

    async def detach(self, resource: Resource) -> None:
        await self.untie(resource)
        resource.driver_data["untied"] = True
        await resource.host.save(resource)

    async def reclaim(self, resource: Resource) -> None:
        await self.update(resource, resource.properties, resource.properties.keys())


class PortForward(NeutronDriver, type="OS::Neutron::FloatingIPPortForward"):
    collection = Collection(
        "network",
        "/floatingips/{floating_ip}/port_forwardings",
        "port_forwarding",
        "port_forwardings",
    )
    parents: ClassVar = {"floating_ip": "neutron.floatingip"}
    generates_name = False
    description_field = None
    natural_key = ("external_port", "protocol")
    fields: ClassVar = {
        "internal_port": Field("internal_port_id", "neutron.port"),
        "internal_port_number": Field("internal_port"),
    }

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        outside = ("floating_ip", "external_port", "protocol")
        inside = ("internal_port", "internal_ip_address", "internal_port_number", "protocol")
        return claims_of(*(("forward", *map(properties.get, end)) for end in (outside, inside)))
