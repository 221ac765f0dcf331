"""A router's interface on a subnet.

A subnet has one gateway, and a router takes no two ranges that overlap, so an old interface can
be in the way of a new one. Only the cloud knows whether it is. So `release` merely marks the old
one, and the new one pushes it out if it must, carrying over the floating IPs and routes that
depend on it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Set
from contextlib import suppress
from ipaddress import ip_address, ip_network

from hotplate.cloud.transport import BadRequest, CloudError, Conflict, Json, NotFound
from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.lookup import resolve
from hotplate.drivers.neutron.common import (
    FLOATING_IPS,
    PORTS,
    ROUTERS,
    SUBNETS,
    delete_or_name_blockers,
)
from hotplate.drivers.neutron.floating import association_id, bind
from hotplate.drivers.neutron.links import Link
from hotplate.drivers.neutron.routes import change_routes
from hotplate.drivers.rest import claims_of
from hotplate.language.values import Properties, Value

_ID = re.compile(r"([^:]+):(subnet_id|port_id)=(.+)")


class RouterInterface(Link, type="OS::Neutron::RouterInterface"):
    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        inside = properties.get("subnet") or properties.get("port")
        return claims_of(("interface on", inside), ("interface of", properties.get("router")))

    def usage(self, properties: Properties) -> Mapping[str, Value]:
        return {"network.port": 1} if properties.get("subnet") else {}

    async def locate(self, resource: Resource) -> None:
        cloud, given = resource.host.cloud, resource.properties
        by = "subnet" if given.get("subnet") else "port"
        resource.driver_data["router"] = await resolve(cloud, "neutron.router", given["router"])
        resource.driver_data["inside"] = {
            f"{by}_id": await resolve(cloud, f"neutron.{by}", given[by])
        }

    async def adopt(self, resource: Resource) -> None:
        if "router" not in resource.properties and (ends := _ID.fullmatch(str(resource.id))):
            resource.driver_data |= {"router": ends[1], "inside": {ends[2]: ends[3]}}
        else:
            await super().adopt(resource)

    def link_id(self, resource: Resource) -> str:
        ((key, id),) = resource.driver_data["inside"].items()
        return f"{resource.driver_data['router']}:{key}={id}"

    async def exists(self, resource: Resource) -> bool:
        host, router_id = resource.host, resource.driver_data["router"]
        inside = resource.driver_data["inside"]

        def is_among(ports: list[Json]) -> bool:
            if "port_id" in inside:
                return any(port["id"] == inside["port_id"] for port in ports)
            return any(
                ip["subnet_id"] == inside["subnet_id"]
                for port in ports
                if port["device_owner"] != "network:router_gateway"
                if not host.peer(f"{router_id}:port_id={port['id']}")
                for ip in port["fixed_ips"]
            )

        return is_among(await host.cloud.search_by(PORTS, "device_id", router_id, is_among))

    async def delete(self, resource: Resource) -> None:
        # Once it is pushed out, the call would take away a successor that has a port on the subnet.
        if not resource.driver_data.get("gives_way") or await self.exists(resource):
            await super().delete(resource)

    async def find(self, resource: Resource) -> str | None:
        return await super().find(resource) if resource.driver_data.get("ours") else None

    async def create(self, resource: Resource) -> None:
        if not resource.driver_data.get("ours"):
            if not self.is_shared(resource) and await self.exists(resource):
                raise ResourceError(
                    f"Router {resource.driver_data['router']} already has this interface",
                    "Remove it from the router, or leave it out of the template.",
                )
            resource.driver_data["ours"] = True
            await resource.host.save(resource)
        await super().create(resource)

    async def complete(self, resource: Resource) -> None:
        """Put back what was carried over, as far as it can depend on this interface."""
        cloud = resource.host.cloud
        for router, route in resource.driver_data.get("routes", ()):
            if router == resource.driver_data["router"]:
                with suppress(BadRequest):
                    await change_routes(cloud, router, "add", [route])
        for id, (port_id, address) in resource.driver_data.get("floating", {}).items():
            floating = await cloud.fetch(FLOATING_IPS, id)
            if floating and not floating["port_id"]:
                with suppress(NotFound, BadRequest):  # its port is being replaced, or has moved
                    await bind(cloud, id, port_id, address)

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        if any(claim[0] == "address" for claim in claims):  # a port needs the gateway's address
            return False
        # One that was given a port takes that along, so it cannot be pushed out and put back.
        port_id = resource.driver_data["inside"].get("port_id")
        if port_id in resource.host.outgoing("OS::Neutron::Port"):
            return False
        resource.driver_data["gives_way"] = True
        return True

    async def detach(self, resource: Resource) -> None:
        with suppress(NotFound):
            await self.untie(resource)

    async def reclaim(self, resource: Resource) -> None:
        for key in ("gives_way", "routes", "floating"):
            resource.driver_data.pop(key, None)
        await self.tie(resource)
        await self.complete(resource)

    async def tie(self, resource: Resource) -> None:
        try:
            await self._add(resource)
        except (BadRequest, Conflict):
            rivals = await self._rivals(resource)
            if not rivals:
                raise
            for rival, subnet in rivals:
                await self._push_out(resource, rival, subnet)
            await self._add(resource)

    async def untie(self, resource: Resource) -> None:
        cloud = resource.host.cloud

        async def blockers() -> list[str]:
            found = await cloud.search(FLOATING_IPS, {"router_id": resource.driver_data["router"]})
            return [f"floating IP {each['floating_ip_address']} ({each['id']})" for each in found]

        await delete_or_name_blockers(cloud, lambda: self._call(resource, "remove"), blockers)

    async def _add(self, resource: Resource) -> None:
        try:
            await self._call(resource, "add")
        except CloudError:  # Neutron refuses an interface that the router has already
            if not await self.exists(resource):
                raise

    async def _call(self, resource: Resource, verb: str) -> None:
        cloud, router_id = resource.host.cloud, resource.driver_data["router"]
        path = ROUTERS.path_to(router_id, f"{verb}_router_interface")
        # A network's IPv6 subnets share one port of the router. Two calls at once can each make
        # one, and from then on Neutron refuses the router any other interface on that network.
        async with cloud.lock(("interfaces of", router_id)):
            await cloud.put("network", path, resource.driver_data["inside"])

    async def _rivals(self, resource: Resource) -> list[tuple[Resource, Json]]:
        """The released interfaces that are in this one's way, each with its subnet."""
        cloud, inside = resource.host.cloud, resource.driver_data["inside"]
        subnet_id = inside.get("subnet_id")
        if subnet_id is None and (given := await cloud.fetch(PORTS, inside["port_id"])):
            subnet_id = next((ip["subnet_id"] for ip in given["fixed_ips"]), None)
        own = await cloud.fetch(SUBNETS, subnet_id) if subnet_id else None
        if own is None:
            return []
        ports = await cloud.search(PORTS, {"device_id": resource.driver_data["router"]})
        ports += await cloud.search(PORTS, {"fixed_ips": f"subnet_id={subnet_id}"})
        rivals = []
        for port in ports:
            for ip in port["fixed_ips"]:
                rival = resource.host.peer(f"{port['device_id']}:subnet_id={ip['subnet_id']}")
                if rival and rival.driver_data.get("gives_way"):
                    subnet = await cloud.fetch(SUBNETS, ip["subnet_id"])
                    if subnet and ip_network(subnet["cidr"]).overlaps(ip_network(own["cidr"])):
                        rivals.append((rival, subnet))
        return rivals

    async def _push_out(self, resource: Resource, rival: Resource, subnet: Json) -> None:
        host, data, router_id = resource.host, resource.driver_data, rival.driver_data["router"]
        cidr, router = ip_network(subnet["cidr"]), await host.cloud.fetch(ROUTERS, router_id) or {}
        routes = [each for each in router.get("routes", ()) if ip_address(each["nexthop"]) in cidr]
        floating = {
            each["id"]: [each["port_id"], each["fixed_ip_address"]]
            for each in await host.cloud.search(FLOATING_IPS, {"router_id": router_id})
            # Somebody else's floating IP stays, and blocks the change.
            if host.peer(each["id"]) or host.peer(association_id(each["id"]))
            if each["fixed_ip_address"] and ip_address(each["fixed_ip_address"]) in cidr
        }
        # What the rival carried over and could not put back is ours to put back, in a rollback.
        inherited = rival.driver_data.get("floating", {}) if resource.id else {}
        data["floating"] = floating | inherited | data.get("floating", {})
        data["routes"] = [
            *data.get("routes", ()),
            *(rival.driver_data.get("routes", ()) if resource.id else ()),
            *([router_id, route] for route in routes),
        ]
        await host.save(resource)
        for id in floating:
            await bind(host.cloud, id, None)
        await change_routes(host.cloud, router_id, "remove", routes)
        with suppress(NotFound):
            await self.untie(rival)
