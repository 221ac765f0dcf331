"""Creates that stay in doubt, and the twins that they leave if they land after all.

A create that got no answer and made nothing in time is sent again. The first may still be in some
queue, so the row counts such calls until each is accounted for by an object.
"""

from __future__ import annotations

import asyncio
import time

from hotplate.drivers.base import Resource
from hotplate.engine.reading.twins import IN_DOUBT, twins_of
from hotplate.engine.runtime.host import DriverHost
from hotplate.errors import HotplateError
from hotplate.plan.stack_state import driver_of
from hotplate.state.records import CREATE
from hotplate.state.resources import ResourceState

_SETTLES_AWAITED = 6  # times the cloud's `settle_seconds`, for which a row outlives a lost create
_SECONDS_IN_DOUBT = 24 * 3600.0
_LOOK_AGAIN_SECONDS = 2.0


def note_unanswered(resource: Resource, *, was_sent: bool) -> None:
    """Count a create that may yet land. After a crash it is not known whether one `was_sent`."""
    doubt = resource.driver_data.setdefault(IN_DOUBT, {"calls": 0, "sent_at": 0})
    doubt["calls"] += 1
    doubt["since"] = time.time()
    if was_sent:
        doubt["sent_at"] = doubt["since"]


def note_landed(resource: Resource) -> None:
    """Count an object that such a create has made."""
    if doubt := resource.driver_data.get(IN_DOUBT):
        doubt["calls"] -= 1
        if doubt["calls"] <= 0:
            del resource.driver_data[IN_DOUBT]


async def remove_twins(host: DriverHost) -> None:
    """Delete the twins that have landed by now. One that cannot go is left for the next time."""

    async def remove(row: ResourceState) -> None:
        resource = host.resource(row)
        try:
            await _remove(host, row, resource)
        except HotplateError as error:
            host.note(resource, f"A second object of it may remain: {error.message}")
            return
        doubt = resource.driver_data.get(IN_DOUBT)
        if doubt and time.time() - doubt["since"] > _SECONDS_IN_DOUBT:
            del resource.driver_data[IN_DOUBT]
            host.save_driver_result(resource)

    doubtful = [row for row in host.state.rows.values() if IN_DOUBT in row.driver_data]
    # The object of a create that is still open is no twin: the next operation takes it.
    await asyncio.gather(*(remove(row) for row in doubtful if not _is_open(row)))


async def outwait_twins(host: DriverHost, row: ResourceState) -> None:
    """Before the row leaves the stack, give a recent create time to land, and delete its twins."""
    if (doubt := row.driver_data.get(IN_DOUBT)) is None:
        return
    resource, longest = host.resource(row), host.cloud.transport.settle_seconds * _SETTLES_AWAITED
    patience = min(doubt["sent_at"] + longest - time.time(), longest)
    if patience > _LOOK_AGAIN_SECONDS:
        host.note(resource, f"Waiting up to {patience:.0f} seconds for an unanswered create")
    while IN_DOUBT in resource.driver_data:
        if _is_open(row):
            resource.id = await driver_of(row).find(resource)
            if resource.id is not None:
                note_landed(resource)
                host.save_driver_result(resource)
        if not _is_open(row):
            await _remove(host, row, resource)
        if patience <= 0 or IN_DOUBT not in resource.driver_data:
            return
        await host.sleep(min(patience, _LOOK_AGAIN_SECONDS))
        patience -= _LOOK_AGAIN_SECONDS


def _is_open(row: ResourceState) -> bool:
    return row.intent == CREATE and row.physical_id is None


async def _remove(host: DriverHost, row: ResourceState, resource: Resource) -> None:
    for id in await twins_of(host, row):
        await driver_of(row).delete_twin(resource, id)
        note_landed(resource)
        host.save_driver_result(resource)
        host.note(resource, f"Deleted {id}, which an unanswered create made late")
