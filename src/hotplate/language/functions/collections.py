"""Functions that combine and filter lists and maps."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import chain

from hotplate.budget import counted
from hotplate.language.context import Context
from hotplate.language.functions.base import Call, Fault, expect
from hotplate.language.spelling import choices
from hotplate.language.types import ANY, LIST, MAP, Type, join_all, type_of
from hotplate.language.values import Unknown, Value, has_unknown, size_of


def _hashable(value: Value) -> Hashable:
    """Equal for equal values, so that long lists can be compared in linear time."""
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    scalar: Hashable = value
    return scalar


def _some_list(lists: list[Value]) -> Unknown:
    joined = join_all(type_of(each) for each in lists if each)
    return Unknown(joined if joined.kind == "list" else LIST)


class ListConcat(Call):
    form = "[LIST, LIST, ...]"

    def compute(self, context: Context) -> Value:
        lists = self.args.resolve(context)
        expect(lists, ("list",), "of lists", self.args)
        if isinstance(lists, Unknown):
            return Unknown(LIST)
        for index, each in enumerate(lists):
            expect(each, ("list", "null"), "as each argument", self.args.part(index))
        if any(isinstance(each, Unknown) for each in lists):
            return _some_list(lists)
        self.hold_size(size_of(lists), context)
        return counted(list(chain.from_iterable(each or () for each in lists)))


class ListConcatUnique(ListConcat):
    def compute(self, context: Context) -> Value:
        items = super().compute(context)
        if has_unknown(items):
            return _some_list([items])
        first: dict[Hashable, Value] = {}
        for item in items:
            first.setdefault(_hashable(item), item)
        return counted(list(first.values()))


class Filter(Call):
    form = "[VALUES_TO_DROP, LIST]"

    def prepare(self) -> None:
        self.dropped, self.items = self.written_list(2, 2)

    def compute(self, context: Context) -> Value:
        items = self.items.resolve(context)
        if not items:
            return items
        expect(items, ("list", "null"), "to filter", self.items)
        dropped = self.dropped.resolve(context)
        if not dropped:
            return items
        expect(dropped, ("list", "null"), "of values to drop", self.dropped)
        self.hold_size(max(size_of(items), size_of(dropped)), context)
        if has_unknown([items, dropped]):
            return _some_list([items])
        unwanted = set(map(_hashable, dropped))
        return counted([item for item in items if _hashable(item) not in unwanted])


class MapMerge(Call):
    form = "[MAP, MAP, ...]"

    def compute(self, context: Context) -> Value:
        maps = self.args.resolve(context)
        if maps == "":
            return {}
        expect(maps, ("list",), "of maps", self.args)
        if isinstance(maps, Unknown):
            return Unknown(MAP)
        for index, each in enumerate(maps):
            expect(each, ("map", "null"), "as each argument", self.args.part(index))
        if any(isinstance(each, Unknown) for each in maps):
            return Unknown(_merged_type([type_of(each) for each in maps]))
        merged: dict[str, Value] = {}
        for each in maps:
            merged.update(each or {})
        return counted(merged)


def _merged_type(types: list[Type]) -> Type:
    keys: dict[str, Type] = {}
    others = None
    for each in types:
        if each.kind != "null" and (each.keys is None or each.item is not None):
            keys = dict.fromkeys(keys, ANY)  # it may override any of them
            others = ANY
        keys.update(each.keys or {})
    return Type("map", others, keys)


class MapReplace(Call):
    form = "[MAP, {keys: {OLD: NEW, ...}, values: {OLD: NEW, ...}}]"

    def compute(self, context: Context) -> Value:
        args = self.args.resolve(context)
        expect(args, ("list",), "of arguments", self.args)
        if isinstance(args, Unknown):
            return Unknown(MAP)
        if len(args) != 2:
            raise Fault(f"takes 2 arguments, not {len(args)}")
        source, changes = args
        expect(source, ("map", "null"), "to change", self.args.part(0))
        expect(changes, ("map", "null"), "of replacements", self.args.part(1))
        if isinstance(changes, Unknown):
            return Unknown(MAP)
        changes = changes or {}
        for part, table in changes.items():
            if part not in ("keys", "values"):
                advice = choices(str(part), ("keys", "values"))
                raise Fault("has no such part", self.args.key_span_at([1, part]), part, advice)
            expect(table, ("map", "null"), f"as {part!r}", self.args.part(1))
        keys, values = changes.get("keys") or {}, changes.get("values") or {}
        if isinstance(source, Unknown) or has_unknown(keys):
            return Unknown(MAP)
        renamed = self._renamed(source or {}, keys)
        return counted({key: _replaced(value, values) for key, value in renamed.items()})

    def _renamed(self, source: dict[str, Value], keys: dict[str, Value]) -> dict[str, Value]:
        renamed = {}
        for old, value in source.items():
            new = old if keys.get(old) is None else keys[old]
            if isinstance(new, (list, dict)):
                raise Fault("cannot make a key of a list or map", self.argument(1), new)
            if new != old and (new in source or new in renamed):
                advice = "Choose a name that the map does not have."
                raise Fault("would make two keys alike", self.argument(1), new, advice)
            renamed[new] = value
        return renamed


def _replaced(value: Value, values: Value) -> Value:
    if isinstance(value, (list, dict)) or not values:
        return value
    if isinstance(value, Unknown) or isinstance(values, Unknown):
        return Unknown()
    return values.get(value, value)
