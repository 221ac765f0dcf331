"""Acts on the signals in the inbox, during any operation or none."""

from __future__ import annotations

from hotplate.drivers.guests import SignalError, check_depth, parse_details
from hotplate.engine.runtime.host import DriverHost
from hotplate.language.values import Value
from hotplate.plan.stack_state import driver_of
from hotplate.plan.state_values import ECHOES_SECRET
from hotplate.state.records import SIGNAL
from hotplate.state.resources import ResourceState


async def take_signal(host: DriverHost, row: ResourceState, details: Value) -> None:
    """Give a signal to its resource. `details` have passed the driver's check."""
    resource = host.resource(row)
    try:
        outcome = await driver_of(row).signal(resource, details)
    except SignalError as error:
        await note_refusal(host, row, f"Signal refused: {error.message}")
        return
    host.save_driver_result(resource)
    for each in (row, *host.state.dependents(row)):
        if not driver_of(each).outside_effect:
            host.cache.forget(each)
    if host.secrets.are_in(details):  # so that no output shows what the guest has sent back
        row.driver_data[ECHOES_SECRET] = True
    host.reporter.emit_event(row, SIGNAL, row.status, host.mask(f"Signal: {outcome}"))


async def take_unchecked(host: DriverHost, row: ResourceState, body: Value) -> None:
    try:
        details = parse_details(body) if isinstance(body, bytes) else body
        check_depth(details)
        details = driver_of(row).check_signal(host.resource(row), details)
    except SignalError as error:
        await note_refusal(host, row, f"Signal refused: {error.message}")
    else:
        await take_signal(host, row, details)


async def note_refusal(host: DriverHost, row: ResourceState, reason: str) -> None:
    host.reporter.emit_event(row, row.action, row.status, host.mask(reason))
