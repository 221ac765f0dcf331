"""The base of the resources that set one project's limits in one service."""

from __future__ import annotations

from collections.abc import Mapping, Set
from typing import ClassVar

from hotplate.cloud.transport import Collection, Json
from hotplate.drivers.base import Driver, Observation, Resource
from hotplate.drivers.lookup import resolve
from hotplate.drivers.rest import claims_of
from hotplate.language.values import Properties, Value


class ProjectQuota(Driver):
    """Setting limits twice is harmless, so there is nothing to find. A delete resets them."""

    collection: ClassVar[Collection]  # in which a project's id addresses its limits
    renamed: ClassVar[Mapping[str, str]] = {}  # where a property's name is not its field's

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("quota", self.collection.service, properties.get("project")))

    def _limits(self, resource: Resource) -> Json:
        others = {"project", *resource.ignored}
        return {name: limit for name, limit in resource.properties.items() if name not in others}

    async def prepare(self, resource: Resource) -> None:
        project = resource.properties["project"]
        resource.driver_data["project"] = await resolve(
            resource.host.cloud, "keystone.project", project
        )

    async def adopt(self, resource: Resource) -> None:
        await self.prepare(resource)

    async def create(self, resource: Resource) -> None:
        await self.reclaim(resource)
        resource.id = resource.name

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        if changed:
            await self.reclaim(resource)

    async def delete(self, resource: Resource) -> None:
        if resource.driver_data.get("held"):
            path = self.collection.path_to(resource.driver_data["project"])
            await resource.host.cloud.delete(self.collection.service, path)

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        await self.delete(resource)
        resource.driver_data["held"] = False
        return True

    async def reclaim(self, resource: Resource) -> None:
        if not resource.driver_data.get("held"):
            resource.driver_data["held"] = True
            await resource.host.save(resource)
        limits = self._limits(resource)
        body = self.collection.wrap({self.renamed.get(name, name): limits[name] for name in limits})
        path = self.collection.path_to(resource.driver_data["project"])
        await resource.host.cloud.put(self.collection.service, path, body)

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        return {"show": await self._fetch(resource)}

    async def _fetch(self, resource: Resource) -> Json | None:
        return await resource.host.cloud.fetch(self.collection, resource.driver_data["project"])

    async def observe(self, resource: Resource) -> Observation | None:
        item, limits = await self._fetch(resource), self._limits(resource)
        if item is None:
            return None
        live = {name: item.get(self.renamed.get(name, name), limits[name]) for name in limits}
        return Observation(drift={name: live[name] for name in live if live[name] != limits[name]})
