"""The values that expressions compute: JSON, with holes for what is not known yet."""

from __future__ import annotations

from typing import Any, TypeAlias

from hotplate.address import Address
from hotplate.language.types import ANY, Type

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
