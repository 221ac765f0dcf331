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
    rule_set: str | None = None  # what must be selected for it to be reported

    @property
    def standing(self) -> str:
        only = f" It is reported only with `--select {self.rule_set}`." if self.rule_set else ""
        if self.severity == "warning":
            return f"A warning.{only}"
        return f"An error, which {'cannot' if self.binding else 'can'} be silenced.{only}"


@cache
def codes() -> tuple[str, ...]:
    return tuple(sorted(page.stem for page in _PAGES.glob("*.md")))


@cache
def explanation(code: str) -> Explanation:
    """A code's page: its title, a line with its severity, and its body.

    Before the severity may stand `binding`, or the name of a rule set.
    """
    title, standing, body = (_PAGES / f"{code}.md").read_text(encoding="utf-8").split("\n", 2)
    *qualifiers, severity = standing.split()
    rule_set = next((each for each in qualifiers if each != "binding"), None)
    binding = "binding" in qualifiers
    return Explanation(code, title.lstrip("# "), severity, binding, body.strip(), rule_set)
