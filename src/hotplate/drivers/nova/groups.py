"""Groups of servers, and aggregates of hosts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from hotplate.catalog import ResourceType
from hotplate.cloud.client import Cloud
from hotplate.cloud.features import Unsupported
from hotplate.cloud.transport import Collection, Json
from hotplate.drivers.base import Effect, Resource
from hotplate.drivers.compute import SERVERS
from hotplate.drivers.parts import Assembled, Entries, Members
from hotplate.drivers.requirements import GROUP_RULES
from hotplate.drivers.rest import APART, Field
from hotplate.drivers.retry import retry_after_lost_reply
from hotplate.language.values import Properties

AGGREGATES = Collection("compute", "/os-aggregates", "aggregate", "aggregates", "2.41")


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

    def key_of(self, resource: Resource, fields: Json) -> object:
        policy = fields.get("policy") or fields["policies"][0]  # the latter before Rocky
        return super().key_of(resource, fields | {"policy": policy})

    async def _matching(self, resource: Resource) -> list[str]:
        """This list has no link to its next page: only a page with nothing new tells the end."""
        groups: dict[str, Json] = {}
        while True:
            page = await resource.host.cloud.search(self.collection, {"offset": len(groups)})
            if all(each["id"] in groups for each in page):
                return [id for id, each in groups.items() if self._matches(resource, each)]
            groups |= {each["id"]: each for each in page}

    async def send(self, resource: Resource, method: str, path: str, body: Json | None) -> Any:
        if method != "POST" or body is None:
            return await super().send(resource, method, path, body)
        cloud, fields = resource.host.cloud, self.collection.unwrap(body)
        try:
            return await cloud.post("compute", path, body, needs=GROUP_RULES)
        except Unsupported:
            if fields.get("rules"):
                raise
        older = self.collection.wrap({"name": fields["name"], "policies": [fields["policy"]]})
        return await cloud.post("compute", path, older, microversion=SERVERS.microversion)


async def _act(cloud: Cloud, id: str, action: str, fields: Json) -> None:
    await cloud.post("compute", AGGREGATES.path_to(id, "action"), {action: fields})


class _Hosts(Members):
    async def live(self, resource: Resource, item: Json) -> Json:
        return dict.fromkeys(item["hosts"], True)

    async def add(self, cloud: Cloud, id: str, member: str) -> None:
        await _act(cloud, id, "add_host", {"host": member})

    async def drop(self, cloud: Cloud, id: str, key: str) -> None:
        await _act(cloud, id, "remove_host", {"host": key})


class _Metadata(Entries):
    async def live(self, resource: Resource, item: Json) -> Json:
        metadata = dict(item["metadata"])
        if "availability_zone" not in resource.properties["metadata"]:
            metadata.pop("availability_zone", None)  # Nova keeps the zone here too
        return metadata

    async def put(self, cloud: Cloud, id: str, entries: Json) -> None:
        await _act(cloud, id, "set_metadata", {"metadata": entries})

    async def drop(self, cloud: Cloud, id: str, key: str) -> None:
        await self.put(cloud, id, {key: None})


class HostAggregate(Assembled, type="OS::Nova::HostAggregate"):
    collection = AGGREGATES
    fields: ClassVar = {"availability_zone": Field(convert=lambda zone: zone or None)}
    parts: ClassVar = {"metadata": _Metadata(), "hosts": _Hosts()}
    natural_key = ("name",)
    unique = (("name",),)

    def effect(self, kind: ResourceType, name: str, old: Properties, new: Properties) -> Effect:
        if name == "availability_zone" and not new.get(name):
            return Effect.REPLACE  # Nova renames an aggregate's zone, but never takes it away
        return super().effect(kind, name, old, new)

    @retry_after_lost_reply
    async def delete(self, resource: Resource) -> None:
        if resource.id is not None and (item := await self.fetch(resource)):
            for host in item["hosts"]:
                await _Hosts().drop(resource.host.cloud, resource.id, host)
        await super().delete(resource)
