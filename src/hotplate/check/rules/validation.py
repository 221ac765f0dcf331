"""What Heat refuses while it validates, although evaluating it would meet no fault."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hotplate.check.model import CheckModel, Resource
from hotplate.language.diagnostics import Diagnostic, Span, TemplateError
from hotplate.language.expressions import Expr, Whole, entries_of
from hotplate.language.functions.base import ARGUMENTS, Call
from hotplate.language.values import Value
from hotplate.tree.reader import Reader
from hotplate.tree.scope import TemplateScope


def check(model: CheckModel) -> Iterator[Diagnostic]:
    if model.met_limit:
        return
    try:
        yield from _refusals(model)
    except TemplateError as error:
        yield from error.diagnostics


def _refusals(model: CheckModel) -> Iterator[Diagnostic]:
    seen = set()
    for resource in model.resources.values():
        definition, target = resource.node.definition, resource.node.target
        if definition is None or target.fault or (target.kind and target.kind.accepts_anything):
            continue
        if (key := (definition.span, resource.branch is None)) in seen:
            continue
        seen.add(key)
        if isinstance(definition.properties, Call | Whole):
            message = "properties must be written out as a map, not computed as a whole"
            advice = "Move the function down into each property."
            yield resource.error("invalid-template", message, definition.properties.span, advice)
        elif resource.resolved.external_id is None and not resource.resolved.faults:
            for expression in (entries_of(definition.properties) or {}).values():
                yield from _with_null_attributes(resource, expression)


class _BeforeCreation(Reader):
    """Gives one value for every attribute."""

    def __init__(self, scope: TemplateScope, stand_in: Value) -> None:
        super().__init__(scope)
        self.listening = False
        self._stand_in = stand_in

    def attribute(self, resource: str, name: str, path: Sequence[Value], span: Span) -> Value:
        return self._stand_in

    def attributes(self, resource: str, span: Span) -> Value:
        return self._stand_in

    def failures(self, expression: Expr) -> list[Diagnostic]:
        faults = self.finish(expression.evaluate(self)).faults
        return [fault for fault in faults if fault.code == ARGUMENTS]


def _with_null_attributes(resource: Resource, expression: Expr) -> Iterator[Diagnostic]:
    """Heat evaluates each property once before anything exists, when every attribute is null."""
    scope = resource.node.scope
    if not expression.refers or not isinstance(scope, TemplateScope):
        return
    for fault in _BeforeCreation(scope, None).failures(expression):
        if fault in _BeforeCreation(scope, "0").failures(expression):
            yield fault.as_warning()  # null is not to blame, or not alone
            continue
        message = f"{fault.message}: while Heat validates, every attribute is null"
        advice = (
            "Let the function take null, as with coalesce() in yaql, or compute the value in"
            " an output of a nested template."
        )
        yield resource.error("null-at-validation", message, fault.span, advice)
