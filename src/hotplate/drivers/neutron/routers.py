"""Routers and their gateways."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from typing import ClassVar

from hotplate.cloud.transport import Json
from hotplate.drivers.base import Resource
from hotplate.drivers.lookup import resolve
from hotplate.drivers.neutron.common import (
    BUILT,
    COMMON_FIELDS,
    NO_AGENTS,
    ROUTERS,
    NeutronDriver,
    fixed_ips,
    has_addresses,
)
from hotplate.drivers.neutron.links import Link
from hotplate.drivers.rest import APART, agrees, claims_of
from hotplate.language.values import Properties, Value

_GATEWAY = "external_gateway_info"


def _outside(properties: Properties) -> Value:
    gateway = properties.get(_GATEWAY)
    return gateway.get("network") if isinstance(gateway, dict) else gateway


class Router(NeutronDriver, type="OS::Neutron::Router"):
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
    filled_in_later = frozenset({_GATEWAY})
    echoed = ("name", "admin_state_up")
    unchangeable = ("availability_zone_hints",)

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        return {"l3_agent_ids": NO_AGENTS} if properties.get("l3_agent_ids") else {}

    def disturbs(self, old: Properties, new: Properties) -> bool:
        was, now = _outside(old), _outside(new)
        return was is not None and was != now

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


class RouterGateway(Link, type="OS::Neutron::RouterGateway"):
    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("router gateway", properties.get("router_id")))

    async def locate(self, resource: Resource) -> None:
        cloud, given = resource.host.cloud, resource.properties
        resource.driver_data["router"] = await resolve(cloud, "neutron.router", given["router_id"])
        resource.driver_data["network"] = await resolve(
            cloud, "neutron.network", given.get("network", "")
        )

    async def adopt(self, resource: Resource) -> None:
        router, _, network = str(resource.id).partition(":")
        if "router_id" not in resource.properties and network:
            resource.driver_data |= {"router": router, "network": network}
        else:
            await super().adopt(resource)

    def link_id(self, resource: Resource) -> str:
        return f"{resource.driver_data['router']}:{resource.driver_data['network']}"

    async def exists(self, resource: Resource) -> bool:
        router = await resource.host.cloud.fetch(ROUTERS, resource.driver_data["router"]) or {}
        return bool(
            (router.get(_GATEWAY) or {}).get("network_id") == resource.driver_data["network"]
        )

    async def _set(self, resource: Resource, gateway: Json) -> None:
        path = ROUTERS.path_to(resource.driver_data["router"])
        await resource.host.cloud.put("network", path, {"router": {_GATEWAY: gateway}})

    async def tie(self, resource: Resource) -> None:
        await self._set(resource, {"network_id": resource.driver_data["network"]})

    async def untie(self, resource: Resource) -> None:
        if await self.exists(resource):
            await self._set(resource, {})

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        return True  # the successor overwrites it
