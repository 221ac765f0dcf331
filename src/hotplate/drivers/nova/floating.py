"""Nova's retired floating IP types, which Heat serves through Neutron."""

from __future__ import annotations

from collections.abc import Set
from ipaddress import ip_address
from typing import ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Json
from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.compute import SERVERS
from hotplate.drivers.lookup import KINDS, external_network, resolve
from hotplate.drivers.neutron.floating import Association
from hotplate.drivers.rest import Field, RestDriver, claims_of
from hotplate.language.values import Properties, Value


class FloatingIP(RestDriver, type="OS::Nova::FloatingIP"):
    collection = KINDS["neutron.floatingip"].collection
    fields: ClassVar = {"pool": Field("floating_network_id", "neutron.network")}
    attribute_fields: ClassVar = {"ip": "floating_ip_address", "pool": "floating_network_id"}
    fixed_attributes = frozenset({"ip", "pool"})
    quota = "network.floatingip"
    generates_name = False

    def compares(self, resource: Resource, name: str) -> bool:
        return False

    async def create_body(self, resource: Resource) -> Json:
        if body := await super().create_body(resource):
            return body
        outside = await external_network(resource.host.cloud, "Name one with `pool`.")
        return {"floating_network_id": outside}


class FloatingIPAssociation(Association, type="OS::Nova::FloatingIPAssociation"):
    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(
            ("association", properties.get("floating_ip")),
            ("server's floating IP", properties.get("server_id")),
        )

    async def _ends(self, resource: Resource) -> Json:
        cloud, given = resource.host.cloud, resource.properties
        return {
            "floating_ip": await resolve(cloud, "neutron.floatingip", given["floating_ip"]),
            "port_id": await first_port(cloud, given["server_id"]),
        }


async def first_port(cloud: Cloud, server: str) -> str:
    """The server's first interface that has an IPv4 address."""
    server_id = await resolve(cloud, "nova.server", server)
    path = SERVERS.path_to(server_id, "os-interface")
    for interface in await cloud.list("compute", path, "interfaceAttachments"):
        if any(ip_address(ip["ip_address"]).version == 4 for ip in interface["fixed_ips"]):
            return str(interface["port_id"])
    raise ResourceError(f"Server {server_id} has no interface with an IPv4 address")
