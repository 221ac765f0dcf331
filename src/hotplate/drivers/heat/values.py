"""The types that are nothing but their properties."""

from __future__ import annotations

from collections.abc import Mapping, Set

from hotplate.catalog import derived_attributes, resource_type
from hotplate.drivers.base import Driver, Resource
from hotplate.language.values import Properties, Value


class Placeholder(Driver):
    """OS::Heat::None, and each retired type. All its attributes are null."""

    outside_effect = False

    async def create(self, resource: Resource) -> None:
        resource.id = resource.idempotency_key


class Named(Placeholder):
    """A type that only other resources read. Its id is its generated name."""

    async def create(self, resource: Resource) -> None:
        resource.id = resource.name


class Derived(Driver):
    """A type whose attributes the catalog can tell from its properties."""

    outside_effect = False

    def __init__(self, type_name: str) -> None:
        self._type_name = type_name

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        kind = resource_type(self._type_name)
        assert kind is not None
        return derived_attributes(kind, properties)


class StoredValue(Derived):
    """OS::Heat::Value"""

    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        return {"value"} - set(changed)

    async def create(self, resource: Resource) -> None:
        resource.id = resource.name

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        return self.predict(resource.properties)
