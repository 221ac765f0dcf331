"""What someone who reads a plan should know beyond its changes. It holds no secret."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from hotplate.address import Address
from hotplate.language.bundle import Bundle
from hotplate.language.program import Program
from hotplate.language.values import Value
from hotplate.masking import MASK
from hotplate.plan.changes import Change, Plan
from hotplate.plan.diff import differs
from hotplate.plan.scaled import scaled_groups
from hotplate.plan.stack_state import StackState, driver_of
from hotplate.state.resources import ResourceState
from hotplate.tree.groups import GROUP_KINDS
from hotplate.tree.secrecy import secrecy_of

_MOST_PAIRS = 2500  # of one type. Nobody renames so much by hand.
_KEPT = "<values that were given before>"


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
    """The parameters that fall back to a default. `old` and `new` are the root's values."""
    given = given_values(program)
    for name in (each for each in given_values(previous) if each not in given):
        if name not in new:
            if name in previous.environment.parameter_defaults and program.declared_type(name):
                yield Fallback(name)
        elif name in old and old[name] != new[name]:
            hidden = any(secrecy_of(each).hides(each.root, name) for each in (previous, program))
            yield Fallback(name, MASK, MASK) if hidden else Fallback(name, old[name], new[name])


def restated(previous: Program, program: Program, parameters: Iterable[str]) -> list[str]:
    """The changed parameters, and the outputs of any template that come, go or are rewritten."""
    old, new = _outputs_of(previous), _outputs_of(program)
    shared = {file for file, _ in old}.intersection(file for file, _ in new) | {""}
    names = (key[1] for key in old | new if key[0] in shared and old.get(key) != new.get(key))
    return [
        *(f"parameter {name}" for name in sorted(parameters)),
        *(f"output {name}" for name in dict.fromkeys(names)),
    ]


def _outputs_of(program: Program) -> dict[tuple[str, str], Value]:
    """Each output as it is written, by its file and its name. The root's file is ""."""
    return {
        ("" if template is program.root else template.file, name): [
            each.node.value for each in (output.value, output.condition) if each is not None
        ]
        for template in program.templates()
        for name, output in template.outputs.items()
    }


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


def given_values(program: Program) -> dict[str, Value]:
    sections = program.environment.parameter_defaults, program.environment.parameters
    return {name: value for each in sections for name, value in each.items() if value is not None}


def with_nothing_forgotten(previous: Program, program: Program) -> Bundle | None:
    """The new bundle, with each value that only the previous one gives. None if there is none."""
    before, now = previous.environment, program.environment
    given = given_values(program)
    parameters = {
        name: value
        for name, value in before.parameters.items()
        if name in program.root.parameters and now.parameters.get(name) is None
        if value is not None and name not in given
    }
    defaults = {
        name: value
        for name, value in before.parameter_defaults.items()
        if now.parameter_defaults.get(name) is None and program.declared_type(name)
        if value is not None
    }
    if not parameters and not defaults:
        return None
    bundle = program.bundle
    return bundle._replace(
        files={**bundle.files, _KEPT: json.dumps({"parameter_defaults": defaults})},
        environments=(_KEPT, *bundle.environments),
        parameters={**bundle.parameters, **parameters},
    )


def marking_fallbacks(plan: Plan, otherwise: Plan | None) -> Plan:
    """The plan, with each loss marked that follows from a parameter which was not given again.

    A parameter may act through a condition or a count, so no trace can tell. `otherwise` is the
    plan with nothing forgotten, or None if those values no longer fit.
    """

    def fate(change: Change) -> tuple[object, ...]:
        return change.serial, change.action, change.certain, change.retained

    anyway = {*map(fate, otherwise.changes)} if otherwise else set()
    changes = [
        each._replace(from_fallback=each.serial is not None and fate(each) not in anyway)
        for each in plan.changes
    ]
    return plan._replace(changes=changes)
