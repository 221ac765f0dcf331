"""Routers, and their ties to subnets and to the outside."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from typing import ClassVar

from hotplate.cloud.port import Json
from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.lookup import resolve
from hotplate.drivers.neutron.common import (
    BUILT,
    COMMON_FIELDS,
    FLOATING_IPS,
    NO_AGENTS,
    PORTS,
    ROUTERS,
    NeutronDriver,
    delete_or_name_blockers,
    fixed_ips,
    has_addresses,
)
from hotplate.drivers.neutron.links import Link
from hotplate.drivers.rest import APART, agrees, claims_of, converge
from hotplate.language.values import Properties, Value

_GATEWAY = "external_gateway_info"


class Router(NeutronDriver):
    collection = ROUTERS
    quota = "network.router"
    ready = BUILT
    fields: ClassVar = {**COMMON_FIELDS, _GATEWAY: APART, "l3_agent_ids": APART}
    changed_by: ClassVar = {
        "admin_state_up": ("admin_state_up",),
        "name": ("name",),
        "tenant_id": (),
        _GATEWAY: (_GATEWAY,),
    }
    echoed = ("name", "admin_state_up")
    unchangeable = ("availability_zone_hints",)

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        return {"l3_agent_ids": NO_AGENTS} if properties.get("l3_agent_ids") else {}

    async def body(self, resource: Resource, names: Iterable[str]) -> Json:
        names = list(names)
        body = await super().body(resource, names)
        if _GATEWAY in names:
            body[_GATEWAY] = await self._gateway(resource)
        return body

    async def _gateway(self, resource: Resource) -> Json | None:
        given, cloud = resource.properties.get(_GATEWAY), resource.host.cloud
        if not given:
            return None
        gateway: Json = {"network_id": await resolve(cloud, "neutron.network", given["network"])}
        if given.get("enable_snat") is not None:
            gateway["enable_snat"] = given["enable_snat"]
        if ips := await fixed_ips(cloud, given.get("external_fixed_ips") or ()):
            gateway["external_fixed_ips"] = ips
        return gateway

    async def drift(self, resource: Resource, item: Json) -> dict[str, Value]:
        drift = await super().drift(resource, item)
        if wanted := await self._gateway(resource):
            live, ips = item[_GATEWAY] or {}, wanted.pop("external_fixed_ips", None)
            if not agrees(wanted, live) or (
                ips and not has_addresses(ips, live["external_fixed_ips"])
            ):
                drift[_GATEWAY] = item[_GATEWAY]
        return drift

    def users(self, id: str) -> Json:
        return {"device_id": id}


class RouterInterface(Link):
    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        inside = properties.get("subnet") or properties.get("port")
        return claims_of(("router interface", inside), ("tie", properties.get("router"), inside))

    def usage(self, properties: Properties) -> Mapping[str, Value]:
        return {"network.port": 1} if properties.get("subnet") else {}

    async def locate(self, resource: Resource) -> None:
        cloud, given = resource.host.cloud, resource.properties
        by = "subnet" if given.get("subnet") else "port"
        resource.handles["router"] = await resolve(cloud, "neutron.router", given["router"])
        resource.handles["inside"] = {f"{by}_id": await resolve(cloud, f"neutron.{by}", given[by])}

    def link_id(self, resource: Resource) -> str:
        ((key, id),) = resource.handles["inside"].items()
        return f"{resource.handles['router']}:{key}={id}"

    async def prepare(self, resource: Resource) -> None:
        await self.locate(resource)
        if not self.is_shared(resource) and await self.exists(resource):
            raise ResourceError(
                f"Router {resource.handles['router']} already has this interface",
                "Remove it from the router, or leave it out of the template.",
            )

    async def exists(self, resource: Resource) -> bool:
        inside = resource.handles["inside"]
        ports = await resource.host.cloud.search(PORTS, {"device_id": resource.handles["router"]})
        return any(
            port["id"] == inside.get("port_id")
            or any(ip["subnet_id"] == inside.get("subnet_id") for ip in port["fixed_ips"])
            for port in ports
            if port["device_owner"] != "network:router_gateway"
        )

    async def _call(self, resource: Resource, action: str) -> None:
        path = ROUTERS.path_to(resource.handles["router"], action)
        await resource.host.cloud.put("network", path, resource.handles["inside"])

    async def tie(self, resource: Resource) -> None:
        await converge(self._call(resource, "add_router_interface"), lambda: self.exists(resource))

    async def untie(self, resource: Resource) -> None:
        cloud = resource.host.cloud

        async def blockers() -> list[str]:
            found = await cloud.search(FLOATING_IPS, {"router_id": resource.handles["router"]})
            return [f"floating IP {each['floating_ip_address']} ({each['id']})" for each in found]

        await delete_or_name_blockers(
            cloud, lambda: self._call(resource, "remove_router_interface"), blockers
        )

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        # The very same tie passes to the successor, so the floating IPs that need it stay up.
        return any(claim[0] == "tie" for claim in claims)


class RouterGateway(Link):
    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("router gateway", properties.get("router_id")))

    async def locate(self, resource: Resource) -> None:
        cloud, given = resource.host.cloud, resource.properties
        resource.handles["router"] = await resolve(cloud, "neutron.router", given["router_id"])
        resource.handles["network"] = await resolve(
            cloud, "neutron.network", given.get("network", "")
        )

    def link_id(self, resource: Resource) -> str:
        return f"{resource.handles['router']}:{resource.handles['network']}"

    async def exists(self, resource: Resource) -> bool:
        router = await resource.host.cloud.fetch(ROUTERS, resource.handles["router"]) or {}
        return bool((router.get(_GATEWAY) or {}).get("network_id") == resource.handles["network"])

    async def _set(self, resource: Resource, gateway: Json) -> None:
        path = ROUTERS.path_to(resource.handles["router"])
        await resource.host.cloud.put("network", path, {"router": {_GATEWAY: gateway}})

    async def tie(self, resource: Resource) -> None:
        await self._set(resource, {"network_id": resource.handles["network"]})

    async def untie(self, resource: Resource) -> None:
        if await self.exists(resource):
            await self._set(resource, {})

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        return True  # the successor overwrites it
