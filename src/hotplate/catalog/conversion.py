"""Converts one value to a property's type, by Heat's rules (heat/engine/properties.py)."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

from hotplate.catalog.problems import Problem, spell
from hotplate.catalog.schema import Property, PropertyPath
from hotplate.language.sizing import split_text
from hotplate.language.types import Type, describe, type_of
from hotplate.language.values import Unknown, Value, has_unknown, show, to_number

# What Heat reads a null as, where it cannot simply be left out.
EMPTY: Mapping[str, Value] = {
    "string": "",
    "integer": 0,
    "number": 0,
    "boolean": False,
    "list": [],
    "map": {},
    "any": None,
}

_SCALARS = frozenset({"string", "number", "boolean"})
_SOURCES = {
    "string": _SCALARS,
    "integer": _SCALARS,
    "number": _SCALARS,
    "boolean": {"string", "boolean"},
    "list": {"list"},
    "map": {"map"},
}


def convert(prop: Property, value: Value) -> Value:
    """The non-null value in the property's type, or None if it has no such form."""
    if isinstance(value, Unknown):
        return value if _could_convert(prop, value.type) else None
    if prop.splits_text and isinstance(value, str):
        return split_text(value, ",") if value else []
    try:
        return _CONVERTERS[prop.kind](value)
    except (ValueError, TypeError, OverflowError):
        return None


def wrong_type(prop: Property, value: Value, at: PropertyPath) -> Problem:
    """Why `convert` found no form for the value."""
    found = type_of(value)
    if prop.kind == "integer":
        wanted = "an integer"
    elif prop.kind == found.kind:  # so it is the members that differ
        wanted = describe(prop.type)
    else:
        wanted = f"a {prop.kind}"
    return Problem(
        "wrong-type",
        at,
        f"{spell(at)} must be {wanted}, not {describe(found)}",
        _advice(prop, found),
        None if has_unknown(value) else show(value),
    )


def _advice(prop: Property, found: Type) -> str:
    if prop.kind == "boolean":
        return "Write true or false."
    if prop.kind == "string" and found.kind == "number":
        return "Put it in quotes."
    if prop.kind == "list" and found.kind != "list":
        return "For a list of one, put it in brackets."
    return ""


def _could_convert(prop: Property, known: Type) -> bool:
    if prop.kind == "any" or known.kind in ("any", "error", "null"):
        return True
    if known.kind == "list" and prop.items is not None and known.item is not None:
        return _could_convert(prop.items, known.item)
    return known.kind in _SOURCES[prop.kind] or (prop.splits_text and known.kind == "string")


def _string(value: Value) -> str | None:
    # A float is refused, since YAML may have changed it: 1.10 is not "1.1".
    return str(value) if isinstance(value, str | int) else None


def _number(value: Value) -> float | None:
    number = to_number(value)
    return number if math.isfinite(number) else None


def _boolean(value: Value) -> bool | None:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.lower())
    return value if isinstance(value, bool) else None


_CONVERTERS: Mapping[str, Callable[[Value], Value]] = {
    "string": _string,
    "integer": int,
    "number": _number,
    "boolean": _boolean,
    "list": lambda value: value if isinstance(value, list) else None,
    "map": lambda value: value if isinstance(value, dict) else None,
    "any": lambda value: value,
}
