"""Makes a half-written file parse, and moves nothing that is written in it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from hotplate.check.lines import BREAKS, lines_of
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.language.document import parse_document
from hotplate.limits import Limits

_MOST_REPAIRS = 6
_SUSPECTS = 8  # lines at and above an error: the parser may stumble well after the mistake
_CLOSERS = {"[": "]", "{": "}"}
_TOKEN = re.compile(r"""(?<![^\s\[{,:])(?:"(?:\\.|[^"\\])*"?|'[^']*'?)|(?<!\S)#.*|[\[\]{}]""")
_BARE_WORD = re.compile(r"\s*[\w:.-]*\w")


class Repaired(NamedTuple):
    text: str
    fault: Diagnostic | None = None  # the first in the text as it was
    lines: frozenset[int] = frozenset()  # the numbers of those that were changed


def repair_text(text: str, limits: Limits) -> Repaired:
    """The text changed so that it parses, or as it is if nothing helps."""
    first = fault = _fault(text, limits)
    lines, changed = lines_of(text), set()
    for _ in range(_MOST_REPAIRS):
        if fault is None or fault.code != "syntax":
            break
        if (repair := _best_repair(lines, fault, limits)) is None:
            break
        number, lines, fault = repair
        changed.add(number)
    return Repaired(text) if fault else Repaired("".join(lines), first, frozenset(changed))


def _fault(text: str, limits: Limits) -> Diagnostic | None:
    try:
        parse_document("", text, limits)
    except TemplateError as error:
        return error.diagnostics[0]
    return None


def _best_repair(
    lines: list[str], fault: Diagnostic, limits: Limits
) -> tuple[int, list[str], Diagnostic | None] | None:
    """The change of one line that lets the parser get furthest."""
    best, reached = None, fault.span.line
    for number, line in _repairs(lines, fault):
        tried = [*lines[: number - 1], line, *lines[number:]]
        if (after := _fault("".join(tried), limits)) is None:
            return number, tried, None
        if after.span.line > reached:
            best, reached = (number, tried, after), after.span.line
    return best


def _repairs(lines: list[str], fault: Diagnostic) -> Iterator[tuple[int, str]]:
    """Lines to try, by number. Those that keep what is written come first."""
    written = [n for n in range(min(fault.span.line, len(lines)), 0, -1) if lines[n - 1].strip()]
    opened_at = map(int, re.findall(r"starts on line (\d+)", fault.message))
    suspects = [n for n in dict.fromkeys([*opened_at, *written[:_SUSPECTS]]) if n <= len(lines)]
    for repair in (_completed, lambda _: ""):
        for number in suspects:
            content = lines[number - 1].rstrip(BREAKS)
            if (repaired := repair(content)) != content:
                yield number, repaired + lines[number - 1][len(content) :]


def _completed(line: str) -> str:
    """A line with its quote and brackets closed, or with the colon that a key lacks."""
    if _BARE_WORD.fullmatch(line.rstrip()):
        return line.rstrip() + ":"
    owed, end = "", len(line)
    for match in _TOKEN.finditer(line):
        token = match[0]
        if token[0] == "#":
            end = match.start()
        elif token in _CLOSERS:
            owed = _CLOSERS[token] + owed
        elif token in _CLOSERS.values():
            owed = owed[1:]
        elif len(token) == 1 or token[-1] != token[0]:
            owed = token[0] + owed
    return line[:end] + owed if owed else line
