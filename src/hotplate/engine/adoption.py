"""The operation that makes rows for resources that Heat has made. It only reads the cloud."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping

from hotplate.address import Address
from hotplate.drivers.base import ResourceError
from hotplate.engine.legacy import Entry
from hotplate.engine.outputs import root_parameters
from hotplate.engine.site import Site
from hotplate.engine.walk import Walk
from hotplate.engine.writer import FOUNDING
from hotplate.plan.memory import GroupMemory
from hotplate.plan.planner import Goal, make_plan
from hotplate.store.records import ADOPT, CHECK, FAILED
from hotplate.store.rows import Row
from hotplate.store.store import Store
from hotplate.tree.groups import Layout
from hotplate.tree.node import Node, Resolved
from hotplate.tree.scope import Scope


def sealed(store: Store, stack_id: str, entries: Mapping[str, Entry]) -> str:
    """As text for the operation's directives, which are stored in the clear."""
    plain = {address: entry.dump() for address, entry in entries.items()}
    return b64encode(store.vault.key.seal(plain, stack_id)).decode()


async def adopt(site: Site) -> None:
    stored = site.store.vault.key.open(b64decode(site.directives.entries), site.stack.id)
    entries = {address: Entry.load(each) for address, each in stored.items()}
    parameters = root_parameters(site.program)
    await _Adoption(site, entries).run(parameters)
    # Implicit edges come from a plan, and only a plan of the rows knows every member's name.
    goal = Goal(site.stack, site.program, parameters)
    plan = await site.settled(lambda: make_plan(goal, site.ledger, site.readings, {}))
    if plan.also_after:
        site.directives = site.directives.evolve(also_after=plan.also_after)
        await _Adoption(site, entries).run(parameters)
    for address, entry in entries.items():
        if entry.state == "CHECK_FAILED" and (row := site.ledger.at(Address.parse(address))):
            row.unhealthy = True
            site.set_status(row, CHECK, FAILED, "it was unhealthy when it was adopted")


class _Adoption(Walk):
    """A row is written whole or not at all, so a second walk passes over what the first did."""

    def __init__(self, site: Site, entries: Mapping[str, Entry]) -> None:
        super().__init__(site, {})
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
        row = self._ledger.current(parent, node.name)
        assert row is not None
        self._facts.chosen[node] = row
        self._site.state.require(row, self._requirements(node, want, parent))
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
            await self._applier.adopt(node, want, row, entry.id, entry.legacy)

    async def _adopt_scope(self, node: Node, want: Resolved, row: Row, entry: Entry) -> None:
        if entry.members is not None:
            row.physical_id, row.name = entry.id or row.physical_id, entry.name or row.name
        if node.target.group is not None:
            row.handles[FOUNDING] = True
        await self._nest(node, want, row)
        row.fingerprint = None  # so that the first plan compares every resource

    def _action_on(self, scope: Row) -> str:
        return ADOPT

    async def _lay_out(self, node: Node, memory: GroupMemory) -> Layout | None:
        assert node.target.group is not None and node.resolved is not None
        entry = self._entry(node.address)
        skipped = [name for name in str(entry.data.get("name_blacklist", "")).split(",") if name]
        state = node.target.group.adopted(node.resolved.properties, entry.members or [], skipped)
        if state is None and (layout := await super()._lay_out(node, memory)) is not None:
            state = layout.state
        return None if state is None else Layout(state)
