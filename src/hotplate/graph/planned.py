"""The picture of a plan: the stack as it is, with each change drawn on it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from hotplate.address import ROOT, Address
from hotplate.drivers.base import Loss
from hotplate.graph.picture import Box
from hotplate.plan.causes import verb_of
from hotplate.plan.changes import Change
from hotplate.state.records import STACK_TYPE
from hotplate.tree.groups import GROUP_KINDS

# The conditions of a planned resource, the gravest first.
_GRAVITY = ("loss", "delete", "replace", "update", "create", "keep")
_DRAWN_AS = {"adopt": "create", "rebuild": "replace", "forget": "delete"}


def picture_of_plan(before: Box, changes: Iterable[Change]) -> Box:
    """`before` is the picture of the stack that was planned, which is empty for a new one."""
    by_scope: dict[Address, dict[str, list[Change]]] = defaultdict(dict)
    for change in changes:
        address = change.address
        by_scope[address.parent].setdefault(address.name, []).append(change)
        while address := address.parent:
            by_scope[address.parent].setdefault(address.name, [])
    return _planned(before, ROOT, (), by_scope)


def condition_of_change(change: Change) -> str:
    if change.loss is Loss.STORED:
        return "loss"
    return _DRAWN_AS.get(verb := verb_of(change), verb)


def fate_of(change: Change) -> str:
    """A change in a few words, such as "may replace, loses data"."""
    verb = verb_of(change) if change.certain else f"may {verb_of(change)}"
    lost = {Loss.STORED: ", loses data", Loss.LOCAL: ", loses contents", None: ""}
    return verb + lost[change.loss]


def _planned(
    box: Box,
    address: Address,
    own: Sequence[Change],
    by_scope: Mapping[Address, Mapping[str, Sequence[Change]]],
) -> Box:
    below = by_scope.get(address, {})
    box = box._replace(state="", waiting=False, note="", change="update" if below else "keep")
    if own:
        gravest = min(own, key=lambda each: _GRAVITY.index(condition_of_change(each)))
        box = box._replace(
            type=gravest.type,
            after=sorted({*box.after, *(name for each in own for name in each.after)}),
            group=gravest.canonical_type in GROUP_KINDS,
            note=fate_of(gravest),
            change=condition_of_change(gravest),
            protected=box.protected or gravest.protected,
        )
    if box.inside is None and not below:
        return box
    boxes = {each.name: each for each in box.inside or ()}
    boxes |= {name: Box(name, STACK_TYPE) for name in below if name not in boxes}
    inside = [
        _planned(each, address.child(name), below.get(name, ()), by_scope)
        for name, each in boxes.items()
    ]
    return box._replace(inside=inside)
