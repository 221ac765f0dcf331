"""What is known of a value before the value itself is."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

Kind = Literal["any", "error", "null", "boolean", "number", "string", "list", "map"]


class Type(NamedTuple):
    """The type of a value, as far as it is known."""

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


_SCALARS = {type(None): NULL, bool: BOOLEAN, int: NUMBER, float: NUMBER, str: STRING}


def kind_of(value: Any) -> Kind:
    """The kind of a value, known or not, without looking inside it."""
    if isinstance(value, list):
        return "list"
    return "map" if isinstance(value, dict) else type_of(value).kind


def type_of(value: Any) -> Type:
    if scalar := _SCALARS.get(type(value)):
        return scalar
    if isinstance(value, list):
        return list_of(join_all(map(type_of, value)))
    if isinstance(value, dict):
        return record({key: type_of(item) for key, item in value.items()})
    if isinstance(value, str):
        return STRING
    unknown: Type = value.type
    return unknown


def join(one: Type, other: Type) -> Type:
    """The finest type that covers both. Any value may be null, so null adds nothing."""
    if one is other or other.kind == "null" or one.kind == "error":
        return one
    if one.kind == "null" or other.kind == "error":
        return other
    if one.kind != other.kind:
        return ANY
    items = [side.item for side in (one, other) if side.item is not None]
    keys = None
    if one.keys is not None or other.keys is not None:
        keys = {
            key: join(member(one, key) or NULL, member(other, key) or NULL)
            for key in {**(one.keys or {}), **(other.keys or {})}
        }
    return Type(
        one.kind,
        join_all(items) if items else None,
        keys,
        one.id_of if one.id_of == other.id_of else None,
        one.json if one.json == other.json else None,
    )


def join_all(types: Iterable[Type]) -> Type:
    joined = None
    for each in types:
        joined = each if joined is None else join(joined, each)
    return joined or ANY


def member(of: Type, key: str) -> Type | None:
    """The type under a key of a map, or None if the map cannot have that key."""
    if of.keys is None:
        return of.item or ANY
    return of.keys.get(key, of.item)


def describe(of: Type) -> str:
    """A noun phrase for messages: "a list of strings"."""
    if of.id_of:
        return f"the id of a {of.id_of.partition('.')[2].replace('_', ' ') or of.id_of}"
    if of.json:
        return "JSON text"
    if of.kind == "list" and of.item and of.item.kind not in ("any", "error", "null"):
        return f"a list of {of.item.kind}s"
    return {"any": "any value", "error": "any value", "null": "null"}.get(of.kind, f"a {of.kind}")
