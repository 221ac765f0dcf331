"""Evaluates outputs and `metadata` sections again, after an operation or a signal."""

from __future__ import annotations

from functools import partial

from hotplate.address import Address
from hotplate.engine.reading.outputs import outputs_of, recorded_root
from hotplate.engine.runtime.host import DriverHost
from hotplate.language.values import has_unknown
from hotplate.plan.stack_state import driver_of
from hotplate.plan.state_values import LiveValues, Stale
from hotplate.state.records import COMPLETE
from hotplate.tree.resolve import resolve
from hotplate.tree.scope import Node, Scope


async def refresh_metadata(host: DriverHost, changed: Address) -> None:
    """Update the metadata in each stack around a changed resource, such as a list of members."""
    facts = LiveValues(host.state, host.cache)
    scope: object = recorded_root(host, host.program, facts)
    for name in changed:
        if not isinstance(scope, Scope) or name not in scope.nodes:
            return
        for node in scope.nodes.values():
            if node.name != name and node.definition and node.definition.metadata is not None:
                await _refresh(host, facts, node)
        scope = facts.scope_of(scope.nodes[name]) if scope.nodes[name].target.nests else None


async def _refresh(host: DriverHost, facts: LiveValues, node: Node) -> None:
    if (row := facts.row_of(node)) is None or row.status != COMPLETE:
        return
    want = await host.evaluate(partial(resolve, node))
    if not (want.faults or has_unknown(want.metadata) or want.metadata == row.contents.metadata):
        row.contents.metadata = want.metadata
        host.journal.write(row)
        if not row.nests:
            await driver_of(row).publish_metadata(host.resource(row))


async def refresh_outputs(host: DriverHost, stale: Stale) -> None:
    """Evaluate and store the outputs, reading the `stale` attributes from the cloud again."""
    host.cache.expire(stale)
    facts = LiveValues(host.state, host.cache, stale)
    outputs = await outputs_of(host, recorded_root(host, host.program, facts))
    for row in facts.touched:
        host.journal.write(row)
    host.journal.pending.outputs = outputs
