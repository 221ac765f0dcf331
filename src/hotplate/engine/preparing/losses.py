"""Completes a plan with what only the cloud can tell of its losses. It changes nothing."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence

from hotplate.drivers.base import Casualty, Loss
from hotplate.engine.reading.reader import StateReader
from hotplate.plan.changes import Change, Obstacle, Plan
from hotplate.plan.policies import SNAPSHOT_POLICY, is_retained
from hotplate.plan.stack_state import driver_of
from hotplate.state.records import CREATE, FAILED
from hotplate.state.resources import ResourceState


async def with_losses(reader: StateReader, plan: Plan) -> Plan:
    """Add what the cloud takes along with each object, and drop the loss of one that is gone."""
    changes, obstacles = list(plan.changes), list(plan.obstacles)
    policies = dict(plan.policies)
    # What is to be retained must be known by its id, or it would pass for a mere casualty.
    for row in map(reader.state.rows.__getitem__, plan.retained):
        if row.physical_id is None and row.intent == CREATE and not row.is_locked:
            row.physical_id = await driver_of(row).find(reader.resource(row))
            reader.index(row)

    async def look(place: int, row: ResourceState) -> None:
        change = changes[place]
        in_doubt = row.status == FAILED or (change.action, change.loss) == ("replace", Loss.STORED)
        if in_doubt and change.loss and await _holds_nothing(reader, row):
            change = change._replace(loss=None)
        if not change.rebuilds and policies.get(row.serial, row.policy) != SNAPSHOT_POLICY:
            lost = [each for each in await _casualties(reader, row) if _is_lost(reader, plan, each)]
            obstacles.extend(_obstacles(reader, plan, change, lost))
            lost = [each._replace(label=reader.mask(each.label)) for each in lost]
            change = change._replace(casualties=lost, loss=Loss.STORED if lost else change.loss)
        changes[place] = change

    destroyed = (
        (place, reader.state.rows[change.serial])
        for place, change in enumerate(changes)
        if change.serial is not None and not change.retained
    )
    await asyncio.gather(
        *(
            look(n, row)
            for n, row in destroyed
            if driver_of(row).outside_effect and not row.is_locked
        )
    )
    return plan._replace(changes=changes, obstacles=obstacles)


async def _holds_nothing(reader: StateReader, row: ResourceState) -> bool:
    """Whether the object is gone, or broke before anything could use it."""
    if row.physical_id is None:
        return row.intent is None
    seen = await driver_of(row).observe(reader.resource(row))
    return seen is None or (row.never_completed and seen.is_beyond_repair)


async def _casualties(reader: StateReader, row: ResourceState) -> Sequence[Casualty]:
    driver, resource = driver_of(row), reader.resource(row)
    if resource.id is None and row.intent == CREATE:
        resource.id = await driver.find(resource)
    return await driver.casualties(resource) if resource.id else ()


def _is_lost(reader: StateReader, plan: Plan, casualty: Casualty) -> bool:
    """Whether it goes too: it is not spared or handed on, and is no change of its own."""
    if (owner := reader.owner_of(casualty.id)) is None:
        return casualty.claims.isdisjoint(plan.claimed)
    holder, row = owner
    shown = holder is reader and row.serial in plan.destroys and row.serial not in plan.retained
    return not (casualty.separable or shown)


def _obstacles(
    reader: StateReader, plan: Plan, change: Change, lost: Sequence[Casualty]
) -> Iterator[Obstacle]:
    for casualty in lost if change.certain else ():
        if (owner := reader.owner_of(casualty.id)) is None:
            continue
        holder, row = owner
        where = row.address if holder is reader else f"{row.address} of stack {holder.stack.name}"
        takes = f"{change.address} would take {where} along"
        retained = is_retained(holder.state, row) or (
            holder is reader and row.serial in plan.retained
        )
        if holder.stack.protection.covers(row.address):
            lift = f"`hotplate unprotect {holder.stack.name} {row.address}` lifts that."
            yield Obstacle(f"{takes}, which is protected", lift)
        elif retained and not row.external:
            advice = f"First give {change.address} `deletion_policy: Retain` too, or take it off."
            yield Obstacle(f"{takes}, which is to be retained", advice)
