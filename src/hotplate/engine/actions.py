"""What each kind of operation does, and each kind of message in the inbox."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from hotplate.address import Address
from hotplate.engine import adoption, snapshots, tours
from hotplate.engine.hooks import clear_hook
from hotplate.engine.metadata import refresh_metadata
from hotplate.engine.outputs import outputs_of, recorded_root, root_parameters
from hotplate.engine.relocation import relocate_all
from hotplate.engine.signals import note_refusal, take_signal
from hotplate.engine.site import Site
from hotplate.engine.sweep import sweep
from hotplate.engine.walk import Walk
from hotplate.plan.planner import Goal, make_plan
from hotplate.plan.policies import RETAIN_POLICY, safest
from hotplate.plan.recorded import Observed, Stale
from hotplate.store.records import (
    ADOPT,
    CHECK,
    CREATE,
    DELETE,
    DELETE_SNAPSHOT,
    RESTORE,
    RESUME,
    ROLLBACK,
    SNAPSHOT,
    SUSPEND,
    UPDATE,
    Outputs,
)
from hotplate.store.rows import ROOT_SERIAL, Row


async def converge(site: Site) -> None:
    if site.directives.empty:
        await delete(site)
        site.journal.pending.outputs = Outputs()
        return
    _make_moves(site)
    stack, parameters = site.stack, root_parameters(site.program)
    healthy = await site.health_of_failed()
    if not site.directives.planned:
        goal = Goal(stack, site.program, parameters, site.directives)
        plan = await site.settled(lambda: make_plan(goal, site.ledger, site.readings, healthy))
        site.directives = plan.directing(site.directives)
    _prepare_removals(site, site.directives.leaving, site.directives.policies)
    await Walk(site, healthy).run(parameters)
    site.journal.pending.consumed += site.directives.late_writes
    if site.directives.quiet and site.directives.focus is not None:
        await refresh_metadata(site, Address.parse(site.directives.focus))
    # The cloud is as the outputs last saw it only if nothing has written to it since.
    undisturbed = stack.good_operation == stack.operation - 1 and not site.directives.repair
    by_our_writes = Stale.CHANGEABLE if site.gate.has_written else Stale.NONE
    await refresh_outputs(site, by_our_writes if undisturbed else Stale.ALL)


def _make_moves(site: Site) -> None:
    """They become durable together, so the log tells a later run whether they were made."""
    stack = site.stack
    made = any(move.automatic and move.after == stack.operation - 1 for move in stack.moves.entries)
    if site.directives.moves and not made:
        site.keep_moves(relocate_all(site.state, stack, site.directives.moves))


def _prepare_removals(
    site: Site, leaving: Iterable[int], policies: Iterable[tuple[int, str]]
) -> None:
    """Refuse before the first call if the guard would refuse later, and store safer policies."""
    rows = site.ledger.rows
    site.leaving = {*leaving}
    site.guard.check_all(row for serial, row in rows.items() if serial in site.leaving)
    for serial, policy in policies:
        if (row := rows.get(serial)) is not None:
            row.policy = safest(row.policy, policy)
            site.state.unsettle(row)  # so that one which stays after all gets its own again
            site.journal.write(row)


async def delete(site: Site) -> None:
    adopted = (row for row in site.ledger.rows.values() if row.adopted)
    policies = [(row.serial, RETAIN_POLICY) for row in adopted if site.directives.going_back]
    _prepare_removals(site, site.ledger.rows, policies)
    await sweep(site, site.ledger.children(ROOT_SERIAL))


async def delete_stack(site: Site) -> None:
    if not site.directives.abandon:
        snapshots.check_deletion(site)
    saved = [] if site.directives.abandon else await snapshots.settled_parts(site)
    await delete(site)
    await snapshots.discard(site, saved)  # last, since a server's disk may rest on its image


async def adopt(site: Site) -> None:
    await adoption.adopt(site)
    await refresh_outputs(site, Stale.ALL)


async def suspend(site: Site) -> None:
    await tours.suspend(site)
    await refresh_outputs(site, Stale.ALL)


async def resume(site: Site) -> None:
    await tours.resume(site)
    await refresh_outputs(site, Stale.ALL)


async def refresh_outputs(site: Site, stale: Stale) -> None:
    site.readings = site.readings.without(stale)
    facts = Observed(site.ledger, site.readings, stale)
    outputs = await outputs_of(site, recorded_root(site, site.program, facts))
    for row in facts.touched:
        site.journal.write(row)
    site.journal.pending.outputs = outputs


OPERATIONS: Mapping[str, Callable[[Site], Awaitable[None]]] = {
    CREATE: converge,
    UPDATE: converge,
    ROLLBACK: converge,
    RESTORE: converge,
    ADOPT: adopt,
    DELETE: delete_stack,
    SUSPEND: suspend,
    RESUME: resume,
    CHECK: tours.check,
    SNAPSHOT: snapshots.take_snapshot,
    DELETE_SNAPSHOT: snapshots.delete_snapshot,
}

# Each is given the row that the message names. It runs between the steps of any operation.
MESSAGES: Mapping[str, Callable[[Site, Row, Any], Awaitable[None]]] = {
    "clear-hook": clear_hook,
    "refusal": note_refusal,
    "signal": take_signal,
}
