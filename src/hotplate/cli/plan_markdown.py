"""Plans as one comment on a pull request.

All that comes from a template, a cloud or a user stands in fenced blocks, where no site reads
links, HTML, mentions or commands into it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import click

from hotplate.app import PreparedOperation
from hotplate.app.approval import obstacles
from hotplate.app.review import Review
from hotplate.check import render
from hotplate.cli.operating import warnings_of
from hotplate.cli.plan_view import PlanText, plan_text
from hotplate.cli.terminal import counted, plain

MOST_BYTES = 60_000  # GitHub takes 65,536 characters, and a pipeline may add a line or two

_LONGEST_LINE = 240
_FRAME_BYTES = 4 * _LONGEST_LINE  # a block's heading, its fences, and the note of what is left out
_SMALLEST_BLOCK = 4 * _FRAME_BYTES


class Block(NamedTuple):
    """One section of what a reviewer reads."""

    heading: str  # our own words
    lines: Sequence[str]
    folded: bool = False


def plan_markdown(
    plans: Sequence[tuple[str, PreparedOperation, Review]], notes: Sequence[str] = ()
) -> str:
    """One comment for the plans, each under its title. `notes` are lines about them all."""
    first, changes, warnings = plan_blocks(plans, notes)
    return _comment(first, [*changes, warnings])


def plan_blocks(
    plans: Sequence[tuple[str, PreparedOperation, Review]], notes: Sequence[str] = ()
) -> tuple[list[Block], list[Block], Block]:
    """What must be read first, each stack's changes, and the warnings."""
    texts = [
        (title, plan_text(prepared, review, all_losses=True)) for title, prepared, review in plans
    ]
    errors = [(title, _errors(prepared)) for title, prepared, _ in plans]
    warnings = [(title, _findings(prepared, "warning")) for title, prepared, _ in plans]
    first = [
        Block("Losses", _by_stack((title, text.losses) for title, text in texts)),
        Block("It is sure to fail", _by_stack(errors)),
        Block(
            "Summary", [*(f"{plain(title)}: {text.summary[-1]}" for title, text in texts), *notes]
        ),
        Block("Notes", _by_stack((title, _notes(text)) for title, text in texts)),
    ]
    changes = [
        Block("Changes", [f"# {plain(title)}", *text.changes], folded=len(text.changes) > 40)
        for title, text in texts
        if text.changes
    ]
    return first, changes, Block("Warnings", _by_stack(warnings), folded=True)


def refusal_markdown(lines: Sequence[str]) -> str:
    """The comment for a plan that could not be made."""
    return _comment([Block("There is no plan", lines)], [])


def _errors(prepared: PreparedOperation) -> list[str]:
    found = (text for each in obstacles(prepared) for text in each if text)
    return [*map(plain, dict.fromkeys(found)), *_findings(prepared, "error")]


def _findings(prepared: PreparedOperation, severity: str) -> list[str]:
    found = [each for each in warnings_of(prepared) if each.diagnostic.severity == severity]
    return render(found).split("\n") if found else []


def _notes(text: PlanText) -> list[str]:
    return [*text.remarks, *text.hints, *text.summary[:-1]]


def _by_stack(parts: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
    return [line for title, lines in parts if lines for line in (f"# {plain(title)}", *lines)]


def _comment(first: Sequence[Block], rest: Sequence[Block]) -> str:
    """Each of the `first` blocks may take half of the room that is left. The rest share it."""
    parts, room = ["## hotplate plan"], MOST_BYTES - _FRAME_BYTES
    for block in (each for each in first if each.lines):
        parts.append(_fitted(block, room // 2))
        room -= _size(parts[-1])
    rest = [each for each in rest if each.lines]
    shown = rest[: room // _SMALLEST_BLOCK] if _total(rest) > room else rest
    # The small ones go first, and leave what they do not need to the large ones.
    fitted: dict[int, str] = {}
    for place in sorted(range(len(shown)), key=lambda place: _total([shown[place]])):
        fitted[place] = _fitted(shown[place], room // (len(shown) - len(fitted)))
        room -= _size(fitted[place])
    parts += (fitted[place] for place in sorted(fitted))
    if len(shown) < len(rest):
        parts.append(_left_out(counted(len(rest) - len(shown), "more section")))
    return "\n\n".join(parts)


def _fitted(block: Block, room: int) -> str:
    """The block, with as many of its first lines as fit."""
    lines, left = [], room - _FRAME_BYTES
    for line in _cleaned(block.lines):
        if (left := left - _size(line)) < 0:
            break
        lines.append(line)
    longest = max(map(len, re.findall("`+", "\n".join(lines))), default=0)
    fence = "`" * max(3, longest + 1)
    body = "\n".join([f"{fence}diff", *lines, fence])
    if len(lines) < len(block.lines):
        body += "\n\n" + _left_out(counted(len(block.lines) - len(lines), "more line"))
    if block.folded:
        return f"<details><summary>{block.heading}</summary>\n\n{body}\n\n</details>"
    return f"### {block.heading}\n\n{body}"


def _cleaned(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        text = plain(click.unstyle(line))
        yield text if len(text) <= _LONGEST_LINE else f"{text[: _LONGEST_LINE - 3]}..."


def _left_out(what: str) -> str:
    return f"**Left out for lack of room: {what}.** The plan as text has them all."


def _total(blocks: Iterable[Block]) -> int:
    return sum(_FRAME_BYTES + sum(map(_size, _cleaned(block.lines))) for block in blocks)


def _size(text: str) -> int:
    """Its bytes, with the line breaks that follow it."""
    return len(text.encode()) + 2
