"""A plan's changes as a tree, in which the alike members of a group are folded into one."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from hotplate.address import ROOT, Address
from hotplate.plan.changes import Change
from hotplate.tree.groups import GROUP_KINDS

_FEWEST_FOLDED = 3
_LONGEST_LABEL = 30


class Entry(NamedTuple):
    change: Change  # the first of those that it stands for
    label: str  # the address, as in `web/{0..9}/port`
    copies: int
    folded: int  # how many members are folded at this very level
    members: Sequence[Change]  # those that change, if it is a group


@dataclass(slots=True)
class _Branch:
    change: Change
    children: dict[str, list[_Branch]] = field(default_factory=dict)

    @property
    def below(self) -> list[_Branch]:
        return [each for slot in self.children.values() for each in slot]

    def shape(self) -> Hashable:
        """All but the values, which often hold a member's index."""
        change = self.change
        properties = tuple((each.name, each.forces) for each in change.differences)
        inside = tuple((each.change.address.name, each.shape()) for each in self.below)
        fate = change.action, change.certain, change.rebuilds, change.retained, change.protected
        # What a member takes along is named one by one, unless it came with the member.
        lost = change.loss, tuple(each.own or each.id for each in change.casualties)
        return change.type, change.reason, fate, lost, properties, inside


def entries(changes: Iterable[Change], *, fold: bool) -> Iterator[Entry]:
    branches = {ROOT: _Branch(Change(ROOT, "", "update"))}

    def add(change: Change) -> _Branch:
        above = change.address.parent
        parent = branches.get(above) or add(Change(above, "", "update", nests=True))
        branch = branches[change.address] = _Branch(change)
        parent.children.setdefault(change.address.name, []).append(branch)
        return branch

    for change in changes:
        add(change)
    return _walk(branches[ROOT], "", 1, fold)


def _walk(branch: _Branch, prefix: str, copies: int, fold: bool) -> Iterator[Entry]:
    for alike in _sets(branch) if fold else ([each] for each in branch.below):
        first, name = alike[0], alike[0].change.address.name
        if len(alike) > 1:
            name = listed(each.change.address for each in alike)
            name = f"{{{name if len(name) <= _LONGEST_LABEL else f'{len(alike):,} members'}}}"
        members = [each.change for each in first.below] if _is_group(first) else []
        yield Entry(first.change, prefix + name, copies * len(alike), len(alike), members)
        yield from _walk(first, f"{prefix}{name}/", copies * len(alike), fold)


def _is_group(branch: _Branch) -> bool:
    return branch.change.canonical_type in GROUP_KINDS


def _sets(branch: _Branch) -> Iterator[list[_Branch]]:
    by_shape: dict[Hashable, list[_Branch]] = {}
    for number, each in enumerate(branch.below):
        by_shape.setdefault(each.shape() if _is_group(branch) else number, []).append(each)
    for alike in by_shape.values():
        yield from [alike] if len(alike) >= _FEWEST_FOLDED else ([each] for each in alike)


def listed(members: Iterable[Address]) -> str:
    """Their names, with each run of numbers as its two ends: `0..7,9`."""

    def run_of(item: tuple[int, str]) -> int | str:
        position, name = item
        return int(name) - position if name.isdecimal() and len(name) < 10 else name

    parts = []
    for _, run in groupby(enumerate(each.name for each in members), run_of):
        names = [name for _, name in run]
        parts += names if len(names) < 3 else [f"{names[0]}..{names[-1]}"]
    return ",".join(parts)
