"""Brings a stack's rows to what its revision defines, concurrently along the graph."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from hotplate.address import Address
from hotplate.drivers.base import Driver, ResourceError
from hotplate.engine.apply import Applier
from hotplate.engine.control import Halted
from hotplate.engine.hooks import pause_at
from hotplate.engine.schedule import run_graph
from hotplate.engine.site import Site
from hotplate.engine.sweep import sweep
from hotplate.engine.writer import FOUNDING
from hotplate.language.diagnostics import TemplateError
from hotplate.language.values import Value
from hotplate.plan.decide import Step, restriction
from hotplate.plan.ledger import SCOPE_DRIVER, driver_of, driver_of_type
from hotplate.plan.memory import GroupMemory
from hotplate.plan.policies import RETAIN_POLICY
from hotplate.plan.recorded import Recorded, contents_for, identity_of
from hotplate.plan.shortcuts import MEMBERS_FINGERPRINT, Shortcuts
from hotplate.plan.steering import circumstances, decide, in_focus
from hotplate.store.records import CREATE, FAILED, UPDATE
from hotplate.store.rows import ROOT_SERIAL, Contents, Row
from hotplate.tree.expand import add_member, open_group, open_nested, open_root
from hotplate.tree.groups import Layout
from hotplate.tree.node import Node, Resolved
from hotplate.tree.resolve import resolve
from hotplate.tree.scope import Identity, Scope, Tree
from hotplate.tree.trace import Mark


class Walk:
    """Each coroutine either does its work or raises `Halted`, with the cause recorded."""

    def __init__(self, site: Site, healthy: Mapping[int, bool]) -> None:
        self._site, self._ledger, self._directives = site, site.ledger, site.directives
        self._facts = Recorded(site.ledger, site.readings)
        self._around = circumstances(site.directives, healthy)
        self._shortcuts = Shortcuts(site.program, self._facts, site.directives)
        self._taken: set[Row] = set()
        self._applier = Applier(site, self._taken)
        self._leftovers: dict[Row, None] = {}
        self._untidy: set[Row] = set()  # scopes with leftovers somewhere below

    async def run(self, parameters: Mapping[str, Value]) -> None:
        site, stack = self._site, self._site.stack
        tree = Tree(site.program, self._facts, stack.project_id)
        root = open_root(tree, Identity(stack.id, stack.name), parameters)
        await self._converge(root, ROOT_SERIAL, root.nodes)
        self._leftovers.update(dict.fromkeys(self._surplus(ROOT_SERIAL, root.nodes)))
        await sweep(site, [row for row in self._leftovers if row not in self._taken])

    # Scopes.

    async def _converge(self, scope: Scope, parent: int, names: Iterable[str]) -> None:
        if scope.faults:
            raise TemplateError(scope.faults)
        nodes = {name: scope.nodes[name] for name in names}
        if self._directives.focus is not None:
            nodes = {
                n: node for n, node in nodes.items() if in_focus(node.address, self._directives)
            }
        graph = {}
        for name, node in nodes.items():
            if name not in self._ledger.slots(parent):  # so that lists show what is to come
                self._site.new_row(node, parent)
            graph[name] = [each for each in self._waits_for(node) if each in nodes]
        if not await run_graph(graph, lambda name: self._visit(nodes[name], parent)):
            raise Halted

    def _waits_for(self, node: Node) -> Sequence[str]:
        written, implicit = node.scope.dependencies[node.name], self._directives.also_after
        return [*written, *implicit.get(str(node.address), ())] if implicit else written

    def _surplus(self, parent: int, names: Iterable[str]) -> list[Row]:
        wanted = {*names}
        return [
            row
            for row in self._ledger.children(parent)
            if not (row.current and row.address.name in wanted)
            and in_focus(row.address, self._directives)
        ]

    async def _clean_up(self, parent: int, names: Iterable[str]) -> None:
        if surplus := self._surplus(parent, names):
            self._taken.difference_update(surplus)
            self._leftovers.update(dict.fromkeys(surplus))
            await sweep(self._site, surplus, early=True)
            if any(row in self._ledger for row in surplus):
                self._untidy.update(self._ledger.lineage(self._ledger.rows[parent]))

    # Nodes.

    async def _visit(self, node: Node, parent: int) -> bool:
        site = self._site
        if site.control.halted:
            return False
        try:
            await self._bring_about(node, parent)
        except Halted:
            return False
        except Exception as error:
            # Nothing was asked of the cloud, so a resource that exists keeps its status.
            row = self._ledger.current(parent, node.name)
            action = CREATE if row is None or row.blank else UPDATE
            failure = site.blame(error, action, row, node)
            if row is not None:
                (site.set_status if row.blank else site.tell)(row, action, FAILED, failure.message)
            return False
        finally:
            self._save_pinned_attributes()
        site.journal.relieve()
        return True

    async def _bring_about(self, node: Node, parent: int) -> None:
        site = self._site
        if (present := self._ledger.current(parent, node.name)) and present.physical_id:
            await pause_at(site, present, "pre", UPDATE)
        await self._resolve(node)
        slot, driver = self._ledger.slots(parent).get(node.name, ()), self._driver(node)
        step, want, written = decide(node, slot, driver, self._directives, self._around)
        self._check_allowed(node, step)
        is_new = step.action in ("create", "replace")
        if step.row is not None and step.action == "replace":
            self._keep_safer_policy(step.row, want)
        row = step.row if step.row and step.action != "replace" else self._blank_row(node, parent)
        site.state.make_current(row)
        self._taken.add(row)
        self._facts.chosen[node] = row
        requires = self._requirements(node, want, parent)
        # Until it has moved, a resource needs both what it used and what it is to use.
        site.state.require(row, requires | row.requires)
        self._describe(row, node, want)
        if is_new:
            await pause_at(site, row, "pre", CREATE)
        acted = await self._act(node, want, row, step)
        if want is not written:  # so that the next update finds nothing to change
            row.contents.properties = written.properties
            site.journal.write(row)
        site.state.require(row, requires)
        if acted:
            await pause_at(site, row, "post", CREATE if is_new else UPDATE)

    async def _act(self, node: Node, want: Resolved, row: Row, step: Step) -> bool:
        if row.nests:
            return await self._nest(node, want, row)
        if step.action == "keep":
            return False
        if want.external_id is not None:
            await self._applier.refer(node, want, row)
        elif step.action == "update":
            await self._applier.update(node, want, row, step)
        elif row.blank and (id := self._directives.adopt.get(str(node.address))):
            await self._applier.adopt(node, want, row, id)
        else:
            await self._applier.create(node, want, row)
        return True

    async def _resolve(self, node: Node) -> Resolved:
        want = await self._site.settled(lambda: resolve(node))
        if want.faults:
            raise TemplateError(want.faults)
        if Mark.MISSING in want.trace:
            errors = self._site.readings.errors.items()
            causes = [text for row, text in errors if row.address in want.trace]
            if not causes:  # another task is reading what this one needs
                return await self._resolve(node)
            raise ResourceError(causes[0], "Run the command again.")
        return want

    def _driver(self, node: Node) -> Driver:
        assert node.resolved is not None
        if (embedded := node.target.embedded) is not None:
            _refuse(embedded.refusals(node.resolved.properties, self._site.stack.cloud.dump()))
        if node.target.nests:
            return SCOPE_DRIVER
        if (driver := driver_of_type(node.target.name)) is None:
            raise ResourceError(f"hotplate cannot deploy {node.target.name}")
        if node.resolved.external_id is None:
            _refuse(driver.refusals(node.resolved.properties))
        return driver

    def _check_allowed(self, node: Node, step: Step) -> None:
        if step.row is None or step.action == "keep":
            return
        restricted = self._site.program.environment.registry.restricted_actions(node.address)
        if refusal := step.refusal or restriction(step, restricted):
            raise ResourceError(refusal)
        if not step.certain:
            message = "it has failed before, and the cloud does not say how it is now"
            raise ResourceError(message, "Run the command again.")
        if step.action == "replace" or step.rebuilds:
            self._site.guard.check(step.row, "rebuilt" if step.rebuilds else "replaced")

    def _keep_safer_policy(self, replaced: Row, want: Resolved) -> None:
        """The plan has seen to this, unless the policy was not known yet."""
        if want.deletion_policy == RETAIN_POLICY != replaced.policy:
            replaced.policy = RETAIN_POLICY
            self._site.journal.write(replaced)

    def _blank_row(self, node: Node, parent: int) -> Row:
        for row in self._ledger.slots(parent).get(node.name, ()):
            if row.blank and row.role == node.target.role:
                return row
        return self._site.new_row(node, parent)

    def _requirements(self, node: Node, want: Resolved, parent: int) -> frozenset[int]:
        siblings = (self._ledger.current(parent, name) for name in self._waits_for(node))
        serials = {row.serial for row in siblings if row is not None}
        for source in want.trace:
            if isinstance(source, Address):
                row = self._facts.sources[source]
                serials.add(row.serial)
                if not driver_of(row).outside_effect:  # it may pass a cloud object's id on
                    behind = (self._ledger.rows.get(serial) for serial in row.requires)
                    serials.update(r.serial for r in behind if r and driver_of(r).outside_effect)
        return frozenset(serials)

    def _describe(self, row: Row, node: Node, want: Resolved) -> None:
        """Refresh what can change about a row without any change to its resource."""
        volatile = Mark.LIVE in want.trace or driver_of(row).always_replaces(want.properties)
        facts = (node.type_name, node.target.role, want.deletion_policy, volatile)
        if facts != (row.type, row.role, row.policy, row.volatile):
            row.type, row.role, row.policy, row.volatile = facts
            self._site.journal.write(row)
        if not row.nests and not row.blank and (want.secret_names or want.metadata):
            self._mask_anew(row, contents_for(node))

    def _mask_anew(self, row: Row, wanted: Contents) -> None:
        """A value can become a secret, or show its surroundings, though it stays the same."""
        have = row.contents
        before = have.secret, have.masked, have.public_metadata
        same = (
            name for name in wanted.masked if have.properties.get(name) == wanted.properties[name]
        )
        have.masked = have.masked | {name: wanted.masked[name] for name in same}
        have.secret = list(dict.fromkeys([*have.secret, *wanted.secret]))
        have.public_metadata = wanted.public_metadata and have.metadata == wanted.metadata
        if before != (have.secret, have.masked, have.public_metadata):
            self._site.journal.write(row)

    def _save_pinned_attributes(self) -> None:
        while self._facts.touched:
            if (row := self._facts.touched.pop()) in self._ledger:
                self._site.journal.write(row)

    # Nested stacks and groups.

    async def _nest(self, node: Node, want: Resolved, row: Row) -> bool:
        site, fingerprint = self._site, self._shortcuts.fingerprint(node)
        if self._shortcuts.passes_over(row, fingerprint):
            return False
        memory = layout = None
        if node.target.group is not None:
            memory = GroupMemory(node, None if row.blank else row, self._facts, site.directives)
            layout = await self._lay_out(node, memory)
            settled = self._shortcuts.settled_members(node, row)
            if row.blank:
                row.handles[FOUNDING] = True
        with site.acting(row, self._action_on(row), node):
            row.physical_id = row.physical_id or row.token
            site.index(row)
            row.contents, row.fingerprint, row.revision = (
                contents_for(node),
                None,
                site.stack.revision,
            )
            if memory is None or layout is None:
                scope = open_nested(node, identity_of(row))
                await self._converge(scope, row.serial, scope.nodes)
                await self._clean_up(row.serial, scope.nodes)
            else:
                await self._group(node, row, memory, layout, {*settled})
                row.handles.pop(FOUNDING, None)
            # The next walk must not pass over leftovers, or the dependents that a focus left out.
            if self._directives.focus is None and row not in self._untidy:
                row.fingerprint = fingerprint
        return True

    def _action_on(self, scope: Row) -> str:
        return CREATE if scope.blank or scope.state == "CREATE_IN_PROGRESS" else UPDATE

    async def _lay_out(self, node: Node, memory: GroupMemory) -> Layout | None:
        return await self._site.settled(memory.layout)

    async def _group(
        self, node: Node, row: Row, memory: GroupMemory, layout: Layout, done: set[str]
    ) -> None:
        site, done = self._site, done.union(layout.spared)
        row.contents.private = memory.after(layout)
        scope = open_group(node, identity_of(row), layout.state, layout.names)
        for number, batch in enumerate(layout.batches):
            if number and layout.pause:
                await site.sleep(layout.pause)
            for name in batch.converge:
                add_member(scope, name)
            await self._converge(scope, row.serial, batch.converge)
            await self._clean_up(row.serial, batch.alive)
            done = done.intersection(batch.alive).union(batch.converge)
            row.contents.private = memory.after(layout, batch.converge)
            site.journal.write(row)
        await self._converge(scope, row.serial, [n for n in layout.names if n not in done])
        await self._clean_up(row.serial, layout.names)
        row.contents.private = memory.after(layout, memory.outdated() - layout.spared)
        if not layout.spared:
            row.contents.private[MEMBERS_FINGERPRINT] = self._shortcuts.members_fingerprint(node)
        scope.nodes = {name: scope.nodes[name] for name in layout.names}


def _refuse(refusals: Mapping[str, str]) -> None:
    for name, reason in refusals.items():
        raise ResourceError(f"hotplate cannot honour the property {name!r}: {reason}")
