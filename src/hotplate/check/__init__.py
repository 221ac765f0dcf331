"""Finds what is wrong with a stack's templates, with no cloud. docs/checking.md is its manual.

`walk` expands the tree and meets the faults that a deployment would. The modules of `rules` then
read its model for the mistakes that evaluation lets pass.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from hotplate.check.advice import advised
from hotplate.check.cloud_objects import CloudName
from hotplate.check.findings import Finding, distinct, merged, present
from hotplate.check.formats import FORMATS, as_json, render, summary
from hotplate.check.model import CheckModel
from hotplate.check.rules import apply_rules
from hotplate.check.scrubbing import scrubbed
from hotplate.check.suppression import Suppression
from hotplate.check.walk import model_of
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.program import Program

__all__ = [
    "FORMATS",
    "CloudName",
    "Finding",
    "as_json",
    "check",
    "check_model",
    "merged",
    "present",
    "render",
    "summary",
]


def check(
    program: Program, *, ignore: Collection[str] = (), complete: bool = False
) -> list[Diagnostic]:
    """Every finding that is not silenced, once, in the order of the files.

    With `complete`, a parameter of the root that has no value is an error, as it is in a create.
    """
    return check_model(model_of(program, complete), ignore)


def check_model(
    model: CheckModel, ignore: Collection[str], others: Iterable[Diagnostic] = ()
) -> list[Diagnostic]:
    """The findings of a walk and of the rules. `others` come from looking beyond the bundle."""
    suppression = Suppression(model.program.bundle.files, ignore)
    found = [*apply_rules(model), *others]
    found = list(advised(model, dict.fromkeys([*model.diagnostics, *found])))
    found += suppression.mistakes()
    return scrubbed(model, distinct(each for each in found if not suppression.silences(each)))
