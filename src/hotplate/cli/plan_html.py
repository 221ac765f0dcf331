"""A saved plan as one web page: its graph, and for each change the lines of the plan's text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import click

from hotplate.address import ROOT, Address
from hotplate.app.review import has_changes
from hotplate.app.saved_plans.records import SavedPlan, SavedStack
from hotplate.cli.plan_markdown import plan_blocks
from hotplate.cli.plan_view import entries, entry_lines
from hotplate.cli.stage_view import remarks_on
from hotplate.cli.terminal import plain
from hotplate.drivers.base import Loss
from hotplate.graph.page import standalone_page
from hotplate.graph.picture import Box
from hotplate.graph.planned import condition_of_change, fate_of, picture_of_plan
from hotplate.limits import Limits
from hotplate.plan.changes import Change

_MOST_OPEN = 12  # nested stacks and groups that are unfolded at first


def plan_html(saved: SavedPlan, limits: Limits, title: str, subtitle: str, *, full: bool) -> str:
    """In a stage's plan, each stack is a box, and its key begins the addresses inside it."""
    plans = [(each.key, each.as_planned(limits), each.review) for each in saved.stacks]
    notes = list(remarks_on(saved.as_stage_plan(limits))) if saved.stage else []
    leading, _, warnings = plan_blocks(plans, notes)
    tops = {each.key: ROOT.child(each.key) if saved.stage else ROOT for each in saved.stacks}
    changes = [
        (Address((*tops[each.key], *change.address)), change)
        for each in saved.stacks
        for change in each.plan.changes
    ]
    details: dict[str, list[str]] = defaultdict(list)
    for each in saved.stacks:
        for address, lines in _details(each, full):
            details[str(Address((*tops[each.key], *address)))] += lines
    for key, prepared, review in plans if saved.stage else ():
        blocks = plan_blocks([(key, prepared, review)])[0]
        details[key] = _unstyled(line for block in blocks for line in block.lines)
    data = {
        "title": title,
        "subtitle": subtitle,
        "picture": _picture(saved, limits).to_json(),
        "details": details,
        "losses": _losses(changes),
        "opened": _opened(changes),
        "sections": [
            {"heading": block.heading, "lines": _unstyled(block.lines)}
            for block in (*leading, warnings)
            if block.lines
        ],
    }
    return standalone_page(title, "plan.js", data)


def _picture(saved: SavedPlan, limits: Limits) -> Box:
    pictures = [picture_of_plan(each.picture, each.plan.changes) for each in saved.stacks]
    if saved.stage is None:
        return pictures[0]
    stacks = []
    for picture, each in zip(pictures, saved.stacks, strict=True):
        change = "update" if each.found.stack.version else "create"
        read = {output.stack for output in saved.stage.sources[each.key].reads.values()}
        stacks.append(
            picture._replace(
                name=each.key,
                type=picture.name,
                after=sorted(read),
                change=change if has_changes(each.as_planned(limits)) else "keep",
            )
        )
    return Box(saved.stage.names.name, "", inside=stacks)


def _details(stack: SavedStack, full: bool) -> Iterator[tuple[Address, list[str]]]:
    by_address = {change.address: change for change in stack.plan.changes}
    for entry in entries(stack.plan.changes, fold=False):
        address = entry.change.address
        head, *rest = _unstyled(entry_lines(entry, by_address, full))
        indent = " " * (2 * len(address) + 2)
        yield address, [head.strip(), "", *(line.removeprefix(indent) for line in rest)]


def _losses(changes: Iterable[tuple[Address, Change]]) -> list[dict[str, Any]]:
    """Stored data first, then servers' disks and generated values."""
    lost = [(address, change) for address, change in changes if change.loses_data]
    return [
        {
            "address": str(address),
            "text": f"{fate_of(change)} · {change.type}",
            "condition": condition_of_change(change),
        }
        for address, change in sorted(lost, key=lambda each: each[1].loss is not Loss.STORED)
    ]


def _opened(changes: Iterable[tuple[Address, Change]]) -> list[str]:
    """The scopes around each loss of stored data, and the outermost one around any other change."""
    scopes = dict.fromkeys(
        str(Address(address[:depth]))
        for address, change in sorted(changes, key=lambda each: each[1].loss is not Loss.STORED)
        for depth in range(1, len(address))
        if depth == 1 or change.loss is Loss.STORED
    )
    return list(scopes)[:_MOST_OPEN]


def _unstyled(lines: Iterable[str]) -> list[str]:
    return [plain(click.unstyle(line)) for line in lines]
