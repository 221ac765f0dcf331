"""A VPC is a network and a router of the same name, and a route table is another router."""

from __future__ import annotations

from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Json, NotFound
from hotplate.drivers.aws.translated import Translated
from hotplate.drivers.base import Resource
from hotplate.drivers.heat.values import Named
from hotplate.drivers.lookup import KINDS, external_network, look_up, resolve
from hotplate.drivers.neutron.common import ROUTERS, maps_in
from hotplate.drivers.neutron.interface import RouterInterface
from hotplate.drivers.neutron.links import Link
from hotplate.drivers.rest import claims_of
from hotplate.drivers.retry import retry_after_lost_reply
from hotplate.language.values import Properties, Value

_GATEWAY = "external_gateway_info"
_INTERFACE = RouterInterface()
_DIRECTIONS = {"SecurityGroupIngress": "ingress", "SecurityGroupEgress": "egress"}


async def main_router(cloud: Cloud, network_id: str) -> Json | None:
    """The VPC's own router, or None for a network that is no VPC."""
    network = await cloud.fetch(KINDS["neutron.network"].collection, network_id)
    if not network or not network["name"]:
        return None
    found = await cloud.search(ROUTERS, {"name": network["name"]})
    return found[0] if len(found) == 1 else None


async def set_gateway(cloud: Cloud, router_id: str, network_id: str | None) -> None:
    gateway = {"network_id": network_id} if network_id else {}
    await cloud.put("network", ROUTERS.path_to(router_id), ROUTERS.wrap({_GATEWAY: gateway}))


def gateway_of(router: Json | None) -> str | None:
    return ((router or {}).get(_GATEWAY) or {}).get("network_id")


def _interface(resource: Resource, router_id: str, subnet_id: str) -> Resource:
    return replace(resource, driver_data={"router": router_id, "inside": {"subnet_id": subnet_id}})


async def _plug(resource: Resource, router_id: str | None, subnet_id: str) -> None:
    if router_id and not await _INTERFACE.exists(_interface(resource, router_id, subnet_id)):
        await _INTERFACE.tie(_interface(resource, router_id, subnet_id))


async def _unplug(resource: Resource, router_id: str | None, subnet_id: str) -> None:
    if router_id:
        with suppress(NotFound):
            await _INTERFACE.untie(_interface(resource, router_id, subnet_id))


async def _main_router_id(cloud: Cloud, network: str) -> str | None:
    router = await main_router(cloud, await resolve(cloud, "neutron.network", network))
    return router["id"] if router else None


class VPC(Translated, type="AWS::EC2::VPC"):
    original = "OS::Neutron::Net"

    def usage(self, properties: Properties) -> Mapping[str, Value]:
        return {**super().usage(properties), "network.router": 1}

    @retry_after_lost_reply
    async def complete(self, resource: Resource) -> None:
        await super().complete(resource)
        cloud, named = resource.host.cloud, {"name": resource.name}
        if not await cloud.search(ROUTERS, named):
            await cloud.post("network", ROUTERS.path, ROUTERS.wrap(named))

    async def delete(self, resource: Resource) -> None:
        cloud = resource.host.cloud
        for router in await cloud.search(ROUTERS, {"name": resource.name}):
            await cloud.delete("network", ROUTERS.path_to(router["id"]))
        await super().delete(resource)


class Subnet(Translated, type="AWS::EC2::Subnet"):
    original = "OS::Neutron::Subnet"
    renamed: ClassVar = {"CidrBlock": "cidr", "VpcId": "network"}

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        return {"AvailabilityZone": properties.get("AvailabilityZone")}

    def attributes_from(self, resource: Resource, theirs: Mapping[str, Value]) -> dict[str, Value]:
        return {**self.predict(resource.properties), "show": theirs["show"]}

    async def looked_up(self, resource: Resource) -> Properties:
        vpc = resource.properties["VpcId"]
        resource.driver_data["router"] = await _main_router_id(resource.host.cloud, vpc)
        return {}

    async def complete(self, resource: Resource) -> None:
        await super().complete(resource)
        await _plug(resource, resource.driver_data["router"], str(resource.id))

    async def delete(self, resource: Resource) -> None:
        if resource.id is not None:
            await _unplug(resource, resource.driver_data.get("router"), resource.id)
        await super().delete(resource)


class NetworkInterface(Translated, type="AWS::EC2::NetworkInterface"):
    original = "OS::Neutron::Port"
    renamed: ClassVar = {"GroupSet": "security_groups"}

    def restated(self, given: Properties) -> Properties:
        address = {"subnet": given.get("SubnetId"), "ip_address": given.get("PrivateIpAddress")}
        return {"fixed_ips": [address]}

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("address", *map(properties.get, ("SubnetId", "PrivateIpAddress"))))

    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        return {"PrivateIpAddress"}

    def attributes_from(self, resource: Resource, theirs: Mapping[str, Value]) -> dict[str, Value]:
        first = next((each["ip_address"] for each in theirs["fixed_ips"]), None)
        return {"PrivateIpAddress": first, "show": theirs["show"]}

    async def looked_up(self, resource: Resource) -> Properties:
        subnet = await look_up(
            resource.host.cloud, "neutron.subnet", resource.properties["SubnetId"]
        )
        return {"network": subnet["network_id"]}

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        return False


class RouteTable(Translated, type="AWS::EC2::RouteTable"):
    original = "OS::Neutron::Router"

    async def looked_up(self, resource: Resource) -> Properties:
        cloud, vpc = resource.host.cloud, resource.properties["VpcId"]
        resource.driver_data["vpc"] = await resolve(cloud, "neutron.network", vpc)
        return {}

    async def complete(self, resource: Resource) -> None:
        await super().complete(resource)
        cloud = resource.host.cloud
        if outside := gateway_of(await main_router(cloud, resource.driver_data["vpc"])):
            await set_gateway(cloud, str(resource.id), outside)


class SubnetRouteTableAssociation(Link, type="AWS::EC2::SubnetRouteTableAssociation"):
    """Moves a subnet from its VPC's router to a route table, and back when it is deleted."""

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("interface on", properties.get("SubnetId")))

    async def locate(self, resource: Resource) -> None:
        cloud, given = resource.host.cloud, resource.properties
        subnet = await look_up(cloud, "neutron.subnet", given["SubnetId"])
        resource.driver_data |= {
            "subnet": subnet["id"],
            "table": await resolve(cloud, "neutron.router", given["RouteTableId"]),
            "main": await _main_router_id(cloud, subnet["network_id"]),
        }

    def link_id(self, resource: Resource) -> str:
        return "{table}:subnet_id={subnet}".format_map(resource.driver_data)

    async def exists(self, resource: Resource) -> bool:
        ends = resource.driver_data
        return await _INTERFACE.exists(_interface(resource, ends["table"], ends["subnet"]))

    async def tie(self, resource: Resource) -> None:
        ends = resource.driver_data
        await _unplug(resource, ends["main"], ends["subnet"])
        await _plug(resource, ends["table"], ends["subnet"])

    async def untie(self, resource: Resource) -> None:
        ends = resource.driver_data
        await _unplug(resource, ends["table"], ends["subnet"])
        await _plug(resource, ends["main"], ends["subnet"])


class InternetGateway(Named, type="AWS::EC2::InternetGateway"):
    """Only a name: its attachment to a VPC does the work."""


class VPCGatewayAttachment(Link, type="AWS::EC2::VPCGatewayAttachment"):
    """Gives each of the VPC's route tables a gateway to the external network."""

    async def locate(self, resource: Resource) -> None:
        cloud, vpc = resource.host.cloud, resource.properties["VpcId"]
        resource.driver_data["vpc"] = await resolve(cloud, "neutron.network", vpc)
        resource.driver_data["outside"] = await external_network(cloud)

    def link_id(self, resource: Resource) -> str:
        return "{vpc}:{outside}".format_map(resource.driver_data)

    async def _tables(self, resource: Resource) -> list[Json]:
        host = resource.host
        return [
            router
            for router in await host.cloud.search(ROUTERS, {})
            if (table := host.peer(router["id"]))
            and table.driver_data.get("vpc") == resource.driver_data["vpc"]
        ]

    async def exists(self, resource: Resource) -> bool:
        tables = await self._tables(resource)
        return all(gateway_of(each) == resource.driver_data["outside"] for each in tables)

    async def tie(self, resource: Resource) -> None:
        for table in await self._tables(resource):
            await set_gateway(resource.host.cloud, table["id"], resource.driver_data["outside"])

    async def untie(self, resource: Resource) -> None:
        for table in await self._tables(resource):
            await set_gateway(resource.host.cloud, table["id"], None)


class SecurityGroup(Translated, type="AWS::EC2::SecurityGroup"):
    original = "OS::Neutron::SecurityGroup"
    renamed: ClassVar = {"GroupDescription": "description"}
    computed: ClassVar = {"rules": tuple(_DIRECTIONS)}

    def restated(self, given: Properties) -> Properties:
        rules = [
            _rule(entry, direction)
            for name, direction in _DIRECTIONS.items()
            for entry in maps_in(given.get(name))
        ]
        return {"rules": rules}


def _rule(entry: Properties, direction: str) -> Properties:
    source = entry.get("SourceSecurityGroupId") or entry.get("SourceSecurityGroupName")
    return {
        "direction": direction,
        "protocol": _unless_any(entry.get("IpProtocol")),
        "port_range_min": _unless_any(entry.get("FromPort")),
        "port_range_max": _unless_any(entry.get("ToPort")),
        "remote_mode": "remote_group_id" if source else "remote_ip_prefix",
        "remote_group_id": source,
        "remote_ip_prefix": entry.get("CidrIp"),
    }


def _unless_any(value: Value) -> Value:
    return None if str(value).startswith("-") else value
