"""OS::Heat::RandomString"""

from __future__ import annotations

import string
from collections.abc import Mapping, Set
from random import SystemRandom

from hotplate.drivers.base import Driver, HeatRecord, Loss, Resource, ResourceError
from hotplate.language.values import Properties, Value

_CLASSES = {
    "lettersdigits": string.ascii_letters + string.digits,
    "letters": string.ascii_letters,
    "lowercase": string.ascii_lowercase,
    "uppercase": string.ascii_uppercase,
    "digits": string.digits,
    "hexdigits": string.digits + "ABCDEF",
    "octdigits": string.octdigits,
}


class RandomString(Driver, type="OS::Heat::RandomString"):
    """Every change of a property makes a new string. That is all that `salt` is for."""

    outside_effect = False
    holds_data = True
    secret_attributes = frozenset({"value"})
    generated = ("value",)

    def loss(self, properties: Properties) -> Loss:
        return Loss.LOCAL

    async def prepare(self, resource: Resource) -> None:
        if "value" not in resource.private:
            resource.private["value"] = _generate(resource.properties)

    async def create(self, resource: Resource) -> None:
        resource.reference = resource.attributes["value"] = resource.private["value"]
        resource.id = resource.name

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        if (value := heat_record.data.get("value")) is None:
            raise ResourceError("its value is not given, and a new one would lock its users out")
        resource.reference = resource.attributes["value"] = resource.private["value"] = str(value)

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        return {"value": resource.private.get("value")}


def _generate(properties: Properties) -> str:
    pools = [
        *((_CLASSES[each["class"]], each["min"]) for each in properties["character_classes"]),
        *((each["sequence"], each["min"]) for each in properties.get("character_sequences", ())),
    ]
    random = SystemRandom()
    # Through sets, so that a character which is listed twice is no likelier than the others.
    chosen = [char for pool, least in pools for char in random.choices(list(set(pool)), k=least)]
    allowed = list({char for pool, _ in pools for char in pool})
    chosen += random.choices(allowed, k=properties["length"] - len(chosen))
    random.shuffle(chosen)
    return "".join(chosen)
