"""When each resource of an operation was at work, and the chain that decided its length."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from hotplate.errors import NotFoundError
from hotplate.graph.picture import condition_of
from hotplate.state.records import (
    COMPLETE,
    FAILED,
    IN_PROGRESS,
    SIGNAL,
    Event,
    Operation,
    Stack,
    Status,
)
from hotplate.store.events import events_between
from hotplate.store.lease import is_leased
from hotplate.store.store import Store

# Heat's clients match on these words too.
_HOOK = re.compile(r"(?P<pauses>\w+ paused until )?Hook (?P<name>\S+) is cleared")


class _Moment(NamedTuple):
    """The start or the end of a step."""

    step: _Step
    is_end: bool


@dataclass(eq=False, slots=True)
class _Step:
    """One action on one resource, or its wait at one hook."""

    address: str
    name: str  # of the action or the hook
    is_hook: bool
    start: float
    end: float
    started_after: _Moment | None
    ended_after: _Moment | None = None  # for a nested stack or a group, the last step inside
    status: Status = IN_PROGRESS


def timeline(store: Store, stack: Stack, number: int, most: int) -> dict[str, Any]:
    """The steps of an operation, or of the latest if `number` is 0, timed from its start."""
    number = number or stack.operation
    if not (found := store.operations(stack.id, since=number)):
        raise NotFoundError(f"stack {stack.name} has no operation {number}")
    operation = found[0]
    start, end = operation.started_at, operation.finished_at or time.time()
    events = events_between(store.database, stack.id, start, end)
    is_running = operation.finished_at is None and is_leased(store.database, stack.id)
    if operation.finished_at is None and not is_running:
        end = events[-1].time if events else start
    steps, last = _steps(events, end)
    is_recorded = all(event.follows is not None for event in events if event.marks_step)
    critical = _path_to(_ends(operation, steps, last)) if is_recorded else set()
    ranked = sorted(
        steps,
        key=lambda step: (step not in critical, step.status == COMPLETE, step.start - step.end),
    )
    kept = set(ranked[:most])
    return {
        "number": number,
        "length": end - start,
        "count": len(steps),
        "has_path": is_recorded,
        "bars": [
            {
                "address": step.address,
                "what": f"{step.name} hook" if step.is_hook else step.name.lower(),
                "is_hook": step.is_hook,
                "condition": _condition(step, is_running),
                "start": step.start - start,
                "end": step.end - start,
                "critical": step in critical,
            }
            for step in steps
            if step in kept
        ],
    }


def _condition(step: _Step, is_running: bool) -> str:
    if step.status == IN_PROGRESS and not is_running:
        return "stopped"
    return condition_of(step.status, step.is_hook and step.status == IN_PROGRESS)


def _steps(events: Iterable[Event], end: float) -> tuple[list[_Step], _Moment | None]:
    """The steps that the events start and end, and the last moment that was of consequence."""
    steps: list[_Step] = []
    under_way: dict[tuple[str, str], _Step] = {}
    latest: dict[str | None, _Moment] = {}  # by address
    last = None
    for event in events:
        address, before = str(event.address), latest.get(event.follows)
        name: str = event.action
        status = event.status
        if hook := _HOOK.fullmatch(event.reason):
            name, status = hook["name"], IN_PROGRESS if hook["pauses"] else COMPLETE
        elif event.action == SIGNAL or not (event.marks_step or status == FAILED):
            continue  # a remark, which repeats the resource's status
        if (step := under_way.pop((address, name), None)) is None:
            if status == COMPLETE:
                continue
            step = _Step(address, name, hook is not None, event.time, end, before)
            steps.append(step)
        elif status != IN_PROGRESS and not hook:
            step.ended_after = before
        if status == IN_PROGRESS:
            under_way[address, name] = step
        else:
            step.end, step.status = event.time, status
        if hook or event.marks_step:
            last = latest[address] = _Moment(step, status != IN_PROGRESS)
    return steps, last


def _ends(operation: Operation, steps: Sequence[_Step], last: _Moment | None) -> list[_Moment]:
    """Where the path ends: at each step that is still waited for, or else at the last moment."""
    unfinished = [_Moment(step, False) for step in steps if step.status == IN_PROGRESS]
    if unfinished and not operation.failures:
        return unfinished
    return [last] if last else []


def _path_to(ends: Iterable[_Moment]) -> set[_Step]:
    """The steps that led to these moments, by what the engine recorded that each waited for."""
    seen: set[_Moment] = set()
    moment: _Moment | None
    for moment in ends:
        while moment is not None and moment not in seen:
            seen.add(moment)
            step = moment.step
            ended_after = step.ended_after if moment.is_end else None
            moment = ended_after or step.started_after
    return {each.step for each in seen}
