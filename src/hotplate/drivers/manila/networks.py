"""Share networks, and the security services by which their shares know users."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from typing import ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Json
from hotplate.drivers.base import Resource
from hotplate.drivers.lookup import KINDS, MANILA, look_up
from hotplate.drivers.manila.common import ManilaDriver
from hotplate.drivers.parts import Members
from hotplate.drivers.rest import APART, Field
from hotplate.language.values import Properties

SECURITY_SERVICES = KINDS["manila.security_service"].collection
SHARE_NETWORKS = KINDS["manila.share_network"].collection

_PLACE = frozenset({"neutron_network", "neutron_subnet"})


class SecurityService(ManilaDriver, type="OS::Manila::SecurityService"):
    collection = SECURITY_SERVICES
    fields: ClassVar = {"password": Field(compared=False)}
    secret_attributes = frozenset({"show"})  # Manila gives the password back


class _SecurityServices(Members):
    """The security services of a share network."""

    kind = "manila.security_service"

    async def live(self, resource: Resource, item: Json) -> Json:
        where = {"share_network_id": resource.id}
        listed = await resource.host.cloud.search(SECURITY_SERVICES, where)
        return {each["id"]: True for each in listed}

    async def add(self, cloud: Cloud, id: str, member: str) -> None:
        await self._act(cloud, id, "add_security_service", member)

    async def drop(self, cloud: Cloud, id: str, key: str) -> None:
        await self._act(cloud, id, "remove_security_service", key)

    async def _act(self, cloud: Cloud, id: str, action: str, service_id: str) -> None:
        path, body = SHARE_NETWORKS.path_to(id, "action"), {"security_service_id": service_id}
        await cloud.post(MANILA, path, {action: body}, microversion=SHARE_NETWORKS.microversion)


class ShareNetwork(ManilaDriver, type="OS::Manila::ShareNetwork"):
    """The subnet on which Manila starts the servers of a project's shares."""

    collection = SHARE_NETWORKS
    fields: ClassVar = {
        "neutron_network": Field("neutron_net_id", "neutron.network"),
        "neutron_subnet": Field("neutron_subnet_id", "neutron.subnet"),
        "nova_network": APART,
    }
    parts: ClassVar = {"security_services": _SecurityServices()}
    # Manila learns these when it starts the first share's server.
    filled_in_later = frozenset({"cidr", "ip_version", "network_type", "segmentation_id", "show"})

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        if properties.get("nova_network"):
            return {"nova_network": "Nova has no networks of its own any more"}
        return {}

    async def body(self, resource: Resource, names: Iterable[str]) -> Json:
        body, properties = await super().body(resource, names), resource.properties
        if body.get("neutron_subnet_id") and not properties.get("neutron_network"):
            subnet = await look_up(resource.host.cloud, "neutron.subnet", body["neutron_subnet_id"])
            body["neutron_net_id"] = subnet["network_id"]
        return body

    async def update_body(
        self, resource: Resource, previous: Properties, changed: Set[str]
    ) -> Json:
        # Manila takes the network and the subnet only together.
        names = changed | _PLACE if changed & _PLACE else changed
        return await super().update_body(resource, previous, names)
