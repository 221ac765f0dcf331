"""Reads JSON or YAML into nodes, by Heat's rules and within the limits.

Nodes are built from the C parser's events. PyYAML's own composer recurses in C, where a deep
document overflows the stack before any limit can be checked.
"""

from __future__ import annotations

import json
import re
import sys
import threading
from collections.abc import Iterator
from itertools import islice
from typing import Any, Final, NamedTuple

import yaml

from hotplate.budget import counted, is_budgeted, spend
from hotplate.language.diagnostics import Diagnostic, Span, TemplateError, over_limit
from hotplate.language.nodes import ListNode, MapNode, ScalarNode, YamlMark, YamlNode
from hotplate.language.sizing import YamlParser, json_nodes, yaml_nodes
from hotplate.language.values import Value
from hotplate.limits import MIB, Limits

TAG = "tag:yaml.org,2002:"
MERGE: Final = object()  # the value of the key <<

_JSON_START = re.compile(r"\ufeff?\s*{")
_JSON_TOKEN = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[\[\]{}\n]|[^\s,:\[\]{}"]+'
_TOO_DEEP = "the document is nested too deeply"
_TOO_MANY = "the document has too many nodes"
_NODE_BYTES = 600  # a node with its marks, its expression, and its entries in check's indexes
_COUNTED_FROM = 32 * 1024  # characters; a request pays for a shorter document afterwards
_COLLECTION_TAGS = {
    False: (None, "!", TAG + "seq", TAG + "omap", TAG + "pairs"),
    True: (None, "!", TAG + "map", TAG + "set"),
}
_RESOLVERS: dict[str, list[tuple[str, Any]]] = yaml.resolver.Resolver.yaml_implicit_resolvers
_TEXT_TAGS = ("!", TAG + "str", TAG + "timestamp")
_TYPED_TAGS = {TAG + name for name in ("null", "bool", "int", "float", "binary")}
_LONGEST_NUMBER = 1000  # far below the length at which Python refuses to print an integer
_constructor = yaml.constructor.SafeConstructor()


class Position(NamedTuple):
    line: int
    column: int


def parse_document(name: str, text: str, limits: Limits) -> YamlNode:
    """The root node of a file; an empty file is an empty map. Raises TemplateError."""
    parsed = _recent.parse(name, text, limits)
    if isinstance(parsed, Diagnostic):
        raise TemplateError(parsed)
    return parsed


class _Parsed(NamedTuple):
    result: YamlNode | Diagnostic
    size: int  # about how many bytes it keeps alive


class _Recent:
    """The latest parses, bounded by their memory and their number."""

    def __init__(self, room: int, most: int = sys.maxsize) -> None:
        self._room, self._most = room, most
        self._parsed: dict[tuple[str, str, Limits], _Parsed] = {}
        self._lock = threading.Lock()

    def parse(self, name: str, text: str, limits: Limits) -> YamlNode | Diagnostic:
        key = name, text, limits
        parsed = self._parsed.get(key) or _parse(*key)
        spend(parsed.size, once_for=(name, text))
        with self._lock:
            if self._parsed.pop(key, None) is None:
                self._room -= parsed.size
            self._parsed[key] = parsed
            while self._room < 0 or len(self._parsed) > self._most:
                self._room += self._parsed.pop(next(iter(self._parsed))).size
        return parsed.result


_recent = _Recent(1024 * MIB)
# Else the room that a few large files need would slowly fill with small ones that nobody uses.
_MOST_PARSES = 1024


def remember_parses_up_to(size: int) -> None:
    """Bound the bytes and the number of files that are kept, in a process that runs for long."""
    global _recent
    _recent = _Recent(size, _MOST_PARSES)


def _size(name: str, text: str, nodes: int) -> int:
    # The text is held once whole, and once more in its scalars.
    return len(name) + 2 * sys.getsizeof(text) + nodes * _NODE_BYTES


def _parse(name: str, text: str, limits: Limits) -> _Parsed:
    builder = _Builder(name, limits)
    result = _refusal_by_size(name, text, limits) or _build(name, text, builder)
    nodes = 0 if isinstance(result, Diagnostic) else builder.nodes - builder.aliased
    return _Parsed(result, _size(name, text, nodes))


def _refusal_by_size(name: str, text: str, limits: Limits) -> Diagnostic | None:
    """Refuse a large document before any node is made. One that passes is paid for."""
    if len(text) > limits.file_bytes:
        return over_limit("the file is too large", "file_bytes", limits, Span(name))
    if len(text) <= (_COUNTED_FROM if is_budgeted() else limits.document_nodes):
        return None
    spend(len(text))
    starts: Iterator[re.Match[str] | YamlMark] = yaml_nodes(text, limits.document_depth)
    if _JSON_START.match(text):  # the YAML parser gives up on some JSON, such as an escaped emoji
        starts = json_nodes(text)
    count = sum(1 for _ in islice(starts, limits.document_nodes))
    if (extra := next(starts, None)) is not None:
        mark = _position(text, extra.start()) if isinstance(extra, re.Match) else extra
        return over_limit(_TOO_MANY, "document_nodes", limits, _point(name, mark))
    spend(_size(name, text, count), once_for=(name, text))
    return None


def _build(name: str, text: str, builder: _Builder) -> YamlNode | Diagnostic:
    limits = builder.limits
    text = text.removeprefix("\ufeff")
    try:
        (_read_json if is_json(text) else _read_yaml)(text, builder)
    except TemplateError as error:
        return error.diagnostics[0]
    except yaml.MarkedYAMLError as error:
        return _syntax_error(name, text, error, limits)
    except (yaml.reader.ReaderError, UnicodeError):
        return _unprintable(name, text)
    return builder.root()


class _Extent(NamedTuple):
    """What a node amounts to once its aliases are expanded."""

    nodes: int
    characters: int
    height: int


class _Open(NamedTuple):
    is_map: bool
    start: YamlMark
    tag: str | None
    anchor: str | None
    siblings: list[YamlNode]
    before: _Extent  # the totals, and the greatest depth, when it was opened


class _Builder:
    def __init__(self, file: str, limits: Limits) -> None:
        self.file = file
        self.limits = limits
        self.children: list[YamlNode] = []
        self.open: list[_Open] = []
        self.anchors: dict[str, tuple[YamlNode, _Extent]] = {}
        self.nodes = self.characters = self.deepest = 0
        self.aliased = 0  # those of `nodes` that only aliases add

    def root(self) -> YamlNode:
        if self.children and self.children[0].value is not None:
            return self.children[0]
        return MapNode(self.file, Position(0, 0), Position(0, 0), {}, {})

    def scalar(self, node: ScalarNode, anchor: str | None = None) -> None:
        self.nodes += 1
        self.characters += len(node.text)
        if self.nodes > self.limits.document_nodes:
            self._hold_limits(node.start)
        if anchor:
            self.anchors[anchor] = node, _Extent(1, len(node.text), 0)
        self.children.append(node)

    def alias(self, anchor: str, mark: YamlMark) -> None:
        if anchor not in self.anchors:
            inside = any(anchor == each.anchor for each in self.open)
            cause = "stands inside its own anchor" if inside else "has no anchor before it"
            raise self.error(f"the alias *{anchor} {cause}", mark)
        node, extent = self.anchors[anchor]
        self.nodes += extent.nodes
        self.aliased += extent.nodes
        self.characters += extent.characters
        self.deepest = max(self.deepest, len(self.open) + extent.height)
        self._hold_limits(mark)
        self.children.append(node)

    def begin(
        self, is_map: bool, start: YamlMark, tag: str | None = None, anchor: str | None = None
    ) -> None:
        if tag not in _COLLECTION_TAGS[is_map]:
            raise self.error(f"the tag {tag} is not supported", start)
        before = _Extent(self.nodes, self.characters, self.deepest)
        self.open.append(_Open(is_map, start, tag, anchor, self.children, before))
        self.children = []
        self.nodes += 1
        self.deepest = len(self.open)
        self._hold_limits(start)

    def finish(self, end: YamlMark | None) -> None:
        """Close a list or map. One in block style has no end but that of its last child."""
        is_map, start, tag, anchor, siblings, before = self.open.pop()
        if end is None:
            last = self.children[-1].end
            end = last if last.line >= start.line else start
        node = self._map(start, end) if is_map else ListNode(self.file, start, end, self.children)
        if tag:
            node = self._tagged(node, tag)
        if anchor:
            nodes, characters = self.nodes - before.nodes, self.characters - before.characters
            self.anchors[anchor] = node, _Extent(nodes, characters, self.deepest - len(self.open))
        self.deepest = max(self.deepest, before.height)
        self.children = siblings
        siblings.append(node)

    def _map(self, start: YamlMark, end: YamlMark) -> YamlNode:
        entries: dict[str, YamlNode] = {}
        keys: dict[str, ScalarNode] = {}
        duplicates = []
        merged: list[MapNode] = []
        spelling: dict[Any, str] = {}  # 1, 1.0 and true are one key, spelt as it first was
        pairs = iter(self.children)
        for key, entry in zip(pairs, pairs, strict=True):
            if not isinstance(key, ScalarNode):
                advice = "If this is text that starts with a brace or bracket, quote it."
                raise self.error("a key cannot be a list or a map", key.start, advice)
            name = key.value
            if name is MERGE:
                merged += self._merged(entry)
                continue
            if not isinstance(name, str):
                name = spelling.setdefault(name, key_text(name))
            if name in keys:
                duplicates.append((keys[name], key))
            keys[name] = key
            entries[name] = entry
        for source in reversed(merged):
            entries = counted(source.entries | entries)
            keys = counted(source.keys | keys)
        return MapNode(self.file, start, end, entries, keys, duplicates)

    def _merged(self, node: YamlNode) -> list[MapNode]:
        sources = node.items[::-1] if isinstance(node, ListNode) else [node]
        maps = [source for source in sources if isinstance(source, MapNode)]
        if len(maps) != len(sources):
            raise self.error("the merge key << takes a map or a list of maps", node.start)
        return maps

    def _tagged(self, node: YamlNode, tag: str) -> YamlNode:
        """Sets and ordered maps reach Heat's engine as lists."""
        if isinstance(node, MapNode) and tag == TAG + "set":
            return ListNode(self.file, node.start, node.end, list(node.keys.values()))
        if tag not in (TAG + "omap", TAG + "pairs"):
            return node
        pairs: list[YamlNode] = []
        for item in node.children():
            if not isinstance(item, MapNode) or len(item.entries) != 1:
                raise self.error("each item of an ordered map must have one key", item.start)
            pair = [*item.keys.values(), *item.entries.values()]
            pairs.append(ListNode(self.file, item.start, item.end, pair))
        return ListNode(self.file, node.start, node.end, pairs)

    def _hold_limits(self, mark: YamlMark) -> None:
        limits = self.limits
        if self.deepest > limits.document_depth:
            what, limit = _TOO_DEEP, "document_depth"
        elif self.nodes > limits.document_nodes:
            what = f"{_TOO_MANY} once aliases expand" if self.aliased else _TOO_MANY
            limit = "document_nodes"
        elif self.characters > max(limits.value_bytes, limits.file_bytes):
            what, limit = "the document is too large once aliases expand", "value_bytes"
        else:
            return
        raise TemplateError(over_limit(what, limit, limits, _point(self.file, mark)))

    def error(self, message: str, mark: YamlMark, advice: str = "") -> TemplateError:
        return TemplateError(Diagnostic("syntax", message, _point(self.file, mark), advice))


def _read_yaml(text: str, builder: _Builder) -> None:
    in_flow = []
    for event in iter(YamlParser(text).get_event, None):
        kind = type(event)
        if kind is yaml.ScalarEvent:
            start = event.start_mark
            is_key = (
                bool(builder.open) and builder.open[-1].is_map and not len(builder.children) % 2
            )
            try:
                value = scalar_value(event.value, event.tag, event.implicit[0], is_key)
            except ValueError as error:
                raise builder.error(str(error), start, "If it is text, quote it.") from None
            style = event.style or ""
            node = ScalarNode(builder.file, start, event.end_mark, value, event.value, style)
            builder.scalar(node, event.anchor)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            in_flow.append(event.flow_style)
            builder.begin(kind is yaml.MappingStartEvent, event.start_mark, event.tag, event.anchor)
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            builder.finish(event.end_mark if in_flow.pop() else None)
        elif kind is yaml.AliasEvent:
            builder.alias(event.anchor, event.start_mark)
        elif kind is yaml.DocumentStartEvent and builder.children:
            message = "a second document starts here, and a file may hold only one"
            raise builder.error(message, event.start_mark, "Remove this ---, or split the file.")


def is_json(text: str) -> bool:
    if not text.lstrip().startswith("{"):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):  # as YAML, a deep document is refused at its place
        return False
    return True


def _read_json(text: str, builder: _Builder) -> None:
    """Find the places in a text that is known to be valid."""
    line = line_start = 0
    for match in re.finditer(_JSON_TOKEN, text):
        token = match[0]
        if token == "\n":
            line, line_start = line + 1, match.end()
            continue
        start = Position(line, match.start() - line_start)
        end = Position(line, match.end() - line_start)
        if token in ("{", "["):
            builder.begin(token == "{", start)
        elif token in ("}", "]"):
            builder.finish(end)
        else:
            value = json.loads(token)
            written, style = (value, '"') if isinstance(value, str) else (token, "")
            builder.scalar(ScalarNode(builder.file, start, end, value, written, style))


def _position(text: str, offset: int) -> Position:
    return Position(text.count("\n", 0, offset), offset - text.rfind("\n", 0, offset) - 1)


def _point(file: str, mark: YamlMark) -> Span:
    return Span(file, mark.line + 1, mark.column + 1, mark.line + 1, mark.column + 2)


def _syntax_error(name: str, text: str, error: yaml.MarkedYAMLError, limits: Limits) -> Diagnostic:
    mark: YamlMark = error.problem_mark or Position(0, 0)
    above, line = ["", *text.splitlines(), "", ""][mark.line : mark.line + 2]
    problem = error.problem or "cannot be read"
    if "nesting depth" in problem:  # the scanner reads ahead, and may meet its own limit first
        return over_limit(_TOO_DEEP, "document_depth", limits, _point(name, mark))
    advice = ""
    if line[mark.column : mark.column + 1] == "\t" or "tab character" in problem:
        problem, advice = "a tab is used for indentation", "Indent with spaces."
    elif "\xa0" in above + line:
        advice = "This line or the one above has a no-break space. Type a plain one."
    elif "cannot start any token" in problem:
        problem = f"a plain value cannot start with {line[mark.column : mark.column + 1]!r}"
        advice = "Quote the value."
    elif "mapping values are not allowed" in problem:
        advice = "Check this line's indentation, and quote a value that holds ': '."
    elif error.context and error.context_mark:
        problem += f" {error.context} that starts on line {error.context_mark.line + 1}"
    return Diagnostic("syntax", f"not valid YAML: {problem}", _point(name, mark), advice)


def _unprintable(name: str, text: str) -> Diagnostic:
    match = yaml.reader.Reader.NON_PRINTABLE.search(text)
    at = match.start() if match else 0
    message = f"not valid YAML: the character U+{ord(text[at]):04X} is not allowed"
    return Diagnostic(
        "syntax", message, _point(name, _position(text, at)), "Save the file as UTF-8 text."
    )


def scalar_value(text: str, tag: str | None, plain: bool, is_key: bool) -> Value:
    """A scalar's value by YAML 1.1. Raises ValueError, with the cause, if Heat cannot read it."""
    if plain:
        for implied, pattern in _RESOLVERS.get(text[:1], ()):
            if pattern.match(text):
                tag = implied
                break
    if tag is None or tag in _TEXT_TAGS:
        return text
    if tag in (TAG + "merge", TAG + "value"):
        if not is_key:
            raise ValueError(f"YAML reserves a bare {text}")
        return MERGE if tag == TAG + "merge" else text
    if tag not in _TYPED_TAGS:
        raise ValueError(f"the tag {tag} is not supported")
    if tag == TAG + "int" and len(text) > _LONGEST_NUMBER:
        raise ValueError("this number has too many digits")
    try:
        value = _constructor.yaml_constructors[tag](_constructor, yaml.ScalarNode(tag, text))
        return value.decode() if isinstance(value, bytes) else value
    except (ValueError, LookupError, OverflowError, yaml.YAMLError):
        raise ValueError(f"this is not a valid {tag.removeprefix(TAG)}") from None


def key_text(key: Value) -> str:
    return key if isinstance(key, str) else json.dumps(key)
