"""A stack's outputs, events and drift."""

from __future__ import annotations

import json
from typing import Any

from hotplate.app import Engine, Workspace, lifecycle
from hotplate.graph.picture import condition_of
from hotplate.language.values import Value
from hotplate.masking import MASK
from hotplate.state.records import Event, Stack
from hotplate.store.events import newest_events
from hotplate.store.store import Store

_EVENTS_ON_A_PAGE = 100
_LONGEST_VALUE = 20_000


def shown(value: Value, is_secret: bool = False) -> str:
    """A value as text, since a browser would round large numbers and refuse NaN."""
    if is_secret:
        return MASK
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
    if (rest := len(text) - _LONGEST_VALUE) > 0:
        return f"{text[:_LONGEST_VALUE]}\n... and {rest:,} more characters"
    return text


def outputs(engine: Engine, stack: Stack) -> list[dict[str, Any]]:
    stored = engine.outputs(stack)
    return [
        {
            "name": name,
            "value": shown(value, name in stored.secret),
            "secret": name in stored.secret,
            "error": stored.errors.get(name),
        }
        for name, value in stored.values.items()
    ]


def events(store: Store, stack: Stack, search: str, before: int) -> dict[str, Any]:
    """One page, newest first. Each word of `search` must occur in the event."""
    most, words = _EVENTS_ON_A_PAGE, search.split()
    found = newest_events(store.database, stack.id, most + 1, words=words, before=before)
    return {"events": [shown_event(each) for each in found[:most]], "more": len(found) > most}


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
        for each in lifecycle.drift(workspace.engine, stack, workspace.cloud(stack))
    ]
