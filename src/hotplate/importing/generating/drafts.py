"""A resource before it has a name: its properties still point at cloud objects by their ids."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hotplate.catalog import Property, ResourceType, check_properties, resource_type
from hotplate.catalog.problems import spell
from hotplate.cloud.transport import Json
from hotplate.drivers import driver_for
from hotplate.drivers.rest import APART, RestDriver

_LONGEST_SLUG = 48
_EMPTY: tuple[object, ...] = (None, "", [], {})


@dataclass(frozen=True)
class Ref:
    """A cloud object. It becomes `get_resource` if the template has it, and else a parameter."""

    kind: str  # as in `drivers.lookup.KINDS`, or the type's name where objects have no kind
    id: str


@dataclass(frozen=True)
class Attribute:
    """A value that the cloud chose. It becomes `get_attr` if the template has its object."""

    of: Ref
    name: str
    value: str


@dataclass(frozen=True)
class Parameter:
    """A value that a copy may have to change."""

    label: str  # from which its name is made
    value: str
    description: str


@dataclass(frozen=True)
class Call:
    """A call of a template's function, with the value that it gives."""

    function: str
    arguments: Any
    value: Any


class Omission(NamedTuple):
    """An object, or something about one, that the template lacks."""

    kind: str  # in words, as in "floating IP"
    id: str | None
    name: str
    reason: str
    stack: str | None = None  # the one that owns it


@dataclass
class Draft:
    """One resource of the template."""

    type: str
    id: str  # by which it is adopted
    label: str  # from which its name is made
    properties: Json
    comes_with: list[Ref] = field(default_factory=list)  # the objects that it is a part of
    needs: list[Ref] = field(default_factory=list)  # beside those that its properties name
    after: list[Ref] = field(default_factory=list)  # for `depends_on`
    ignored: list[str] = field(default_factory=list)  # for `ignore_changes`
    gaps: list[str] = field(default_factory=list)  # what the object has and the template lacks

    def __post_init__(self) -> None:
        self.properties = _tidied_map(kind_of(self.type).properties, self.properties)

    @property
    def ref(self) -> Ref:
        return ref_to(self.type, self.id)

    def named(self) -> list[Ref]:
        """The objects that its properties name."""
        parts: list[object] = []
        replaced(self.properties, parts.append)
        return [each for each in parts if isinstance(each, Ref)]

    def references(self) -> list[Ref]:
        """All objects that it cannot do without."""
        return [*self.named(), *self.needs, *self.after]

    def note_gaps(self, item: Json, usual: Mapping[str, object]) -> None:
        """Note each of these fields, which no property sets, that has another value than usual."""
        for name, value in usual.items():
            if item.get(name) not in (*_EMPTY, value):
                self.gaps.append(f"{self.type} has no property for its {name}")


def kind_of(type_name: str) -> ResourceType:
    kind = resource_type(type_name)
    assert kind is not None
    return kind


def rest_driver(type_name: str) -> RestDriver:
    driver = driver_for(type_name)
    assert isinstance(driver, RestDriver)
    return driver


def ref_to(type_name: str, id: str) -> Ref:
    return Ref(kind_of(type_name).reference.id_of or type_name, id)


def properties_from(type_name: str, item: Json, **usual: object) -> Json:
    """The properties that the object's fields give, by the driver's own table of fields.

    `usual` has the values that the cloud chooses where the schema knows no default.
    """
    driver, properties = rest_driver(type_name), {}
    for name, schema in kind_of(type_name).properties.items():
        is_field = driver.fields.get(name) is not APART or name == "tags"
        if is_field and schema.support.status == "SUPPORTED" and name != "tenant_id":
            value = item.get(driver.field_name(name))
            if value not in (*_EMPTY, usual.get(name)):
                properties[name] = value
    return properties


def _tidied_map(schema: Mapping[str, Property], given: Json) -> Json:
    """The map without nulls, defaults and unknown keys, and with a `Ref` for each id."""
    tidied = {}
    for name, value in given.items():
        if name in schema and value is not None and value != schema[name].default:
            tidied[name] = _tidied(schema[name], value)
    return tidied


def _tidied(schema: Property, value: Any) -> Any:
    if isinstance(value, dict) and schema.schema:
        return _tidied_map(schema.schema, value)
    if isinstance(value, list):
        items = schema.items if schema.items and not schema.id_of else schema
        return [_tidied(items, each) for each in value]
    return Ref(schema.id_of, value) if schema.id_of and isinstance(value, str) else value


def replaced(value: Any, replace: Callable[[Ref | Attribute | Parameter | Call], Any]) -> Any:
    """The value, with what `replace` gives for each part that is not plain data."""
    if isinstance(value, dict):
        return {key: replaced(item, replace) for key, item in value.items()}
    if isinstance(value, list):
        return [replaced(item, replace) for item in value]
    return replace(value) if isinstance(value, Ref | Attribute | Parameter | Call) else value


def objections(draft: Draft) -> Iterator[str]:
    """Why the type's schema refuses the object as it is. A service may take more than Heat does."""
    plain = replaced(draft.properties, lambda e: e.id if isinstance(e, Ref) else e.value)
    for problem in check_properties(kind_of(draft.type), plain).problems:
        yield f"{draft.type} cannot say its {spell(problem.path)}: {problem.message}"


def slug(text: str) -> str:
    """The text as lower-case ASCII words joined by underscores. It may be empty."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    return "_".join(re.findall(r"[a-z0-9]+", letters.lower()))[:_LONGEST_SLUG].rstrip("_")
