"""What a stack's outputs will be after a plan, for the stacks that read them."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Set

from hotplate.address import Address
from hotplate.language.values import Unknown, Value
from hotplate.plan.changes import PlannedOutput
from hotplate.tree.reader import output
from hotplate.tree.scope import Scope, TemplateScope
from hotplate.tree.trace import Mark, addresses_among


def planned_outputs(
    root: TemplateScope,
    names: Iterable[str],
    parameters: Container[str],
    resources: Set[Address],
    renewed: Container[Address | None],
) -> dict[str, PlannedOutput]:
    """Those of the outputs that the template has. `parameters` and `resources` change."""
    for scope in _opened(root):
        scope.outputs.clear()  # they were evaluated for properties, which see older attributes
    found = {}
    for name in (each for each in names if each in root.template.outputs):
        value, trace, faults = output(root, name)
        found[name] = PlannedOutput(
            None if faults else _marking_new(value, renewed),
            Mark.SECRET in trace,
            faults[0].text if faults else "",
            sorted(each for each in trace if isinstance(each, str) and each in parameters),
            addresses_among(trace, resources),
        )
    return found


def _opened(scope: Scope) -> Iterator[TemplateScope]:
    if isinstance(scope, TemplateScope):
        yield scope
    for node in scope.nodes.values():
        if node.child is not None:
            yield from _opened(node.child)


def _marking_new(value: Value, renewed: Container[Address | None]) -> Value:
    """The value, in which each reference to a new object says so itself."""
    if isinstance(value, dict):
        return {key: _marking_new(item, renewed) for key, item in value.items()}
    if isinstance(value, list):
        return [_marking_new(item, renewed) for item in value]
    if isinstance(value, Unknown) and value.origin in renewed:
        return Unknown(value.type, value.origin, is_new=True)
    return value
