"""Applies certain edits to a file's text, and leaves every other character as it is."""

from __future__ import annotations

from collections.abc import Iterable

from hotplate.check.lines import lines_of
from hotplate.language.diagnostics import Edit


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Each edit lies within one line, and no two overlap."""
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    lines = lines_of(text.removeprefix(mark))
    for span, replacement in sorted(set(edits), reverse=True):
        line = lines[span.line - 1]
        lines[span.line - 1] = line[: span.column - 1] + replacement + line[span.end_column - 1 :]
    return mark + "".join(lines)
