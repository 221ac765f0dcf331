"""What can follow a resource's name in `get_attr`, through nested templates and groups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hotplate.editor import vocabulary
from hotplate.editor.vocabulary import Symbol
from hotplate.language.types import describe, type_of
from hotplate.language.values import Value
from hotplate.tree.expand import template_scope_around
from hotplate.tree.reader import Reader
from hotplate.tree.scope import Node, TemplateScope

_ONE_INSIDE = "resource."


def member_of(node: Node, name: str = "") -> Node | None:
    """The named member of a group, or else any: check opens only a few."""
    members = node.child.nodes if node.child and node.target.group else {}
    return members.get(name) or next(iter(members.values()), None)


def attributes_of(node: Node, path: Sequence[Value], word: str = "") -> Iterator[Symbol]:
    """`path` is what stands between the resource's name and the cursor, which is in `word`."""
    if word.startswith(_ONE_INSIDE) and not path:
        yield from _dotted(node, word)
    reader = Reader(template_scope_around(node))
    for each in _named(node, path):
        value = reader.ask(node, [*path, each.name], node.span)
        yield each if reader.faults else each.typed(value)
        reader.faults.clear()


def _named(node: Node, path: Sequence[Value]) -> Iterator[Symbol]:
    group, kind, member = node.target.group, node.target.kind, member_of(node)
    if not path:
        if isinstance(node.child, TemplateScope):
            yield from vocabulary.outputs(node.child)
        elif kind is not None:
            yield from vocabulary.attributes(kind)
        # An autoscaling group alone does not pass other names on to its members.
        if group and member and "outputs" not in group.need_a_path:
            yield from _named(member, ())
    elif group and member and path[0] in group.need_a_path:
        yield from _named(member, path[1:])
    elif str(path[0]).startswith(_ONE_INSIDE):
        _, name, *rest = str(path[0]).split(".", 2)
        if inner := _inside(node, name):
            yield from _named(inner, [*rest, *path[1:]])
    elif group and member and kind and path[0] not in kind.attributes:
        yield from _named(member, path)
    else:
        yield from keys_of(Reader(template_scope_around(node)).ask(node, path, node.span))


def _inside(node: Node, name: str) -> Node | None:
    if isinstance(node.child, TemplateScope):
        return node.child.nodes.get(name)
    return member_of(node, name)


def _dotted(node: Node, word: str) -> Iterator[Symbol]:
    """`resource.NAME` and `resource.NAME.ATTRIBUTE`, which are one word each."""
    _, name, *rest = word.split(".", 2)
    if not rest:
        for inner in node.child.nodes.values() if node.child else ():
            yield Symbol(_ONE_INSIDE + inner.name, "resource", inner.type_name, span=inner.span)
    elif found := _inside(node, name):
        for each in attributes_of(found, (), rest[0]):
            yield each._replace(name=f"{_ONE_INSIDE}{name}.{each.name}")


def keys_of(value: Value) -> Iterator[Symbol]:
    for key, of in (type_of(value).keys or {}).items():
        yield Symbol(str(key), "attribute", describe(of))
