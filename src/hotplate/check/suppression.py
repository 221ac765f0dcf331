"""Which findings a user has asked not to see."""

from __future__ import annotations

import re
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from hotplate.check.explanations import codes, explanation
from hotplate.check.lines import lines_of
from hotplate.language.diagnostics import Diagnostic, Span, warning
from hotplate.language.spelling import suggestion

_COMMENT = re.compile(r"(?<!\S)#\s*hotplate:\s*(ignore|ignore-file)\[([^\]]*)\]")


class _Comment(NamedTuple):
    span: Span
    codes: list[str]
    lines: range


def can_silence(diagnostic: Diagnostic) -> bool:
    """Whether a user may hide a finding. An error that Heat would meet anyway must stay."""
    return diagnostic.severity == "warning" or not explanation(diagnostic.code).binding


class Suppression:
    """The codes that are ignored, by the settings and by comments in the files."""

    def __init__(self, files: Mapping[str, str], ignore: Collection[str]) -> None:
        self._ignore = ignore
        self._comments = {
            name: list(_comments(name, text)) for name, text in files.items() if "hotplate:" in text
        }

    def silences(self, found: Diagnostic) -> bool:
        """Whether a finding is hidden. A comment on a resource covers its nested templates too."""
        asked = found.code in self._ignore or any(
            span.line in comment.lines and found.code in comment.codes
            for span in (found.span, *found.chain)
            for comment in self._comments.get(span.file, ())
        )
        return asked and can_silence(found)

    def mistakes(self, policy_codes: Container[str] = ()) -> Iterator[Diagnostic]:
        for comments in self._comments.values():
            for comment in comments:
                for code in sorted(set(comment.codes).difference(codes())):
                    advice = suggestion(code, codes(), "`hotplate explain` lists the codes.")
                    message = f"no rule has the code {code!r}"
                    if code in policy_codes:
                        message = f"{code} is a policy, which no comment can silence"
                        advice = "An exception belongs in the policy's own assertion."
                    yield warning("unknown-code", message, comment.span, advice)


def _comments(file: str, text: str) -> Iterator[_Comment]:
    lines = lines_of(text.removeprefix("\ufeff"))
    for index, line in enumerate(lines):
        if match := _COMMENT.search(line):
            span = Span(file, index + 1, match.start() + 1, index + 1, match.end() + 1)
            covered = range(len(lines) + 1) if match[1] == "ignore-file" else _block(lines, index)
            yield _Comment(span, match[2].replace(",", " ").split(), covered)


def _block(lines: Sequence[str], start: int) -> range:
    """The numbers of the first line of YAML from `start` on, and of all that lies under it."""
    depth = None
    for index in range(start, len(lines)):
        content = lines[index].lstrip()
        if not content or content.startswith("#"):
            continue
        # A list's dashes may stand level with its key, and still be under it.
        here = (len(lines[index]) - len(content), content.startswith("-"))
        if depth is None:
            depth = here
        elif here <= depth:
            return range(start + 1, index + 1)
    return range(start + 1, len(lines) + 1)
