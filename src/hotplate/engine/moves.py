"""Gives a resource, or a nested stack with all that is in it, another address."""

from __future__ import annotations

from collections.abc import Sequence

from hotplate.address import Address
from hotplate.cloud.port import Transport
from hotplate.engine.engine import Engine
from hotplate.engine.propose import no_such_resource
from hotplate.engine.site import Site
from hotplate.errors import ConflictError, UsageError
from hotplate.store.records import MOVED_AFTER, STACK_TYPE, Stack
from hotplate.store.rows import ROOT_SERIAL, UNDEFINED, Row


def move(engine: Engine, stack: Stack, transport: Transport, old: Address, new: Address) -> int:
    """Nothing changes in the cloud. Returns how many resources have a new address.

    Scopes on the way to `new` that do not exist are made, for the next template to define.
    Those that are left empty are forgotten.
    """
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
        _move(site, row, new)
        site.tell(row, row.action, row.status, f"Moved from {old}")
        settings = {**site.stack.settings, MOVED_AFTER: site.stack.good_operation}
        site.journal.pending.stack["settings"] = settings
    return count


def _move(site: Site, top: Row, new: Address) -> None:
    ledger, old = site.ledger, top.address
    slot = list(ledger.slots(top.parent)[old.name])
    rows = [each for row in slot for each in ledger.subtree(row)]
    left = [scope for scope in ledger.lineage(top) if not scope.address.contains(new.parent)]
    _carry_edges(site, slot, [scope for scope in left if scope is not top])
    site.unsettle(top)
    for row in rows:
        ledger.remove(row)
    for scope in left:
        if scope is not top and not ledger.children(scope.serial):
            site.drop(scope)
    parent = _scope_at(site, new.parent)
    _vacate(site, list(ledger.slots(parent).get(new.name, ())))
    for row in rows:
        row.parent = parent if row in slot else row.parent
        row.address, row.fingerprint = Address((*new, *row.address[len(old) :])), None
        ledger.add(row)
        site.journal.write(row)
    site.unsettle(top)
    # A scope outlives what is in it without any edge, and one would close a cycle.
    above = [scope for scope in ledger.lineage(top) if scope is not top]
    for these, those in ((rows, above), (above, rows)):
        serials = {each.serial for each in those}
        for row in these:
            site.require(row, row.requires - serials)


def _carry_edges(site: Site, moved: Sequence[Row], scopes: Sequence[Row]) -> None:
    """Keep the order of deletes that the scopes which are left have given to what was in them."""
    serials = {row.serial for row in moved}
    for scope in scopes:
        for row in moved:
            site.require(row, row.requires | scope.requires)
        for dependent in site.ledger.dependents(scope):
            site.require(dependent, dependent.requires | (serials - {dependent.serial}))


def _scope_at(site: Site, address: Address) -> int:
    if not address:
        return ROOT_SERIAL
    parent = _scope_at(site, address.parent)
    row = site.ledger.current(parent, address.name)
    if row is None or row.blank:
        _vacate(site, list(site.ledger.slots(parent).get(address.name, ())))
        row = site.add_row(parent, address, STACK_TYPE, UNDEFINED, nests=True)
        row.physical_id, row.newcomer = row.token, False
    if not row.nests:
        raise ConflictError(f"{address} is a {row.type}, which holds no resources")
    return row.serial


def _vacate(site: Site, slot: Sequence[Row]) -> None:
    for row in slot:
        if not row.blank:
            advice = "Move that one away first, or choose another address."
            raise ConflictError(f"there is already a resource {row.address}", advice)
        site.drop(row)
