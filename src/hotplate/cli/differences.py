"""One property of a plan: its value, or how its value changes."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator
from itertools import takewhile

from hotplate.cli.terminal import counted, paint, plain
from hotplate.language.values import Unknown, Value
from hotplate.masking import MASK
from hotplate.plan.changes import Difference

NOT_KNOWN = "(not known yet)"

_WIDTH = 100  # of a value that stays on its property's line
_CONTEXT = 30  # characters around a change in a long line
_DIFF_LINES = 40
_LONGEST_COMPARED = 2000  # lines that differ; comparing them is quadratic


def known(value: Value) -> Value:
    """The value as JSON can hold it."""
    if isinstance(value, Unknown):
        return f"(from {value.origin})" if value.origin else NOT_KNOWN
    if isinstance(value, dict):
        return {key: known(item) for key, item in value.items()}
    return list(map(known, value)) if isinstance(value, list) else value


def inline(value: Value) -> str:
    if value is None:
        return "(none)"
    if isinstance(value, Unknown) or value == MASK:
        return plain(known(value))
    return plain(json.dumps(known(value), ensure_ascii=False))


def clipped(text: str) -> str:
    return text if len(text) <= _WIDTH else f"{text[: _WIDTH - 3]}..."


def value_line(difference: Difference, *, full: bool) -> str:
    shown = inline(difference.new)
    return f"{plain(difference.name)}: {shown if full else clipped(shown)}"


def change_lines(difference: Difference, mark: str, *, full: bool) -> Iterator[str]:
    name, old, new = plain(difference.name), difference.old, difference.new
    if old == new and MASK in inline(new):
        yield f"{name}: {clipped(inline(new))} (a secret changes){mark}"
        return
    left, right = inline(old), inline(new)
    has_lines = any(isinstance(each, str) and "\n" in each.strip() for each in (old, new))
    if isinstance(new, Unknown) or (len(left) + len(right) <= _WIDTH and not has_lines):
        yield f"{name}: {left if full else clipped(left)} -> {right}{mark}"
        return
    yield f"{name}:{mark}"
    lines = _item_diff(old, new, full=full) or list(_diff(_lines(old), _lines(new), full=full))
    for line in lines if full else lines[:_DIFF_LINES]:
        yield "  " + paint(line, {"+": "green", "-": "red"}.get(line[0]))
    if not full and (rest := lines[_DIFF_LINES:]):
        yield f"  ... {counted(len(rest), 'more line')}, which `plan --full` shows"


def _item_diff(old: Value, new: Value, *, full: bool) -> list[str]:
    """A line for each item that a list gains or loses, where it changes in no other way."""
    if not (isinstance(old, list) and isinstance(new, list)):
        return []
    was, now = list(map(inline, old)), list(map(inline, new))
    common = set(was) & set(now)
    lost, gained = ([item for item in side if item not in common] for side in (was, now))
    in_order = [item for item in was if item in common] == [item for item in now if item in common]
    # An item that is lost beside one that is gained has changed, and a diff of lines shows where.
    if not in_order or (lost and gained):
        return []
    lines = [*(f"- {item}" for item in lost), *(f"+ {item}" for item in gained)]
    return lines if full or all(len(line) <= 2 * _WIDTH for line in lines) else []


def _lines(value: Value) -> list[str]:
    if value is None:
        return []
    if not isinstance(value, str):
        value = json.dumps(known(value), ensure_ascii=False, indent=2)
    return str(value).split("\n")


def _diff(old: list[str], new: list[str], *, full: bool) -> Iterator[str]:
    if len(old) == len(new) == 1 and not full:
        same = takewhile(bool, map(str.__eq__, old[0], new[0]))
        start = max(sum(same) - _CONTEXT, 0)
        for sign, [text] in (("-", old), ("+", new)):
            yield f"{sign} {'...' * bool(start)}{clipped(text[start:])}"
    elif len({*old} ^ {*new}) > _LONGEST_COMPARED:
        yield from (f"- {line}" for line in old)
        yield from (f"+ {line}" for line in new)
    else:
        for line in list(difflib.unified_diff(old, new, n=2, lineterm=""))[2:]:
            yield line if line[0] == "@" else f"{line[0]} {line[1:]}"
