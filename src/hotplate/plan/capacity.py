"""How much of the project's quota a plan takes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import NamedTuple, TypeAlias

from hotplate.language.values import Properties
from hotplate.plan.changes import Plan
from hotplate.plan.stack_state import StackState, driver_of, driver_of_type
from hotplate.state.records import CREATE
from hotplate.state.resources import ResourceState

Usage: TypeAlias = tuple[tuple[str, int], ...]  # what `Driver.usage` gives, as far as it is known


class Going(Enum):
    """When an outgoing object can go, if its room is needed."""

    AT_ONCE = 1
    AFTER_ITS_SUCCESSOR = 2
    LAST = 3  # it holds data, or may stay


class Shift(NamedTuple):
    """What one resource takes before and after."""

    before: Usage = ()
    after: Usage = ()
    in_place: bool = False
    going: Going = Going.LAST
    begun: bool = False  # its create was cut short, so the cloud may count it already


class QuotaUse(NamedTuple):
    name: str
    limit: int
    used: int
    peak: int  # if nothing is freed until everything is made
    final: int
    in_turns: bool  # the peak is over the limit, and it fits if old objects go as new ones come


def shifts(plan: Plan, state: StackState) -> Counter[Shift]:
    """Each kind of shift, with how many resources make it."""
    found: Counter[Shift] = Counter()
    for change in plan.changes:
        if change.nests or change.adopts:
            continue
        wanted = plan.wanted.get(change.address)
        after = () if wanted is None else usage_of(change.canonical_type, wanted)
        row = state.at(change.address)
        if change.action != "update":
            begun = row is not None and row.intent == CREATE and row.serial not in plan.leaving
            found[Shift(after=after, begun=begun)] += 1
        elif wanted is not None and row is not None:
            found[Shift(held_by(row), after, in_place=True)] += 1
    kept = {change.address for change in plan.changes if change.retained}
    rebuilt = {change.address for change in plan.changes if change.action == "update"}
    without_successor = dropped(plan)
    for row in map(state.rows.__getitem__, plan.destroys):
        if row.address not in kept and not (row.current and row.address in rebuilt):
            going = Going.AT_ONCE if row.serial in without_successor else Going.AFTER_ITS_SUCCESSOR
            if driver_of(row).holds_data or row.serial not in plan.leaving:
                going = Going.LAST
            found[Shift(before=held_by(row), going=going)] += 1
    return found


def dropped(plan: Plan) -> set[int]:
    """The rows that are certain to be deleted, and that nothing is made in place of."""
    deletes = (change for change in plan.changes if change.action == "delete" and change.certain)
    return {change.serial for change in deletes if change.serial is not None}


def held_by(row: ResourceState) -> Usage:
    ours = row.physical_id is not None and not (row.external or row.nests)
    return usage_of(row.canonical_type, row.contents.properties) if ours else ()


def usage_of(role: str, properties: Properties) -> Usage:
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
    counted: Mapping[Shift, int], headroom: Mapping[str, tuple[int, int]]
) -> Iterator[QuotaUse]:
    peak, final = growth(counted)
    for name, (used, limit) in sorted(headroom.items()):
        in_turns = _growth_in_turns(counted, name) <= limit - used < peak[name]
        yield QuotaUse(name, limit, used, used + peak[name], used + final[name], in_turns)


def _growth_in_turns(counted: Mapping[Shift, int], name: str) -> int:
    """The most that is added to a quota at any time, if each old object goes as soon as it can."""
    freed = Counter[Going]()
    largest_old = largest_new = begun = 0
    for shift, times in counted.items():
        before, after = dict(shift.before).get(name, 0), dict(shift.after).get(name, 0)
        if shift.begun:
            begun += times * after
        if not shift.in_place:
            freed[shift.going] += times * before
            largest_new = max(largest_new, after)
        if shift.going is Going.AFTER_ITS_SUCCESSOR:
            largest_old = max(largest_old, before)
    at_first = largest_new - freed[Going.AT_ONCE]
    at_last = growth(counted)[1][name] + freed[Going.LAST] + largest_old
    return max(at_first, at_last) - begun
