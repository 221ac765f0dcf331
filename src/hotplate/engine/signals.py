"""Acts on the signals in the inbox, during any operation or none."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hotplate.drivers.guests import SignalError
from hotplate.drivers.heat.details import check_depth, parse_details
from hotplate.language.values import Value
from hotplate.plan.ledger import driver_of
from hotplate.plan.recorded import ECHOES_SECRET
from hotplate.store.rows import Row

if TYPE_CHECKING:
    from hotplate.engine.site import Site

SIGNAL = "SIGNAL"  # the action of a signal's event


async def take_signal(site: Site, row: Row, details: Value) -> None:
    """`details` have passed the driver's check."""
    resource = site.resource(row)
    try:
        outcome = await driver_of(row).signal(resource, details)
    except SignalError as error:
        await note_refusal(site, row, f"Signal refused: {error.message}")
        return
    site.absorb(resource)
    for each in (row, *site.ledger.dependents(row)):
        if not driver_of(each).outside_effect:
            site.readings.forget(each)
    if site.secrets.are_in(details):  # so that no output shows what the guest has sent back
        row.handles[ECHOES_SECRET] = True
    site.tell(row, SIGNAL, row.status, site.mask(f"Signal: {outcome}"))


async def take_unchecked(site: Site, row: Row, body: Value) -> None:
    try:
        details = parse_details(body) if isinstance(body, bytes) else body
        check_depth(details)
        details = driver_of(row).check_signal(site.resource(row), details)
    except SignalError as error:
        await note_refusal(site, row, f"Signal refused: {error.message}")
    else:
        await take_signal(site, row, details)


async def note_refusal(site: Site, row: Row, reason: str) -> None:
    site.tell(row, row.action, row.status, site.mask(reason))
