"""Diagnostics made ready for people: files by the names they typed, and quoted lines."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hotplate.budget import spend
from hotplate.check.lines import BREAKS, lines_of
from hotplate.check.secrecy import Secrets
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.limits import Limits
from hotplate.masking import MASK

_WIDTH = 120  # of an excerpt; a JSON template may be one line of megabytes
_LEAD = 40
_FINDING_BYTES = 4096  # with its JSON


class Excerpt(NamedTuple):
    text: str
    start: int  # the marked stretch of `text`, counted from 0
    end: int


class Finding(NamedTuple):
    """A diagnostic with its quoted line. It needs no bundle, so stacks can share one report."""

    diagnostic: Diagnostic
    excerpt: Excerpt | None = None


def present(
    diagnostics: Iterable[Diagnostic], bundle: Bundle | None = None, limits: Limits | None = None
) -> list[Finding]:
    """The findings as people see them. Without a bundle, no line is quoted."""
    if bundle is None:
        return [Finding(each) for each in diagnostics]
    quoter = _Quoter(bundle, limits or Limits())

    def shown(span: Span) -> Span:
        return span._replace(file=bundle.display(span.file))

    return [
        Finding(each.relocated(shown), quoter.quote(each.span) if each.quotable else None)
        for each in diagnostics
    ]


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """The findings of several stacks, each once, though the stacks may share templates."""
    excerpts = dict(findings)
    return [Finding(each, excerpts[each]) for each in distinct(excerpts)]


def distinct(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Each finding once, in the order of the files. An error outranks the same warning."""
    ranked = sorted(diagnostics, key=lambda each: (each.span, each.severity))
    errors = {(each.span, each.code) for each in ranked if each.severity == "error"}
    kept: dict[object, Diagnostic] = {}
    for each in ranked:
        if each.severity == "error" or (each.span, each.code) not in errors:
            kept.setdefault((each.span, each.code, each.message), each)
    return list(kept.values())


def masked_lines(
    bundle: Bundle, name: str, limits: Limits, secrets: Secrets | None = None
) -> list[str]:
    """A file's lines without their breaks, and without its secrets."""
    quoter = _Quoter(bundle, limits, secrets)
    return [quoter.whole_line(Span(name, n)).text for n in range(1, len(quoter.lines(name)) + 1)]


class _Quoter:
    def __init__(self, bundle: Bundle, limits: Limits, secrets: Secrets | None = None) -> None:
        self._files = bundle.files
        self._secrets = secrets or Secrets(bundle, limits)
        self._lines: dict[str, list[str]] = {}

    def lines(self, file: str) -> list[str]:
        if file not in self._lines:
            self._lines[file] = lines_of(self._files.get(file, "").removeprefix("\ufeff"))
        return self._lines[file]

    def quote(self, span: Span) -> Excerpt | None:
        spend(_FINDING_BYTES)
        excerpt = self.whole_line(span)
        return _clipped(excerpt) if excerpt.text else None

    def whole_line(self, span: Span) -> Excerpt:
        line = "".join(self.lines(span.file)[span.line - 1 : span.line]).rstrip(BREAKS + " ")
        secrets = self._secrets.on_line(span.file, span.line) if line else ()
        excerpt = Excerpt(line, *_stretch(span, span.line, line))
        return _masked(excerpt, [_stretch(each, span.line, line) for each in secrets])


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
