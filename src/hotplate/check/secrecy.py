"""Finds the values of hidden parameters in a bundle's files, so that no excerpt quotes one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from hotplate.check.lines import lines_of
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Span, TemplateError
from hotplate.language.document import parse_document
from hotplate.language.nodes import MapNode, Node, ScalarNode, walk
from hotplate.limits import Limits

_HIDES = re.compile(r"""(hidden|NoEcho)["']?\s*:""")
_REFERENCES = frozenset({"get_param", "get_attr", "get_resource", "get_file", "Ref", "Fn::GetAtt"})
_KEY = re.compile(r"""\s*(["']?[\w:.-]+["']?:(\s+|$))?""")


class Secrets:
    def __init__(self, bundle: Bundle, limits: Limits) -> None:
        self._bundle = bundle
        self._limits = limits
        self._by_line: dict[str, dict[int, list[Span]]] = {}

    def on_line(self, file: str, line: int) -> list[Span]:
        if file not in self._by_line:
            self._by_line[file] = {}
            for span in self._spans_in(file):
                for number in range(span.line, span.end_line + 1):
                    self._by_line[file].setdefault(number, []).append(span)
        return self._by_line[file].get(line, [])

    def _spans_in(self, file: str) -> list[Span]:
        """Defaults of hidden parameters, and whatever is given under the name of one."""
        if not self._hiding_files:
            return []
        if (root := self._parsed(file)) is None:
            doubtful = file in self._hiding_files or file in self._bundle.environments
            return list(_all_values(file, self._bundle.files[file])) if doubtful else []
        definitions = {*declarations(root).values()}
        return [
            span
            for node in walk(root)
            if isinstance(node, MapNode)
            for span in self._secrets_of(node, definitions)
        ]

    def covers(self, span: Span) -> bool:
        start = (span.line, span.column)
        return any(each[1:3] <= start < each[3:] for each in self.on_line(span.file, span.line))

    def _secrets_of(self, node: MapNode, definitions: set[MapNode]) -> Iterator[Span]:
        if node in definitions:
            names = {"default", "Default"} if _is_hidden(node) else set()
        else:
            names = self._names
        for name in names.intersection(node.entries):
            if node.entries[name] not in definitions:
                yield from _literals(node.entries[name])
        for lost, _ in node.duplicates:
            if lost.text in names:  # the value that lost has no node: hide the rest of its line
                line, column = lost.span.end_line, lost.span.end_column
                yield Span(node.file, line, column + 2, line, 2**31)

    @cached_property
    def _hiding_files(self) -> list[str]:
        return [name for name, text in self._bundle.files.items() if _HIDES.search(text)]

    @cached_property
    def _names(self) -> set[str]:
        roots = filter(None, map(self._parsed, self._hiding_files))
        return {
            name for root in roots for name, node in declarations(root).items() if _is_hidden(node)
        }

    def _parsed(self, file: str) -> Node | None:
        with suppress(TemplateError):
            return parse_document(file, self._bundle.files[file], self._limits)
        return None


def declarations(root: Node) -> dict[str, MapNode]:
    """The parameters that a template declares. An environment declares none."""
    if not isinstance(root, MapNode):
        return {}
    section = root.entries.get("parameters") or root.entries.get("Parameters")
    if not isinstance(section, MapNode):
        return {}
    is_template = any("version" in key.lower() for key in root.entries)
    return {
        name: node
        for name, node in section.entries.items()
        if isinstance(node, MapNode) and (is_template or _is_hidden(node))
    }


def _is_hidden(definition: MapNode) -> bool:
    flag = definition.value.get("hidden", definition.value.get("NoEcho"))
    return bool(flag) and str(flag).lower() != "false"


def _literals(node: Node) -> Iterator[Span]:
    if isinstance(node, MapNode) and len(node.entries) == 1 and node.entries.keys() <= _REFERENCES:
        return
    yield node.span
    # An alias inside the value is written somewhere else.
    yield from (part.span for part in walk(node) if isinstance(part, ScalarNode))


def _all_values(file: str, text: str) -> Iterator[Span]:
    """In a file that does not parse, anything but a key may be a secret."""
    for number, line in enumerate(lines_of(text), 1):
        key = _KEY.match(line)
        assert key is not None
        yield Span(file, number, key.end() + 1, number, len(line) + 1)
