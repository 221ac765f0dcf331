"""The parts of a parsed file: each has its plain value and its place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Protocol

from hotplate.language.diagnostics import Span
from hotplate.language.values import Value


class YamlMark(Protocol):
    """A place in a file, counted from 0."""

    @property
    def line(self) -> int: ...

    @property
    def column(self) -> int: ...


class YamlNode:
    """A part of a parsed file. An alias is its anchor's node, so it may stand in many places."""

    __slots__ = ("end", "file", "start", "value")

    file: str
    start: YamlMark
    end: YamlMark
    value: Value

    @property
    def span(self) -> Span:
        start, end = self.start, self.end
        return Span(self.file, start.line + 1, start.column + 1, end.line + 1, end.column + 1)

    def children(self) -> Sequence[YamlNode]:
        return ()


class ScalarNode(YamlNode):
    __slots__ = ("style", "text")

    def __init__(
        self, file: str, start: YamlMark, end: YamlMark, value: Value, text: str, style: str
    ) -> None:
        self.file = file
        self.start = start
        self.end = end
        self.value = value
        self.text = text  # before YAML gave it a type: "0755" where the value is 493
        self.style = style  # "" if plain, else the quote, "|" or ">"


class ListNode(YamlNode):
    __slots__ = ("items",)

    def __init__(self, file: str, start: YamlMark, end: YamlMark, items: list[YamlNode]) -> None:
        self.file = file
        self.start = start
        self.end = end
        self.items = items
        self.value = [item.value for item in items]

    def children(self) -> Sequence[YamlNode]:
        return self.items


class MapNode(YamlNode):
    """Keys are strings, spelt as JSON spells them: Heat stores every template as JSON."""

    __slots__ = ("duplicates", "entries", "keys")

    def __init__(
        self,
        file: str,
        start: YamlMark,
        end: YamlMark,
        entries: dict[str, YamlNode],
        keys: dict[str, ScalarNode],
        duplicates: Sequence[tuple[ScalarNode, ScalarNode]] = (),
    ) -> None:
        self.file = file
        self.start = start
        self.end = end
        self.entries = entries
        self.keys = keys
        self.duplicates = duplicates  # pairs of a key that lost and the later one that won
        self.value = {key: entry.value for key, entry in entries.items()}

    def children(self) -> Sequence[YamlNode]:
        return list(self.entries.values())


def walk(root: YamlNode) -> Iterator[YamlNode]:
    """Each node once, keys aside, in the order of the file."""
    seen = set()
    pending = [root]
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            yield node
            pending.extend(reversed(node.children()))


def path_to(root: YamlNode, span: Span) -> list[str]:
    """The keys and indexes that lead to where a span starts."""
    place = (span.line - 1, span.column - 1)
    if isinstance(root, MapNode):
        parts = [(key, root.keys[key].start, each) for key, each in root.entries.items()]
    else:
        parts = [(str(index), each.start, each) for index, each in enumerate(root.children())]
    # A block ends where the next key starts, so the last that fits is meant.
    for key, start, each in reversed(parts):
        if (start.line, start.column) <= place <= (each.end.line, each.end.column):
            return [key, *path_to(each, span)]
    return []
