"""Diagnostics made ready for people: files by the names they typed, and quoted lines."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hotplate.check.lines import BREAKS, lines_of
from hotplate.check.secrecy import Secrets
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.limits import Limits

MASK = "******"
_WIDTH = 120  # of an excerpt; a JSON template may be one line of megabytes
_LEAD = 40


class Excerpt(NamedTuple):
    text: str
    start: int  # the marked stretch of `text`, counted from 0
    end: int


class Finding(NamedTuple):
    """It stands without its bundle, so findings on several stacks can share one report."""

    diagnostic: Diagnostic
    excerpt: Excerpt | None = None


def present(
    diagnostics: Iterable[Diagnostic], bundle: Bundle | None = None, limits: Limits | None = None
) -> list[Finding]:
    """Without a bundle there is nothing to quote, as when a file could not be read."""
    if bundle is None:
        return [Finding(each) for each in diagnostics]
    quoter = _Quoter(bundle, limits or Limits())
    return [Finding(_renamed(each, bundle), quoter.quote(each.span)) for each in diagnostics]


def _renamed(diagnostic: Diagnostic, bundle: Bundle) -> Diagnostic:
    def shown(span: Span) -> Span:
        return span._replace(file=bundle.display(span.file))

    return diagnostic._replace(
        span=shown(diagnostic.span),
        chain=tuple(map(shown, diagnostic.chain)),
        edits=tuple(edit._replace(span=shown(edit.span)) for edit in diagnostic.edits),
    )


class _Quoter:
    def __init__(self, bundle: Bundle, limits: Limits) -> None:
        self._files = bundle.files
        self._secrets = Secrets(bundle, limits)
        self._read: dict[str, tuple[list[str], list[Span]]] = {}

    def quote(self, span: Span) -> Excerpt | None:
        if span.file not in self._files:
            return None
        if span.file not in self._read:
            text = self._files[span.file].removeprefix("\ufeff")
            self._read[span.file] = lines_of(text), self._secrets.spans_in(span.file)
        lines, secrets = self._read[span.file]
        line = "".join(lines[span.line - 1 : span.line]).rstrip(BREAKS + " ")
        if not line:
            return None
        excerpt = Excerpt(line, *_stretch(span, span.line, line))
        on_line = (each for each in secrets if each.line <= span.line <= each.end_line)
        return _clipped(_masked(excerpt, [_stretch(each, span.line, line) for each in on_line]))


def _stretch(span: Span, number: int, line: str) -> tuple[int, int]:
    """The part of one line that a span covers."""
    start = span.column - 1 if span.line == number else len(line) - len(line.lstrip())
    end = span.end_column - 1 if span.end_line == number else len(line)
    return min(start, len(line)), min(end, len(line))


def _masked(excerpt: Excerpt, secrets: Sequence[tuple[int, int]]) -> Excerpt:
    apart: list[tuple[int, int]] = []
    for low, high in sorted(secrets):
        if apart and low <= apart[-1][1]:
            apart[-1] = (apart[-1][0], max(high, apart[-1][1]))
        elif low < high:
            apart.append((low, high))
    text, start, end = excerpt
    for low, high in reversed(apart):
        text = text[:low] + MASK + text[high:]
        shift = len(MASK) - (high - low)
        start = start + shift if start >= high else min(start, low)
        end = end if end <= low else max(end, high) + shift
    return Excerpt(text, start, end)


def _clipped(excerpt: Excerpt) -> Excerpt:
    text, start, end = excerpt
    if len(text) <= _WIDTH:
        return excerpt
    if (cut := min(start - _LEAD, len(text) - _WIDTH)) > 0:
        text, start, end = "..." + text[cut + 3 :], start - cut, end - cut
    if len(text) > _WIDTH:
        text = text[: _WIDTH - 3] + "..."
    return Excerpt(text, start, min(end, _WIDTH))
