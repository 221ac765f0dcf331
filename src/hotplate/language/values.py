"""The values that expressions compute: JSON, with holes for what is not known yet."""

from __future__ import annotations

import json
from typing import Any, Final, TypeAlias

from hotplate.address import Address
from hotplate.language.types import ANY, Type, describe, kind_of

# None, bool, int, float, str, list, dict or Unknown, at any depth. Values are shared freely
# between expressions, rows and caches, so nobody changes one in place.
Value: TypeAlias = Any
Properties: TypeAlias = dict[str, Value]


class Unknown:
    """A value that will exist later. It is not null, and it equals only itself."""

    __slots__ = ("origin", "type")

    def __init__(self, type: Type = ANY, origin: Address | None = None) -> None:
        self.type = type
        self.origin = origin  # the resource whose reference this is, if it is one

    def __repr__(self) -> str:
        return f"Unknown({self.type.kind})"


def has_unknown(value: Value) -> bool:
    if isinstance(value, dict):
        return any(map(has_unknown, value.values()))
    if isinstance(value, list):
        return any(map(has_unknown, value))
    return isinstance(value, Unknown)


class _Omitted:
    def __repr__(self) -> str:
        return "OMITTED"


# What a two-argument `if` gives when it is false. The list or map around it drops the entry.
OMITTED: Final = _Omitted()

NODE_BYTES = 16  # what each scalar, list and map adds to a value's size, besides its text
_SHOWN_CHARACTERS = 60
_SHOWN_BYTES = 4096


def size_of(value: Value) -> int:
    """About how many bytes the value takes when written out. Shared parts are walked once."""
    return _size(value, {})


def _size(value: Value, seen: dict[int, int]) -> int:
    if isinstance(value, str):
        return NODE_BYTES + len(value)
    if not isinstance(value, (list, dict)):
        return NODE_BYTES
    size = seen.get(id(value))
    if size is None:
        size = NODE_BYTES
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            size += _size(item, seen)
        seen[id(value)] = size
    return size


def show(value: Value) -> str:
    """A short rendering, for `Diagnostic.value`."""
    if isinstance(value, Unknown):
        return describe(value.type)
    if isinstance(value, (list, dict)) and size_of(value) > _SHOWN_BYTES:
        return f"a {kind_of(value)} of length {len(value)}"
    text = json.dumps(value, ensure_ascii=False, default=lambda _: "(not known yet)")
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 3] + "..."


def to_number(value: Value) -> int | float:
    """A number as Heat reads one. Raises ValueError for anything else."""
    if isinstance(value, (int, float)):
        return value
    if not isinstance(value, str):
        raise ValueError("not a number")
    try:
        return int(value)
    except ValueError:
        return float(value)


def to_boolean(value: Value) -> bool:
    """A boolean as Heat reads one in a parameter. Raises ValueError for anything else."""
    word = str(value).strip().lower()
    if word in ("1", "t", "true", "on", "y", "yes"):
        return True
    if word in ("0", "f", "false", "off", "n", "no"):
        return False
    raise ValueError("not a boolean")
