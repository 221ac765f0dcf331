"""Who waits for whom, by the edges that templates state."""

from __future__ import annotations

from hotplate.tree.graph import reachable
from hotplate.tree.scope import Node


def parting(one: Node, other: Node) -> tuple[Node, Node] | None:
    """The two siblings that are, or hold, these nodes. None if one holds the other."""
    pairs = zip(_lineage(one), _lineage(other), strict=False)
    return next(((mine, theirs) for mine, theirs in pairs if mine.name != theirs.name), None)


def awaited_by(node: Node) -> set[str]:
    """The node's name, and those of the siblings that it waits for at any remove."""
    dependencies = node.scope.dependencies
    return reachable([node.name], lambda name: dependencies.get(name, ()))


def waits_for(one: Node, other: Node) -> bool:
    siblings = parting(one, other)
    return siblings is not None and siblings[1].name in awaited_by(siblings[0])


def _lineage(node: Node) -> list[Node]:
    return [*_lineage(node.scope.owner), node] if node.scope.owner else [node]
