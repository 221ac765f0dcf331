"""OS::Nova::ServerGroup."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from hotplate.cloud.transport import Collection, Json
from hotplate.drivers.base import Resource
from hotplate.drivers.parts import Assembled
from hotplate.drivers.rest import APART
from hotplate.language.values import Properties


class ServerGroup(Assembled, type="OS::Nova::ServerGroup"):
    collection = Collection("compute", "/os-server-groups", "server_group", "server_groups", "2.64")
    fields: ClassVar = {"policies": APART}
    quota = "compute.server_groups"
    natural_key = ("name", "policy")

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        policies = properties.get("policies")
        if isinstance(policies, list) and len(set(policies)) != 1:
            return {"policies": "a server group has exactly one policy"}
        return {}

    async def create_body(self, resource: Resource) -> Json:
        return await super().create_body(resource) | {"policy": resource.properties["policies"][0]}
