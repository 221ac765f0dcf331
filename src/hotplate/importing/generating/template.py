"""Gives drafts their names, and makes a template and a stack's declarations of them."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from itertools import count
from typing import Any

from hotplate.cloud.transport import Json
from hotplate.importing.generating.drafts import (
    Attribute,
    Call,
    Draft,
    Parameter,
    Ref,
    replaced,
    slug,
)
from hotplate.importing.generating.kinds import FLOATING_IP, WORDS

_VERSION = "queens"  # the oldest release that hotplate supports, so that any Heat takes it too


class Composer:
    """One template, and what adopts the objects that it describes."""

    def __init__(self, drafts: Sequence[Draft], outside: Mapping[Ref, Parameter | str]) -> None:
        self._outside = outside
        self._parameters: dict[Parameter, str] = {}
        self.drafts: dict[str, Draft] = {}  # by the name of the resource
        for draft in drafts:
            self.drafts[free_name(_name_for(draft), self.drafts)] = draft
        self._names = {draft.ref: name for name, draft in self.drafts.items()}

    def template(self) -> Json:
        resources = {name: self._resource(draft) for name, draft in self.drafts.items()}
        parameters = {
            name: {"type": "string", "default": each.value, "description": each.description}
            for each, name in self._parameters.items()
        }
        outputs = {
            name: {"value": {"get_attr": [name, "floating_ip_address"]}}
            for name, draft in self.drafts.items()
            if draft.type == FLOATING_IP
        }
        sections = {"parameters": parameters, "resources": resources, "outputs": outputs}
        return {"heat_template_version": _VERSION} | {k: v for k, v in sections.items() if v}

    def adoptions(self) -> dict[str, str]:
        return {name: draft.id for name, draft in self.drafts.items()}

    def ignored_changes(self) -> dict[str, list[str]]:
        return {name: draft.ignored for name, draft in self.drafts.items() if draft.ignored}

    def _resource(self, draft: Draft) -> Json:
        properties = replaced(draft.properties, self._expression)
        parts = {
            "type": draft.type,
            "depends_on": sorted({self._names[ref] for ref in draft.after if ref in self._names}),
            "properties": dict(sorted(properties.items(), key=lambda each: each[0] != "name")),
        }
        return {key: value for key, value in parts.items() if value}

    def _expression(self, value: Ref | Attribute | Parameter | Call) -> Any:
        match value:
            case Ref() if value in self._names:
                return {"get_resource": self._names[value]}
            case Ref():
                return replaced(self._outside[value], self._expression)
            case Attribute() if value.of in self._names:
                return {"get_attr": [self._names[value.of], value.name]}
            case Attribute():
                return value.value
            case Call():
                return {value.function: replaced(value.arguments, self._expression)}
            case Parameter():
                if value not in self._parameters:
                    name = slug(value.label) or "parameter"
                    self._parameters[value] = free_name(name, self._parameters.values())
                return {"get_param": self._parameters[value]}


def _name_for(draft: Draft) -> str:
    """The object's own name, with a word for its kind unless it has one."""
    name, endings = slug(draft.label), WORDS[draft.type].endings.split()
    words = f"_{name.rstrip('_0123456789')}_"
    if any(f"_{ending}_" in words for ending in endings):
        return name
    return f"{name}_{endings[0]}".lstrip("_")


def free_name(name: str, taken: Container[str], separator: str = "_") -> str:
    """The name, with a number after it if it is taken."""
    numbered = (f"{name}{separator}{number}" for number in count(2))
    return next(each for each in numbered if each not in taken) if name in taken else name
