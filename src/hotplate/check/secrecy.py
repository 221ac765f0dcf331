"""Finds where secrets are written in a bundle's files, so that no excerpt quotes one.

It also goes by names alone, because a file that has a mistake may not show where its values go.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import cached_property

from hotplate.catalog.secrets import SECRET_PROPERTIES
from hotplate.check.lines import lines_of
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Span, TemplateError
from hotplate.language.document import parse_document
from hotplate.language.nodes import MapNode, ScalarNode, YamlNode, walk
from hotplate.language.program import Program
from hotplate.limits import Limits
from hotplate.tree.secrecy import Secrecy, secrecy_of

_SECRET_PROPERTIES = {name for names in SECRET_PROPERTIES.values() for name in names}
_HIDES = re.compile(rf"""(hidden|NoEcho|{"|".join(_SECRET_PROPERTIES)})["']?\s*:""")
_REFERENCES = frozenset({"get_param", "get_attr", "get_resource", "get_file", "Ref", "Fn::GetAtt"})
_KEY = re.compile(r"""\s*(["']?[\w:.-]+["']?:(\s+|$))?""")


class Secrets:
    """The places of a bundle's secrets. What `others` hide, it hides as well."""

    def __init__(self, bundle: Bundle, limits: Limits, others: Sequence[Secrets] = ()) -> None:
        self._bundle, self._others = bundle, others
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
        """Defaults of secret parameters, what is given for them, and what feeds a secret."""
        if any(file in each._secrecy.files for each in (self, *self._others)):
            lines = enumerate(lines_of(self._bundle.files[file]), 1)
            return [Span(file, number, 1, number, len(line) + 1) for number, line in lines]
        if not any(each._hiding_files or each._secrecy.names for each in (self, *self._others)):
            return []
        if (root := self._parsed(file)) is None:
            doubtful = file in self._hiding_files or file in self._bundle.environments
            return list(_all_values(file, self._bundle.files[file])) if doubtful else []
        declared, every = declarations(root), (self, *self._others)
        names = {name for each in every for name in each._names}
        if file in self._bundle.environments:
            names.update(*(each._secrecy.names for each in every))
        feeding = {name for each in every for name in each._secrecy.parameters[file]}
        definitions = {node: name in feeding or _is_hidden(node) for name, node in declared.items()}
        literals = (each.node for each in self._secrecy.literals if each.node.file == file)
        maps = (node for node in walk(root) if isinstance(node, MapNode))
        return [
            *(span for node in literals for span in _literals(node)),
            *(span for node in maps for span in _secrets_of(node, names, definitions)),
        ]

    def hides(self, span: Span) -> bool:
        """Whether all of the stretch is secret."""
        found = self.on_line(span.file, span.line)
        return any(each[1:3] <= span[1:3] and span[3:] <= each[3:] for each in found)

    def covers(self, span: Span) -> bool:
        start = (span.line, span.column)
        return any(each[1:3] <= start < each[3:] for each in self.on_line(span.file, span.line))

    @cached_property
    def _hiding_files(self) -> list[str]:
        return [name for name, text in self._bundle.files.items() if _HIDES.search(text)]

    @cached_property
    def _secrecy(self) -> Secrecy:
        bundle = self._bundle
        if self._hiding_files or bundle.outside or bundle.outside_parameters:
            return secrecy_of(Program(bundle, self._limits))
        return Secrecy()

    @cached_property
    def _names(self) -> set[str]:
        roots = filter(None, map(self._parsed, self._hiding_files))
        return {
            name for root in roots for name, node in declarations(root).items() if _is_hidden(node)
        }

    def _parsed(self, file: str) -> YamlNode | None:
        with suppress(TemplateError):
            return parse_document(file, self._bundle.files[file], self._limits)
        return None


def _secrets_of(
    node: MapNode, names: Set[str], definitions: Mapping[MapNode, bool]
) -> Iterator[Span]:
    """`definitions` are those of the file's parameters, and whether each is secret."""
    if node in definitions:
        names = {"default", "Default"} if definitions[node] else set()
    for name in names & node.entries.keys():
        if node.entries[name] not in definitions:
            yield from _literals(node.entries[name])
    for lost, _ in node.duplicates:
        if lost.text in names:  # the value that lost has no node: hide the rest of its line
            line, column = lost.span.end_line, lost.span.end_column
            yield Span(node.file, line, column + 2, line, 2**31)


def declarations(root: YamlNode) -> dict[str, MapNode]:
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


def _literals(node: YamlNode) -> Iterator[Span]:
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
