"""Finds what is wrong with a stack's templates, with no cloud. docs/checking.md is its manual.

`walk` expands the tree and meets the faults that a deployment would. The modules of `rules` then
read its model for the mistakes that evaluation lets pass. `security` holds the rules that must be
selected, and `judging` holds every resource to a team's own `policies`.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from hotplate.check.advice import advised
from hotplate.check.cloud_objects import CloudName
from hotplate.check.findings import Finding, distinct, merged, present
from hotplate.check.formats import FORMATS, as_json, render, summary
from hotplate.check.model import CheckModel
from hotplate.check.policies import NO_RULESET, Policy, Ruleset
from hotplate.check.rules import apply_rules
from hotplate.check.scrubbing import scrubbed
from hotplate.check.suppression import Suppression
from hotplate.check.walk import model_of
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.language.program import Program

__all__ = [
    "FORMATS",
    "CloudName",
    "Finding",
    "Ruleset",
    "as_json",
    "check",
    "check_model",
    "merged",
    "present",
    "render",
    "summary",
]


class Report(NamedTuple):
    findings: list[Diagnostic]
    undecided: int = 0  # how many assertions of policies depend on values that are not known yet


def check(
    program: Program,
    *,
    ignore: Collection[str] = (),
    complete: bool = False,
    ruleset: Ruleset = NO_RULESET,
) -> list[Diagnostic]:
    """Every finding that is not silenced, once, in the order of the files.

    With `complete`, a parameter of the root that has no value is an error, as it is in a create.
    """
    return check_model(model_of(program, complete), ignore, ruleset).findings


def check_model(
    model: CheckModel, ignore: Collection[str], ruleset: Ruleset, others: Iterable[Diagnostic] = ()
) -> Report:
    """The findings of a walk, of the rules and of policies. `others` come from elsewhere."""
    suppression = Suppression(model.program.bundle.files, ignore)
    policies = ruleset.policies(model.program.limits)
    found = [*apply_rules(model), *others]
    if "security" in ruleset.select:
        from hotplate.check import security

        found += security.check(model)
    found = list(advised(model, dict.fromkeys([*model.diagnostics, *found])))
    found += suppression.mistakes({each.code for each in policies})
    found = [each for each in found if not suppression.silences(each)]
    violations, undecided = _judged(model.program, policies) if policies else Report([])
    return Report(scrubbed(model, distinct([*found, *violations])), undecided)


def _judged(program: Program, policies: Sequence[Policy]) -> Report:
    from hotplate.check.expansion import expand
    from hotplate.check.judging import Judge  # it loads yaql

    judge = Judge(policies, program.limits)
    try:
        return Report(judge.findings(expand(program)), judge.undecided)
    except TemplateError as error:  # a limit
        return Report(list(error.diagnostics))
