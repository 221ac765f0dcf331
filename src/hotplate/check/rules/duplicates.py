"""A key that stands twice in one map: YAML keeps the last in silence."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.check.model import CheckModel
from hotplate.language.diagnostics import Diagnostic, warning
from hotplate.language.nodes import MapNode


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for node in model.written:
        for lost, won in node.duplicates if isinstance(node, MapNode) else ():
            message = f"the key {won.text!r} is written twice, and only this one counts"
            advice = f"The other is on line {lost.span.line}. Rename one, or merge them."
            yield warning("duplicate-key", message, won.span, advice)
