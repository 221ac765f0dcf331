"""Where the cursor is, as a path into a file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hotplate.language.diagnostics import Span
from hotplate.language.nodes import ListNode, MapNode, ScalarNode, YamlNode

Step = str | int

# It takes the place of a word that is being typed, so that even an empty one can be found.
CURSOR = "__hotplate_cursor__"

_WORD_BEFORE = re.compile(r"""[^\s\[\]{},"']*\Z""")
_WORD_AFTER = re.compile(r"""(?:[^\s\[\]{},"':]|:(?=[^\s\[{"']))*""")
_LONGEST_WORD = 500


class Place(NamedTuple):
    node: ScalarNode
    path: tuple[Step, ...]  # to the value or, for a key, to its map
    is_key: bool
    around: tuple[YamlNode, ...]  # the maps and lists on the way, from the root
    word: str


def place_at(root: YamlNode, line: int, column: int) -> Place | None:
    def holds(span: Span) -> bool:
        return (span.line, span.column) <= (line, column) <= (span.end_line, span.end_column)

    return _first(root, lambda node: holds(node.span))


def place_of_cursor(root: YamlNode) -> Place | None:
    return _first(root, lambda node: node.text == CURSOR)


def _first(root: YamlNode, wanted: Callable[[ScalarNode], bool]) -> Place | None:
    return next((place for place in places_in(root) if wanted(place.node)), None)


def places_in(root: YamlNode) -> Iterator[Place]:
    """Every key and scalar. What an alias repeats is met only where its anchor is."""
    seen: set[YamlNode] = set()

    def visit(
        node: YamlNode, path: tuple[Step, ...], around: tuple[YamlNode, ...]
    ) -> Iterator[Place]:
        if node in seen:
            return
        seen.add(node)
        inside = (*around, node)
        if isinstance(node, ScalarNode):
            yield Place(node, path, False, around, node.text)
        elif isinstance(node, ListNode):
            for index, item in enumerate(node.items):
                yield from visit(item, (*path, index), inside)
        elif isinstance(node, MapNode):
            for name, entry in node.entries.items():
                yield Place(node.keys[name], path, True, inside, name)
                yield from visit(entry, (*path, name), inside)

    return visit(root, (), ())


class Typing(NamedTuple):
    """The word that is being typed, by its offsets in the file."""

    start: int
    end: int
    marked: str  # the file with `CURSOR` in its place
    has_colon: bool


def typing_at(text: str, offset: int) -> Typing:
    before = _WORD_BEFORE.search(text, max(offset - _LONGEST_WORD, 0), offset)
    after = _WORD_AFTER.match(text, offset)
    assert before is not None and after is not None
    start, end = before.start(), after.end()
    line_so_far = text[text.rfind("\n", 0, start) + 1 : start]
    rest_of_line = text[end:].partition("\n")[0].partition(" #")[0].strip()
    # Alone on its line, YAML would read a word as more of the value above.
    is_alone = not line_so_far.strip() and not rest_of_line
    marked = text[:start] + CURSOR + (":" if is_alone else "") + text[end:]
    return Typing(start, end, marked, rest_of_line.lstrip("\"'").startswith(":"))
