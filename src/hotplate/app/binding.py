"""Holds an operation that is planned a second time to what its first plan showed.

A saved plan is planned again when it is applied. So is a stack that reads another's outputs, once
they are known. The second plan may do less than the first, and never more.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hotplate.engine.preparing.prepared import FATES, PreparedOperation, listing
from hotplate.engine.runtime.guard import sealed_bounds
from hotplate.large_values import remembering
from hotplate.plan.bounds import Bounds, bounds_of
from hotplate.store.store import StalePlanError, Store


class Shown(NamedTuple):
    """All that a plan showed as certainly or possibly created, updated or destroyed."""

    bounds: Bounds
    rows: Sequence[int]  # that are destroyed
    casualties: Sequence[str]  # the ids of what those take along


def shown_in(prepared: PreparedOperation) -> Shown:
    plan = prepared.plan
    casualties = {each.id for change in plan.changes for each in change.casualties}
    bounds = bounds_of(plan, prepared.stack.operation)
    return Shown(bounds, sorted(plan.destroys), sorted(casualties))


@remembering()
def held_to(store: Store, approved: PreparedOperation, shown: Shown) -> PreparedOperation:
    """The approved operation, which the guard will now stop where it goes beyond what was shown.

    It raises `StalePlanError` if the operation is certain to.
    """
    stack, approval = approved.stack, approved.options.approval
    assert approval is not None
    own = _made_since(approved, shown.bounds.after)
    if beyond := list(_excesses(approved, shown, own)):
        raise StalePlanError(
            listing([f"stack {stack.name} no longer fits the plan:", *beyond]),
            "Nothing in that stack was changed. Make a new plan.",
        )
    of_own = (
        each
        for change in approved.plan.changes
        if change.serial in own
        for each in change.casualties
    )
    casualties = {*shown.casualties, *(each.id for each in of_own if each.own)}
    approval = approval.evolve(
        rows=sorted({*shown.rows, *own}.intersection(approval.rows)),
        casualties=sorted(casualties.intersection(approval.casualties)),
        bounds=sealed_bounds(store.vault.key, stack.id, shown.bounds),
    )
    return approved._replace(options=approved.options.evolve(approval=approval))


def _made_since(prepared: PreparedOperation, operation: int) -> set[int]:
    """The rows that an earlier run of the same plan has made."""
    rows = prepared.state.rows.values() if prepared.state else ()
    return {row.serial for row in rows if row.is_made_after(operation)}


def _excesses(prepared: PreparedOperation, shown: Shown, own: set[int]) -> Iterator[str]:
    plan, rows, casualties = prepared.plan, {*shown.rows, *own}, {*shown.casualties}
    for change in (each for each in plan.changes if each.certain):
        address = change.address
        if change.serial is not None and change.serial not in rows:
            yield f"{address} would be {FATES[change.action]}"
        elif address in plan.steps and (
            text := shown.bounds.objection(address, *plan.steps[address])
        ):
            yield f"{address} {text}"
        for each in change.casualties:
            if each.id not in casualties and not (each.own and change.serial in own):
                yield f"{address} would take along {each.label}"
