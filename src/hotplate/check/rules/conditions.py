"""Comparisons whose result no parameter's value can change."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.check.survey import Survey, warning
from hotplate.language.constraints import AllowedValues
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.expressions import Expr
from hotplate.language.functions.base import Call
from hotplate.language.functions.conditions import Contains, Equals
from hotplate.language.spelling import choices
from hotplate.language.template import Template
from hotplate.language.types import kind_of
from hotplate.language.values import show


def check(survey: Survey) -> Iterator[Diagnostic]:
    for template, call in survey.calls():
        if not isinstance(call, Equals | Contains):
            continue
        if call.args.constant:
            yield from _between_constants(call, template)
        elif isinstance(call, Equals):
            one, other = call.sides
            yield from _against_allowed_values(call, one, other, template)
            yield from _against_allowed_values(call, other, one, template)


def _between_constants(call: Call, template: Template) -> Iterator[Diagnostic]:
    sides = call.args.node.value
    if name := next((each for each in template.parameters if each in sides), None):
        message = f"{call.name} is given the text {name!r}, not the parameter, so it never changes"
        yield warning("constant-condition", message, call.span, f"Write {{get_param: {name}}}.")


def _against_allowed_values(
    call: Call, read: Expr, fixed: Expr, template: Template
) -> Iterator[Diagnostic]:
    if not (isinstance(read, Call) and read.name in ("get_param", "Ref") and fixed.constant):
        return
    parameter, value = template.parameters.get(str(read.args.node.value)), fixed.node.value
    if parameter is None or parameter.hidden or kind_of(value) != parameter.type:
        return
    for constraint in parameter.constraints:
        if isinstance(constraint, AllowedValues) and constraint.violation(value):
            message = f"{parameter.name!r} may never be {show(value)}, so this is never true"
            advice = choices(str(value), map(str, constraint.allowed))
            yield warning("constant-condition", message, call.span, advice)
