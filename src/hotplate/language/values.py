"""The values that expressions compute: JSON, with holes for what is not known yet."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, Final, TypeAlias

from hotplate.address import Address
from hotplate.language.types import ANY, Type, describe, kind_of, type_of
from hotplate.large_values import once_if_large
from hotplate.limits import Limits

# None, bool, int, float, str, list, dict or Unknown, at any depth. Values are shared freely
# between expressions, rows and caches, so nobody changes one in place.
Value: TypeAlias = Any
Properties: TypeAlias = dict[str, Value]


class Unknown:
    """A value that will exist later. It is not null, and it equals only itself."""

    __slots__ = ("is_new", "origin", "type")

    def __init__(
        self, type: Type = ANY, origin: Address | None = None, *, is_new: bool = False
    ) -> None:
        self.type = type
        self.origin = origin  # the resource whose reference this is, if it is one
        self.is_new = is_new  # it comes from another stack, and is unlike any value of today

    def __repr__(self) -> str:
        return f"Unknown({self.type.kind})"


def has_unknown(value: Value) -> bool:
    if not isinstance(value, (list, dict)):
        return isinstance(value, Unknown)
    return _long_holds_unknown(value) if len(value) >= _LONG else _holds_unknown(value)


def _holds_unknown(value: Value) -> bool:
    for item in value.values() if isinstance(value, dict) else value:
        if not isinstance(item, str) and has_unknown(item):
            return True
    return False


_LONG = 32  # to walk fewer items costs less than to look the answer up
_long_holds_unknown = once_if_large(_holds_unknown)


def texts_in(value: Value) -> Iterator[str]:
    """Every string in a value, keys included."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from texts_in(item)


class _Omitted:
    def __repr__(self) -> str:
        return "OMITTED"


# What a two-argument `if` gives when it is false. The list or map around it drops the entry.
OMITTED: Final = _Omitted()

NODE_BYTES = 16  # what each scalar, list and map adds to a value's size, besides its text
# One map is often handed to hundreds of stacks, and is measured once. Holding it keeps its id.
_found_within: dict[int, tuple[Value, Limits]] = {}
_REMEMBERED_SIZES = range(1024, 256 * 1024)
_MOST_REMEMBERED = 128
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


def excess(value: Value, limits: Limits) -> tuple[str, str] | None:
    """What is too great about a value, and the name of the limit that it passes.

    Shared parts cost nothing in memory, so a value could grow unseen from one resource or nested
    stack to the next. This walks it a level at a time, and each shared part once on a level.
    """
    if _found_within.get(id(value), (None, None))[1] is limits:
        return None
    size = 0
    level: dict[int, tuple[Value, int]] = {0: ([value], 1)}  # by id, with how often it stands there
    for _ in range(limits.document_depth + 1):
        below: dict[int, tuple[Value, int]] = {}
        for container, copies in level.values():
            own = len(container) * NODE_BYTES
            for item in container.values() if isinstance(container, dict) else container:
                if isinstance(item, str):
                    own += len(item)
                elif isinstance(item, (list, dict)):
                    below[id(item)] = item, copies + below.get(id(item), (None, 0))[1]
            size += own * copies
        if size > limits.value_bytes:
            return "too large a value", "value_bytes"
        if not below:
            if size in _REMEMBERED_SIZES:
                if len(_found_within) >= _MOST_REMEMBERED:
                    _found_within.clear()
                _found_within[id(value)] = value, limits
            return None
        level = below
    return "too deep a value", "document_depth"


def show(value: Value) -> str:
    """A short rendering, for `Diagnostic.value`."""
    if isinstance(value, Unknown):
        return describe(value.type)
    if isinstance(value, (list, dict)) and size_of(value) > _SHOWN_BYTES:
        return f"a {kind_of(value)} of length {len(value)}"
    if has_unknown(value):
        return describe(type_of(value))
    text = json.dumps(value, ensure_ascii=False)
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
