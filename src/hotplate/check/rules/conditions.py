"""Comparisons whose result no parameter's value can change."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.check.model import CheckModel
from hotplate.language.constraints import AllowedValues
from hotplate.language.diagnostics import Diagnostic, warning
from hotplate.language.expressions import Expr
from hotplate.language.functions.base import Call
from hotplate.language.functions.conditions import And, Contains, Equals
from hotplate.language.parameters import LIST_PARAMETER, Parameter
from hotplate.language.spelling import choices
from hotplate.language.template import Template
from hotplate.language.types import kind_of
from hotplate.language.values import show


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for template, call in model.calls():
        if isinstance(call, And):
            yield from _with_its_opposite(call)
        if not isinstance(call, Equals | Contains):
            continue
        if call.args.constant:
            yield from _between_constants(call, template)
        elif isinstance(call, Equals):
            one, other = call.sides
            if one.node.value == other.node.value:
                message = f"{call.name} compares a value with itself, so it is always true"
                yield warning("constant-condition", message, call.span)
            yield from _against_its_values(model, call, one, other, template)
            yield from _against_its_values(model, call, other, one, template)
        elif isinstance(call.wanted.node.value, int | float):
            listed = _parameter_read(call.among, template)
            if listed is not None and listed.type == LIST_PARAMETER:
                message = f"the items of {listed.name!r} are strings, so {call.name} is never true"
                yield warning("never-equal", message, call.span, "Put what it looks for in quotes.")


def _with_its_opposite(call: And) -> Iterator[Diagnostic]:
    operands = call.args.node.value
    if any({"not": each} in operands for each in operands):
        message = f"{call.name} is given a condition and its opposite, so it never changes"
        yield warning("constant-condition", message, call.span)


def _parameter_read(expr: Expr, template: Template) -> Parameter | None:
    if isinstance(expr, Call) and expr.name in ("get_param", "Ref"):
        return template.parameters.get(str(expr.args.node.value))
    return None


def _between_constants(call: Call, template: Template) -> Iterator[Diagnostic]:
    sides = call.args.node.value
    if name := next((each for each in template.parameters if each in sides), None):
        message = f"{call.name} is given the text {name!r}, not the parameter, so it never changes"
        yield warning("constant-condition", message, call.span, f"Write {{get_param: {name}}}.")
    elif not any(isinstance(each, dict) for each in sides):  # a misspelt call is reported as such
        message = f"{call.name} reads no parameter, so it never changes"
        yield warning("constant-condition", message, call.span, "Read one with get_param.")


def _is_given_a_boolean(model: CheckModel, template: Template, parameter: Parameter) -> bool:
    given = (scope.parameters.get(parameter.name) for scope in model.instances(template))
    return isinstance(parameter.default, bool) or any(each in ("True", "False") for each in given)


def _against_its_values(
    model: CheckModel, call: Call, read: Expr, fixed: Expr, template: Template
) -> Iterator[Diagnostic]:
    parameter, value = _parameter_read(read, template), fixed.node.value
    if parameter is None or parameter.hidden or kind_of(value) != parameter.type:
        return
    if value in ("true", "false") and _is_given_a_boolean(model, template, parameter):
        message = f"{parameter.name!r} is a string, in which a bare {value} is {value.title()!r}"
        yield warning("never-equal", message, call.span, "Make the parameter a boolean.")
    for constraint in parameter.constraints:
        if isinstance(constraint, AllowedValues) and constraint.violation(value):
            message = f"{parameter.name!r} may never be {show(value)}, so this is never true"
            advice = choices(str(value), map(str, constraint.allowed))
            yield warning("constant-condition", message, call.span, advice)
