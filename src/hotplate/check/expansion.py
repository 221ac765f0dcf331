"""Every resource that a new stack would have, for policies and for `render`.

`walk` looks for mistakes, so it samples large groups and visits what conditions switch off. This
opens every member, and leaves out what is off.
"""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.budget import spend
from hotplate.check.facts import TypedFacts
from hotplate.check.walk import RESOURCE_BYTES, SOME_STACK, NewGroup
from hotplate.language.program import Program
from hotplate.language.template import bind_parameters
from hotplate.language.types import STRING
from hotplate.language.values import Unknown, Value
from hotplate.tree.definition import Resolved
from hotplate.tree.expand import add_member, hold_size, open_group, open_nested, open_root
from hotplate.tree.expanded import Expanded
from hotplate.tree.masked import masked_properties
from hotplate.tree.resolve import resolve
from hotplate.tree.scope import GroupScope, Node, Scope, Tree


def expand(program: Program) -> Iterator[Expanded]:
    """Each resource after those that it depends on. Raises TemplateError at a limit."""
    given = program.environment
    values, _, _ = bind_parameters(program.root, given.parameters, given.parameter_defaults)
    tree = Tree(program, TypedFacts(), Unknown(STRING))
    tree.stops_at_limits = True
    return _resources_in(open_root(tree, SOME_STACK, values), certain=True)


def _resources_in(scope: Scope, *, certain: bool) -> Iterator[Expanded]:
    for node in scope.nodes.values():
        spend(RESOURCE_BYTES)
        resource = Expanded(node, resolve(node), certain and node.enabled is True)
        inner = _opened(resource)
        yield resource.sized()
        if inner is not None:
            is_stand_in = isinstance(inner, GroupScope) and inner.members is None
            yield from _resources_in(inner, certain=resource.certain and not is_stand_in)


def _opened(resource: Expanded) -> Scope | None:
    node = resource.node
    if node.target.group is not None:
        return _opened_group(node, resource.resolved)
    if (template := node.template) is None or not template.readable:
        return None
    may_end_recursion = not resource.certain and template.file in node.scope.within
    return None if may_end_recursion else open_nested(node, SOME_STACK)


def _opened_group(node: Node, resolved: Resolved) -> GroupScope | None:
    if resolved.opaque or resolved.faults or not node.group.typed(resolved.properties):
        return None
    if isinstance(size := node.group.size(resolved.properties), int):
        hold_size(size, node.scope, node.span)
    if layout := node.group.layout(node.address, resolved._replace(update_policy={}), NewGroup()):
        return open_group(node, SOME_STACK, layout.state, layout.names)
    # Its members are not known yet, so one stands for all.
    scope = open_group(node, SOME_STACK, {}, None)
    scope.samples = [add_member(scope, "0")]
    return scope


def tree_as_json(program: Program) -> dict[str, Value]:
    """What `render` prints. It holds no secret."""
    return {"resources": [_resource_as_json(each, program) for each in expand(program)]}


def _resource_as_json(resource: Expanded, program: Program) -> dict[str, Value]:
    node, resolved = resource.node, resource.resolved
    properties = _value_as_json(resolved.properties | masked_properties(node))
    return {
        "address": str(node.address),
        "type": resource.type,
        "properties": {"unknown": "map"} if resolved.opaque else properties,
        "file": program.bundle.display(node.span.file),
        "line": node.span.line,
        **({} if resource.certain else {"certain": False}),
    }


def _value_as_json(value: Value) -> Value:
    if isinstance(value, Unknown):
        return {"unknown": "any" if value.type.kind == "error" else value.type.kind}
    if isinstance(value, dict):
        return {key: _value_as_json(item) for key, item in value.items()}
    return list(map(_value_as_json, value)) if isinstance(value, list) else value
