"""The page that explains each code. They are the files of the folder `pages`."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import NamedTuple

_PAGES = Path(__file__).with_name("pages")


class Explanation(NamedTuple):
    code: str
    title: str
    severity: str  # where the mistake would be met: in a branch that is off, it is a warning
    binding: bool  # Heat refuses it too, so as an error it cannot be silenced
    body: str  # Markdown

    @property
    def standing(self) -> str:
        if self.severity == "warning":
            return "A warning."
        return f"An error, which {'cannot' if self.binding else 'can'} be silenced."


@cache
def codes() -> tuple[str, ...]:
    return tuple(sorted(page.stem for page in _PAGES.glob("*.md")))


@cache
def explanation(code: str) -> Explanation:
    """A code's page: its title, a line of `warning`, `error` or `binding error`, and its body."""
    title, standing, body = (_PAGES / f"{code}.md").read_text(encoding="utf-8").split("\n", 2)
    *qualifiers, severity = standing.split()
    return Explanation(code, title.lstrip("# "), severity, bool(qualifiers), body.strip())


def reference_page() -> str:
    """The text of docs/rules.md."""
    pages = list(map(explanation, codes()))
    rows = [f"| [`{page.code}`](#{page.code}) | {page.severity} | {page.title} |" for page in pages]
    sections = [f"## {page.code}\n\n{page.title}. {page.standing}\n\n{page.body}" for page in pages]
    head = (
        "# Rules\n\n<!-- Generated from src/hotplate/check/pages by `make snapshots`. -->\n\n"
        "Every code that `hotplate check` reports. `hotplate explain CODE` prints one section, and"
        " [Checking templates](checking.md) says when an error is lowered to a warning and how to"
        " silence a finding.\n\n| Code | Severity | Mistake |\n|---|---|---|\n"
    )
    return head + "\n".join(rows) + "\n\n" + "\n\n".join(sections) + "\n"
