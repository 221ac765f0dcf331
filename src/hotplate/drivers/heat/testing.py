"""OS::Heat::TestResource, which waits and fails on request."""

from __future__ import annotations

from collections.abc import Mapping, Set

from hotplate.catalog import ResourceType
from hotplate.drivers.base import Effect, HeatRecord, Resource, ResourceError
from hotplate.drivers.heat.values import Derived
from hotplate.language.values import Properties, Value

_WAKE_SECONDS = 60  # how often an endless wait wakes up; a sleep of an hour would pass for progress


class TestResource(Derived, type="OS::Heat::TestResource"):
    def effect(self, kind: ResourceType, name: str, old: Properties, new: Properties) -> Effect:
        if name == "value" and new["update_replace"]:
            return Effect.REPLACE
        return super().effect(kind, name, old, new)

    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        return set() if "value" in changed else {"output"}

    async def prepare(self, resource: Resource) -> None:
        # It stands for a constraint that is slow to check.
        await _sleep(resource, resource.properties["constraint_prop_secs"])

    async def create(self, resource: Resource) -> None:
        if resource.properties["fail"]:
            # As in Heat, a create that fails leaves no id.
            await _wait(resource, "create")
            raise _failure(resource)
        resource.private["output"] = resource.properties["value"]
        resource.id = resource.name

    async def complete(self, resource: Resource) -> None:
        await _wait(resource, "create")

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        resource.private["output"] = heat_record.data.get("value", resource.properties["value"])

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        if "value" in changed:
            await _wait(resource, "update")
        if resource.properties["fail"]:
            raise _failure(resource)
        resource.private["output"] = resource.properties["value"]

    async def delete(self, resource: Resource) -> None:
        await _wait(resource, "delete")

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        await _sleep(resource, resource.properties["attr_wait_secs"])
        return {"output": resource.private.get("output")}


def _failure(resource: Resource) -> ResourceError:
    return ResourceError(f"ValueError: Test Resource failed {resource.address.name}")


async def _wait(resource: Resource, action: str) -> None:
    """Wait as long as the action is meant to take. A negative time never ends."""
    properties = resource.properties
    seconds = properties.get("action_wait_secs", {}).get(action, properties.get("wait_secs", 0))
    while seconds < 0:
        await resource.host.sleep(_WAKE_SECONDS)
    await _sleep(resource, seconds)


async def _sleep(resource: Resource, seconds: float) -> None:
    if seconds > 0:
        await resource.host.sleep(seconds)
