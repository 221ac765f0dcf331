"""What the catalog knows of a resource type."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from hotplate.language.constraints import Constraint
from hotplate.language.types import Type
from hotplate.language.values import Properties, Value

PropertyPath: TypeAlias = tuple[str | int, ...]
PropertyKind: TypeAlias = Literal["string", "integer", "number", "boolean", "list", "map", "any"]


class Support(NamedTuple):
    status: str = "SUPPORTED"  # or DEPRECATED, HIDDEN, UNSUPPORTED
    since: str | None = None
    substitute: str | None = None


class Property(NamedTuple):
    kind: PropertyKind  # Heat's name for its type, which decides how a value is converted
    type: Type
    required: bool = False
    default: Value = None
    update_allowed: bool = False
    immutable: bool = False
    implemented: bool = True
    splits_text: bool = False  # a list that also takes comma-separated text
    constraints: tuple[Constraint, ...] = ()
    schema: Schema | None = None  # of a map's keys
    items: Property | None = None  # of a list's members
    support: Support = Support()
    id_of: str | None = None  # the kind of cloud object that it, or each of its members, names


class Translation(NamedTuple):
    """How a retired property's value reaches the property that took its place."""

    # `rename` moves the value. `append` adds it to a list, inside a map if there is a `wrap`.
    # `spread` moves each key of a map up a level, and `drop` forgets the value.
    how: Literal["rename", "append", "spread", "drop"]
    new_name: str | None = None
    wrap: str | None = None


class Schema(dict[str, Property]):
    """The properties of one map, with what checking needs of them worked out beforehand."""

    __slots__ = ("defaults", "required", "translations")

    defaults: Properties  # converted, with their own nested defaults
    required: tuple[str, ...]
    translations: Mapping[str, Translation]  # by retired name


class Attribute(NamedTuple):
    type: Type
    live: bool = False  # it changes by itself, so it is read anew each time
    support: Support = Support()


class ResourceType(NamedTuple):
    name: str
    service: str | None
    support: Support
    retired: bool  # Heat still accepts it, and creates nothing
    accepts_anything: bool  # it takes any property, and gives null for any attribute
    actions: frozenset[str]  # those that it handles besides create and delete
    properties: Schema
    update_policy: Schema
    attributes: Mapping[str, Attribute]
    reference: Type  # what `get_resource` gives
    raw: Mapping[str, Any]  # its entry in resource-types.jsonl

    def may_have_attribute(self, name: str) -> bool:
        """A deployment also has its config's outputs, and a CloudFormation stack its template's."""
        return (
            name in self.attributes
            or self.accepts_anything
            or self.reference.id_of == "heat.software_deployment"
            or (self.name == "AWS::CloudFormation::Stack" and name.startswith("Outputs."))
        )

    def __repr__(self) -> str:
        return f"ResourceType({self.name})"

    def __hash__(self) -> int:
        return hash(self.name)
