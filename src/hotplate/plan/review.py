"""What someone who reads a plan should know beyond its changes. It holds no secret."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from hotplate.address import Address
from hotplate.language.program import Program
from hotplate.language.values import Value
from hotplate.masking import MASK
from hotplate.plan.changes import Change, Plan
from hotplate.plan.diff import differs
from hotplate.plan.fallback import given_values
from hotplate.plan.stack_state import StackState, driver_of
from hotplate.state.resources import ResourceState
from hotplate.tree.groups import GROUP_KINDS
from hotplate.tree.groups.layout import Override, override_in
from hotplate.tree.secrecy import secrecy_of

_MOST_PAIRS = 2500  # of one type. Nobody renames so much by hand.


class Fallback(NamedTuple):
    """A parameter that was given before and is not now. A nested template's has no values here."""

    name: str
    old: Value = None
    default: Value = None


class Size(NamedTuple):
    """A group's size that `scale` or a scaling policy has set, and what its template says."""

    group: Address
    size: int
    written: int
    ends: bool  # with this plan


class Rename(NamedTuple):
    old: Address
    new: Address


def fallbacks(
    previous: Program, program: Program, old: Mapping[str, Value], new: Mapping[str, Value]
) -> Iterator[Fallback]:
    """`old` and `new` are the values of each program's root parameters."""
    given = given_values(program)
    for name in (each for each in given_values(previous) if each not in given):
        if name not in new:
            if name in previous.environment.parameter_defaults and program.declared_type(name):
                yield Fallback(name)
        elif name in old and old[name] != new[name]:
            hidden = any(secrecy_of(each).hides(each.root, name) for each in (previous, program))
            yield Fallback(name, MASK, MASK) if hidden else Fallback(name, old[name], new[name])


def scaled_groups(rows: Iterable[ResourceState]) -> dict[Address, Override]:
    """The groups among the rows whose size was set from outside their template."""
    groups = (row for row in rows if row.canonical_type in GROUP_KINDS and row.current)
    found = {row.address: override_in(row.contents.private.get("state", {})) for row in groups}
    return {address: override for address, override in found.items() if override is not None}


def sizes(plan: Plan, state: StackState) -> list[Size]:
    """The sizes from outside that stand after the plan, and those that it ends."""
    before = scaled_groups(row for row in state.rows.values() if row.serial not in plan.leaving)
    after = {**before, **plan.overrides}
    return [
        Size(address, *override, ends=False) if override else Size(address, *before[address], True)
        for address, override in sorted(after.items())
        if override or address in before
    ]


def renames(plan: Plan, state: StackState) -> list[Rename]:
    """Pairs of a delete and a create that look like one resource under two addresses."""
    groups = {change.address for change in plan.changes if change.canonical_type in GROUP_KINDS}
    leaving: dict[str, list[ResourceState]] = defaultdict(list)
    coming: dict[str, list[Change]] = defaultdict(list)
    for change in plan.changes:
        if not change.certain or groups.intersection(_above(change.address)):
            continue
        if change.action == "create":
            coming[change.type].append(change)
        elif change.action == "delete" and (row := state.at(change.address)):
            driver = driver_of(row)
            if not change.reason and (row.nests or driver.outside_effect or driver.holds_data):
                leaving[change.type].append(row)
    likenesses = [
        (len(row.address), -_likeness(row, change), Rename(row.address, change.address))
        for type, rows in leaving.items()
        if len(rows) * len(coming[type]) <= _MOST_PAIRS
        for row in rows
        for change in coming[type]
    ]
    found: list[Rename] = []
    for _, unlikeness, pair in sorted(likenesses):
        taken = any(old.contains(pair.old) or new.contains(pair.new) for old, new in found)
        if -unlikeness > 0.5 and not taken:
            found.append(pair)
    return found


def _above(address: Address) -> Iterator[tuple[str, ...]]:
    return (address[:length] for length in range(1, len(address)))


def _likeness(row: ResourceState, create: Change) -> float:
    """The share of properties that may be the same. The resource's name breaks a tie."""
    old, new = row.contents.properties, {each.name: each.new for each in create.differences}
    names = old.keys() | new.keys()
    unlike = sum(
        name not in row.contents.secret and differs(old.get(name), new.get(name), ()) is True
        for name in names
    )
    return 1 - unlike / max(len(names), 1) + (row.address.name == create.address.name) / 100
