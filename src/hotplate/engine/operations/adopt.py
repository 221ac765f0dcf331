"""The operation that makes rows for resources that Heat has made. It only reads the cloud."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping

from hotplate.address import Address
from hotplate.drivers.base import ResourceError
from hotplate.engine.operations.converge import Walk
from hotplate.engine.reading.outputs import root_parameters
from hotplate.engine.runtime.context import OperationContext
from hotplate.engine.runtime.writer import FOUNDING
from hotplate.importing.heat_export import Entry
from hotplate.plan.group_state import GroupState
from hotplate.plan.planner import Goal, make_plan
from hotplate.state.records import ADOPT, CHECK, FAILED, Action
from hotplate.state.resources import ResourceState
from hotplate.store.store import Store
from hotplate.tree.groups import Layout
from hotplate.tree.node import Node, Resolved
from hotplate.tree.scope import Scope


def sealed(store: Store, stack_id: str, entries: Mapping[str, Entry]) -> str:
    """As text for the operation's options, which are stored in the clear."""
    plain = {address: entry.dump() for address, entry in entries.items()}
    return b64encode(store.vault.key.seal(plain, stack_id)).decode()


async def adopt(context: OperationContext) -> None:
    stored = context.store.vault.key.open(b64decode(context.options.entries), context.stack.id)
    entries = {address: Entry.load(each) for address, each in stored.items()}
    parameters = root_parameters(context.program)
    await _Adoption(context, entries).run(parameters)
    # Implicit edges come from a plan, and only a plan of the rows knows every member's name.
    goal = Goal(context.stack, context.program, parameters)
    plan = await context.settled(lambda: make_plan(goal, context.state, context.cache, {}))
    if plan.also_after:
        context.options = context.options.evolve(also_after=plan.also_after)
        await _Adoption(context, entries).run(parameters)
    for address, entry in entries.items():
        if entry.state == "CHECK_FAILED" and (row := context.state.at(Address.parse(address))):
            row.unhealthy = True
            context.set_status(row, CHECK, FAILED, "it was unhealthy when it was adopted")


class _Adoption(Walk):
    """A row is written whole or not at all, so a second walk passes over what the first did."""

    def __init__(self, context: OperationContext, entries: Mapping[str, Entry]) -> None:
        super().__init__(context, {})
        self._entries = entries

    def _entry(self, address: Address) -> Entry:
        return self._entries.get(str(address), Entry())

    async def _converge(self, scope: Scope, parent: int, names: Iterable[str]) -> None:
        if not scope.faults:
            for name in self._entry(scope.address).members or ():
                if name not in scope.nodes:
                    where = scope.address.child(name)
                    raise ResourceError(f"{where} is to be adopted, and no template defines it")
        await super()._converge(scope, parent, names)

    async def _bring_about(self, node: Node, parent: int) -> None:
        want, entry = await self._resolve(node), self._entry(node.address)
        self._driver(node)
        row = self._state.current(parent, node.name)
        assert row is not None
        self._facts.chosen[node] = row
        self._context.writer.require(row, self._requirements(node, want, parent))
        self._describe(row, node, want)
        if row.nests:
            await self._adopt_scope(node, want, row, entry)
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

    async def _adopt_scope(
        self, node: Node, want: Resolved, row: ResourceState, entry: Entry
    ) -> None:
        if entry.members is not None:
            row.physical_id, row.name = entry.id or row.physical_id, entry.name or row.name
        if node.target.group is not None:
            row.driver_data[FOUNDING] = True
        await self._nest(node, want, row)
        row.fingerprint = None  # so that the first plan compares every resource

    def _action_on(self, scope: ResourceState) -> Action:
        return ADOPT

    async def _lay_out(self, node: Node, memory: GroupState) -> Layout | None:
        assert node.target.group is not None and node.resolved is not None
        entry = self._entry(node.address)
        skipped = [name for name in str(entry.data.get("name_blacklist", "")).split(",") if name]
        state = node.target.group.adopted(node.resolved.properties, entry.members or [], skipped)
        if state is None and (layout := await super()._lay_out(node, memory)) is not None:
            state = layout.state
        return None if state is None else Layout(state)
