"""OS::Heat::Delay"""

from __future__ import annotations

import random

from hotplate.drivers.base import Driver, HeatRecord, Resource
from hotplate.language.types import STRING
from hotplate.language.values import Properties, Unknown, Value


class Delay(Driver, type="OS::Heat::Delay"):
    outside_effect = False

    def predict_reference(self, properties: Properties) -> Value:
        return Unknown(STRING)

    async def create(self, resource: Resource) -> None:
        await _pause(resource, "CREATE")
        # Heat gives a delay no id, so its reference is its name in the template.
        resource.reference = resource.address.name
        resource.driver_data["idless"] = True
        resource.id = resource.name

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        resource.reference = resource.address.name

    async def delete(self, resource: Resource) -> None:
        await _pause(resource, "DELETE")

    async def suspend(self, resource: Resource) -> None:
        await _pause(resource, "SUSPEND")

    async def resume(self, resource: Resource) -> None:
        await _pause(resource, "RESUME")


async def _pause(resource: Resource, action: str) -> None:
    properties = resource.properties
    if action in properties.get("actions", ()):
        jitter = properties["max_jitter"] * properties["jitter_multiplier"] * random.random()
        if seconds := properties["min_wait"] + jitter:
            await resource.host.sleep(seconds)
