"""Acts on the signals in the inbox, during any operation or none."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hotplate.drivers.guests import SignalError
from hotplate.drivers.heat.details import check_depth, parse_details
from hotplate.language.values import Value
from hotplate.plan.stack_state import driver_of
from hotplate.plan.state_values import ECHOES_SECRET
from hotplate.state.records import SIGNAL
from hotplate.state.resources import ResourceState

if TYPE_CHECKING:
    from hotplate.engine.runtime.context import OperationContext


async def take_signal(context: OperationContext, row: ResourceState, details: Value) -> None:
    """`details` have passed the driver's check."""
    resource = context.resource(row)
    try:
        outcome = await driver_of(row).signal(resource, details)
    except SignalError as error:
        await note_refusal(context, row, f"Signal refused: {error.message}")
        return
    context.save_driver_result(resource)
    for each in (row, *context.state.dependents(row)):
        if not driver_of(each).outside_effect:
            context.cache.forget(each)
    if context.secrets.are_in(details):  # so that no output shows what the guest has sent back
        row.driver_data[ECHOES_SECRET] = True
    context.emit_event(row, SIGNAL, row.status, context.mask(f"Signal: {outcome}"))


async def take_unchecked(context: OperationContext, row: ResourceState, body: Value) -> None:
    try:
        details = parse_details(body) if isinstance(body, bytes) else body
        check_depth(details)
        details = driver_of(row).check_signal(context.resource(row), details)
    except SignalError as error:
        await note_refusal(context, row, f"Signal refused: {error.message}")
    else:
        await take_signal(context, row, details)


async def note_refusal(context: OperationContext, row: ResourceState, reason: str) -> None:
    context.emit_event(row, row.action, row.status, context.mask(reason))
