"""Builds a resource type from its line of resource-types.jsonl, when it is first asked for."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from hotplate.catalog.checking import default_of
from hotplate.catalog.identifiers import kinds_named_by, reference_of
from hotplate.catalog.schema import Attribute, Property, ResourceType, Schema, Support, Translation
from hotplate.catalog.shapes import SHAPES
from hotplate.language import types
from hotplate.language.constraints import constraint_from
from hotplate.language.types import Type

Json: TypeAlias = Mapping[str, Any]
Keys: TypeAlias = tuple[str, ...]  # a property's path without list indexes

# Heat's default registry: the former names of three services.
_ALIASES = {
    "OS::Quantum::": "OS::Neutron::",
    "OS::Metering::Alarm": "OS::Aodh::Alarm",
    "OS::Ceilometer::Alarm": "OS::Aodh::Alarm",
    "OS::Ceilometer::Combination": "OS::Aodh::Combination",
    "OS::Ceilometer::Gnocchi": "OS::Aodh::Gnocchi",
}

# The translations that are more than a new name, by type and retired property.
_TRANSLATIONS: Mapping[str, Mapping[Keys, Translation]] = {
    # Heat translates this pair backwards, to the name that Designate's API uses.
    "OS::Designate::Zone": {("masters",): Translation("rename", "primaries")},
    "OS::Heat::RandomString": {("sequence",): Translation("append", "character_classes", "class")},
    "OS::Magnum::BayModel": {("ssh_authorized_key",): Translation("drop")},
    "OS::Mistral::Workflow": {("tasks", "policies"): Translation("spread")},
    "OS::Neutron::Router": {("l3_agent_id",): Translation("append", "l3_agent_ids")},
}

# Defaults that Heat declares and does not always send, because newer clouds have another.
_LEFT_TO_THE_CLOUD = {
    "OS::Neutron::IKEPolicy": "auth_algorithm",
    "OS::Neutron::IPsecPolicy": "auth_algorithm",
}

_PLAIN_TYPES = {
    "string": types.STRING,
    "integer": types.NUMBER,
    "number": types.NUMBER,
    "boolean": types.BOOLEAN,
    "list": types.LIST,
    "map": types.MAP,
    "any": types.ANY,
    None: types.ANY,
}


def type_names() -> Sequence[str]:
    """The names of all types, sorted, retired ones included."""
    return tuple(_lines())


def resource_type(name: str) -> ResourceType | None:
    """The built-in type of this name. An alias gives the type that it stands for."""
    if name in _lines():
        return _load(name)
    for old, new in _ALIASES.items():
        if name.startswith(old):
            return resource_type(new + name.removeprefix(old))
    return None


@cache
def _lines() -> Mapping[str, str]:
    text = Path(__file__).with_name("resource-types.jsonl").read_text(encoding="utf-8")
    return {line[2 : line.index('"', 2)]: line for line in text.split("\n") if line}


@cache
def _load(name: str) -> ResourceType:
    _, raw = json.loads(_lines()[name])
    support = _support(raw)
    retired = support.status == "HIDDEN" and not raw["properties"]
    builder = _SchemaBuilder(
        _TRANSLATIONS.get(name) or _renames(raw.get("translation", ())), kinds_named_by(name, raw)
    )
    properties = builder.schema(raw["properties"])
    if left_out := _LEFT_TO_THE_CLOUD.get(name):
        properties.defaults = {k: v for k, v in properties.defaults.items() if k != left_out}
    return ResourceType(
        name=name,
        service=raw["service"],
        support=support,
        retired=retired,
        accepts_anything=retired or name == "OS::Heat::None",
        actions=frozenset(raw["actions"]),
        properties=properties,
        update_policy=_SchemaBuilder({}, {}).schema(raw.get("update_policy", {})),
        attributes=_attributes(raw["attributes"], SHAPES.get(name, {})),
        reference=reference_of(name),
        raw=raw,
    )


def _support(raw: Json) -> Support:
    given = raw.get("support")
    if given is None:
        return Support()
    return Support(given["status"], given.get("since"), given.get("substitute"))


def _attributes(raw: Json, shapes: Mapping[str, Type]) -> Mapping[str, Attribute]:
    return {
        name: Attribute(
            shapes.get(name) or _PLAIN_TYPES[entry["type"]],
            live=not entry.get("cached", True),
            support=_support(entry),
        )
        for name, entry in raw.items()
    }


def _renames(rules: Sequence[Json]) -> Mapping[Keys, Translation]:
    renames = {}
    for rule in rules:
        if rule["rule"] == "replace":
            *parents, new_name = rule["path"]
            old = rule.get("value_path") or (*parents, rule["value_name"])
            renames[tuple(old)] = Translation("rename", new_name)
    return renames


class _SchemaBuilder:
    def __init__(self, translations: Mapping[Keys, Translation], ids: Mapping[Keys, str]) -> None:
        self._translations = translations
        self._ids = ids

    def schema(self, raw: Json, at: Keys = ()) -> Schema:
        schema = Schema({name: self._property(entry, (*at, name)) for name, entry in raw.items()})
        schema.translations = {
            keys[-1]: how for keys, how in self._translations.items() if keys[:-1] == at
        }
        current = {name: prop for name, prop in schema.items() if name not in schema.translations}
        schema.defaults = {
            name: default_of(prop) for name, prop in current.items() if prop.default is not None
        }
        schema.required = tuple(
            name for name, prop in current.items() if prop.required and prop.default is None
        )
        return schema

    def _property(self, raw: Json, at: Keys) -> Property:
        schema = self.schema(raw["schema"], at) if "schema" in raw else None
        items = self._property(raw["items"], at) if "items" in raw else None
        id_of = self._ids.get(at)
        return Property(
            kind=raw["type"],
            type=_type_of(raw["type"], schema, items, id_of),
            required=raw.get("required", False),
            default=raw.get("default"),
            update_allowed=raw.get("update_allowed", False),
            immutable=raw.get("immutable", False),
            implemented=raw.get("implemented", True),
            splits_text=raw.get("allow_conversion", False),
            constraints=tuple(map(constraint_from, raw.get("constraints", ()))),
            schema=schema,
            items=items,
            support=_support(raw),
            id_of=id_of,
        )


def _type_of(kind: str, schema: Schema | None, items: Property | None, id_of: str | None) -> Type:
    if schema is not None:
        return types.record({name: prop.type for name, prop in schema.items()})
    if items is not None:
        return types.list_of(items.type)
    if id_of is None:
        return _PLAIN_TYPES[kind]
    if kind == "string":
        return types.id_of(id_of)
    return _PLAIN_TYPES[kind]._replace(item=types.id_of(id_of))
