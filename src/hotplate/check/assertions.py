"""Evaluates a policy's assertion on one resource, some of whose values may not be known yet.

yaql sees the resource through views, which stop it at the first unknown value that it reads. So an
assertion on a server's flavor is decided although the server's port has no id yet.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any

from hotplate.catalog.schema import Property
from hotplate.language import yaql_runner
from hotplate.language.values import Properties, Unknown, Value
from hotplate.limits import Limits


def holds(
    assertion: str, address: str, type: str, properties: PropertiesView | Unknown, limits: Limits
) -> bool | None:
    """Whether it holds, or None if that depends on an unknown value.

    Raises yaql_runner's Failed and Exceeded.
    """
    root = _Map({"address": address, "type": type, "properties": properties}, {}, ())
    try:
        result = yaql_runner.run_on(yaql_runner.parse(assertion, limits), root, limits)
    except yaql_runner.NotKnown:
        return None
    if not isinstance(result, bool):
        raise yaql_runner.Failed("it gives neither true nor false")
    return result


def _view(value: Value, declared: Property | None) -> Any:
    if isinstance(value, Unknown):
        raise yaql_runner.NotKnown
    if isinstance(value, dict):
        if declared is None or not (schema := declared.schema):
            return _Map(value, {}, None)
        return _Map(value, schema, schema.keys() - schema.translations.keys())
    if not isinstance(value, list):
        return value
    _require_presence(value)
    items = declared.items if declared else None
    if any(isinstance(each, Unknown) for each in value):
        return _References(value, items)
    return tuple(_view(each, items) for each in value)


def _require_presence(values: Iterable[Value]) -> None:
    """An unknown value may turn out null or omitted, unless it is a resource's reference."""
    if any(isinstance(each, Unknown) and each.origin is None for each in values):
        raise yaql_runner.NotKnown


class _Map(Mapping[str, Any]):
    """A map in which a key that is not set is null.

    If the `possible` keys are known, asking for another is a mistake, which must not pass for null.
    """

    def __init__(
        self, entries: Properties, schema: Mapping[str, Property], possible: Container[str] | None
    ) -> None:
        self._entries, self._schema, self._possible = entries, schema, possible

    def __getitem__(self, key: str) -> Any:
        if self._possible is not None and key not in self._possible and key not in self._entries:
            raise yaql_runner.Failed(f"there is no key {key!r}")
        return self.get(key)

    def get(self, key: str, default: Any = None) -> Any:
        return _view(self._entries.get(key, default), self._schema.get(key))

    def __contains__(self, key: Any) -> bool:
        _require_presence([self._entries.get(key)])
        return key in self._entries

    def __iter__(self) -> Iterator[str]:
        _require_presence(self._entries.values())
        return iter(self._entries)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))

    def __repr__(self) -> str:
        return repr(dict(self))


class PropertiesView(_Map):
    """A resource's properties, for one assertion."""

    last_read: str | None = None  # `and` and `or` stop early, so this one decided the result

    def get(self, key: str, default: Any = None) -> Any:
        self.last_read = key
        return super().get(key, default)

    def __contains__(self, key: Any) -> bool:
        self.last_read = key
        return super().__contains__(key)


class _References(Sequence[Any]):
    """A list that holds the id of a resource which is yet to be made. Its length is known."""

    def __init__(self, items: list[Value], declared: Property | None) -> None:
        self._items, self._declared = items, declared

    def __getitem__(self, index: Any) -> Any:
        return _view(self._items[index], self._declared)

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Sequence) and len(other) == len(self):
            raise yaql_runner.NotKnown
        return False

    def __hash__(self) -> int:
        raise yaql_runner.NotKnown

    def __repr__(self) -> str:
        raise yaql_runner.NotKnown
