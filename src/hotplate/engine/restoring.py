"""Makes sure, before a restore overwrites anything, that it can finish."""

from __future__ import annotations

import asyncio
from collections.abc import Container, Mapping, Sequence

from hotplate.address import Address
from hotplate.drivers.base import Effect, ResourceError
from hotplate.engine.survey import Survey
from hotplate.plan.changes import Obstacle, Plan
from hotplate.plan.ledger import driver_of, driver_of_type
from hotplate.store.snapshots import Part

_CANNOT = "{address} cannot be restored: {reason}"


async def restore_needs(
    survey: Survey, parts: Sequence[Part]
) -> tuple[Mapping[str, int], list[Obstacle]]:
    """The rows that only a replacement can restore, by address, and what cannot be restored."""
    replace, obstacles = {}, []

    async def look(part: Part) -> None:
        driver, row = driver_of_type(part.role), survey.ledger.at(Address.parse(part.address))
        assert driver is not None and part.data is not None
        if row is not None and (row.role != part.role or row.physical_id is None or row.external):
            row = None
        resource = survey.resource(row) if row else survey.resource_of_part(part, None)
        try:
            effect = await driver.restore_effect(resource, part.data)
        except ResourceError as error:
            message = _CANNOT.format(address=part.address, reason=error.message)
            obstacles.append(Obstacle(message, error.advice))
        else:
            if row is not None and effect is Effect.REPLACE:
                replace[part.address] = row.serial

    await asyncio.gather(*map(look, parts))
    return replace, obstacles


async def held_in_place(survey: Survey, plan: Plan, replace: Mapping[str, int]) -> list[Obstacle]:
    """For each object that is to be replaced, and is in use by something that stays."""
    obstacles = []
    for address, serial in replace.items():
        row = survey.ledger.rows[serial]
        for user_id in await driver_of(row).holders(survey.resource(row)):
            owner = survey.owner_of(user_id)
            if owner is None or owner[0] is not survey or owner[1].serial not in plan.leaving:
                reason = f"it must be made anew, and server {user_id} would keep the old one"
                advice = "Only a server that names the volume with get_resource can follow it."
                obstacles.append(Obstacle(_CANNOT.format(address=address, reason=reason), advice))
    return obstacles


def as_restore(plan: Plan, addresses: Container[str]) -> Plan:
    """The plan, with the snapshot named as the cause of each change that it brings."""
    reason = "it gets the snapshot's contents"
    changes = [
        each._replace(restored=True, reason=reason)
        if str(each.address) in addresses and each.action != "delete"
        else each
        for each in plan.changes
    ]
    return plan._replace(changes=changes)
