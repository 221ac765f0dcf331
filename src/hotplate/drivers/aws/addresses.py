"""Elastic IPs, which are floating IPs on the cloud's one external network."""

from __future__ import annotations

from collections.abc import Iterable, Set
from typing import ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Json
from hotplate.drivers.aws.vpc import gateway_of, main_router, set_gateway
from hotplate.drivers.base import Observation, Resource, ResourceError
from hotplate.drivers.lookup import KINDS, external_network, look_up, resolve
from hotplate.drivers.neutron.floating import Association
from hotplate.drivers.nova.floating import first_port
from hotplate.drivers.rest import APART, Field, RestDriver, claims_of
from hotplate.language.values import Properties, Value


class EIP(RestDriver, type="AWS::EC2::EIP"):
    """A floating IP whose reference is its address."""

    collection = KINDS["neutron.floatingip"].collection
    fields: ClassVar = {"Domain": APART, "InstanceId": Field("port_id")}
    attribute_fields: ClassVar = {"AllocationId": "id"}
    fixed_attributes = frozenset({"AllocationId"})
    quota = "network.floatingip"
    generates_name = False

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("server's floating IP", properties.get("InstanceId") or None))

    async def body(self, resource: Resource, names: Iterable[str]) -> Json:
        if "InstanceId" not in names:
            return {}
        server = resource.properties.get("InstanceId")
        return {"port_id": await first_port(resource.host.cloud, server) if server else None}

    async def create_body(self, resource: Resource) -> Json:
        outside = await external_network(resource.host.cloud)
        return await super().create_body(resource) | {"floating_network_id": outside}

    def note_attributes(self, resource: Resource, item: Json) -> None:
        super().note_attributes(resource, item)
        resource.reference = item["floating_ip_address"]

    async def adopt(self, resource: Resource) -> None:
        await self.wait_until_ready(resource)


class EIPAssociation(Association, type="AWS::EC2::EIPAssociation"):
    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(
            ("association", properties.get("AllocationId") or properties.get("EIP")),
            ("port's floating IP", properties.get("NetworkInterfaceId")),
            ("server's floating IP", properties.get("InstanceId")),
        )

    async def _ends(self, resource: Resource) -> Json:
        cloud, given = resource.host.cloud, resource.properties
        if bool(given.get("EIP")) == bool(given.get("AllocationId")):
            raise ResourceError("It needs either EIP or AllocationId")
        address = given.get("EIP") or given["AllocationId"]
        return {
            "floating_ip": await resolve(cloud, "neutron.floatingip", address),
            "port_id": await _port(cloud, given),
        }

    async def tie(self, resource: Resource) -> None:
        """Bind the address, after giving the VPC's own router a gateway if it has none yet."""
        cloud, ends = resource.host.cloud, resource.driver_data
        port = await look_up(cloud, "neutron.port", ends["port_id"])
        router = await main_router(cloud, port["network_id"])
        if router and not gateway_of(router):
            address = await look_up(cloud, "neutron.floatingip", ends["floating_ip"])
            await set_gateway(cloud, router["id"], address["floating_network_id"])
        await super().tie(resource)

    async def observe(self, resource: Resource) -> Observation | None:
        seen = await super().observe(resource)
        if seen is None or not seen.drift:
            return seen
        end = "NetworkInterfaceId" if "NetworkInterfaceId" in resource.properties else "InstanceId"
        return seen._replace(drift={end: seen.drift["port_id"]})


async def _port(cloud: Cloud, given: Properties) -> str:
    if given.get("NetworkInterfaceId"):
        return await resolve(cloud, "neutron.port", given["NetworkInterfaceId"])
    if not given.get("InstanceId"):
        raise ResourceError("It needs an InstanceId or a NetworkInterfaceId")
    return await first_port(cloud, given["InstanceId"])
