"""Functions that join, split and digest text, and `make_url`."""

from __future__ import annotations

import json

from hotplate.budget import counted
from hotplate.language.context import Context
from hotplate.language.expressions import Expr
from hotplate.language.functions.base import Call, Fault, expect, is_written_as
from hotplate.language.sizing import split_text
from hotplate.language.spelling import choices
from hotplate.language.types import ANY, STRING, kind_of, list_of
from hotplate.language.values import NODE_BYTES, Unknown, Value, has_unknown, size_of

_PARTS = ("scheme", "username", "password", "host", "port", "path", "query", "fragment")


def json_text(call: Call, value: Value, context: Context) -> str | Unknown:
    """A list or map as Heat writes it into text."""
    call.hold_size(size_of(value), context)
    if has_unknown(value):
        return Unknown(STRING)
    try:
        return counted(json.dumps(value, sort_keys=True))
    except TypeError:
        raise Fault("cannot write a map whose keys are of several types") from None


class ListJoin(Call):
    form = "[SEPARATOR, [TEXT, TEXT, ...]]"

    def prepare(self) -> None:
        self.separator, *self.lists = self.written_list(2, None)
        if len(self.lists) > 1 and "multiple_lists" not in self.features:
            advice = self.needs("multiple_lists", "Joining several lists")
            raise Fault(f"takes one list, not {len(self.lists)}", help=advice)

    def compute(self, context: Context) -> Value:
        texts: list[str | Unknown] = []
        size = 0
        for written in self.lists:
            for item in self._items(written, context):
                text = item if isinstance(item, str) else self._text(item, written, context)
                texts.append(context.as_text(text) if isinstance(text, Unknown) else text)
                size += len(text) if isinstance(text, str) else 0
                self.hold_size(size, context)
        separator = self.separator.resolve(context)
        expect(separator, ("string",), "as its separator", self.separator)
        if has_unknown([separator, texts]):
            return Unknown(STRING)
        self.hold_size(size + len(separator) * (len(texts) - 1), context)
        return counted(separator.join(texts))

    def _items(self, written: Expr, context: Context) -> list[Value]:
        items = written.resolve(context)
        if items is None or (not items and "multiple_lists" in self.features):
            return []
        expect(items, ("list", "null"), "to join", written)
        return [Unknown(items.type.item or ANY)] if isinstance(items, Unknown) else list(items)

    def _text(self, item: Value, at: Expr, context: Context) -> str | Unknown:
        kind = kind_of(item)
        if kind in ("number", "boolean"):
            advice = "Quote it, or turn it into text with str_replace."
            raise Fault(f"cannot join a {kind}", at, item, advice)
        if kind in ("list", "map"):
            if "json_items" in self.features:
                return json_text(self, item, context)
            advice = self.needs("json_items", "Joining lists and maps as JSON")
            raise Fault(f"cannot join a {kind}", at, item, advice)
        return "" if item is None else Unknown(STRING)


def split(call: Call, text: Value, separator: Value, context: Context) -> Value:
    if separator == "":
        raise Fault("cannot split at an empty separator")
    if isinstance(text, Unknown) or isinstance(separator, Unknown):
        return Unknown(list_of(STRING))
    call.hold_size(text.count(separator or " ") * NODE_BYTES, context)
    return split_text(text, separator)


class StrSplit(Call):
    form = "[SEPARATOR, TEXT], or [SEPARATOR, TEXT, INDEX]"

    def prepare(self) -> None:
        if not is_written_as(self.args, list):
            raise Fault("takes a list of arguments")

    def compute(self, context: Context) -> Value:
        args = self.args.resolve(context)
        expect(args, ("list",), "of arguments", self.args)
        if isinstance(args, Unknown):
            return Unknown()
        if len(args) < 2:
            raise Fault("needs a separator and a text")
        separator, text, *rest = args
        if text is None:
            return None
        expect(text, ("string", "null"), "to split", self.args.part(1))
        expect(separator, ("string", "null"), "as its separator", self.args.part(0))
        pieces = split(self, text, separator, context)
        return self._pick(pieces, rest[0]) if rest else pieces

    def _pick(self, pieces: Value, index: Value) -> Value:
        try:
            position = None if isinstance(index, Unknown) else int(index)
        except (ValueError, TypeError, OverflowError):
            raise Fault("needs a number as its index", self.argument(2), index) from None
        if position is None or isinstance(pieces, Unknown):
            return Unknown(STRING)
        if not -len(pieces) <= position < len(pieces):
            advice = "Indexes count from 0."
            raise Fault("has no piece at this index", self.argument(2), index, advice)
        return pieces[position]


class Digest(Call):
    form = "[ALGORITHM, TEXT]"

    def compute(self, context: Context) -> Value:
        import hashlib

        args = self.args.resolve(context)
        expect(args, ("list",), "of arguments", self.args)
        if isinstance(args, Unknown):
            return Unknown(STRING)
        if len(args) != 2:
            raise Fault(f"takes 2 arguments, not {len(args)}")
        algorithm, text = args
        expect(algorithm, ("string",), "as its algorithm", self.args.part(0))
        expect(text, ("string",), "to digest", self.args.part(1))
        if isinstance(algorithm, Unknown):
            return Unknown(STRING)
        name = algorithm.lower()
        if name not in hashlib.algorithms_available or name.startswith("shake"):
            advice = "Use md5, sha1, sha224, sha256, sha384 or sha512."
            raise Fault("has no such algorithm", self.argument(0), algorithm, advice)
        if isinstance(text, Unknown):
            return Unknown(STRING)
        try:
            return hashlib.new(name, text.encode("latin-1"), usedforsecurity=False).hexdigest()
        except UnicodeError:
            raise Fault("takes only Latin-1 text", self.argument(1), text) from None


class MakeUrl(Call):
    form = "{scheme: https, host: HOST, port: PORT, path: PATH, query: {KEY: VALUE}}"

    def prepare(self) -> None:
        for part, written in self.written_map().items():
            if part not in _PARTS:
                at = self.args.key_span_at([part])
                raise Fault(f"has no part {part!r}", at, help=choices(part, _PARTS))
            if not isinstance(written, Call):
                self._check(part, written.node.value)

    def _check(self, part: str, value: Value) -> None:
        at = self.args.part(part)
        if part != "port":
            expect(value, ("map",) if part == "query" else ("string",), f"as its {part}", at)
            return
        expect(value, ("number", "string", "boolean"), "as its port", at)
        try:
            sound = isinstance(value, Unknown) or 0 < int(value) <= 65535
        except (ValueError, OverflowError):
            sound = False
        if not sound:
            raise Fault("needs a port from 1 to 65535", at, value)

    def compute(self, context: Context) -> Value:
        parts = self.args.evaluate(context)
        for part, value in parts.items():
            self._check(part, value)
        scheme = parts.get("scheme", "")
        if isinstance(scheme, str) and ":" in scheme:
            raise Fault("needs a scheme without a colon", self.argument("scheme"), scheme)
        self.hold_size(size_of(parts), context)
        if has_unknown(parts):
            return Unknown(STRING)
        try:
            return counted(_url(parts))
        except UnicodeError:
            raise Fault("needs text that can be written as UTF-8") from None


def _url(parts: dict[str, Value]) -> str:
    from urllib.parse import quote, urlencode, urlunsplit

    user, password = (quote(parts.get(part, ""), safe="") for part in ("username", "password"))
    login = f"{user}:{password}@" if password else f"{user}@" if user else ""
    host = parts.get("host", "")
    host = quote(host[1:-1] if host[:1] + host[-1:] == "[]" else host, safe=":")
    if ":" in host:
        host = f"[{host}]"
    port = f":{parts['port']}" if "port" in parts else ""
    query = urlencode(parts.get("query", {})).replace("%2F", "/")
    path, fragment = quote(parts.get("path", "")), quote(parts.get("fragment", ""))
    return urlunsplit((str(parts.get("scheme", "")), login + host + port, path, query, fragment))
