"""What Manila's shares, share networks and security services have in common."""

from __future__ import annotations

from collections.abc import Set

from hotplate.drivers.base import Resource
from hotplate.drivers.parts import Assembled
from hotplate.drivers.retry import retry_after_lost_reply
from hotplate.language.values import Properties


class ManilaDriver(Assembled):
    """An object that may have no name, and whose description holds the token until it is built.

    An update sets only the `parts` that have changed. People add access rules by hand, and a new
    name must not cut their clients off.
    """

    description_field = "description"
    generates_name = False
    filters_by_description = False

    @retry_after_lost_reply
    async def complete(self, resource: Resource) -> None:
        await self._converge(resource, self.parts.keys())
        await resource.host.save(resource)  # from here on, only the id finds it
        await self.write(resource, await self.update_body(resource, {}, {"description"}))

    @retry_after_lost_reply
    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        if body := await self.update_body(resource, previous, changed):
            await self.write(resource, body)
        await self._converge(resource, changed)

    async def _converge(self, resource: Resource, names: Set[str]) -> None:
        item = await self.wait_until_ready(resource)
        for name, part in self.parts.items():
            if name in names:
                resource.attributes = {}
                await part.converge(resource, name, item)
