"""OS::Heat::RandomString"""

from __future__ import annotations

import secrets
import string
from collections.abc import Mapping, Set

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
    required = [char for pool, least in pools for char in _draw(pool, least)]
    chosen = _draw("".join(pool for pool, _ in pools), properties["length"] - len(required))
    # The others are in no order, so this is as good as a shuffle of all.
    for char in required:
        chosen.insert(secrets.randbelow(len(chosen) + 1), char)
    return "".join(chosen)


def _draw(pool: str, count: int) -> list[str]:
    """Random characters, as the digits of one random number. That takes one system call."""
    digits = list(set(pool))  # a character which is listed twice is no likelier than the others
    number, drawn = secrets.randbelow(len(digits) ** count), []
    for _ in range(count):
        number, digit = divmod(number, len(digits))
        drawn.append(digits[digit])
    return drawn
