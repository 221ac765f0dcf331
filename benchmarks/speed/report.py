"""Figures, each held against its target."""

from typing import NamedTuple


class Figure(NamedTuple):
    measure: str
    value: float
    least: float = 0
    most: float = float("inf")
    detail: str = ""

    @property
    def holds(self):
        return self.least <= self.value <= self.most

    def __str__(self):
        target = f"at least {self.least:g}" if self.least else f"at most {self.most:g}"
        verdict = "holds" if self.holds else "**missed**"
        if not self.least and self.most == float("inf"):
            target, verdict = "none", ""
        return f"| {self.measure} | {self.value:.3g} | {target} | {verdict} | {self.detail} |"


class Skipped(NamedTuple):
    """A row that cannot be measured here, which is no miss."""

    measure: str
    reason: str
    holds = True

    def __str__(self):
        return f"| {self.measure} | | | skipped | {self.reason} |"


HEADER = "| Measure | Result | Target | | From |\n|---|--:|---|---|---|"
