"""What is known of a value before the value itself is."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

Kind = Literal["any", "error", "null", "boolean", "number", "string", "list", "map"]


class Type(NamedTuple):
    kind: Kind
    item: Type | None = None  # of a list's members, or of a map's values under unlisted keys
    keys: Mapping[str, Type] | None = None  # of a map; with no `item`, it has no other keys
    id_of: str | None = None  # a string that identifies a cloud object, as in "neutron.subnet"
    json: Type | None = None  # a string that holds JSON text of this type


ANY = Type("any")
ERROR = Type("error")  # of an expression that is already reported: it fits everywhere, in silence
NULL = Type("null")
BOOLEAN = Type("boolean")
NUMBER = Type("number")
STRING = Type("string")
LIST = Type("list", item=ANY)
MAP = Type("map", item=ANY)


def list_of(item: Type) -> Type:
    return Type("list", item=item)


def map_of(item: Type) -> Type:
    return Type("map", item=item)


def record(keys: Mapping[str, Type]) -> Type:
    return Type("map", keys=keys)


def id_of(kind: str) -> Type:
    return Type("string", id_of=kind)
