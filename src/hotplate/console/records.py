"""A stack's outputs, events and drift."""

from __future__ import annotations

import itertools
import json
import unicodedata
from collections.abc import Iterator
from typing import Any

from hotplate.app import Workspace, lifecycle
from hotplate.graph.picture import condition_of
from hotplate.language.program import Program
from hotplate.language.values import Value
from hotplate.masking import MASK
from hotplate.state.records import INIT, STATE_CHANGED, Event, Stack
from hotplate.store.events import newest_events
from hotplate.store.lease import refuse_if_leased
from hotplate.store.store import Store

_EVENTS_ON_A_PAGE = 100
_EVENTS_SEARCHED_AT_ONCE = 2_000
_LONGEST_VALUE = 20_000
DRIFT_SECONDS = 300  # a request cannot be interrupted, so it must end by itself


def is_same(one: Value, other: Value) -> bool:
    """Whether two values are equal and of one type. To Python, 0 equals false and 1 equals 1.0."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(is_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(is_same, one, other))
    return repr(one) == repr(other)


def shown(value: Value, is_secret: bool = False) -> str:
    """A value as text, since a browser would round large numbers and refuse NaN."""
    if is_secret:
        return MASK
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
    if (rest := len(text) - _LONGEST_VALUE) > 0:
        return f"{text[:_LONGEST_VALUE]}\n... and {rest:,} more characters"
    return text


def outputs(workspace: Workspace, stack: Stack) -> list[dict[str, Any]]:
    """The stored outputs, and then those that have no value until the operation has ended."""
    stored = workspace.engine.outputs(stack)
    found = [
        {
            "name": name,
            "value": shown(value, name in stored.secret),
            "secret": name in stored.secret,
            "error": stored.errors.get(name),
        }
        for name, value in stored.values.items()
    ]
    if stack.revision != stack.good_revision:
        program = Program(workspace.store.bundle(stack.id, stack.revision), workspace.limits)
        awaited = (name for name in program.root.outputs if name not in stored.values)
        found += ({"name": name, "value": None} for name in awaited)
    return found


def events(store: Store, stack: Stack, search: str, before: int) -> dict[str, Any]:
    """One page, newest first. Each word of `search` must occur in the event."""
    most, words = _EVENTS_ON_A_PAGE, _folded(search).split()
    earlier = _events_before(store, stack, before, _EVENTS_SEARCHED_AT_ONCE if words else most + 1)
    found = list(itertools.islice((each for each in earlier if _holds(each, words)), most + 1))
    return {"events": [shown_event(each) for each in found[:most]], "more": len(found) > most}


def _events_before(store: Store, stack: Stack, before: int, at_once: int) -> Iterator[Event]:
    while page := newest_events(store.database, stack.id, at_once, before=before):
        yield from page
        before = page[-1].id


def _holds(event: Event, words: list[str]) -> bool:
    """Whether the event, as it is shown, has all the words. SQL folds the case of ASCII alone."""
    state = "not started" if event.action == INIT else event.state
    reason = "" if event.reason == STATE_CHANGED else event.reason
    text = _folded(f"{event.address} {event.type} {state} {reason}")
    return all(word in text for word in words)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def shown_event(event: Event) -> dict[str, Any]:
    return {
        "id": event.id,
        "time": event.time,
        "address": str(event.address),
        "state": event.state,
        "condition": condition_of(event.state),
        "reason": event.reason,
    }


def drift(workspace: Workspace, stack: Stack) -> list[dict[str, Any]]:
    """How the cloud differs from the stack's state. No other view calls the cloud."""
    refuse_if_leased(workspace.store.database, stack.id)  # its work would show as drift
    found = lifecycle.drift(workspace.engine, stack, workspace.cloud(stack), DRIFT_SECONDS)
    return [
        {
            "address": str(each.row.address),
            "type": each.row.type,
            "summary": each.summary,
            "differences": [
                {"name": one.name, "old": shown(one.old), "new": shown(one.new)}
                for one in each.differences
            ],
        }
        for each in found
    ]
