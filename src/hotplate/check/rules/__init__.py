"""The mistakes that evaluation lets pass.

Every module here is one family of them, and is found by its file. It defines
`check(model: CheckModel) -> Iterator[Diagnostic]`.
"""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from hotplate.check.model import CheckModel
from hotplate.language.diagnostics import Diagnostic

_NAMES = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
_RULES = [import_module(f"{__name__}.{name}") for name in _NAMES]


def apply_rules(model: CheckModel) -> Iterator[Diagnostic]:
    """The findings of every rule."""
    for rule in _RULES:
        yield from rule.check(model)
