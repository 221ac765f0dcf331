"""What a group remembers between operations, in its row's private data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from hotplate.language.values import Unknown, Value
from hotplate.plan.stack_state import StackState, is_at_rest
from hotplate.plan.state_values import StateValues
from hotplate.state.options import PlanOptions
from hotplate.state.records import DELETE, FAILED
from hotplate.state.resources import ResourceState
from hotplate.tree.expand import count, template_scope_around
from hotplate.tree.groups import GROUP_KINDS, Layout, Resize
from hotplate.tree.groups.layout import EXACT
from hotplate.tree.reader import Reader
from hotplate.tree.scope import GroupScope, Node

SCALABLE = (
    "OS::Heat::ResourceGroup",
    "OS::Heat::AutoScalingGroup",
    "AWS::AutoScaling::AutoScalingGroup",
)


def groups_of(state: StackState) -> dict[str, Mapping[str, Value]]:
    """By address, what each group remembers that its template does not say."""
    return _remembered(state, lambda stored: stored.get("state"))


def groups_left_by(state: StackState, operation: int) -> dict[str, Mapping[str, Value]]:
    """The same, as a good operation left it. In format 0002 only the groups' rows knew that."""
    return _remembered(
        state, lambda stored: stored.get("good" if stored.get("since") == operation else "state")
    )


def _remembered(
    state: StackState, state_in: Callable[[Mapping[str, Value]], Value]
) -> dict[str, Mapping[str, Value]]:
    found: dict[str, Mapping[str, Value]] = {}
    for row in state.rows.values():
        if (
            row.nests
            and (kind := GROUP_KINDS.get(row.canonical_type))
            and not state.is_superseded(row)
        ):
            group = state_in(row.contents.private)
            if group and (kept := kind.remembered(group)) is not None:
                found[str(row.address)] = kept
    return found


class GroupState:
    """What one group is now, and what an operation's options want of it.

    The keys of its row's private data: `state` is the last layout's. `definition` is a digest of
    the members' definition, and `lagging` has the digests of the members still under another.
    """

    def __init__(
        self, node: Node, row: ResourceState | None, facts: StateValues, options: PlanOptions
    ):
        assert node.target.group is not None and node.resolved is not None
        self._node, self._row, self._facts = node, row, facts
        self._group, self._resolved = node.target.group, node.resolved
        self._stored = row.contents.private if row else {}
        self.state: Mapping[str, Value] = self._stored.get("state", {})
        if (earlier := options.earlier) and (then := earlier.groups.get(str(node.address))):
            self._go_back(then, exact=earlier.exact)
        resize = options.resize.get(str(node.address))
        self.resize = Resize(*resize) if resize else None
        self._is_steady = str(node.address) in options.steady

    def _go_back(self, then: Mapping[str, Value], *, exact: bool) -> None:
        if exact or self._row is None:
            named = max(self.state.get("named", 0), then.get("named", 0))  # no name is used twice
            self.state = {**self.state, **then, "named": named, EXACT: True}
        elif self._size_changes(self._row):
            # Otherwise a size from `scale` lasts, as it does through any update.
            kept = {key: then[key] for key in ("override", "members") if key in then}
            self.state = {**self.state, **kept}

    def _size_changes(self, row: ResourceState) -> bool:
        new = self._resolved
        if new.opaque or not row.contents.properties:
            return True
        return bool(self._group.basis(row.contents.properties) != self._group.basis(new.properties))

    def layout(self) -> Layout | None:
        node, properties = self._node, self._resolved.properties
        if self._resolved.opaque or not self._group.typed(properties):
            return None
        size = self.resize.size if self.resize else self._group.size(properties)
        if not isinstance(size, Unknown):  # before so many names are made
            count(node.scope, size, node.span)
            node.scope.tree.size -= size
        layout = self._group.layout(node.address, self._resolved, self)
        if layout is None or not layout.spared:
            return layout
        state = self._facts.state
        rows = state.children(self._row.serial if self._row else None)
        troubled = {
            row.address.name for row in rows if not all(map(is_at_rest, state.subtree(row)))
        }
        return layout._replace(spared=layout.spared - troubled)

    @cached_property
    def members(self) -> Sequence[str]:
        rows = self._facts.state.children(self._row.serial if self._row else None)
        made = [row for row in rows if row.current and not row.blank]
        wanted = {*self.state.get("members", ())}

        def claim_to_stay(row: ResourceState) -> tuple[bool, bool, int]:
            is_sound = row.status != FAILED and row.action != DELETE
            return row.address.name in wanted, is_sound, row.serial

        return [row.address.name for row in sorted(made, key=claim_to_stay)]

    @cached_property
    def _definition(self) -> str | None:
        return self._facts.state.digest(self._group.definition(self._resolved.properties))

    @cached_property
    def _lagging(self) -> dict[str, str | None]:
        if self._is_steady:
            return {}
        lagging, others = self._stored.get("lagging", {}), self._stored.get("definition")
        digests = {name: lagging.get(name, others) for name in self.members}
        return {name: digest for name, digest in digests.items() if digest != self._definition}

    def outdated(self) -> set[str]:
        return set(self._lagging)

    def references(self) -> Mapping[str, str]:
        node = self._node
        as_it_was = Node(node.scope, node.name, node.type_name, node.definition)
        facts = node.scope.tree.facts
        assert isinstance(facts, StateValues) and self._row is not None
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
            "definition": self._definition,
            "lagging": dict(self._lagging),
        }
