"""Acts on the signals in the inbox, during any operation or none."""

from __future__ import annotations

from hotplate.drivers.guests import SignalError
from hotplate.drivers.heat.access import secrets_given_out
from hotplate.engine.redaction import redact, secrets_of
from hotplate.engine.site import Site
from hotplate.language.values import Value
from hotplate.plan.ledger import driver_of
from hotplate.store.rows import Row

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
    secrets = [*secrets_of(row), *secrets_given_out(resource)]
    site.tell(row, SIGNAL, row.status, redact(f"Signal: {outcome}", secrets))


async def note_refusal(site: Site, row: Row, reason: str) -> None:
    site.tell(row, row.action, row.status, reason)
