"""What has been changed or deleted in the cloud behind a stack's back."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from hotplate.engine.reading.reader import StateReader
from hotplate.engine.reading.twins import twins_of
from hotplate.errors import HotplateError
from hotplate.masking import MASK, mask_within
from hotplate.plan.changes import Change, Difference, Plan
from hotplate.plan.ignoring import ignored_in
from hotplate.plan.stack_state import driver_of
from hotplate.state.options import PlanOptions
from hotplate.state.resources import ResourceState


class Drift(NamedTuple):
    """How one resource's object differs from its row."""

    row: ResourceState
    kind: Literal["changed", "missing"]
    differences: Sequence[Difference] = ()  # from what was asked for to what is there
    fault: str = ""  # the status of an object that is broken
    recovers: bool = False  # its service fixes that by itself
    lasting: Mapping[str, str] = {}  # the properties that cannot be set back, each with the reason
    twins: Sequence[str] = ()  # the ids of further objects that its unanswered creates have made

    @property
    def is_beyond_repair(self) -> bool:
        return self.kind == "missing" or (bool(self.fault) and not self.recovers)

    @property
    def summary(self) -> str:
        if self.kind == "missing":
            return "it no longer exists"
        if self.fault:
            return f"it is in status {self.fault}"
        if self.twins:
            return f"an unanswered create has made it again, as {', '.join(self.twins)}"
        return f"it was changed outside the stack: {', '.join(d.name for d in self.differences)}"


async def drift_of(reader: StateReader, row: ResourceState) -> Drift | None:
    driver = driver_of(row)
    if not driver.outside_effect:
        return None
    if (seen := await driver.observe(reader.resource(row))) is None:
        return Drift(row, "missing")
    have, ignored = row.contents, ignored_in(row, reader.stack.settings.ignore_changes)
    expected = {**have.properties, **seen.expected}
    differences = [
        Difference(name, have.shown(name), MASK)
        if name in have.secret and have.shown(name) != have.properties.get(name)
        else Difference(name, expected.get(name), mask_within(live, reader.mask))
        for name, live in sorted(seen.drift.items())
        if not row.external  # its properties are never applied
        if name not in ignored
    ]
    twins = await twins_of(reader, row)
    if seen.healthy and not (differences or twins):
        return None
    fault = "" if seen.healthy else seen.status or "unknown"
    refused = driver.objections({**have.properties, **seen.drift}, have.properties)
    lasting = {each.name: refused[each.name] for each in differences if each.name in refused}
    return Drift(row, "changed", differences, fault, seen.recovers, lasting, twins)


async def find_drift(
    reader: StateReader, among: Iterable[ResourceState] | None = None
) -> list[Drift]:
    """The drift of the resources that are in use and at rest. It raises if one cannot be read."""

    async def look(row: ResourceState) -> Drift | None:
        try:
            return await drift_of(reader, row)
        except HotplateError as error:
            said = reader.mask(error.message)
            raise HotplateError(f"cannot look at {row.address}: {said}", error.advice) from None

    state = reader.state
    among = state.rows.values() if among is None else among
    made = (row for row in among if row.physical_id and row.intent is None)
    rows = [row for row in made if driver_of(row).outside_effect and not state.is_superseded(row)]
    with reader.cloud.batching():
        found = await asyncio.gather(*map(look, rows))
    return sorted(filter(None, found), key=lambda each: each.row.address)


def explained(plan: Plan, found: Sequence[Drift]) -> Plan:
    """A plan of repairs, which shows changes from what is in the cloud."""
    by_address = {each.row.address: each for each in found if not each.row.external}

    def explain(change: Change) -> Change:
        drift = by_address.get(change.address)
        # What a failed replacement has left at the same address is another object.
        if drift is None or change.serial not in (None, drift.row.serial):
            return change
        undone = {each.name: each for each in drift.differences}
        return change._replace(
            reason=drift.summary,
            differences=[_from_live(each, undone.get(each.name)) for each in change.differences],
            loss=None if drift.kind == "missing" else change.loss,
        )

    changing = {(c.address, d.name) for c in plan.changes for d in c.differences}
    unrepaired = [
        f"{name} of {address} cannot be repaired: {reason}. Give the template the value it has now."
        for address, drift in by_address.items()
        for name, reason in drift.lasting.items()
        if (address, name) not in changing and not drift.is_beyond_repair
    ]
    return plan._replace(changes=list(map(explain, plan.changes)), unrepaired=unrepaired)


def _from_live(planned: Difference, drifted: Difference | None) -> Difference:
    if drifted is None:
        return planned
    new = drifted.old if planned.new == planned.old else planned.new
    return planned._replace(old=drifted.new, new=new)


def repairing(options: PlanOptions, found: Sequence[Drift]) -> PlanOptions:
    """What can be set again is, and what is gone or broken is replaced."""
    ours = [each for each in found if not each.row.external]
    lost = [each.row for each in ours if each.is_beyond_repair]
    changed = [each for each in ours if each.differences and not each.is_beyond_repair]
    names = {e.row: [d.name for d in e.differences if d.name not in e.lasting] for e in changed}
    return options.evolve(
        replace={**options.replace, **{str(row.address): row.serial for row in lost}},
        repair=[(row.serial, names.get(row, [])) for row in (*names, *lost)],
    )
