"""The picture of a stack, from its rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from hotplate.address import Address
from hotplate.engine.reading.reader import load_state
from hotplate.errors import HotplateError
from hotplate.graph.picture import Box
from hotplate.language.program import Program
from hotplate.limits import Limits
from hotplate.plan.stack_state import StackState
from hotplate.plan.state_values import AttributeCache, StateValues, root_parameters
from hotplate.state.records import INIT, STACK_TYPE, Stack
from hotplate.state.resources import ROOT_SERIAL, ResourceState
from hotplate.store.store import Store
from hotplate.tree.expand import open_root
from hotplate.tree.groups import GROUP_KINDS
from hotplate.tree.scope import Identity, Node, Scope, Tree


def picture_of_stack(
    store: Store, stack: Stack, limits: Limits, state: StackState | None = None
) -> Box:
    """The stack as it is stored or, with a `state`, as that has it."""
    inside = _Painter(store, stack, limits, state or load_state(store, stack)).boxes(None)
    return Box(stack.name, STACK_TYPE, stack.state, inside=inside)


class Definitions:
    """Finds where a revision defines the resources of a stack."""

    def __init__(self, stack: Stack, program: Program, state: StackState) -> None:
        self._facts = StateValues(state, AttributeCache())
        tree = Tree(program, self._facts, stack.project_id)
        self._root = open_root(tree, Identity(stack.id, stack.name), root_parameters(program))

    def scope_at(self, address: Address) -> Scope | None:
        if not address:
            return self._root
        node = self.node_at(address)
        found = self._facts.scope_of(node) if node and node.target.nests else None
        return found if isinstance(found, Scope) else None

    def node_at(self, address: Address) -> Node | None:
        scope = self.scope_at(address.parent)
        return scope.nodes.get(address.name) if scope else None


class _Painter:
    def __init__(self, store: Store, stack: Stack, limits: Limits, state: StackState) -> None:
        self._store, self._stack, self._limits = store, stack, limits
        self._state = state
        self._written: dict[tuple[str, ...], Mapping[str, Sequence[str]]] = {}

    def boxes(self, owner: ResourceState | None) -> list[Box]:
        slots = self._state.slots(owner.serial if owner else ROOT_SERIAL)
        rows = [next((row for row in slot if row.current), slot[-1]) for slot in slots.values()]
        if owner is not None and owner.canonical_type in GROUP_KINDS:
            rows.sort(key=lambda row: (len(row.address.name), row.address.name))
        unvisited = any(row.action == INIT for row in rows)
        written = self._written_edges(owner, rows) if unvisited else {}
        boxes = []
        for row in rows:
            name = row.address.name
            after = {*self._required(row)}
            if row.action == INIT:
                after.update(written.get(name, ()), self._implicit_edges.get(str(row.address), ()))
            boxes.append(
                Box(
                    name,
                    row.type,
                    row.state,
                    sorted(each for each in after if each in slots and each != name),
                    self.boxes(row) if row.nests else None,
                    row.canonical_type in GROUP_KINDS,
                    row.waiting is not None,
                    "old one not yet deleted" if len(slots[name]) > 1 else "",
                    self._stack.protection.covers(row.address),
                )
            )
        return boxes

    def _required(self, row: ResourceState) -> list[str]:
        """An edge that crosses scopes is drawn between the resources that hold them."""
        required = (self._state.rows.get(serial) for serial in row.requires)
        return [each.address.name for each in required if each and each.parent == row.parent]

    def _written_edges(
        self, owner: ResourceState | None, rows: list[ResourceState]
    ) -> Mapping[str, Sequence[str]]:
        """A row has no edges until its turn comes. Scopes that look alike are opened once."""
        likeness = (owner.type if owner else "", *(row.address.name for row in rows))
        if likeness not in self._written:
            try:
                scope = self._definitions.scope_at(rows[0].address.parent)
            except HotplateError:  # the key is missing, or the revision is past a limit
                scope = None
            self._written[likeness] = scope.dependencies if scope else {}
        return self._written[likeness]

    @cached_property
    def _definitions(self) -> Definitions:
        bundle = self._store.bundle(self._stack.id, self._stack.revision)
        return Definitions(self._stack, Program(bundle, self._limits), self._state)

    @cached_property
    def _implicit_edges(self) -> Mapping[str, Sequence[str]]:
        latest = self._store.operations(self._stack.id, since=self._stack.operation)[0]
        return latest.options.also_after
