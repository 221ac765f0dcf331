"""Chains of conditions that are too long to evaluate.

The walk does not meet these. It takes conditions in the order of the file and remembers each, while
a deployment starts from the one that it needs and recurses through all the others.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from hotplate.check.model import CheckModel
from hotplate.language.diagnostics import Diagnostic, over_limit
from hotplate.language.expressions import Expr
from hotplate.language.functions.conditions import Condition
from hotplate.language.template import Template


def check(model: CheckModel) -> Iterator[Diagnostic]:
    limits = model.program.limits
    for template in () if model.met_limit else model.templates.values():
        if not template.conditions:
            continue
        depths = _depths(template)
        deep = (expr for expr, depth in depths.items() if depth > limits.document_depth)
        if (first := next(deep, None)) is not None:
            what = "conditions refer to each other too deeply"
            yield over_limit(what, "document_depth", limits, first.span)


def _depths(template: Template) -> dict[Expr, int]:
    """How deep each expression is, with every condition's name replaced by its definition."""
    depths: dict[Expr, int] = {}
    entered = set()
    pending = list(template.fields())
    while pending:
        expr = pending[-1]
        parts = _parts(expr, template.conditions)
        if expr in entered:
            pending.pop()
            below = max((depths.get(part, 0) for part in parts), default=0)
            # A condition around an expression is no level of its own, but a name is one.
            is_level = not isinstance(expr, Condition) or isinstance(expr.node.value, str)
            depths.setdefault(expr, below + is_level)
        else:
            entered.add(expr)
            pending += (part for part in parts if part not in entered)
    return depths


def _parts(expr: Expr, conditions: Mapping[str, Expr]) -> list[Expr]:
    if isinstance(expr, Condition) and isinstance(name := expr.node.value, str):
        return [conditions[name]] if name in conditions else []
    return [part for part in (*expr.children(), *expr.conditions()) if not part.constant]
