"""The operation that makes rows for resources that Heat has made. It only reads the cloud."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hotplate.address import Address
from hotplate.drivers.base import HeatRecord, ResourceError
from hotplate.engine.context import OperationContext
from hotplate.engine.operations.steps import Applier
from hotplate.engine.operations.walker import Walker
from hotplate.engine.reading.outputs import recorded_root
from hotplate.engine.runtime.writer import FOUNDING
from hotplate.engine.signaling.refresh import refresh_outputs
from hotplate.plan.group_state import GroupState
from hotplate.plan.planner import Goal, make_plan
from hotplate.plan.state_values import Stale, identity_of, root_parameters
from hotplate.state.forms import Form
from hotplate.state.options import PlanOptions
from hotplate.state.records import ADOPT, CHECK, FAILED
from hotplate.state.resources import ROOT_SERIAL, ResourceState
from hotplate.store.store import Store
from hotplate.tree.expand import open_group, open_nested
from hotplate.tree.groups import Layout
from hotplate.tree.scope import Node, Scope


class Entry(Form, array_like=True):
    """One resource as Heat has it. For a nested stack, `id` and `name` are that stack's.

    The stored form is a list, in this order.
    """

    type: str = ""
    id: str | None = None
    name: str | None = None  # the generated one, where it is known
    members: list[str] | None = None  # the resources in it, if it is a stack
    data: Mapping[Any, Any] = {}
    metadata: Mapping[Any, Any] = {}
    state: str = ""
    details: Mapping[str, Any] = {}

    @property
    def exists(self) -> bool:
        """Heat gives no id to some resources, such as a wait condition."""
        return self.id is not None or (
            self.state.endswith("_COMPLETE") and "INIT" not in self.state
        )

    @property
    def heat_record(self) -> HeatRecord:
        return HeatRecord(self.data, self.metadata, self.details)


def sealed(store: Store, stack_id: str, entries: Mapping[str, Entry]) -> str:
    """The entries, encrypted, as text for the operation's options, which are not."""
    plain = {address: entry.dump() for address, entry in entries.items()}
    return b64encode(store.vault.key.seal(plain, stack_id)).decode()


def unsealed(store: Store, stack_id: str, options: PlanOptions) -> dict[str, Entry]:
    """The entries that an adoption was given."""
    stored = store.vault.key.open(b64decode(options.entries), stack_id)
    return {address: Entry.load(each) for address, each in stored.items()}


async def adopt(context: OperationContext) -> None:
    entries = unsealed(context.store, context.stack.id, context.options)
    await _Adoption(context, entries).run()
    # Implicit edges come from a plan, and only a plan of the rows knows every member's name.
    goal = Goal(context.stack, context.program, root_parameters(context.program))
    plan = await context.host.evaluate(
        lambda: make_plan(goal, context.state, context.host.cache, {})
    )
    if plan.also_after:
        context = replace(context, options=context.options.evolve(also_after=plan.also_after))
        await _Adoption(context, entries).run()
    for address, entry in entries.items():
        if entry.state == "CHECK_FAILED" and (row := context.state.at(Address.parse(address))):
            row.unhealthy = True
            context.reporter.set_status(row, CHECK, FAILED, "it was unhealthy when it was adopted")
    await refresh_outputs(context.host, Stale.ALL)


class _Adoption:
    """Fills the rows in from the entries. A second run passes over the rows that the first made."""

    def __init__(self, context: OperationContext, entries: Mapping[str, Entry]) -> None:
        self._context, self._entries = context, entries
        self._walker, self._applier = Walker(context, self._visit), Applier(context, ())

    async def run(self) -> None:
        root = recorded_root(self._context.host, self._context.program, self._walker.facts)
        await self._walk(root, ROOT_SERIAL)

    def _entry(self, address: Address) -> Entry:
        return self._entries.get(str(address), Entry())

    async def _walk(self, scope: Scope, parent: int) -> None:
        for name in self._entry(scope.address).members or ():
            if name not in scope.nodes and not scope.faults:
                where = scope.address.child(name)
                raise ResourceError(f"{where} is to be adopted, and no template defines it")
        await self._walker.walk(scope, parent, list(scope.nodes))

    async def _visit(self, node: Node, parent: int) -> None:
        walker, entry = self._walker, self._entry(node.address)
        want = await walker.resolve(node)
        walker.driver(node)
        row = self._context.state.current(parent, node.name)
        assert row is not None
        walker.facts.chosen[node] = row
        self._context.writer.require(row, walker.requirements(node, want, parent))
        walker.describe(row, node, want)
        if row.nests:
            await self._adopt_scope(node, row, entry)
        elif row.physical_id is not None:
            pass
        elif want.external_id is not None:
            await self._applier.refer(node, want, row)
        elif entry.members is not None:
            raise ResourceError(f"it is a nested stack in Heat, and here a {node.target.name}")
        elif not entry.exists:
            raise ResourceError("Resource ID was not provided.")  # as Heat's clients know it
        else:
            row.name = entry.name or row.name
            await self._applier.adopt(node, want, row, entry.id, entry.heat_record)

    async def _adopt_scope(self, node: Node, row: ResourceState, entry: Entry) -> None:
        """Adopt a nested stack or a group. With no fingerprint, the first plan compares it all."""
        if entry.members is not None:
            row.physical_id, row.name = entry.id or row.physical_id, entry.name or row.name
        if node.target.group is None:
            with self._walker.inside(node, row, ADOPT):
                await self._walk(open_nested(node, identity_of(row)), row.serial)
            return
        row.driver_data[FOUNDING] = True
        group = GroupState(node, None if row.blank else row, self._walker.facts, PlanOptions())
        layout = await self._layout(node, group, entry)
        with self._walker.inside(node, row, ADOPT):
            row.contents.private = group.after(layout)
            scope = open_group(node, identity_of(row), layout.state, layout.names)
            await self._walk(scope, row.serial)
            row.contents.private = group.after(layout, group.outdated())

    async def _layout(self, node: Node, group: GroupState, entry: Entry) -> Layout:
        """The members that Heat has or, for a kind that does not record them, the template's."""
        assert node.target.group is not None and node.resolved is not None
        skipped = [name for name in str(entry.data.get("name_blacklist", "")).split(",") if name]
        state = node.target.group.adopted(node.resolved.properties, entry.members or [], skipped)
        if state is None:
            layout = await self._context.host.evaluate(group.layout)
            assert layout is not None
            state = layout.state
        return Layout(state)
