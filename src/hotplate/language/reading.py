"""Checks on the shape of a file's sections, which report and carry on."""

from __future__ import annotations

from collections.abc import Collection

from hotplate.language.diagnostics import Diagnostic, Severity, Span
from hotplate.language.nodes import MapNode, YamlNode
from hotplate.language.spelling import choices
from hotplate.language.types import describe, type_of
from hotplate.language.versions import Version, version_help


class SectionReader:
    def __init__(self, code: str, diagnostics: list[Diagnostic]) -> None:
        self.code = code
        self.diagnostics = diagnostics

    def report(
        self, message: str, span: Span, advice: str = "", severity: Severity = "error"
    ) -> None:
        self.diagnostics.append(Diagnostic(self.code, message, span, advice, None, severity))

    def wrong_kind(self, node: YamlNode, what: str, wanted: str) -> None:
        found = "empty" if node.value is None else describe(type_of(node.value)._replace(item=None))
        self.report(f"{what} must be {wanted}, and is {found}", node.span)

    def map(self, node: YamlNode, what: str) -> MapNode | None:
        if isinstance(node, MapNode):
            return node
        self.wrong_kind(node, what, "a map")
        return None

    def unknown_keys(
        self, node: MapNode, allowed: Collection[str], what: str, noun: str = "key"
    ) -> None:
        for key in node.keys:
            if key not in allowed:
                message = f"{what} cannot have the {noun} {key!r}"
                self.report(message, node.keys[key].span, choices(key, allowed))

    def versioned_keys(
        self, node: MapNode, version: Version, table: str, what: str, severity: Severity = "error"
    ) -> None:
        """Report the keys that are not in one of the version's tables."""
        allowed = getattr(version, table)
        for key in node.keys:
            if key not in allowed:
                noun = "section" if table == "sections" else "key"
                advice = version_help(version, table, key)
                self.report(
                    f"{what} cannot have the {noun} {key!r}", node.keys[key].span, advice, severity
                )
