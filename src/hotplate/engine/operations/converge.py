"""Brings a stack's rows to what its revision defines, concurrently along the graph."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import replace

from hotplate.address import Address
from hotplate.drivers.base import ResourceError
from hotplate.engine.context import OperationContext
from hotplate.engine.operations.delete import delete_all, delete_rows, prepare_removals
from hotplate.engine.operations.move import relocate_all
from hotplate.engine.operations.steps import Applier
from hotplate.engine.operations.walker import Walker
from hotplate.engine.reading.outputs import recorded_root
from hotplate.engine.reading.quotas import with_turns
from hotplate.engine.runtime.cancellation import Halted
from hotplate.engine.runtime.handover import Handover
from hotplate.engine.runtime.policies import PolicyCheck
from hotplate.engine.runtime.writer import FOUNDING
from hotplate.engine.signaling.refresh import refresh_metadata, refresh_outputs
from hotplate.plan.diff import Step, circumstances, decide, in_focus, restriction
from hotplate.plan.fingerprints import MEMBERS_FINGERPRINT, Fingerprints
from hotplate.plan.group_state import GroupState
from hotplate.plan.planner import Goal, make_plan
from hotplate.plan.policies import RETAIN_POLICY
from hotplate.plan.state_values import Stale, identity_of, root_parameters
from hotplate.state.records import CREATE, IN_PROGRESS, UPDATE, Outputs
from hotplate.state.resources import ROOT_SERIAL, ResourceState
from hotplate.tree.definition import Resolved
from hotplate.tree.expand import add_member, open_group, open_nested
from hotplate.tree.expanded import Expanded
from hotplate.tree.groups import Layout
from hotplate.tree.scope import Node

_HANDOVER_SECONDS = 0.05  # between two looks at the readers


async def converge(context: OperationContext) -> None:
    """Create, update, roll back or restore: all four follow the stack's revision."""
    if context.options.empty:
        await delete_all(context)
        context.journal.pending.outputs = Outputs()
        return
    _make_moves(context)
    if patterns := context.options.protect:  # after the moves, since they name the new addresses
        context.host.update_stack(protection=context.stack.protection.with_patterns(patterns))
    stack, host = context.stack, context.host
    healthy = await host.health_of_failed()
    if not context.options.planned:
        goal = Goal(stack, context.program, root_parameters(context.program), context.options)
        plan = await host.evaluate(lambda: make_plan(goal, context.state, host.cache, healthy))
        plan = await with_turns(host.cloud, plan, context.state)
        context = replace(context, options=plan.completing(context.options))
    prepare_removals(context, context.options.leaving, context.options.policies)
    await _Convergence(context, healthy).run()
    context.journal.pending.consumed += context.options.late_writes
    if context.options.quiet and context.options.focus is not None:
        await refresh_metadata(host, Address.parse(context.options.focus))
    # The cloud is as the outputs last saw it only if nothing has written to it since.
    undisturbed = stack.good_operation == stack.operation - 1 and not context.options.repair
    by_our_writes = Stale.CHANGEABLE if context.fenced.has_written else Stale.NONE
    await refresh_outputs(host, by_our_writes if undisturbed else Stale.ALL)


def _make_moves(context: OperationContext) -> None:
    """Make the operation's moves once. They are durable together with their entries in the log."""
    stack = context.stack
    made = any(move.automatic and move.after == stack.operation - 1 for move in stack.moves.entries)
    if context.options.moves and not made:
        options = context.options
        moved = relocate_all(context.writer, stack, options.moves, {*options.declared_moves})
        context.host.update_stack(moves=moved.moves, protection=moved.protection)


async def _hand_over(context: OperationContext, handover: Handover) -> None:
    """Store the new outputs, and wait until the stacks that read them have been updated."""
    cancellation = context.cancellation
    await refresh_outputs(context.host, Stale.ALL)
    await context.journal.durable()
    handover.begin()
    # Some readers may be on the new objects from here on, so no automatic rollback may follow.
    cancellation.may_roll_back = False
    while not handover.is_complete():
        if cancellation.halted:
            raise Halted
        await asyncio.sleep(_HANDOVER_SECONDS)


class _Convergence:
    """Decides each node's step as the plan did, with real values, and carries it out."""

    def __init__(self, context: OperationContext, healthy: Mapping[int, bool]) -> None:
        self._context, self._state, self._options = context, context.state, context.options
        self._walker = Walker(context, self._visit)
        self._facts = self._walker.facts
        self._around = circumstances(context.stack, context.options, healthy)
        self._fingerprints = Fingerprints(
            context.program, self._facts, context.options, self._around.ignored
        )
        self._drifted = {serial for serial, _ in context.options.repair}
        self._taken: set[ResourceState] = set()
        self._policies: PolicyCheck | None = None
        # An automatic rollback only returns to what was there, and must not stop halfway.
        if context.ruleset.policy_files and context.options.undoes is None:
            self._policies = PolicyCheck(context.ruleset, context.program.limits, context.reporter)
        self._applier = Applier(context, self._taken)
        self._leftovers: dict[ResourceState, None] = {}
        self._untidy: set[ResourceState] = set()  # scopes with leftovers somewhere below

    async def run(self) -> None:
        context = self._context
        root = recorded_root(context.host, context.program, self._facts)
        with context.cancellation.deferring_failures():
            await self._walker.walk(root, ROOT_SERIAL, root.nodes)
        self._leftovers.update(dict.fromkeys(self._surplus(ROOT_SERIAL, root.nodes)))
        leftovers = [row for row in self._leftovers if row not in self._taken]
        if context.handover is not None and any(row in self._state for row in leftovers):
            await _hand_over(context, context.handover)
        await delete_rows(context, leftovers)

    def _surplus(self, parent: int, names: Iterable[str]) -> list[ResourceState]:
        wanted = {*names}
        return [
            row
            for row in self._state.children(parent)
            if not (row.current and row.address.name in wanted)
            and in_focus(row.address, self._options)
        ]

    async def _clean_up(self, parent: int, names: Iterable[str], *, rolls: bool = False) -> None:
        """Delete what a scope no longer has. Unless it `rolls`, that waits for any handover."""
        if surplus := self._surplus(parent, names):
            self._taken.difference_update(surplus)
            self._leftovers.update(dict.fromkeys(surplus))
            if rolls or self._context.handover is None:
                await delete_rows(self._context, surplus, early=True)
            if any(row in self._state for row in surplus):
                self._untidy.update(self._state.lineage(self._state.rows[parent]))

    # Nodes.

    async def _visit(self, node: Node, parent: int) -> None:
        context = self._context
        if (present := self._state.current(parent, node.name)) and present.physical_id:
            await context.hooks.pause_at(present, "pre", UPDATE)
        given = await self._walker.resolve(node)
        slot, driver = self._state.slots(parent).get(node.name, ()), self._walker.driver(node)
        step, want, written = decide(node, slot, driver, self._options, self._around)
        self._check_allowed(node, step)
        if step.action != "keep" and not node.target.nests:
            if self._policies is not None:
                self._policies.check(Expanded(node, given), present)
            context.guard.check_step(node.address, step, want)
        is_new = step.action in ("create", "replace")
        if step.row is not None and step.action == "replace":
            self._keep_safer_policy(step.row, want)
        row = step.row if step.row and step.action != "replace" else self._blank_row(node, parent)
        context.writer.make_current(row)
        self._taken.add(row)
        self._facts.chosen[node] = row
        requires = self._walker.requirements(node, want, parent)
        # Until it has moved, a resource needs both what it used and what it is to use.
        context.writer.require(row, requires | row.requires)
        self._walker.describe(row, node, want)
        if is_new:
            await context.hooks.pause_at(row, "pre", CREATE)
        if self._only_repairs(step, want):
            context.cancellation.defer_failure_of(node.address)
        try:
            acted = await self._act(node, want, row, step)
        except Halted:
            if context.cancellation.halted or is_new or row.nests:
                raise
            return  # only its repair has failed, so what depends on it can go on
        if want is not written:  # so that the next update finds nothing to change
            row.contents.properties = written.properties
            context.journal.write(row)
        context.writer.require(row, requires)
        if acted:
            await context.hooks.pause_at(row, "post", CREATE if is_new else UPDATE)

    def _only_repairs(self, step: Step, want: Resolved) -> bool:
        row = step.row
        if row is None or row.serial not in self._drifted:
            return False
        return row.contents.properties == want.properties

    async def _act(self, node: Node, want: Resolved, row: ResourceState, step: Step) -> bool:
        if row.nests:
            return await self._nest(node, row)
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
        return self._walker.new_row(node, parent)

    # Nested stacks and groups.

    async def _nest(self, node: Node, row: ResourceState) -> bool:
        """Converge a nested stack or a group. False if nothing in it can have changed."""
        context, fingerprint = self._context, self._fingerprints.fingerprint(node)
        if self._fingerprints.passes_over(row, fingerprint):
            return False
        group = layout = None
        if node.target.group is not None:
            group = GroupState(node, None if row.blank else row, self._facts, context.options)
            layout = await context.host.evaluate(group.layout)
            unchanged = self._fingerprints.unchanged_members(node, row)
            if row.blank:
                row.driver_data[FOUNDING] = True
        if self._policies is not None and node.resolved is not None:
            size = None if layout is None else len(layout.names)
            self._policies.check(Expanded(node, node.resolved, size=size), row)
        is_new = row.blank or (row.action, row.status) == (CREATE, IN_PROGRESS)
        with self._walker.inside(node, row, CREATE if is_new else UPDATE):
            if group is None or layout is None:
                scope = open_nested(node, identity_of(row))
                await self._walker.walk(scope, row.serial, scope.nodes)
                await self._clean_up(row.serial, scope.nodes)
            else:
                await self._group(node, row, group, layout, {*unchanged})
            # The next walk must not pass over leftovers, or the dependents that a focus left out.
            if self._options.focus is None and row not in self._untidy:
                row.fingerprint = fingerprint
        return True

    async def _group(
        self, node: Node, row: ResourceState, group: GroupState, layout: Layout, done: set[str]
    ) -> None:
        context, done = self._context, done.union(layout.spared)
        row.contents.private = group.after(layout)
        scope = open_group(node, identity_of(row), layout.state, layout.names)
        for number, batch in enumerate(layout.batches):
            if number and layout.pause:
                await context.host.sleep(layout.pause)
            for name in batch.converge:
                add_member(scope, name)
            await self._walker.walk(scope, row.serial, batch.converge)
            await self._clean_up(row.serial, batch.alive, rolls=len(layout.batches) > 1)
            done = done.intersection(batch.alive).union(batch.converge)
            row.contents.private = group.after(layout, batch.converge)
            context.journal.write(row)
        await self._walker.walk(scope, row.serial, [n for n in layout.names if n not in done])
        await self._clean_up(row.serial, layout.names)
        row.contents.private = group.after(layout, group.outdated() - layout.spared)
        if not layout.spared:
            row.contents.private[MEMBERS_FINGERPRINT] = self._fingerprints.members_fingerprint(node)
        scope.nodes = {name: scope.nodes[name] for name in layout.names}
