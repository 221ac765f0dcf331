"""Trunks."""

from __future__ import annotations

from collections.abc import Set
from typing import ClassVar

from hotplate.cloud.transport import Collection, Json
from hotplate.drivers.base import Resource
from hotplate.drivers.lookup import resolve
from hotplate.drivers.neutron.common import BUILT, NeutronDriver, maps_in
from hotplate.drivers.rest import APART, Field, agrees, claims_of
from hotplate.drivers.retry import retry_after_lost_reply
from hotplate.language.values import Properties, Value


class Trunk(NeutronDriver, type="OS::Neutron::Trunk"):
    collection = Collection("network", "/trunks", "trunk", "trunks")
    quota = "network.trunk"
    ready = BUILT
    fields: ClassVar = {
        "admin_state_up": Field(empty=True),
        "description": Field(empty=""),
        "port": Field("port_id", "neutron.port"),
        "sub_ports": APART,
    }
    changed_by: ClassVar = {"port_id": ()}

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        users = [properties, *maps_in(properties.get("sub_ports"))]
        return claims_of(*(("trunked port", user.get("port")) for user in users))

    async def _subports(self, resource: Resource) -> list[Json]:
        return [
            {
                "port_id": await resolve(resource.host.cloud, "neutron.port", given["port"]),
                "segmentation_type": given["segmentation_type"],
                "segmentation_id": given["segmentation_id"],
            }
            for given in resource.properties.get("sub_ports", ())
        ]

    async def create_body(self, resource: Resource) -> Json:
        return await super().create_body(resource) | {"sub_ports": await self._subports(resource)}

    @retry_after_lost_reply
    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        # A disabled trunk takes no change of subports, so enable first and disable last.
        enabled = resource.properties.get("admin_state_up", True)
        if enabled:
            await super().update(resource, previous, changed)
        if "sub_ports" in changed:
            wanted, live = await self._subports(resource), (await self.need(resource))["sub_ports"]
            await self._change(resource, "remove", [each for each in live if each not in wanted])
            await self._change(resource, "add", [each for each in wanted if each not in live])
            await self.wait_until_ready(resource)
        if not enabled:
            await super().update(resource, previous, changed)

    @retry_after_lost_reply
    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        if ("trunked port", resource.properties.get("port")) in claims:
            return False
        trunk = await self.fetch(resource)
        if trunk is None or not trunk["admin_state_up"]:
            return False
        ids = [await resolve(resource.host.cloud, "neutron.port", port) for _, port in claims]
        await self._change(
            resource, "remove", [s for s in trunk["sub_ports"] if s["port_id"] in ids]
        )
        return True

    async def reclaim(self, resource: Resource) -> None:
        await self.update(resource, resource.properties, {"sub_ports", "admin_state_up"})

    async def _change(self, resource: Resource, verb: str, subports: list[Json]) -> None:
        if subports:
            path = self.collection.path_to(self.object_id(resource), f"{verb}_subports")
            # Neutron refuses to repeat this call, although it is a PUT.
            body = {"sub_ports": subports}
            await resource.host.cloud.put("network", path, body, idempotent=False)

    async def drift(self, resource: Resource, item: Json) -> dict[str, Value]:
        drift = await super().drift(resource, item)
        given = "sub_ports" in resource.properties
        if given and not agrees(await self._subports(resource), item["sub_ports"]):
            drift["sub_ports"] = item["sub_ports"]
        return drift
