"""A type that is another one under different names."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, TypeVar, cast

from hotplate.catalog import ResourceType, check_properties, resource_type
from hotplate.drivers import driver_for
from hotplate.drivers.base import RUN_STATE, Driver, Effect, Loss, Observation, Resource
from hotplate.drivers.neutron.common import maps_in
from hotplate.language.values import Properties, Value

Method = TypeVar("Method", bound=Callable[..., Any])

_SNAPSHOT = "snapshot"  # the property that holds what a restore starts from


def tags_of(properties: Properties) -> dict[str, Value]:
    return {str(tag.get("Key")): tag.get("Value") for tag in maps_in(properties.get("Tags"))}


def _forwarded(method: Method) -> Method:
    """A method of `Translated` that calls the same method of the original's driver."""

    async def forward(self: Translated, resource: Resource, *args: object) -> object:
        with self._view(resource) as view:
            return await getattr(self._driver, method.__name__)(view, *args)

    return cast(Method, forward)


class Translated(Driver):
    """A type that another type's driver serves, on a view of the resource in that type's terms."""

    original: ClassVar[str]
    renamed: ClassVar[Mapping[str, str]] = {}  # our properties that pass on as they are
    # The original's properties that `restated` computes, and those of ours that each comes from.
    computed: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    # The methods that the original's driver serves with nothing to translate but the resource.
    find = _forwarded(Driver.find)
    marked = _forwarded(Driver.marked)
    delete_twin = _forwarded(Driver.delete_twin)
    create = _forwarded(Driver.create)
    complete = _forwarded(Driver.complete)
    casualties = _forwarded(Driver.casualties)
    spare = _forwarded(Driver.spare)
    delete = _forwarded(Driver.delete)
    is_intact = _forwarded(Driver.is_intact)
    release = _forwarded(Driver.release)
    reclaim = _forwarded(Driver.reclaim)
    suspend = _forwarded(Driver.suspend)
    resume = _forwarded(Driver.resume)
    snapshot = _forwarded(Driver.snapshot)
    restore_effect = _forwarded(Driver.restore_effect)
    holders = _forwarded(Driver.holders)
    delete_snapshot = _forwarded(Driver.delete_snapshot)
    back_up = _forwarded(Driver.back_up)
    console_log = _forwarded(Driver.console_log)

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
        renamed = {new: (old,) for old, new in self.renamed.items()}
        return {RUN_STATE: (RUN_STATE,), **renamed, **self.computed}

    @contextmanager
    def _view(self, resource: Resource) -> Iterator[Resource]:
        """The resource as one of the original type. It shares `driver_data` and `private`."""
        properties = self._translate(resource.properties) if resource.properties else {}
        properties |= resource.driver_data.get("looked_up", {})
        ignored = {name for name, ours in self._sources.items() if {*ours} & {*resource.ignored}}
        view = replace(
            resource, type=self._kind, properties=properties, attributes={}, ignored=ignored
        )
        try:
            yield view
        finally:
            resource.id = view.id
            resource.driver_data = view.driver_data
            resource.private = view.private

    def effect(self, kind: ResourceType, name: str, old: Properties, new: Properties) -> Effect:
        if name == _SNAPSHOT:
            return Effect.REBUILD if name in new else Effect.UPDATE
        return super().effect(kind, name, old, new)

    def loss(self, properties: Properties) -> Loss | None:
        return self._driver.loss(self._translate(properties) if properties else {})

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return self._driver.claims(self._translate(properties))

    def conflicts(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return self._driver.conflicts(self._translate(properties))

    def usage(self, properties: Properties) -> Mapping[str, Value]:
        return self._driver.usage(self._translate(properties))

    async def prepare(self, resource: Resource) -> None:
        resource.driver_data["looked_up"] = await self.looked_up(resource)
        with self._view(resource) as view:
            await self._driver.prepare(view)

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

    async def observe(self, resource: Resource) -> Observation | None:
        with self._view(resource) as view:
            seen = await self._driver.observe(view)
        if seen is None:
            return None
        drift, expected = {}, {n: v for n, v in seen.expected.items() if n == RUN_STATE}
        for name, live in seen.drift.items():
            if ours := self._sources.get(name):
                given = [each for each in ours if each in resource.properties]
                drift[given[0] if given else ours[0]] = live
        return seen._replace(drift=drift, expected=expected)

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        with self._view(resource) as view:
            theirs = await self._driver.read(view, {"show"})
        return self.attributes_from(resource, theirs) if theirs else {}

    def restored(self, properties: Properties, snapshot: Mapping[str, Any]) -> Properties:
        return properties | {_SNAPSHOT: dict(snapshot)}
