"""Finds what is wrong with a stack's templates, with no cloud. docs/checking.md is its manual.

`walk` expands the tree and meets the faults that a deployment would. The modules of `rules` then
read its survey for the mistakes that evaluation lets pass.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from hotplate.check.findings import Finding, present
from hotplate.check.formats import FORMATS, as_json, render, summary
from hotplate.check.rules import apply_rules
from hotplate.check.suppression import Suppression
from hotplate.check.walk import survey_of
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.program import Program

__all__ = ["FORMATS", "Finding", "as_json", "check", "present", "render", "summary"]


def check(
    program: Program, *, ignore: Collection[str] = (), complete: bool = False
) -> list[Diagnostic]:
    """Every finding that is not silenced, once, in the order of the files.

    With `complete`, a parameter of the root that has no value is an error, as it is in a create.
    """
    survey = survey_of(program, complete)
    found = [*survey.diagnostics, *apply_rules(survey)]
    suppression = Suppression(program.bundle.files, ignore)
    return _distinct(each for each in found if not suppression.silences(each))


def _distinct(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """A place is reached through many stacks and branches. An error there outranks a warning."""
    ranked = sorted(diagnostics, key=lambda each: (each.span, each.severity))
    errors = {(each.span, each.code) for each in ranked if each.severity == "error"}
    kept: dict[object, Diagnostic] = {}
    for each in ranked:
        if each.severity == "error" or (each.span, each.code) not in errors:
            kept.setdefault((each.span, each.code, each.message), each)
    return list(kept.values())
