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
        return f"| {self.measure} | {self.value:.3g} | {target} | {verdict} | {self.detail} |"


HEADER = "| Measure | Result | Target | | From |\n|---|--:|---|---|---|"
