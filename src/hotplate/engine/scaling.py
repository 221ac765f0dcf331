"""Turns a scaling policy's signal into a quiet update of its group, or into an event that says
why not. The signal waits in the inbox until no operation is unfinished.
"""

from __future__ import annotations

import math
import time
from typing import Any

import sqlalchemy as sa

from hotplate.address import Address
from hotplate.drivers.guests import Adjustment
from hotplate.engine.signals import SIGNAL
from hotplate.engine.site import Site
from hotplate.errors import HotplateError
from hotplate.plan.ledger import driver_of
from hotplate.plan.memory import groups_of
from hotplate.plan.moves import unfinished_moves
from hotplate.store.directives import Directives
from hotplate.store.records import COMPLETE, FAILED, SUSPEND, UPDATE, Message, Stack
from hotplate.store.rows import Row
from hotplate.store.store import Store

SCALE = "scale"  # the kind of the message. Its payload is the reason, and the time of arrival.

_TIMEOUT_SECONDS = 3600  # nobody watches it, and a wait that hangs would block all later signals


class _Dropped(HotplateError):
    """The signal changes nothing."""


def begin_scaling(site: Site, message: Message) -> Stack | None:
    """Take the message. Gives the stack with its new operation, which is recorded with that."""
    site.journal.pending.consumed.append(message.id)
    policy, stack = site.ledger.rows.get(message.target), None
    directives = None if policy is None else _directives(site, policy, *message.payload)

    def record(connection: sa.Connection) -> None:
        nonlocal stack
        if directives is not None:
            stack = site.store.begin(
                connection, site.stack, UPDATE, site.stack.revision, directives
            )

    site.journal.commit(record)
    if site.control.error is not None:
        raise site.control.error
    return stack


def _directives(site: Site, policy: Row, reason: str, arrived_at: float) -> Directives | None:
    adjustment = driver_of(policy).adjustment(site.resource(policy))
    assert adjustment is not None
    try:
        group = _group(site, adjustment)
        size = _new_size(group, adjustment)
        _check_cooldown(site, group, arrived_at)
    except _Dropped as dropped:
        site.tell(policy, SIGNAL, COMPLETE, site.mask(f"Signal dropped: {dropped.message}"))
        return None
    cooldown = adjustment.cooldown
    if cooldown is None:
        cooldown = group.contents.properties.get("cooldown", 0)
    group.handles["scaling"] = {"operation": site.stack.operation + 1, "cooldown": max(cooldown, 0)}
    site.journal.write(group)
    return Directives(
        resize={str(group.address): (size, [])},
        focus=str(group.address),
        quiet=True,
        timeout=_TIMEOUT_SECONDS,
        groups_before=groups_of(site.ledger),
        scaling_policy=policy.serial,
        scaling_reason=site.mask(reason),
    )


def _group(site: Site, adjustment: Adjustment) -> Row:
    stack = site.stack
    # An update that failed has left its revision in force, and scaling would go on with it.
    if stack.status == FAILED or stack.action == SUSPEND or stack.revision != stack.good_revision:
        raise _Dropped(f"the stack is {stack.state}")
    peer = site.peer(adjustment.group)
    if peer is None or peer.host is not site or peer.type.reference.id_of != "heat.scaling_group":
        raise _Dropped(f"the stack has no scaling group {adjustment.group[:80]}")
    group = site.row_behind(peer)
    operations = site.store.operations(stack.id) if stack.moves.entries else ()
    for move in unfinished_moves(stack, operations):
        ends = Address.parse(move.old), Address.parse(move.new)
        if any(end.contains(group.address) or group.address.contains(end) for end in ends):
            raise _Dropped(f"{move.new} was moved, and the stack has yet to be updated")
    if group.status != COMPLETE:
        raise _Dropped(
            f"{group.address} is {group.state}; `hotplate up {stack.name} --existing` mends it"
        )
    return group


def _new_size(group: Row, adjustment: Adjustment) -> int:
    properties, size = group.contents.properties, len(group.contents.private["state"]["members"])
    low, high = properties["min_size"], properties["max_size"]
    wanted = adjusted(size, adjustment)
    if (allowed := int(min(max(wanted, low), high))) != size:
        return allowed
    bound = "its max_size of " if wanted > high else "its min_size of " if wanted < low else ""
    raise _Dropped(f"{group.address} is already at {bound or 'a size of '}{size}")


def adjusted(size: int, adjustment: Adjustment) -> float:
    amount = adjustment.amount
    if adjustment.kind == "exact_capacity":
        return amount
    if adjustment.kind == "change_in_capacity":
        return size + amount
    # A part of a member counts as one, and otherwise the step is rounded toward zero.
    step = abs(size * amount / 100)
    step = math.ceil(step) if step < 1 else step // 1
    step = max(step, adjustment.least_step or 0)
    return size + step if size * amount > 0 else size - step


def _check_cooldown(site: Site, group: Row, arrived_at: float) -> None:
    if (last := group.handles.get("scaling")) is not None:
        operation = site.store.operations(site.stack.id, since=last["operation"])[0]
        rest_from, cooldown = operation.finished_at or 0, last["cooldown"]
        if arrived_at < rest_from:
            raise _Dropped(f"it came while {group.address} was being resized")
    else:  # as in Heat, a new group starts with a cooldown
        members = site.ledger.children(group.serial)
        rest_from = max(row.created_at for row in (group, *members))
        cooldown = group.contents.properties.get("cooldown", 0)
    if cooldown > 0 and (left := rest_from + cooldown - arrived_at) > 0:
        raise _Dropped(
            f"{group.address} is in its cooldown of {cooldown:g} s, for {math.ceil(left)} s more"
        )


def report_scaling(site: Site, status: str, failure: str) -> None:
    """The policy's event comes with the end of the operation that it began, as in Heat."""
    told = site.directives
    if (policy := site.ledger.rows.get(told.scaling_policy or 0)) is not None:
        site.tell(policy, SIGNAL, status, told.scaling_reason if status == COMPLETE else failure)


def scaling_metadata(store: Store, stack: Stack, group: Row) -> dict[str, Any]:
    """What Heat keeps in a group's metadata, and its clients read."""
    if (last := group.handles.get("scaling")) is None:
        return {"scaling_in_progress": False}
    operation = store.operations(stack.id, since=last["operation"])[0]
    if operation.finished_at is None:
        return {"scaling_in_progress": True}
    end = time.gmtime(operation.finished_at + min(last["cooldown"], 10**9))
    ends = {time.strftime("%Y-%m-%dT%H:%M:%S", end): operation.options.scaling_reason}
    return {"scaling_in_progress": False, "cooldown_end": ends}
