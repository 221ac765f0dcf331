"""What Heat refuses while it validates, although evaluating it would meet no fault."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hotplate.check.survey import Resource, Survey
from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.language.expressions import Expr, Whole, entries_of
from hotplate.language.functions.base import ARGUMENTS, Call
from hotplate.language.values import Value
from hotplate.tree.reader import Reader
from hotplate.tree.scope import TemplateScope


def check(survey: Survey) -> Iterator[Diagnostic]:
    seen = set()
    for resource in survey.resources.values():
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
    """Heat evaluates each property once before anything exists, when every attribute is null."""

    def attribute(self, resource: str, name: str, path: Sequence[Value], span: Span) -> Value:
        return None

    def attributes(self, resource: str, span: Span) -> Value:
        return None


def _with_null_attributes(resource: Resource, expression: Expr) -> Iterator[Diagnostic]:
    scope = resource.node.scope
    if not expression.refers or not isinstance(scope, TemplateScope):
        return
    reader = _BeforeCreation(scope)
    reader.listening = False
    expression.evaluate(reader)
    for fault in reader.faults:
        if fault.code == ARGUMENTS:
            message = f"{fault.message}: while Heat validates, every attribute is null"
            advice = (
                "Let the function take null, as with coalesce() in yaql, or compute the value in"
                " an output of a nested template."
            )
            yield resource.error("null-at-validation", message, fault.span, advice)
