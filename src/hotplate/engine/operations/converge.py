"""Brings a stack's rows to what its revision defines, concurrently along the graph."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from hotplate.address import Address
from hotplate.drivers.base import Driver, ResourceError
from hotplate.engine.operations.delete import delete_rows
from hotplate.engine.operations.steps import Applier
from hotplate.engine.runtime.cancellation import Halted
from hotplate.engine.runtime.context import OperationContext
from hotplate.engine.runtime.scheduler import run_graph
from hotplate.engine.runtime.writer import FOUNDING
from hotplate.engine.signaling.hooks import pause_at
from hotplate.language.diagnostics import TemplateError
from hotplate.language.values import Value
from hotplate.plan.diff import Step, restriction
from hotplate.plan.fingerprints import MEMBERS_FINGERPRINT, Fingerprints
from hotplate.plan.group_state import GroupState
from hotplate.plan.policies import RETAIN_POLICY
from hotplate.plan.stack_state import SCOPE_DRIVER, driver_of, driver_of_type
from hotplate.plan.state_values import StateValues, contents_for, identity_of
from hotplate.plan.steering import circumstances, decide, in_focus
from hotplate.state.records import CREATE, FAILED, UPDATE, Action
from hotplate.state.resources import ROOT_SERIAL, Contents, ResourceState
from hotplate.tree.expand import add_member, open_group, open_nested, open_root
from hotplate.tree.groups import Layout
from hotplate.tree.node import Node, Resolved
from hotplate.tree.resolve import resolve
from hotplate.tree.scope import Identity, Scope, Tree
from hotplate.tree.trace import Mark


class Walk:
    """Each coroutine either does its work or raises `Halted`, with the cause recorded."""

    def __init__(self, context: OperationContext, healthy: Mapping[int, bool]) -> None:
        self._context, self._state, self._options = context, context.state, context.options
        self._facts = StateValues(context.state, context.cache)
        self._around = circumstances(context.options, healthy)
        self._fingerprints = Fingerprints(context.program, self._facts, context.options)
        self._taken: set[ResourceState] = set()
        self._applier = Applier(context, self._taken)
        self._leftovers: dict[ResourceState, None] = {}
        self._untidy: set[ResourceState] = set()  # scopes with leftovers somewhere below

    async def run(self, parameters: Mapping[str, Value]) -> None:
        context, stack = self._context, self._context.stack
        tree = Tree(context.program, self._facts, stack.project_id)
        root = open_root(tree, Identity(stack.id, stack.name), parameters)
        await self._converge(root, ROOT_SERIAL, root.nodes)
        self._leftovers.update(dict.fromkeys(self._surplus(ROOT_SERIAL, root.nodes)))
        await delete_rows(context, [row for row in self._leftovers if row not in self._taken])

    # Scopes.

    async def _converge(self, scope: Scope, parent: int, names: Iterable[str]) -> None:
        if scope.faults:
            raise TemplateError(scope.faults)
        nodes = {name: scope.nodes[name] for name in names}
        if self._options.focus is not None:
            nodes = {n: node for n, node in nodes.items() if in_focus(node.address, self._options)}
        graph = {}
        for name, node in nodes.items():
            if name not in self._state.slots(parent):  # so that lists show what is to come
                self._context.new_row(node, parent)
            graph[name] = [each for each in self._waits_for(node) if each in nodes]
        if not await run_graph(graph, lambda name: self._visit(nodes[name], parent)):
            raise Halted

    def _waits_for(self, node: Node) -> Sequence[str]:
        written, implicit = node.scope.dependencies[node.name], self._options.also_after
        return [*written, *implicit.get(str(node.address), ())] if implicit else written

    def _surplus(self, parent: int, names: Iterable[str]) -> list[ResourceState]:
        wanted = {*names}
        return [
            row
            for row in self._state.children(parent)
            if not (row.current and row.address.name in wanted)
            and in_focus(row.address, self._options)
        ]

    async def _clean_up(self, parent: int, names: Iterable[str]) -> None:
        if surplus := self._surplus(parent, names):
            self._taken.difference_update(surplus)
            self._leftovers.update(dict.fromkeys(surplus))
            await delete_rows(self._context, surplus, early=True)
            if any(row in self._state for row in surplus):
                self._untidy.update(self._state.lineage(self._state.rows[parent]))

    # Nodes.

    async def _visit(self, node: Node, parent: int) -> bool:
        context = self._context
        if context.cancellation.halted:
            return False
        try:
            await self._bring_about(node, parent)
        except Halted:
            return False
        except Exception as error:
            # Nothing was asked of the cloud, so a resource that exists keeps its status.
            row = self._state.current(parent, node.name)
            action: Action = CREATE if row is None or row.blank else UPDATE
            failure = context.record_failure(error, action, row, node)
            if row is not None:
                (context.set_status if row.blank else context.emit_event)(
                    row, action, FAILED, failure.message
                )
            return False
        finally:
            self._save_pinned_attributes()
        context.journal.relieve()
        return True

    async def _bring_about(self, node: Node, parent: int) -> None:
        context = self._context
        if (present := self._state.current(parent, node.name)) and present.physical_id:
            await pause_at(context, present, "pre", UPDATE)
        await self._resolve(node)
        slot, driver = self._state.slots(parent).get(node.name, ()), self._driver(node)
        step, want, written = decide(node, slot, driver, self._options, self._around)
        self._check_allowed(node, step)
        is_new = step.action in ("create", "replace")
        if step.row is not None and step.action == "replace":
            self._keep_safer_policy(step.row, want)
        row = step.row if step.row and step.action != "replace" else self._blank_row(node, parent)
        context.writer.make_current(row)
        self._taken.add(row)
        self._facts.chosen[node] = row
        requires = self._requirements(node, want, parent)
        # Until it has moved, a resource needs both what it used and what it is to use.
        context.writer.require(row, requires | row.requires)
        self._describe(row, node, want)
        if is_new:
            await pause_at(context, row, "pre", CREATE)
        acted = await self._act(node, want, row, step)
        if want is not written:  # so that the next update finds nothing to change
            row.contents.properties = written.properties
            context.journal.write(row)
        context.writer.require(row, requires)
        if acted:
            await pause_at(context, row, "post", CREATE if is_new else UPDATE)

    async def _act(self, node: Node, want: Resolved, row: ResourceState, step: Step) -> bool:
        if row.nests:
            return await self._nest(node, want, row)
        if step.action == "keep":
            return False
        if want.external_id is not None:
            await self._applier.refer(node, want, row)
        elif step.action == "update":
            await self._applier.update(node, want, row, step)
        elif row.blank and (id := self._options.adopt.get(str(node.address))):
            await self._applier.adopt(node, want, row, id)
        else:
            await self._applier.create(node, want, row)
        return True

    async def _resolve(self, node: Node) -> Resolved:
        want = await self._context.settled(lambda: resolve(node))
        if want.faults:
            raise TemplateError(want.faults)
        if Mark.MISSING in want.trace:
            errors = self._context.cache.errors.items()
            causes = [text for row, text in errors if row.address in want.trace]
            if not causes:  # another task is reading what this one needs
                return await self._resolve(node)
            raise ResourceError(causes[0], "Run the command again.")
        return want

    def _driver(self, node: Node) -> Driver:
        assert node.resolved is not None
        if (embedded := node.target.embedded) is not None:
            _refuse(embedded.refusals(node.resolved.properties, self._context.stack.cloud.dump()))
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
        restricted = self._context.program.environment.registry.restricted_actions(node.address)
        if refusal := step.refusal or restriction(step, restricted):
            raise ResourceError(refusal)
        if not step.certain:
            message = "it has failed before, and the cloud does not say how it is now"
            raise ResourceError(message, "Run the command again.")
        if step.action == "replace" or step.rebuilds:
            self._context.guard.check(step.row, "rebuilt" if step.rebuilds else "replaced")

    def _keep_safer_policy(self, replaced: ResourceState, want: Resolved) -> None:
        """The plan has seen to this, unless the policy was not known yet."""
        if want.deletion_policy == RETAIN_POLICY != replaced.policy:
            replaced.policy = RETAIN_POLICY
            self._context.journal.write(replaced)

    def _blank_row(self, node: Node, parent: int) -> ResourceState:
        for row in self._state.slots(parent).get(node.name, ()):
            if row.blank and row.canonical_type == node.target.canonical_type:
                return row
        return self._context.new_row(node, parent)

    def _requirements(self, node: Node, want: Resolved, parent: int) -> frozenset[int]:
        siblings = (self._state.current(parent, name) for name in self._waits_for(node))
        serials = {row.serial for row in siblings if row is not None}
        for source in want.trace:
            if isinstance(source, Address):
                row = self._facts.sources[source]
                serials.add(row.serial)
                if not driver_of(row).outside_effect:  # it may pass a cloud object's id on
                    behind = (self._state.rows.get(serial) for serial in row.requires)
                    serials.update(r.serial for r in behind if r and driver_of(r).outside_effect)
        return frozenset(serials)

    def _describe(self, row: ResourceState, node: Node, want: Resolved) -> None:
        """Refresh what can change about a row without any change to its resource."""
        volatile = Mark.LIVE in want.trace or driver_of(row).always_replaces(want.properties)
        facts = (node.type_name, node.target.canonical_type, want.deletion_policy, volatile)
        if facts != (row.type, row.canonical_type, row.policy, row.volatile):
            row.type, row.canonical_type, row.policy, row.volatile = facts
            self._context.journal.write(row)
        if not row.nests and not row.blank and (want.secret_names or want.metadata):
            self._mask_anew(row, contents_for(node))

    def _mask_anew(self, row: ResourceState, wanted: Contents) -> None:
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
            self._context.journal.write(row)

    def _save_pinned_attributes(self) -> None:
        while self._facts.touched:
            if (row := self._facts.touched.pop()) in self._state:
                self._context.journal.write(row)

    # Nested stacks and groups.

    async def _nest(self, node: Node, want: Resolved, row: ResourceState) -> bool:
        context, fingerprint = self._context, self._fingerprints.fingerprint(node)
        if self._fingerprints.passes_over(row, fingerprint):
            return False
        memory = layout = None
        if node.target.group is not None:
            memory = GroupState(node, None if row.blank else row, self._facts, context.options)
            layout = await self._lay_out(node, memory)
            settled = self._fingerprints.settled_members(node, row)
            if row.blank:
                row.driver_data[FOUNDING] = True
        with context.acting(row, self._action_on(row), node):
            row.physical_id = row.physical_id or row.idempotency_key
            context.index(row)
            row.contents, row.fingerprint, row.revision = (
                contents_for(node),
                None,
                context.stack.revision,
            )
            if memory is None or layout is None:
                scope = open_nested(node, identity_of(row))
                await self._converge(scope, row.serial, scope.nodes)
                await self._clean_up(row.serial, scope.nodes)
            else:
                await self._group(node, row, memory, layout, {*settled})
                row.driver_data.pop(FOUNDING, None)
            # The next walk must not pass over leftovers, or the dependents that a focus left out.
            if self._options.focus is None and row not in self._untidy:
                row.fingerprint = fingerprint
        return True

    def _action_on(self, scope: ResourceState) -> Action:
        return CREATE if scope.blank or scope.state == "CREATE_IN_PROGRESS" else UPDATE

    async def _lay_out(self, node: Node, memory: GroupState) -> Layout | None:
        return await self._context.settled(memory.layout)

    async def _group(
        self, node: Node, row: ResourceState, memory: GroupState, layout: Layout, done: set[str]
    ) -> None:
        context, done = self._context, done.union(layout.spared)
        row.contents.private = memory.after(layout)
        scope = open_group(node, identity_of(row), layout.state, layout.names)
        for number, batch in enumerate(layout.batches):
            if number and layout.pause:
                await context.sleep(layout.pause)
            for name in batch.converge:
                add_member(scope, name)
            await self._converge(scope, row.serial, batch.converge)
            await self._clean_up(row.serial, batch.alive)
            done = done.intersection(batch.alive).union(batch.converge)
            row.contents.private = memory.after(layout, batch.converge)
            context.journal.write(row)
        await self._converge(scope, row.serial, [n for n in layout.names if n not in done])
        await self._clean_up(row.serial, layout.names)
        row.contents.private = memory.after(layout, memory.outdated() - layout.spared)
        if not layout.spared:
            row.contents.private[MEMBERS_FINGERPRINT] = self._fingerprints.members_fingerprint(node)
        scope.nodes = {name: scope.nodes[name] for name in layout.names}


def _refuse(refusals: Mapping[str, str]) -> None:
    for name, reason in refusals.items():
        raise ResourceError(f"hotplate cannot honour the property {name!r}: {reason}")
