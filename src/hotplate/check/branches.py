"""A second view of a scope, in which every condition could go either way."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.language.expressions import Expr
from hotplate.language.functions.base import Call
from hotplate.language.functions.conditions import If
from hotplate.language.template import Template
from hotplate.language.types import BOOLEAN
from hotplate.language.values import Unknown, Value
from hotplate.tree.expand import link
from hotplate.tree.reader import Reader
from hotplate.tree.scope import Evaluated, Node, TemplateScope
from hotplate.tree.trace import NOTHING


def with_all_on(scope: TemplateScope, choices: Iterable[If]) -> TemplateScope:
    """It shares the scope's nodes, and has new ones for the resources that are off.

    A branch is often off because a parameter is empty, and would get a real value once it is on.
    So empty parameters are unknown here, as are those that conditions read.
    """
    template = scope.template
    view = TemplateScope(scope.tree, scope.owner, scope.identity, template)
    deciding = {name for test in _tests(template, choices) for name in _parameters_in(test)}
    for name, value in scope.parameters.items():
        is_open = name in deciding or not value
        view.parameters[name] = Unknown(template.parameters[name].value_type) if is_open else value
    view.parameter_traces = scope.parameter_traces
    view.conditions = dict.fromkeys(template.conditions, Evaluated(Unknown(BOOLEAN), NOTHING))
    view.nodes = {
        name: scope.nodes.get(name) or Node(view, name, definition.type, definition)
        for name, definition in template.resources.items()
    }
    if len(view.nodes) > len(scope.nodes):
        link(view)
        # Resources under opposite conditions never meet, so a cycle here may be none.
        view.faults = [fault for fault in view.faults if fault.code != "cycle"]
    return view


def faults_of(view: TemplateScope, expression: Expr) -> Sequence[Diagnostic]:
    reader = _Hopeful(view)
    return reader.finish(expression.evaluate(reader)).faults


class _Hopeful(Reader):
    """Siblings were walked as conditions stand, so what they lack may come with the branch."""

    def attribute(self, resource: str, name: str, path: Sequence[Value], span: Span) -> Value:
        earlier = len(self.warnings)
        value = super().attribute(resource, name, path, span)
        if value is None and self.scope.nodes[resource].target.template is not None:
            del self.warnings[earlier:]
        return Unknown() if value is None else value


def _tests(template: Template, choices: Iterable[If]) -> Iterator[Expr]:
    yield from template.conditions.values()
    yield from (choice.condition for choice in choices)
    yield from (each.condition for each in template.resources.values() if each.condition)
    yield from (each.condition for each in template.outputs.values() if each.condition)


def _parameters_in(expr: Expr) -> Iterator[Value]:
    if isinstance(expr, Call) and expr.name in ("get_param", "Ref"):
        named = expr.args.part(0) or expr.args
        if isinstance(named.node.value, str):
            yield named.node.value
    for child in expr.children():
        if not child.constant:
            yield from _parameters_in(child)
