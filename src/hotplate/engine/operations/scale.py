"""Turns a scaling policy's signal into a quiet update of its group, or into an event that says
why not. The signal waits in the inbox until no operation is unfinished.
"""

from __future__ import annotations

import math
import time
from typing import Any

from hotplate.address import Address
from hotplate.drivers.guests import Adjustment
from hotplate.engine.context import OperationContext
from hotplate.errors import HotplateError
from hotplate.plan.group_state import groups_of
from hotplate.plan.moves import unfinished_moves
from hotplate.plan.stack_state import driver_of
from hotplate.state.options import PlanOptions
from hotplate.state.records import COMPLETE, FAILED, SIGNAL, SUSPEND, UPDATE, Message, Stack, Status
from hotplate.state.resources import ResourceState
from hotplate.store.database import Transaction
from hotplate.store.store import Store

SCALE = "scale"  # the kind of the message. Its payload is the reason, and the time of arrival.

_TIMEOUT_SECONDS = 3600  # nobody watches it, and a wait that hangs would block all later signals


class _Dropped(HotplateError):
    """The signal changes nothing."""


def begin_scaling(context: OperationContext, message: Message) -> Stack | None:
    """Take the message. Gives the stack with its new operation, which is recorded with that."""
    context.journal.pending.consumed.append(message.id)
    policy, stack = context.state.rows.get(message.target), None
    options = None if policy is None else _options(context, policy, *message.payload)

    def record(connection: Transaction) -> None:
        nonlocal stack
        if options is not None:
            stack = context.store.begin(
                connection, context.stack, UPDATE, context.stack.revision, options
            )

    context.journal.commit(record)
    if context.cancellation.error is not None:
        raise context.cancellation.error
    return stack


def _options(
    context: OperationContext, policy: ResourceState, reason: str, arrived_at: float
) -> PlanOptions | None:
    adjustment = driver_of(policy).adjustment(context.host.resource(policy))
    assert adjustment is not None
    try:
        group = _group(context, adjustment)
        size = _new_size(group, adjustment)
        _check_cooldown(context, group, arrived_at)
    except _Dropped as dropped:
        context.reporter.emit_event(
            policy, SIGNAL, COMPLETE, context.host.mask(f"Signal dropped: {dropped.message}")
        )
        return None
    cooldown = adjustment.cooldown
    if cooldown is None:
        cooldown = group.contents.properties.get("cooldown", 0)
    group.driver_data["scaling"] = {
        "operation": context.stack.operation + 1,
        "cooldown": max(cooldown, 0),
    }
    context.journal.write(group)
    return PlanOptions(
        resize={str(group.address): (size, [])},
        focus=str(group.address),
        quiet=True,
        timeout=_TIMEOUT_SECONDS,
        groups_before=groups_of(context.state),
        scaling_policy=policy.serial,
        scaling_reason=context.host.mask(reason),
    )


def _group(context: OperationContext, adjustment: Adjustment) -> ResourceState:
    stack = context.stack
    # An update that failed has left its revision in force, and scaling would go on with it.
    if stack.status == FAILED or stack.action == SUSPEND or stack.revision != stack.good_revision:
        raise _Dropped(f"the stack is {stack.state}")
    peer = context.host.peer(adjustment.group)
    if (
        peer is None
        or peer.host is not context.host
        or peer.type.reference.id_of != "heat.scaling_group"
    ):
        raise _Dropped(f"the stack has no scaling group {adjustment.group[:80]}")
    group = context.host.row_behind(peer)
    operations = context.store.operations(stack.id) if stack.moves.entries else ()
    for move in unfinished_moves(stack, operations):
        ends = Address.parse(move.old), Address.parse(move.new)
        if any(end.contains(group.address) or group.address.contains(end) for end in ends):
            raise _Dropped(f"{move.new} was moved, and the stack has yet to be updated")
    if group.status != COMPLETE:
        raise _Dropped(
            f"{group.address} is {group.state}; `hotplate up {stack.name} --existing` fixes it"
        )
    return group


def _new_size(group: ResourceState, adjustment: Adjustment) -> int:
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


def _check_cooldown(context: OperationContext, group: ResourceState, arrived_at: float) -> None:
    if (last := group.driver_data.get("scaling")) is not None:
        operation = context.store.operations(context.stack.id, since=last["operation"])[0]
        rest_from, cooldown = operation.finished_at or 0, last["cooldown"]
        if arrived_at < rest_from:
            raise _Dropped(f"it came while {group.address} was being resized")
    else:  # as in Heat, a new group starts with a cooldown
        members = context.state.children(group.serial)
        rest_from = max(row.created_at for row in (group, *members))
        cooldown = group.contents.properties.get("cooldown", 0)
    if cooldown > 0 and (left := rest_from + cooldown - arrived_at) > 0:
        raise _Dropped(
            f"{group.address} is in its cooldown of {cooldown:g} s, for {math.ceil(left)} s more"
        )


def report_scaling(context: OperationContext, status: Status, failure: str) -> None:
    """The policy's event comes with the end of the operation that it began, as in Heat."""
    given = context.options
    if (policy := context.state.rows.get(given.scaling_policy or 0)) is not None:
        context.reporter.emit_event(
            policy, SIGNAL, status, given.scaling_reason if status == COMPLETE else failure
        )


def scaling_metadata(store: Store, stack: Stack, group: ResourceState) -> dict[str, Any]:
    """What Heat keeps in a group's metadata, and its clients read."""
    if (last := group.driver_data.get("scaling")) is None:
        return {"scaling_in_progress": False}
    operation = store.operations(stack.id, since=last["operation"])[0]
    if operation.finished_at is None:
        return {"scaling_in_progress": True}
    end = time.gmtime(operation.finished_at + min(last["cooldown"], 10**9))
    ends = {time.strftime("%Y-%m-%dT%H:%M:%S", end): operation.options.scaling_reason}
    return {"scaling_in_progress": False, "cooldown_end": ends}
