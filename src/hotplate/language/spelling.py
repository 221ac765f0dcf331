"""Guesses at what a misspelt name was meant to be."""

from __future__ import annotations

from collections.abc import Iterable

from hotplate.budget import spend

_LONGEST_NAME = 200  # comparing is quadratic, and nobody mistypes a text this long
_FINDING_BYTES = 2048  # each guess is for a finding, so a flood of them ends a request early


def nearest(name: str, candidates: Iterable[object], likeness: float = 0.7) -> str | None:
    """The candidate most like `name`, if any is close. Case counts for nothing."""
    from difflib import get_close_matches

    spend(_FINDING_BYTES)
    if len(name) > _LONGEST_NAME:
        return None
    folded = {each.lower(): each for each in candidates if isinstance(each, str) and each != name}
    matches = get_close_matches(name.lower(), folded, n=1, cutoff=likeness)
    return folded[matches[0]] if matches else None


def suggestion(name: str, candidates: Iterable[object], otherwise: str = "") -> str:
    """Help that proposes the nearest candidate."""
    match = nearest(name, candidates)
    return otherwise if match is None else f"Did you mean {match!r}?"


def choices(name: str, candidates: Iterable[str]) -> str:
    """Help that proposes the nearest of a few candidates, or else lists them."""
    listed = list(candidates)
    return suggestion(name, listed, f"Use one of: {', '.join(listed)}.")
