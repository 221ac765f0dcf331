"""The inputs of a software config, whose defaults must fit their declared types."""

from __future__ import annotations

import json
from collections.abc import Iterator

from hotplate.catalog.conversion import EMPTY, convert, wrong_type
from hotplate.catalog.problems import Problem
from hotplate.catalog.relations import maps_in
from hotplate.catalog.schema import Property
from hotplate.language import types
from hotplate.language.values import Properties, Value, has_unknown

_TYPES = {
    "String": Property("string", types.STRING),
    "Number": Property("number", types.NUMBER),
    "Boolean": Property("boolean", types.BOOLEAN),
    "CommaDelimitedList": Property("list", types.LIST, splits_text=True),
    "Json": Property("map", types.MAP),
}


def input_default(declared: Properties) -> Value:
    """What a guest gets for an input that no deployment sets. None if the default is unfit."""
    wanted, default = _TYPES[declared["type"]], declared.get("default")
    if default is None:
        return EMPTY[wanted.kind]
    if default == "" or (wanted.kind == "map" and isinstance(default, str)):
        return default
    if wanted.kind == "map" and isinstance(default, list):
        return json.dumps(default)
    return convert(wanted, default)


def defaults_fit_their_types(properties: Properties) -> Iterator[Problem]:
    for index, declared in maps_in(properties.get("inputs")):
        if not has_unknown(declared) and input_default(declared) is None:
            path = ("inputs", index, "default")
            yield wrong_type(_TYPES[declared["type"]], declared["default"], path)
