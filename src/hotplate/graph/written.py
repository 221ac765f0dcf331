"""The picture of a template, as check expands it."""

from __future__ import annotations

from hotplate.check.walk import model_of
from hotplate.graph.picture import Box
from hotplate.language.diagnostics import TemplateError
from hotplate.language.program import Program
from hotplate.state.records import STACK_TYPE
from hotplate.tree.scope import GroupScope, Node, Scope


def picture_of_template(program: Program) -> Box:
    """A template with mistakes is drawn too, since a picture helps to find them."""
    reader = model_of(program, complete=False)
    if not program.root.readable or not reader.scopes:
        raise TemplateError(reader.diagnostics)
    name = program.bundle.display(program.root.file)
    return Box(name, STACK_TYPE, inside=_boxes(reader.scopes[0]))


def _boxes(scope: Scope) -> list[Box]:
    return [
        Box(
            name,
            node.type_name,
            after=scope.dependencies[name],
            inside=None if node.child is None else _boxes(node.child),
            group=node.target.group is not None,
            note=_note(node),
        )
        for name, node in scope.nodes.items()
    ]


def _note(node: Node) -> str:
    if node.enabled is not True:
        return "if its condition holds"
    group, scope = node.target.group, node.child
    if group is None or node.resolved is None or not isinstance(scope, GroupScope):
        return ""
    size = group.size(node.resolved.properties)
    if size == len(scope.nodes):
        return ""
    return f"samples of {size:,} members" if isinstance(size, int) else "size not known yet"
