"""One resource of a tree in which every nested stack and every member of a group is opened."""

from __future__ import annotations

from typing import NamedTuple

from hotplate.tree.definition import Resolved
from hotplate.tree.scope import GroupScope, Node


class Expanded(NamedTuple):
    """A node with its evaluated definition."""

    node: Node
    resolved: Resolved
    certain: bool = True  # it is sure to exist
    size: int | None = None  # the number of members that a group is to have, if that is known

    @property
    def type(self) -> str:
        """The built-in type that is made. For a nested template, the name that is written."""
        return self.node.target.name if self.node.target.kind else self.node.type_name

    def sized(self) -> Expanded:
        """With the size of the group that the node has opened."""
        scope = self.node.child
        if isinstance(scope, GroupScope) and scope.members is not None:
            return self._replace(size=len(scope.members))
        return self
