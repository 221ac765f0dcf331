"""Proposes the operations that need no template. Moves and marks resources, and clears hooks."""

from __future__ import annotations

import uuid
from typing import Any

from hotplate.address import Address
from hotplate.cloud.port import Transport
from hotplate.engine.engine import Engine
from hotplate.engine.proposal import Proposal
from hotplate.engine.propose import no_such_resource
from hotplate.engine.relocation import relocate
from hotplate.engine.site import Site
from hotplate.engine.survey import load_ledger
from hotplate.errors import ConflictError, UsageError
from hotplate.plan.changes import Plan
from hotplate.plan.planner import plan_deletion
from hotplate.store.directives import Directives
from hotplate.store.records import (
    CHECK,
    COMPLETE,
    CREATE,
    DELETE,
    DELETE_SNAPSHOT,
    FAILED,
    RESUME,
    SNAPSHOT,
    SUSPEND,
    UPDATE,
    Stack,
)
from hotplate.store.rows import Row
from hotplate.store.snapshots import Snapshot, snapshots_with_data
from hotplate.store.store import Store

# What can be broken off for another of these, with nothing left half made.
_HARMLESS = (SUSPEND, RESUME, CHECK)
_MARKED = "state changed by resource_mark_unhealthy api"  # as Heat's clients know it


class InProgressError(ConflictError):
    """The stack has an unfinished operation, which this one must not supersede."""


def propose_action(engine: Engine, stack: Stack, action: str, **directives: Any) -> Proposal:
    """For SUSPEND, RESUME or CHECK."""
    engine.store.vault.key  # noqa: B018 (a missing key is refused before any work)
    unfinished = engine.unfinished(stack)
    if unfinished is not None and unfinished.action not in (*_HARMLESS, action):
        raise _in_progress(stack, unfinished.action)
    told = Directives(**directives)
    if stack.action == SUSPEND and action not in (SUSPEND, RESUME):
        # The status is what tells that the stack is suspended.
        if unfinished is not None and unfinished.action == SUSPEND:
            raise _in_progress(stack, SUSPEND)
        told = told.evolve(quiet=True)
    return Proposal(stack, action, stack.revision, told)


def propose_unattended_delete(store: Store, stack: Stack, directives: Directives) -> Proposal:
    """Nobody is shown its plan, so no row is read unless some are protected."""
    plan = Plan()
    if stack.protection:
        plan = plan_deletion(load_ledger(store, stack), stack, directives)
        plan = plan._replace(snapshots=snapshots_with_data(store, stack.id))
    return Proposal(stack, DELETE, stack.revision, directives, plan)


def propose_snapshot(
    engine: Engine, stack: Stack, name: str | None = None, **directives: Any
) -> Proposal:
    """Its id is `directives.snapshot_id`. An interrupted one of this name is finished."""
    id, unfinished = str(uuid.uuid4()), engine.unfinished(stack)
    if unfinished and unfinished.action == SNAPSHOT and unfinished.options.snapshot_name == name:
        id = unfinished.options.snapshot_id
    return propose_action(engine, stack, SNAPSHOT, snapshot_id=id, snapshot_name=name, **directives)


def propose_snapshot_deletion(engine: Engine, stack: Stack, snapshot: Snapshot) -> Proposal:
    if (unfinished := engine.unfinished(stack)) and unfinished.action != DELETE_SNAPSHOT:
        # It leaves the status alone, so it can never stand in for another operation.
        raise _in_progress(stack, unfinished.action)
    proposal = propose_action(engine, stack, DELETE_SNAPSHOT, snapshot_id=snapshot.id, quiet=True)
    return proposal._replace(plan=Plan(snapshots=[snapshot]))


def _in_progress(stack: Stack, action: str) -> InProgressError:
    return InProgressError(
        f"Stack {stack.name} already has an action ({action}) in progress.",
        f"Let it finish, or stop it with `hotplate cancel {stack.name}`.",
    )


def move(engine: Engine, stack: Stack, transport: Transport, old: Address, new: Address) -> int:
    """Give a resource another address. Returns how many have one. Nothing changes in the cloud."""
    if not old or not new or old == new:
        raise UsageError("a move needs two different addresses, such as db and backend/db")
    with engine.editing(stack.id, transport) as site:
        if (unfinished := engine.unfinished(site.stack)) is not None:
            raise ConflictError(
                f"stack {stack.name} has an unfinished {unfinished.action.lower()}",
                f"Finish it, or end it with `hotplate cancel {stack.name}`.",
            )
        if (row := site.ledger.at(old)) is None or row.blank:
            raise no_such_resource(stack, old, site.ledger)
        count = sum(each.current for each in site.ledger.subtree(row))
        site.keep_moves(relocate(site.state, site.stack, row, new, automatic=False))
        site.tell(row, row.action, row.status, f"Moved from {old}")
    return count


def mark_unhealthy(
    engine: Engine,
    stack: Stack,
    transport: Transport,
    address: Address,
    *,
    unhealthy: bool = True,
    reason: str = "",
) -> None:
    """Have the next update replace a resource, or take that back. It can raise `BusyError`."""
    with engine.editing(stack.id, transport) as site:
        if (row := site.ledger.at(address)) is None:
            raise no_such_resource(stack, address, site.ledger)
        (_mark if unhealthy else _unmark)(site, row, reason or _MARKED)


def _mark(site: Site, row: Row, reason: str) -> None:
    if row.action != DELETE:
        row.contents.unfinished |= (row.action, row.status) == (CREATE, FAILED)
        row.unhealthy = True
        site.set_status(row, CHECK, FAILED, reason)


def _unmark(site: Site, row: Row, reason: str) -> None:
    if (row.action, row.status) == (CHECK, FAILED):
        row.unhealthy, have = False, row.contents
        if row.physical_id is None or row.intent or have.unfinished or have.attempted:
            # Taking the mark back finishes nothing that was unfinished.
            site.set_status(row, UPDATE if have.attempted else CREATE, FAILED, reason)
        else:
            site.set_status(row, CHECK, COMPLETE, reason)


def clear_hook(engine: Engine, stack: Stack, address: Address, hook: str | None = None) -> str:
    """Let the resource go on from this hook, or from whichever it waits at. Returns its name."""
    if not (rows := engine.store.rows_at(stack.id, address)):
        raise no_such_resource(stack, address, load_ledger(engine.store, stack))
    for row in rows:
        if (met := row.waiting and row.waiting.hook) and hook in (None, met):
            engine.send(stack.id, "clear-hook", row.serial, met)
            return met
    raise ConflictError(
        f"{address} does not wait at {f'the hook {hook}' if hook else 'a hook'}",
        f"`hotplate show {stack.name}` lists what is waiting.",
    )
