"""For objects with properties that are no fields: extra specs, access lists, grants."""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import ClassVar, Protocol

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Json, path_of
from hotplate.drivers.base import Driver, Observation, Resource, ResourceError
from hotplate.drivers.compute import text_values
from hotplate.drivers.lookup import resolve
from hotplate.drivers.rest import APART, RestDriver, claims_of
from hotplate.drivers.retry import retry_after_lost_reply
from hotplate.language.values import Properties, Value


class Part(Protocol):
    """One property, which calls of its own read and set. `item` is the object that has it."""

    async def converge(self, resource: Resource, name: str, item: Json) -> None: ...

    async def drift(self, resource: Resource, name: str, item: Json) -> Value:
        """Its live value, or None where that is as wanted."""


class Entries:
    """A map that is the template's alone, so any other entry is drift."""

    async def wanted(self, resource: Resource, name: str) -> Json:
        return text_values(resource.properties.get(name))

    async def live(self, resource: Resource, item: Json) -> Json:
        raise NotImplementedError

    async def put(self, cloud: Cloud, id: str, entries: Json) -> None:
        raise NotImplementedError

    async def drop(self, cloud: Cloud, id: str, key: str) -> None:
        raise NotImplementedError

    async def converge(self, resource: Resource, name: str, item: Json) -> None:
        cloud, id = resource.host.cloud, str(resource.id)
        wanted, live = await self.wanted(resource, name), await self.live(resource, item)
        for key in sorted(live.keys() - wanted.keys()):
            await self.drop(cloud, id, key)
        if missing := {key: value for key, value in wanted.items() if live.get(key) != value}:
            await self.put(cloud, id, missing)

    async def drift(self, resource: Resource, name: str, item: Json) -> Value:
        live = await self.live(resource, item)
        return None if live == await self.wanted(resource, name) else live


class Members(Entries):
    """A list of that kind, as the map from each member to True."""

    kind: ClassVar[str | None] = None  # of object, where members may be given by name

    async def wanted(self, resource: Resource, name: str) -> Json:
        members = resource.properties.get(name) or ()
        if self.kind:
            members = [await resolve(resource.host.cloud, self.kind, each) for each in members]
        return dict.fromkeys(members, True)

    async def add(self, cloud: Cloud, id: str, member: str) -> None:
        raise NotImplementedError

    async def put(self, cloud: Cloud, id: str, entries: Json) -> None:
        for member in entries:
            await self.add(cloud, id, member)

    async def drift(self, resource: Resource, name: str, item: Json) -> Value:
        live = await super().drift(resource, name, item)
        return None if live is None else sorted(live)


@dataclass(frozen=True)
class ExtraSpecs(Entries):
    """The extra specs of a flavor or a volume type."""

    service: str
    collection_path: str
    segment: str

    async def live(self, resource: Resource, item: Json) -> Json:
        return dict(item.get("extra_specs") or {})

    async def put(self, cloud: Cloud, id: str, entries: Json) -> None:
        path = self.collection_path + path_of(id, self.segment)
        await cloud.post(self.service, path, {"extra_specs": entries}, idempotent=True)

    async def drop(self, cloud: Cloud, id: str, key: str) -> None:
        await cloud.delete(self.service, self.collection_path + path_of(id, self.segment, key))


class Grants:
    """Ties between objects, of which others may make more. Only those made here are undone.

    Each is a text that names both ends. `driver_data` lists ours by property.
    """

    async def wanted(self, resource: Resource, name: str) -> list[str]:
        raise NotImplementedError

    async def exists(self, cloud: Cloud, grant: str) -> bool:
        raise NotImplementedError

    async def give(self, cloud: Cloud, grant: str) -> None:
        raise NotImplementedError

    async def revoke(self, cloud: Cloud, grant: str) -> None:
        raise NotImplementedError

    async def converge(self, resource: Resource, name: str, item: Json) -> None:
        cloud, wanted = resource.host.cloud, await self.wanted(resource, name)
        if missing := [grant for grant in wanted if not await self.exists(cloud, grant)]:
            resource.driver_data[name] = sorted({*resource.driver_data.get(name, ()), *missing})
            await resource.host.save(resource)
        for grant in missing:
            await self.give(cloud, grant)
        await self.keep_only(resource, name, wanted)

    async def keep_only(self, resource: Resource, name: str, wanted: list[str]) -> None:
        ours = resource.driver_data.get(name, ())
        for grant in ours:
            if grant not in wanted:
                await self.revoke(resource.host.cloud, grant)
        resource.driver_data[name] = [grant for grant in ours if grant in wanted]

    async def drift(self, resource: Resource, name: str, item: Json) -> Value:
        wanted = await self.wanted(resource, name)
        live = [grant for grant in wanted if await self.exists(resource.host.cloud, grant)]
        return None if live == wanted else live


async def _drift_of(parts: Mapping[str, Part], resource: Resource, item: Json) -> dict[str, Value]:
    drift: dict[str, Value] = {}
    for name, part in parts.items():
        try:
            drift[name] = await part.drift(resource, name, item)
        except ResourceError:  # something that it names is gone
            drift[name] = []
    return {name: live for name, live in drift.items() if live is not None}


class Assembled(RestDriver):
    """An object with `parts` to be set once it exists. Most have no room for a token."""

    parts: ClassVar[Mapping[str, Part]] = {}
    unique: ClassVar[tuple[tuple[str, ...], ...]] = ()  # sets of properties that no two share
    description_field: ClassVar[str | None] = None

    def __init_subclass__(cls, type: str | None = None) -> None:
        super().__init_subclass__(type)
        cls.fields = {**cls.fields, **dict.fromkeys(cls.parts, APART)}

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        keys = ((properties.get(name) or None for name in names) for names in self.unique)
        return claims_of(*((self.collection.path, *key) for key in keys))

    async def find(self, resource: Resource) -> str | None:
        return next(iter(await self.candidates(resource)), None)

    async def candidates(self, resource: Resource) -> list[str]:
        """The matching objects that were not there before, and that no twin of ours has."""
        if "token_in" not in resource.driver_data:
            return []
        others = resource.driver_data.get("others", ())
        new = (id for id in await self._matching(resource) if id not in others)
        return [id for id in new if resource.host.peer(id) is None]

    @retry_after_lost_reply
    async def complete(self, resource: Resource) -> None:
        await self._assemble(resource)

    async def adopt(self, resource: Resource) -> None:
        for name, part in self.parts.items():
            if isinstance(part, Grants):
                resource.driver_data[name] = await part.wanted(resource, name)

    @retry_after_lost_reply
    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        await super().update(resource, previous, changed)
        await self._assemble(resource)

    async def _assemble(self, resource: Resource) -> None:
        item = await self.wait_until_ready(resource)
        for name, part in self.parts.items():
            resource.attributes = {}
            if name not in resource.ignored:
                await part.converge(resource, name, item)

    async def drift(self, resource: Resource, item: Json) -> dict[str, Value]:
        return await super().drift(resource, item) | await _drift_of(self.parts, resource, item)


class GrantsOnly(Driver):
    """A resource that is nothing but the grants of one property. Giving one twice is harmless."""

    name: ClassVar[str]
    grants: ClassVar[Grants]

    async def create(self, resource: Resource) -> None:
        resource.id = resource.idempotency_key

    async def complete(self, resource: Resource) -> None:
        await self.grants.converge(resource, self.name, {})

    async def adopt(self, resource: Resource) -> None:
        resource.driver_data[self.name] = await self.grants.wanted(resource, self.name)

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        if self.name not in resource.ignored:
            await self.complete(resource)

    async def delete(self, resource: Resource) -> None:
        await self.grants.keep_only(resource, self.name, [])

    async def observe(self, resource: Resource) -> Observation | None:
        return Observation(drift=await _drift_of({self.name: self.grants}, resource, {}))

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        await self.delete(resource)
        await resource.host.save(resource)
        return True

    async def reclaim(self, resource: Resource) -> None:
        await self.complete(resource)
