"""A type that is another one under different names."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar

from hotplate.catalog import ResourceType, check_properties, resource_type
from hotplate.drivers import driver_for
from hotplate.drivers.base import Casualty, Driver, Effect, Loss, Observation, Resource
from hotplate.drivers.neutron.common import maps_in
from hotplate.language.values import Properties, Value

_SNAPSHOT = "snapshot"  # the property that holds what a restore starts from


def tags_of(properties: Properties) -> dict[str, Value]:
    return {str(tag.get("Key")): tag.get("Value") for tag in maps_in(properties.get("Tags"))}


class Translated(Driver):
    """The original's driver does the work, on a view of the resource in its own terms."""

    original: ClassVar[str]
    renamed: ClassVar[Mapping[str, str]] = {}  # our properties that pass on as they are
    # The original's properties that `restated` computes, and those of ours that each comes from.
    computed: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    def restated(self, given: Properties) -> Properties:
        """The `computed` properties. Any given one may be unknown, or absent."""
        return {}

    async def looked_up(self, resource: Resource) -> Properties:
        """More of the original's properties, which no template tells. They never change."""
        return {}

    def attributes_from(self, resource: Resource, theirs: Mapping[str, Value]) -> dict[str, Value]:
        return {name: theirs[name] for name in resource.type.attributes if name in theirs}

    @property
    def _kind(self) -> ResourceType:
        kind = resource_type(self.original)
        assert kind is not None
        return kind

    @property
    def _driver(self) -> Driver:
        driver = driver_for(self.original)
        assert driver is not None
        return driver

    def _translate(self, given: Properties) -> Properties:
        theirs = {new: given.get(old) for old, new in self.renamed.items()} | self.restated(given)
        theirs = {name: value for name, value in theirs.items() if value not in (None, "")}
        checked = check_properties(self._kind, theirs).properties
        return self._driver.restored(checked, given[_SNAPSHOT]) if _SNAPSHOT in given else checked

    @property
    def _sources(self) -> Mapping[str, tuple[str, ...]]:
        return {new: (old,) for old, new in self.renamed.items()} | dict(self.computed)

    @contextmanager
    def _view(self, resource: Resource) -> Iterator[Resource]:
        """It shares `driver_data` and `private` with the resource."""
        properties = self._translate(resource.properties) if resource.properties else {}
        properties |= resource.driver_data.get("looked_up", {})
        view = replace(resource, type=self._kind, properties=properties, attributes={})
        try:
            yield view
        finally:
            resource.id, resource.driver_data, resource.private = (
                view.id,
                view.driver_data,
                view.private,
            )

    def effect(self, kind: ResourceType, name: str, old: Properties, new: Properties) -> Effect:
        if name == _SNAPSHOT:
            return Effect.REBUILD if name in new else Effect.UPDATE
        return super().effect(kind, name, old, new)

    def loss(self, properties: Properties) -> Loss | None:
        return self._driver.loss(self._translate(properties) if properties else {})

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return self._driver.claims(self._translate(properties))

    def usage(self, properties: Properties) -> Mapping[str, Value]:
        return self._driver.usage(self._translate(properties))

    async def prepare(self, resource: Resource) -> None:
        resource.driver_data["looked_up"] = await self.looked_up(resource)
        with self._view(resource) as view:
            await self._driver.prepare(view)

    async def find(self, resource: Resource) -> str | None:
        with self._view(resource) as view:
            return await self._driver.find(view)

    async def create(self, resource: Resource) -> None:
        with self._view(resource) as view:
            await self._driver.create(view)

    async def complete(self, resource: Resource) -> None:
        with self._view(resource) as view:
            await self._driver.complete(view)

    async def adopt(self, resource: Resource) -> None:
        resource.driver_data["looked_up"] = await self.looked_up(resource)
        with self._view(resource) as view:
            await self._driver.adopt(view)

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        theirs = {name for name, ours in self._sources.items() if not changed.isdisjoint(ours)}
        if _SNAPSHOT in changed and _SNAPSHOT in resource.properties:
            written = {name: v for name, v in resource.properties.items() if name != _SNAPSHOT}
            plain, restored = self._translate(written), self._translate(resource.properties)
            theirs |= {name for name in restored if restored[name] != plain.get(name)}
        with self._view(resource) as view:
            await self._driver.update(view, self._translate(previous), theirs)

    async def casualties(self, resource: Resource) -> Sequence[Casualty]:
        with self._view(resource) as view:
            return await self._driver.casualties(view)

    async def spare(self, resource: Resource, casualty: Casualty) -> None:
        with self._view(resource) as view:
            await self._driver.spare(view, casualty)

    async def delete(self, resource: Resource) -> None:
        with self._view(resource) as view:
            await self._driver.delete(view)

    async def is_intact(self, resource: Resource) -> bool:
        with self._view(resource) as view:
            return await self._driver.is_intact(view)

    async def observe(self, resource: Resource) -> Observation | None:
        with self._view(resource) as view:
            seen = await self._driver.observe(view)
        if seen is None:
            return None
        drift = {}
        for name, live in seen.drift.items():
            if ours := self._sources.get(name):
                drift[next((each for each in ours if each in resource.properties), ours[0])] = live
        return seen._replace(drift=drift)

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        with self._view(resource) as view:
            theirs = await self._driver.read(view, {"show"})
        return self.attributes_from(resource, theirs) if theirs else {}

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        with self._view(resource) as view:
            return await self._driver.release(view, claims)

    async def reclaim(self, resource: Resource) -> None:
        with self._view(resource) as view:
            await self._driver.reclaim(view)

    async def suspend(self, resource: Resource) -> None:
        with self._view(resource) as view:
            await self._driver.suspend(view)

    async def resume(self, resource: Resource) -> None:
        with self._view(resource) as view:
            await self._driver.resume(view)

    async def snapshot(self, resource: Resource, label: str) -> dict[str, Any] | None:
        with self._view(resource) as view:
            return await self._driver.snapshot(view, label)

    def restored(self, properties: Properties, snapshot: Mapping[str, Any]) -> Properties:
        return properties | {_SNAPSHOT: dict(snapshot)}

    async def restore_effect(self, resource: Resource, snapshot: Mapping[str, Any]) -> Effect:
        with self._view(resource) as view:
            return await self._driver.restore_effect(view, snapshot)

    async def holders(self, resource: Resource) -> Sequence[str]:
        with self._view(resource) as view:
            return await self._driver.holders(view)

    async def delete_snapshot(self, resource: Resource, snapshot: Mapping[str, Any]) -> None:
        with self._view(resource) as view:
            await self._driver.delete_snapshot(view, snapshot)

    async def back_up(self, resource: Resource) -> None:
        with self._view(resource) as view:
            await self._driver.back_up(view)
