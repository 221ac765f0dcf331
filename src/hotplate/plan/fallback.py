"""Tells which of a plan's losses follow from parameters that were not given again.

No trace can say that, since a parameter may act through a condition, a count or an unknown. So the
plan is compared with the one in which those parameters keep their values.
"""

from __future__ import annotations

import json

from hotplate.language.bundle import Bundle
from hotplate.language.program import Program
from hotplate.language.values import Value
from hotplate.plan.changes import Change, Plan

_KEPT = "<values that were given before>"


def given_values(program: Program) -> dict[str, Value]:
    sections = program.environment.parameter_defaults, program.environment.parameters
    return {name: value for each in sections for name, value in each.items() if value is not None}


def with_nothing_forgotten(previous: Program, program: Program) -> Bundle | None:
    """The new bundle, with each value that only the previous one gives. None if there is none."""
    before, now = previous.environment, program.environment
    given = given_values(program)
    parameters = {
        name: value
        for name, value in before.parameters.items()
        if name in program.root.parameters and now.parameters.get(name) is None
        if value is not None and name not in given
    }
    defaults = {
        name: value
        for name, value in before.parameter_defaults.items()
        if now.parameter_defaults.get(name) is None and program.declared_type(name)
        if value is not None
    }
    if not parameters and not defaults:
        return None
    bundle = program.bundle
    return bundle._replace(
        files={**bundle.files, _KEPT: json.dumps({"parameter_defaults": defaults})},
        environments=(_KEPT, *bundle.environments),
        parameters={**bundle.parameters, **parameters},
    )


def marking_fallbacks(plan: Plan, otherwise: Plan | None) -> Plan:
    """`otherwise` is the plan with nothing forgotten, or None if those values no longer fit."""

    def fate(change: Change) -> tuple[object, ...]:
        return change.serial, change.action, change.certain, change.retained

    anyway = {*map(fate, otherwise.changes)} if otherwise else set()
    changes = [
        each._replace(from_fallback=each.serial is not None and fate(each) not in anyway)
        for each in plan.changes
    ]
    return plan._replace(changes=changes)
