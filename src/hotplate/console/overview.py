"""The list of stacks, and the head of each stack's page. Both are polled, so they load few rows."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from typing import Any

from hotplate.graph.picture import condition_of
from hotplate.state.records import IN_PROGRESS, ROLLBACK, Stack
from hotplate.state.resources import ResourceState
from hotplate.store.counts import resources_by_state
from hotplate.store.events import first_failures, newest_events
from hotplate.store.lease import is_leased
from hotplate.store.resources import longest_waiting
from hotplate.store.store import Store


def stacks(store: Store) -> list[dict[str, Any]]:
    tallies = _tallies(store)
    return [_headline(store, each, tallies[each.id]) for each in reversed(store.stacks())]


def summary(store: Store, stack: Stack, most: int) -> dict[str, Any]:
    """The head of a stack's page, with up to `most` failures and as many waits.

    `stamp` changes whenever another view of the stack may have.
    """
    newest = newest_events(store.database, stack.id, 1)
    newest_event = newest[0].id if newest else None
    tally = _tallies(store, stack.id)[stack.id]
    headline = _headline(store, stack, tally)
    is_busy = tally["waiting"] or (tally["working"] and not headline["abandoned"])
    waits = _waits(store, stack, most + 1) if is_busy else []
    failures = _failures(store, stack, most + 1)
    return headline | {
        "stamp": f"{stack.version} {newest_event} {headline['condition']} {sorted(tally.items())}",
        "now": time.time(),
        "revision": stack.revision,
        "operation": stack.operation,
        "waits": waits[:most],
        "failures": failures[:most],
        "more_waits": len(waits) > most,
        "more_failures": len(failures) > most,
    }


def is_abandoned(store: Store, stack: Stack) -> bool:
    """Whether the stack's operation is unfinished, and no process is working on it."""
    return stack.status == IN_PROGRESS and not is_leased(store.database, stack.id)


def _headline(store: Store, stack: Stack, tally: Counter[str]) -> dict[str, Any]:
    cloud, abandoned = stack.cloud, is_abandoned(store, stack)
    return {
        "id": stack.id,
        "name": stack.name,
        "cloud": "sandbox" if cloud.kind == "sandbox" else cloud.name,
        "project": stack.project_id,
        "state": stack.state,
        "abandoned": abandoned,
        "protection": [
            {"pattern": rule.pattern, "protects": rule.protects} for rule in stack.protection.rules
        ],
        "reason": stack.reason,
        "changed": stack.deleted_at or stack.updated_at or stack.created_at,
        "condition": "stopped" if abandoned else condition_of(stack.state, tally["waiting"] > 0),
        "tally": tally,
        "stage": _place_in_stage(stack),
    }


def _place_in_stage(stack: Stack) -> dict[str, Any] | None:
    """The stack's stage, and the outputs that it reads. Stacks of one stage share `project`."""
    if (member := stack.settings.membership) is None:
        return None
    reads = [
        {"parameter": link.parameter, "stack": link.stack, "output": link.output}
        for link in stack.links
    ]
    return {"name": member.stage, "project": member.project, "key": member.key, "reads": reads}


def _tallies(store: Store, only: str | None = None) -> dict[str, Counter[str]]:
    """By stack, how many resources are in each condition."""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for stack_id, action, status, waiting, count in resources_by_state(store.database, only):
        tallies[stack_id][condition_of(f"{action}_{status}", waiting)] += count
    return tallies


def _waits(store: Store, stack: Stack, most: int) -> list[dict[str, Any]]:
    """What the stack waits for. Signals and hooks come first, since those may need a person."""
    return [
        {
            "address": str(row.address),
            "condition": condition_of(row.state, row.waiting is not None),
            "for": row.waiting.what if row.waiting else f"its {row.action.lower()} to finish",
            "since": row.waiting.since if row.waiting else _since(row),
        }
        for row in longest_waiting(store, stack.id, most)
    ]


def _failures(store: Store, stack: Stack, most: int) -> list[dict[str, Any]]:
    """The latest operation's failures. A rollback stands for the failure that led to it."""
    first = stack.operation - 1 if stack.action == ROLLBACK else stack.operation
    recent = store.operations(stack.id, since=first)
    found = {
        failure.address: {"message": failure.message, "operation": each.number}
        for each in reversed(recent)
        for failure in each.failures
    }
    # An operation keeps only its first failures, and records them as it ends.
    if len(found) < most and (found or stack.status == IN_PROGRESS):
        for event in first_failures(store.database, stack.id, most, recent[0].started_at):
            found.setdefault(event.address, {"message": event.reason})
    return [{"address": str(address), **each} for address, each in found.items()][:most]


def _since(row: ResourceState) -> float:
    return row.updated_at or row.intent_at or row.created_at
