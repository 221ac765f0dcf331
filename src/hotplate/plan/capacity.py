"""How much of the project's quota a plan takes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from hotplate.language.values import Properties
from hotplate.plan.changes import Plan
from hotplate.plan.stack_state import StackState, driver_of_type
from hotplate.state.resources import ResourceState

Usage: TypeAlias = tuple[tuple[str, int], ...]  # what `Driver.usage` gives, as far as it is known


class Shift(NamedTuple):
    """What one resource takes before and after."""

    before: Usage = ()
    after: Usage = ()
    in_place: bool = False


class QuotaUse(NamedTuple):
    name: str
    limit: int
    used: int
    peak: int  # if nothing is freed until everything is made
    final: int


def shifts(plan: Plan, state: StackState) -> Counter[Shift]:
    """Each kind of shift, with how many resources make it."""
    found: Counter[Shift] = Counter()
    for change in plan.changes:
        if change.nests or change.adopts:
            continue
        wanted = plan.wanted.get(change.address)
        after = () if wanted is None else _usage(change.canonical_type, wanted)
        if change.action != "update":
            found[Shift(after=after)] += 1
        elif wanted is not None and (row := state.at(change.address)):
            found[Shift(_held(row), after, in_place=True)] += 1
    kept = {change.address for change in plan.changes if change.retained}
    rebuilt = {change.address for change in plan.changes if change.action == "update"}
    for row in map(state.rows.__getitem__, plan.destroys):
        if row.address not in kept and not (row.current and row.address in rebuilt):
            found[Shift(before=_held(row))] += 1
    return found


def _held(row: ResourceState) -> Usage:
    ours = row.physical_id is not None and not (row.external or row.nests)
    return _usage(row.canonical_type, row.contents.properties) if ours else ()


def _usage(role: str, properties: Properties) -> Usage:
    driver = driver_of_type(role)
    usage = driver.usage(properties) if driver else {}
    return tuple((key, count) for key, count in usage.items() if isinstance(count, int))


def growth(counted: Mapping[Shift, int]) -> tuple[Counter[str], Counter[str]]:
    """What is added to each quota at the peak, and in the end."""
    peak: Counter[str] = Counter()
    final: Counter[str] = Counter()
    for shift, times in counted.items():
        before, after = Counter(dict(shift.before)), Counter(dict(shift.after))
        for key in before.keys() | after.keys():
            gain = after[key] - before[key]
            final[key] += times * gain
            peak[key] += times * (max(gain, 0) if shift.in_place else after[key])
    return +peak, final


def compared(
    peak: Mapping[str, int], final: Mapping[str, int], headroom: Mapping[str, tuple[int, int]]
) -> Iterator[QuotaUse]:
    for name, (used, limit) in sorted(headroom.items()):
        yield QuotaUse(name, limit, used, used + peak[name], used + final[name])
