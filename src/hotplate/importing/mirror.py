"""Copies a stack that stays in Heat into a scratch store, where the usual commands can read it.

Unlike an import, this takes the stack as it finds it: failed, half updated, with hidden values that
cannot be read, or with types that hotplate does not deploy.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple, cast

from hotplate.address import Address
from hotplate.catalog import check_properties, resource_type
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Transport
from hotplate.engine.context import OperationContext
from hotplate.engine.engine import Engine
from hotplate.engine.operations.adopt import Entry
from hotplate.engine.operations.steps import Applier
from hotplate.engine.operations.walker import Walker
from hotplate.engine.preparing.identity import new_stack
from hotplate.engine.preparing.prepared import RefusedError
from hotplate.engine.reading.outputs import recorded_root
from hotplate.engine.runtime.cancellation import Halted
from hotplate.engine.runtime.scheduler import run_graph
from hotplate.engine.runtime.writer import FOUNDING
from hotplate.importing import heat_api, hidden
from hotplate.importing.entries import read_entries
from hotplate.importing.heat_export import bundle_of
from hotplate.importing.hidden import Hidden
from hotplate.importing.reading import (
    HeatResource,
    History,
    StackTree,
    read_history,
    read_inputs,
    read_tree,
)
from hotplate.language.bundle import Bundle
from hotplate.language.program import Program
from hotplate.language.values import Properties, Unknown, Value, has_unknown, texts_in
from hotplate.limits import Limits
from hotplate.masking import MASK
from hotplate.plan.diff import differs
from hotplate.plan.stack_state import UNDRIVEN, is_deployable
from hotplate.plan.state_values import contents_for, identity_of
from hotplate.state.options import PlanOptions
from hotplate.state.records import ADOPT, COMPLETE, DELETE, Action, Stack, Status
from hotplate.state.resources import ROOT_SERIAL, Contents, ResourceState
from hotplate.tree.definition import Resolved
from hotplate.tree.expand import open_group, open_nested
from hotplate.tree.resolve import resolve
from hotplate.tree.scope import NESTED_STACK, Node, Scope
from hotplate.tree.trace import SECRET, Mark, addresses_in

_PLACEHOLDER = "OS::Heat::None"


class Mirror(NamedTuple):
    """The copy of one of Heat's stacks."""

    stack: Stack  # with Heat's name, id and status
    unreadable: Collection[Hidden]  # the hidden parameters whose values its revision lacks
    doubts: Mapping[int, Collection[str]]  # by row, the properties whose values in Heat are unknown


def program_with(bundle: Bundle, limits: Limits, unreadable: Iterable[Hidden]) -> Program:
    """The bundle's program, in which these hidden values are unknown unless it gives them."""
    program = Program(bundle, limits)
    for section, name in unreadable:
        if section == hidden.DEFAULTS:
            program.environment.parameter_defaults.setdefault(name, Unknown())
        elif name in program.root.parameters:
            program.environment.parameters.setdefault(name, Unknown())
    return program


class _Reading(NamedTuple):
    tree: StackTree
    history: History
    entries: Mapping[str, Entry]
    bundle: Bundle
    unreadable: list[Hidden]


def mirror(engine: Engine, transport: Transport, name_or_id: str) -> Mirror:
    """Read Heat's stack into the engine's store, which is to be thrown away."""
    read = asyncio.run(_read(engine.cloud(transport), name_or_id, engine.limits))
    store, source = engine.store, read.tree.stack
    program = program_with(read.bundle, engine.limits, read.unreadable)
    if faults := [each for each in program.root.diagnostics if each.severity == "error"]:
        raise RefusedError(faults, program)
    stack = new_stack("mirror", transport.identity)._replace(id=source.id, name=source.name)
    with store.database.writing() as connection:
        store.begin(connection, stack, ADOPT, read.bundle, PlanOptions())
    with engine.editing(stack.id, transport) as context:
        copy = _Copy(context, read)
        asyncio.run(copy.run(program))
    action, status = _split(read.tree.state.status)
    [begun] = store.operations(stack.id)
    ended = begun._replace(status=COMPLETE, finished_at=time.time())
    with store.database.writing() as connection:
        store.finish(connection, store.stack(stack.id), ended)
    stack = store.stack(stack.id)._replace(action=action, status=status)
    return Mirror(stack, read.unreadable, copy.doubts)


async def _read(cloud: Cloud, name_or_id: str, limits: Limits) -> _Reading:
    source = await heat_api.find(cloud, name_or_id)
    inputs = await read_inputs(cloud, source)
    tree = await read_tree(cloud, source, Program(bundle_of(inputs), limits).environment.registry)
    history, masked = await read_history(cloud, tree), hidden.masked_in(inputs)
    outputs = await heat_api.outputs_of(cloud, source) if masked else {}
    entries = await read_entries(cloud, tree, history, outputs)
    # An environment file is no witness here: a value that it gave may have been changed since.
    values = hidden.from_history(inputs, tree, history, outputs, entries)
    bundle = bundle_of(hidden.unmasked(inputs, values, limits))
    return _Reading(tree, history, entries, bundle, [each for each in masked if each not in values])


class _Copy:
    """Makes a row for each of Heat's resources, following the templates as far as they fit."""

    def __init__(self, context: OperationContext, read: _Reading) -> None:
        self._context, self._read, self._history = context, read, read.history
        self._walker, self._applier = Walker(context, self._visit), Applier(context, ())
        self._resources = {each.address: each for each in read.tree.everything()}
        self.doubts: dict[int, Collection[str]] = {}

    async def run(self, program: Program) -> None:
        root = recorded_root(self._context.host, program, self._walker.facts)
        await self._scope(root, ROOT_SERIAL, self._read.tree)
        host = self._context.host
        for row in self._context.state.rows.values():
            row.reason = host.mask(row.reason)
            self._context.journal.write(row)

    async def _scope(self, scope: Scope, parent: int, stack: StackTree) -> None:
        defined = set()
        for name, resource in stack.resources.items():  # oldest first, as a scaling group needs
            if (node := scope.nodes.get(name)) is not None and _fits(node, resource):
                self._add_replaced(parent, resource)
                self._walker.new_row(node, parent)
                defined.add(name)
            else:
                self._add_leftover(parent, resource)

        async def visit(name: str) -> bool:
            if name in defined:
                await self._visit(scope.nodes[name], parent)
            return True

        await run_graph({name: scope.dependencies[name] for name in scope.nodes}, visit)

    async def _visit(self, node: Node, parent: int) -> None:
        context, resource = self._context, self._resources[node.address]
        row = context.state.current(parent, node.name)
        assert row is not None
        want = await context.host.evaluate(lambda: resolve(node))
        self._walker.facts.chosen[node] = row
        context.writer.require(row, self._walker.requirements(node, want, parent))
        # After a failed update, Heat may still go by an earlier policy.
        row.policy = "Delete" if self._is_stale(node.address) else want.deletion_policy
        node.resolved = as_in_heat = self._as_in_heat(node, want, row)
        row.contents = contents_for(node)
        entry = self._read.entries[str(node.address)]
        if resource.inside is not None:
            node.resolved = want
            await self._nested(node, row, resource.inside, entry)
        elif not node.target.nests and entry.exists:
            await self._object(node, as_in_heat, row, entry)
        _show(row, resource)
        if resource.state == "CHECK_FAILED":  # a failure inside a nested stack passes up to it
            row.unhealthy = (
                resource.inside is None or resource.inside.state.status != resource.state
            )

    def _is_stale(self, address: Address) -> bool:
        """Whether the resource may still be as an earlier template had it."""
        return any(each.contains(address.parent) for each in self._history.unsettled)

    def _as_in_heat(self, node: Node, want: Resolved, row: ResourceState) -> Resolved:
        """The definition with the values that Heat has. Notes those that cannot be told."""
        kind, is_stale = node.target.kind, self._is_stale(node.address)
        recorded = self._history.properties.get(node.address)
        if recorded is not None and kind is not None:
            recorded = check_properties(kind, recorded).properties
        properties, doubts, earlier = dict(want.properties), set(), []
        for name in {**properties, **(recorded or {})}:
            ours, trace = properties.get(name), want.trace_at((name,))
            is_secret = Mark.SECRET in trace
            is_unknown = want.opaque or has_unknown(ours)
            is_unknown |= is_secret and any(MASK in text for text in texts_in(ours))
            # Heat keeps some attributes as it first saw them, and reads others again.
            may_vary = is_secret or bool(addresses_in(trace))
            if recorded is None:
                if is_unknown or is_stale or Mark.LIVE in trace:
                    doubts.add(name)
            elif is_unknown or (is_stale and differs(recorded.get(name), ours, ())):
                properties[name] = recorded.get(name)
                earlier += [(name,)] if is_stale or want.opaque else []
            elif may_vary and not node.target.nests and differs(recorded.get(name), ours, ()):
                doubts.add(name)
        doubts.update(name for name, value in properties.items() if has_unknown(value))
        self.doubts[row.serial] = doubts
        # No template is left to tell whether an earlier value was a secret.
        return want._replace(
            properties={
                name: _known(each) for name, each in properties.items() if each is not None
            },
            traces={**want.traces, **dict.fromkeys(earlier, SECRET)},
            hidden=[*want.hidden, *earlier],
            metadata=_known(want.metadata),
            update_policy=_known(want.update_policy),
        )

    async def _object(self, node: Node, want: Resolved, row: ResourceState, entry: Entry) -> None:
        if not is_deployable(row.canonical_type):
            _make_undriven(row, entry)
        else:
            # It is shown as Heat lists it, whether or not the cloud has more to tell.
            with suppress(Halted):
                await self._applier.adopt(node, want, row, entry.id, entry.heat_record)
        row.external = want.external_id is not None
        row.physical_id = row.physical_id or entry.id or row.idempotency_key
        self._context.host.index(row)

    async def _nested(self, node: Node, row: ResourceState, stack: StackTree, entry: Entry) -> None:
        row.physical_id, row.name = stack.stack.id, stack.stack.name
        want, group = node.resolved, node.target.group
        assert want is not None
        scope = Scope(node.scope.tree, node, identity_of(row), node.scope.file, node.scope.within)
        row.driver_data[FOUNDING] = True
        if group is not None:
            state = row.contents.private["state"] = _group_state(
                node, entry, row.contents.properties
            )
            if not want.opaque and group.typed(want.properties) and _has_members(node, entry):
                scope = open_group(node, identity_of(row), state, state["members"])
        elif node.template is not None:
            scope = open_nested(node, identity_of(row))
        await self._scope(scope, row.serial, stack)
        del row.driver_data[FOUNDING]

    def _add_replaced(self, parent: int, resource: HeatResource) -> None:
        """Add the objects that an update has replaced, and that Heat's next one will delete."""
        for id, properties in self._history.replaced.get(resource.address, {}).items():
            earlier = resource._replace(id=id, state="CREATE_COMPLETE", reason="")
            # Heat goes back to it if its successor has failed, and otherwise never does.
            self._add_undefined(parent, earlier, properties).unhealthy = resource.state.endswith(
                COMPLETE
            )

    def _add_leftover(self, parent: int, resource: HeatResource) -> None:
        """Add a resource that the templates no longer define, with all inside it."""
        self._add_replaced(parent, resource)
        row = self._add_undefined(parent, resource, self._history.properties.get(resource.address))
        for inner in resource.inside.resources.values() if resource.inside else ():
            self._add_leftover(row.serial, inner)

    def _add_undefined(
        self, parent: int, resource: HeatResource, recorded: Properties | None
    ) -> ResourceState:
        kind, nests = resource_type(resource.mapped_type), resource.inside is not None
        canonical = kind.name if kind else NESTED_STACK if nests else _PLACEHOLDER
        writer = self._context.writer
        row = writer.add_row(parent, resource.address, resource.type, canonical, nests=nests)
        properties = (
            _known(check_properties(kind, recorded).properties) if kind and recorded else {}
        )
        row.contents = Contents(properties, secret=list(properties))
        row.physical_id = resource.id
        self.doubts[row.serial] = list(kind.properties) if kind and not recorded else ()
        if not nests and not is_deployable(canonical):
            _make_undriven(row, Entry())
        _show(row, resource)
        return row


def _fits(node: Node, resource: HeatResource) -> bool:
    """Whether the node defines this resource, and not a successor of another type."""
    if node.target.fault or (resource.id and node.target.nests != (resource.inside is not None)):
        return False
    return node.target.name == resource.mapped_type or node.target.template is not None


def _has_members(node: Node, entry: Entry) -> bool:
    """Whether the group's properties define all the members that Heat has."""
    assert node.resolved is not None
    size = node.group.size(node.resolved.properties) if not node.group.uniform else None
    return not isinstance(size, int) or size >= len(entry.members or ())


def _group_state(node: Node, entry: Entry, properties: Properties) -> dict[str, Value]:
    members = entry.members or []
    skipped = [name for name in str(entry.data.get("name_blacklist", "")).split(",") if name]
    state = node.group.adopted(properties, members, skipped)
    if state is None:
        return {"members": sorted(members, key=lambda name: Address([name]).order)}
    if "skipped" in state:
        state["skipped"] = skipped
    # Each of Heat's updates sets a scaled group back to its desired capacity, unless that is 0.
    return state | {"override": None} if properties.get("desired_capacity") else state


def _make_undriven(row: ResourceState, entry: Entry) -> None:
    row.driver_data[UNDRIVEN] = True
    row.contents.private["attributes"] = entry.data.get("attributes") or {}


def _show(row: ResourceState, resource: HeatResource) -> None:
    row.action, row.status = _split(resource.state)
    row.reason, row.intent = resource.reason, None
    row.unhealthy = row.unhealthy or row.action == DELETE


def _split(state: str) -> tuple[Action, Status]:
    action, _, status = state.partition("_")
    return cast(Action, action), cast(Status, status)


def _known(value: Value) -> Value:
    """The value in a form that can be stored, with a mask for each part that is unknown."""
    if isinstance(value, dict):
        return {key: _known(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_known, value))
    return MASK if isinstance(value, Unknown) else value
