"""Visits the nodes of a revision, concurrently along their graph, and ties them to rows."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from hotplate.address import Address
from hotplate.drivers.base import Driver, ResourceError
from hotplate.engine.context import OperationContext
from hotplate.engine.runtime.cancellation import Halted
from hotplate.engine.runtime.scheduler import run_graph
from hotplate.engine.runtime.writer import FOUNDING
from hotplate.language.diagnostics import TemplateError
from hotplate.plan.diff import in_focus
from hotplate.plan.stack_state import SCOPE_DRIVER, driver_of, driver_of_type
from hotplate.plan.state_values import StateValues, contents_for
from hotplate.state.records import CREATE, FAILED, UPDATE, Action
from hotplate.state.requirements import Requirements, Serials
from hotplate.state.resources import Contents, ResourceState
from hotplate.tree.definition import Resolved
from hotplate.tree.resolve import resolve
from hotplate.tree.scope import Node, Scope
from hotplate.tree.trace import Addresses, Mark, address_sets, addresses_in, single_addresses


class Walker:
    """What an update and an adoption share. Each gives it a function that visits one node.

    Every coroutine either does its work or raises `Halted`, with the cause recorded.
    """

    def __init__(
        self, context: OperationContext, visit: Callable[[Node, int], Awaitable[None]]
    ) -> None:
        self._context, self._state, self._options = context, context.state, context.options
        self._visit = visit
        self.facts = StateValues(context.state, context.host.cache)
        # What has been worked out for each large set, which many nodes may share.
        self._required: dict[Addresses, Requirements] = {}
        self._passed_on: dict[Serials, Requirements] = {}

    def new_row(self, node: Node, parent: int) -> ResourceState:
        target, writer = node.target, self._context.writer
        return writer.add_row(
            parent, node.address, node.type_name, target.canonical_type, nests=target.nests
        )

    @contextmanager
    def inside(self, node: Node, row: ResourceState, action: Action) -> Iterator[None]:
        """Show a nested stack or a group as in progress, while its own nodes are visited."""
        context = self._context
        with context.reporter.acting(row, action, node):
            row.physical_id = row.physical_id or row.idempotency_key
            context.host.index(row)
            row.contents, row.fingerprint = contents_for(node), None
            row.revision = context.stack.revision
            yield
            row.driver_data.pop(FOUNDING, None)

    async def walk(self, scope: Scope, parent: int, names: Iterable[str]) -> None:
        """Visit these nodes of a scope, whose rows are the children of the row `parent`."""
        if scope.faults:
            raise TemplateError(scope.faults)
        nodes = {name: scope.nodes[name] for name in names}
        if self._options.focus is not None:
            nodes = {n: node for n, node in nodes.items() if in_focus(node.address, self._options)}
        graph = {}
        for name, node in nodes.items():
            if name not in self._state.slots(parent):  # so that lists show what is to come
                self.new_row(node, parent)
            graph[name] = [each for each in self._waits_for(node) if each in nodes]
        if not await run_graph(graph, lambda name: self._try_visit(nodes[name], parent)):
            raise Halted

    def _waits_for(self, node: Node) -> Sequence[str]:
        written, implicit = node.scope.dependencies[node.name], self._options.also_after
        return [*written, *implicit.get(str(node.address), ())] if implicit else written

    async def _try_visit(self, node: Node, parent: int) -> bool:
        context = self._context
        if context.cancellation.halted:
            return False
        try:
            await self._visit(node, parent)
        except Halted:
            return False
        except Exception as error:
            # Nothing was asked of the cloud, so a resource that exists keeps its status.
            row = self._state.current(parent, node.name)
            action: Action = CREATE if row is None or row.blank else UPDATE
            failure = context.reporter.record_failure(error, action, row, node)
            if row is not None and row.blank:
                context.reporter.set_status(row, action, FAILED, failure.message)
            elif row is not None:
                context.reporter.emit_event(row, action, FAILED, failure.message)
            return False
        finally:
            self._save_pinned_attributes()
        context.journal.relieve()
        return True

    async def resolve(self, node: Node) -> Resolved:
        """Evaluate the node, reading from the cloud whatever attributes it needs."""
        want = await self._context.host.evaluate(lambda: resolve(node))
        if want.faults:
            raise TemplateError(want.faults)
        if Mark.MISSING in want.trace:
            errors = self._context.host.cache.errors.items()
            sources = addresses_in(want.trace)
            causes = [text for row, text in errors if row.address in sources]
            if not causes:  # another task is reading what this one needs
                return await self.resolve(node)
            raise ResourceError(causes[0], "Run the command again.")
        return want

    def driver(self, node: Node) -> Driver:
        """The driver of a resolved node. It raises if that cannot honour a property."""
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

    def requirements(self, node: Node, want: Resolved, parent: int) -> Requirements:
        """The serials of the rows that must outlive the node's resource."""
        siblings = (self._state.current(parent, name) for name in self._waits_for(node))
        serials, trace = [row.serial for row in siblings if row is not None], want.trace
        if not trace:
            return Requirements.of(serials)
        parts = [Requirements.of(serials), self._required_by(single_addresses(trace))]
        for addresses in address_sets(trace):
            if addresses not in self._required:
                self._required[addresses] = self._required_by(addresses)
            parts.append(self._required[addresses])
        return Requirements.union(parts)

    def _required_by(self, sources: Iterable[Address]) -> Requirements:
        """What a value needs that was made from these resources."""
        rows = [self.facts.sources[each] for each in sources]
        # One that is only in the store may pass a cloud object's id on.
        behind = Requirements.union(
            row.requires for row in rows if not driver_of(row).outside_effect
        )
        serials = Requirements.of([*(row.serial for row in rows), *self._in_cloud(behind.own)])
        for each in behind.shared:
            if each not in self._passed_on:
                self._passed_on[each] = Requirements.of(self._in_cloud(each))
            serials |= self._passed_on[each]
        return serials

    def _in_cloud(self, serials: Iterable[int]) -> Iterator[int]:
        rows = map(self._state.rows.get, serials)
        return (row.serial for row in rows if row and driver_of(row).outside_effect)

    def describe(self, row: ResourceState, node: Node, want: Resolved) -> None:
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
        while self.facts.touched:
            if (row := self.facts.touched.pop()) in self._state:
                self._context.journal.write(row)


def _refuse(refusals: Mapping[str, str]) -> None:
    for name, reason in refusals.items():
        raise ResourceError(f"hotplate cannot honour the property {name!r}: {reason}")
