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
