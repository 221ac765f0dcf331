"""Resources that are a tie between two objects, and no object themselves."""

from __future__ import annotations

from collections.abc import Mapping, Set
from contextlib import suppress

from hotplate.cloud.transport import NotFound
from hotplate.drivers.base import Driver, Observation, Resource
from hotplate.language.types import STRING
from hotplate.language.values import Properties, Unknown, Value


class Link(Driver):
    """A tie between two objects. Its ends are in `driver_data`, and its id follows from them.

    So a successor can have the same id and stand for the same tie. The tie then lasts until the
    last of them is deleted.
    """

    async def locate(self, resource: Resource) -> None:
        """Put the ids of the ends into `driver_data`."""
        raise NotImplementedError

    def link_id(self, resource: Resource) -> str:
        raise NotImplementedError

    async def exists(self, resource: Resource) -> bool:
        raise NotImplementedError

    async def tie(self, resource: Resource) -> None:
        """Make the tie, unless it is there."""
        raise NotImplementedError

    async def untie(self, resource: Resource) -> None:
        """Undo the tie, and nothing that has taken its place."""
        raise NotImplementedError

    def is_shared(self, resource: Resource) -> bool:
        other = resource.host.peer(self.link_id(resource))
        return other is not None and other.idempotency_key != resource.idempotency_key

    def predict_reference(self, properties: Properties) -> Value:
        return Unknown(STRING)

    async def prepare(self, resource: Resource) -> None:
        await self.locate(resource)

    async def adopt(self, resource: Resource) -> None:
        await self.locate(resource)

    async def find(self, resource: Resource) -> str | None:
        if resource.driver_data and await self.exists(resource):
            return self.link_id(resource)
        return None

    async def create(self, resource: Resource) -> None:
        await self.tie(resource)
        resource.id = self.link_id(resource)

    async def delete(self, resource: Resource) -> None:
        if resource.id is not None and not self.is_shared(resource):
            with suppress(NotFound):
                await self.untie(resource)

    async def observe(self, resource: Resource) -> Observation | None:
        return Observation() if await self.exists(resource) else None

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        return {}

    async def reclaim(self, resource: Resource) -> None:
        await self.tie(resource)
