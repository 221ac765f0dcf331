"""`repeat`: a copy of a template for each combination of items."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

from hotplate.budget import counted
from hotplate.language.context import Context
from hotplate.language.diagnostics import warning
from hotplate.language.expressions import MapExpr
from hotplate.language.functions.base import Call, Fault, expect, is_written_as
from hotplate.language.types import LIST, MAP, STRING, kind_of, list_of, type_of
from hotplate.language.values import Unknown, Value, has_unknown, size_of, texts_in


class Repeat(Call):
    form = "{for_each: {PLACEHOLDER: LIST, ...}, template: VALUE}"

    def prepare(self) -> None:
        entries = self.written_map("for_each", "template")
        self.for_each, self.template = entries["for_each"], entries["template"]
        if not is_written_as(self.for_each, dict):
            raise Fault("needs a map as for_each", self.for_each)
        self.permutations = True
        if "permutations" in entries and "permutations" in self.features:
            self.permutations = entries["permutations"].node.value
            if not isinstance(self.permutations, bool):
                raise Fault("needs true or false, written out", entries["permutations"])

    def compute(self, context: Context) -> Value:
        for_each = self.for_each.resolve(context)
        expect(for_each, ("map",), "as for_each", self.for_each)
        template = self.template.resolve(context)
        if isinstance(for_each, Unknown):
            return Unknown(LIST)
        if not for_each:
            raise Fault("needs at least one placeholder", self.for_each)
        for key, items in for_each.items():
            expect(key, ("string",), "as each placeholder", self.for_each)
            self._check_items(key, items)
        self.hold_size(size_of(template), context)
        if context.listening:
            self._warn(template, list(for_each), context)
        lists = [items or () for items in for_each.values()]
        if any(isinstance(items, Unknown) for items in lists):
            filler = _Filler(self, list(for_each), 0, context)
            return Unknown(list_of(type_of(filler.fill(template, [Unknown(STRING)] * len(lists)))))
        if self.permutations:
            count = math.prod(map(len, lists))
        elif len({len(items) for items in for_each.values() if items is not None}) > 1:
            raise Fault("needs lists of one length when permutations is false", self.for_each)
        else:
            count = min(map(len, lists))
        filler = _Filler(self, list(for_each), count * size_of(template), context)
        rows = product(*lists) if self.permutations else zip(*lists, strict=False)
        return counted([filler.fill(template, row) for row in rows])

    def _check_items(self, key: str, items: Value) -> None:
        at = self.for_each.part(key) or self.for_each
        if kind_of(items) != "map":
            expect(items, ("list", "null"), "for each placeholder", at)
        elif "maps" not in self.features or not self.permutations:
            advice = self.needs("maps", "Repeating over a map's keys")
            raise Fault("needs a list for each placeholder", at, items, advice)

    def _warn(self, template: Value, keys: list[str], context: Context) -> None:
        ignored = self.args.part("permutations")
        if ignored is not None and ignored.node.value is False and self.permutations:
            advice = self.needs("permutations", "The key permutations")
            message = "repeat ignores permutations in this version, and makes every combination"
            context.warn(warning("needs-newer-version", message, ignored.span, advice))
        if not isinstance(self.for_each, MapExpr) or not self.template.constant:
            return
        texts = list(texts_in(template))
        for key in keys:
            if not any(key in text for text in texts):
                message = f"repeat finds {key!r} nowhere in its template"
                advice = "Write it as the template does."
                span = self.for_each.key_span_at([key])
                context.warn(warning("unused-placeholder", message, span, advice))


class _Filler:
    """Fills in copies of a template, and counts their size before it makes them."""

    def __init__(self, call: Repeat, keys: list[str], size: int, context: Context) -> None:
        call.hold_size(size, context)
        self.call = call
        self.keys = keys
        self.size = size
        self.context = context

    def fill(self, template: Value, row: Sequence[Value]) -> Value:
        if isinstance(template, str):
            return self._text(template, row)
        if isinstance(template, list):
            return counted([self.fill(item, row) for item in template])
        if isinstance(template, dict):
            filled = {self.fill(key, row): self.fill(item, row) for key, item in template.items()}
            return Unknown(MAP) if has_unknown(list(filled)) else counted(filled)
        if isinstance(template, Unknown) and template.type.keys:
            return Unknown(MAP)  # its keys may hold placeholders
        return template

    def _text(self, text: str, row: Sequence[Value]) -> str | Unknown:
        for key, item in zip(self.keys, row, strict=True):
            if isinstance(item, str):
                self.size += text.count(key) * (len(item) - len(key))
                self.call.hold_size(self.size, self.context)
                text = counted(text.replace(key, item)) if key in text else text
                continue
            at = self.call.for_each.part(key) or self.call.for_each
            expect(item, ("string",), "as each item", at)
            if key in text:
                return item if text == key and kind_of(item) == "string" else Unknown(STRING)
        return text
