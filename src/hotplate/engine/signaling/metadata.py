"""Keeps `metadata` sections current between updates, as a load balancer's list of members is."""

from __future__ import annotations

from functools import partial

from hotplate.address import Address
from hotplate.drivers.heat import agents
from hotplate.engine.reading.outputs import recorded_root
from hotplate.engine.runtime.context import OperationContext
from hotplate.language.values import has_unknown
from hotplate.plan.state_values import LiveValues
from hotplate.state.records import COMPLETE
from hotplate.tree.node import Node
from hotplate.tree.resolve import resolve
from hotplate.tree.scope import Scope


async def refresh_metadata(context: OperationContext, changed: Address) -> None:
    """In each stack around a resource that a signal has changed."""
    facts = LiveValues(context.state, context.cache)
    scope: object = recorded_root(context, context.program, facts)
    for name in changed:
        if not isinstance(scope, Scope) or name not in scope.nodes:
            return
        for node in scope.nodes.values():
            if node.name != name and node.definition and node.definition.metadata is not None:
                await _refresh(context, facts, node)
        scope = facts.scope_of(scope.nodes[name]) if scope.nodes[name].target.nests else None


async def _refresh(context: OperationContext, facts: LiveValues, node: Node) -> None:
    if (row := facts.row_of(node)) is None or row.status != COMPLETE:
        return
    want = await context.settled(partial(resolve, node))
    if not (want.faults or has_unknown(want.metadata) or want.metadata == row.contents.metadata):
        row.contents.metadata = want.metadata
        context.journal.write(row)
        if not row.nests:
            await agents.push(context.resource(row))
