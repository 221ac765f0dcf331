"""The rules of `--select security`. They are loaded only if that set is selected."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.check.model import CheckModel
from hotplate.check.security import exposure, leaks, passwords, sharing, spoofing
from hotplate.language.diagnostics import Diagnostic


def check(model: CheckModel) -> Iterator[Diagnostic]:
    """The findings of every security rule."""
    for rule in (exposure, spoofing, sharing, passwords, leaks):
        yield from rule.check(model)
