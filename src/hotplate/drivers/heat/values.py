"""The types that are nothing but their properties."""

from __future__ import annotations

from collections.abc import Mapping, Set

from hotplate.catalog import derived_attributes, resource_type
from hotplate.drivers.base import Driver, Resource
from hotplate.language.values import Properties, Value


class Placeholder(Driver, type="OS::Heat::None"):
    """OS::Heat::None, and each retired type. All its attributes are null."""

    outside_effect = False

    async def create(self, resource: Resource) -> None:
        resource.id = resource.idempotency_key


class Named(Placeholder, type="OS::Heat::AccessPolicy"):
    """A type that only other resources read, such as an access policy. Its id is its name."""

    async def create(self, resource: Resource) -> None:
        resource.id = resource.name


class Derived(Driver):
    """A type whose attributes the catalog can tell from its properties."""

    outside_effect = False

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        kind = resource_type(self.type_name)
        assert kind is not None
        return derived_attributes(kind, properties)


class StoredValue(Derived, type="OS::Heat::Value"):
    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        return {"value"} - set(changed)

    async def create(self, resource: Resource) -> None:
        resource.id = resource.name

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        return self.predict(resource.properties)
