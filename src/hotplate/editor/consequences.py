"""What a change would do to a stack that exists, in the drivers' own judgement."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.drivers.base import Driver, Effect
from hotplate.editor.context import Context
from hotplate.language.template import Template
from hotplate.language.values import Unknown
from hotplate.plan.stack_state import driver_of_type
from hotplate.tree.scope import Node

_NAMED = 8
_VERBS = {  # the harshest first
    Effect.REFUSE: "is refused by {}",
    Effect.REPLACE: "replaces {}",
    Effect.REBUILD: "rebuilds {}, which loses its contents",
    Effect.UPDATE: "updates {} in place",
}


def _effect(node: Node, name: str) -> Effect:
    """Other properties may have a say: a server's `image_update_policy`, for one."""
    kind = node.kind
    given = node.resolved.properties if node.resolved else {}
    driver = driver_of_type(kind.name) or Driver()
    return driver.effect(kind, name, given, {**given, name: Unknown()})


def of_property(node: Node, name: str) -> str:
    return f"A change {_VERBS[_effect(node, name)].format('the resource')}."


def of_parameter(context: Context, template: Template, name: str) -> Iterator[str]:
    """On the resources that it flows into, at any depth. It does not follow what those change."""
    if template.parameters[name].immutable:
        yield "It is immutable: a change is refused."
        return
    harshest: dict[str, Effect] = {}
    for resource in context.model_from(template).made:
        node, resolved = resource.node, resource.resolved
        passed_on = node.target.group.properties_path[:1] if node.target.group else ()
        fed = (key for key in resolved.properties if name in resolved.trace_at((key,)))
        if effects := [_effect(node, key) for key in fed if key not in passed_on]:
            harshest[_label(node)] = max(effects, key=lambda each: each.value)
    for effect, verb in _VERBS.items():
        if labels := [label for label, each in harshest.items() if each is effect]:
            rest = f" and {len(labels) - _NAMED} more" if len(labels) > _NAMED else ""
            yield f"A change {verb.format(', '.join(labels[:_NAMED]) + rest)}."


def _label(node: Node) -> str:
    """Its address, with a star for the members of a group."""
    own = node.name if node.definition else "*"
    return own if node.scope.owner is None else f"{_label(node.scope.owner)}/{own}"
