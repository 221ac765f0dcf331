"""What a group remembers between operations, in its row's private data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from hotplate.language.values import Unknown, Value
from hotplate.plan.directives import Directives
from hotplate.plan.ledger import is_at_rest
from hotplate.plan.recorded import Recorded
from hotplate.store.records import DELETE, FAILED
from hotplate.store.rows import Row
from hotplate.tree.expand import count, template_scope_around
from hotplate.tree.groups import Layout, Resize
from hotplate.tree.node import Node
from hotplate.tree.reader import Reader
from hotplate.tree.scope import GroupScope


class GroupMemory:
    """Its keys: `state` is the last layout's, and `good` is the state as the operation `since`
    left it. `definition` is a digest of the members' definition, and `lagging` has the digests
    of the members that are still under another.
    """

    def __init__(
        self,
        node: Node,
        row: Row | None,
        facts: Recorded,
        directives: Directives,
        good_operation: int,
    ) -> None:
        assert node.target.group is not None and node.resolved is not None
        self._node, self._row, self._facts = node, row, facts
        self._group, self._resolved = node.target.group, node.resolved
        self._stored = stored = row.contents.private if row else {}
        self._since = good_operation
        self._good = stored.get("good" if stored.get("since") == good_operation else "state", {})
        self.state: Mapping[str, Value] = (
            self._good if directives.going_back else stored.get("state", {})
        )
        resize = directives.resize.get(str(node.address))
        self.resize = Resize(*resize) if resize else None

    def layout(self) -> Layout | None:
        node, properties = self._node, self._resolved.properties
        if self._resolved.opaque or not self._group.typed(properties):
            return None
        size = self.resize.size if self.resize else self._group.size(properties)
        if not isinstance(size, Unknown):  # before so many names are made
            count(node.scope, size, node.span)
            node.scope.tree.size -= size
        layout = self._group.layout(node, self._resolved, self)
        if layout is None or not layout.spared:
            return layout
        ledger = self._facts.ledger
        rows = ledger.children(self._row.serial if self._row else None)
        troubled = {
            row.address.name for row in rows if not all(map(is_at_rest, ledger.subtree(row)))
        }
        return layout._replace(spared=layout.spared - troubled)

    @cached_property
    def members(self) -> Sequence[str]:
        rows = self._facts.ledger.children(self._row.serial if self._row else None)
        made = [row for row in rows if row.current and not row.blank]
        made.sort(key=lambda row: (row.status != FAILED and row.action != DELETE, row.serial))
        return [row.address.name for row in made]

    @cached_property
    def _definition(self) -> str | None:
        return self._facts.ledger.digest(self._group.definition(self._resolved.properties))

    @cached_property
    def _lagging(self) -> dict[str, str | None]:
        lagging, others = self._stored.get("lagging", {}), self._stored.get("definition")
        digests = {name: lagging.get(name, others) for name in self.members}
        return {name: digest for name, digest in digests.items() if digest != self._definition}

    def outdated(self) -> set[str]:
        return set(self._lagging)

    def references(self) -> Mapping[str, str]:
        node = self._node
        as_it_was = Node(node.scope, node.name, node.type_name, node.definition)
        facts = node.scope.tree.facts
        assert isinstance(facts, Recorded) and self._row is not None
        facts.chosen[as_it_was] = self._row
        scope = facts.scope_of(as_it_was)
        if not isinstance(scope, GroupScope):
            return {}
        reader = Reader(template_scope_around(node))
        references = {name: reader.reference_of(member) for name, member in scope.nodes.items()}
        return {each: name for name, each in references.items() if isinstance(each, str)}

    def after(self, layout: Layout, renewed: Iterable[str] = ()) -> dict[str, Value]:
        """The private data to store, once these members too have the new definition."""
        for name in renewed:
            self._lagging.pop(name, None)
        return {
            "state": layout.state,
            "good": self._good,
            "since": self._since,
            "definition": self._definition,
            "lagging": dict(self._lagging),
        }
