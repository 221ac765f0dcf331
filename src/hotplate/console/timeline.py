"""When each resource of an operation was at work, and the chain that decided its length."""

from __future__ import annotations

import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hotplate.address import ROOT, Address
from hotplate.errors import NotFoundError
from hotplate.graph.picture import condition_of
from hotplate.state.records import COMPLETE, DELETE, IN_PROGRESS, Action, Event, Stack, Status
from hotplate.store.events import events_between
from hotplate.store.store import Store
from hotplate.tree.graph import reachable

_MOST_BARS = 200
_NOTICEABLE = 0.05  # seconds: less than this is the engine's own turn-taking, and no waiting


@dataclass(eq=False, slots=True)
class Bar:
    """One action on one resource, from its start to its end."""

    address: Address
    action: Action
    start: float
    end: float
    status: Status = IN_PROGRESS


def timeline(store: Store, stack: Stack, number: int) -> dict[str, Any]:
    """The bars of an operation, or of the latest if `number` is 0, timed from its start."""
    number = number or stack.operation
    if not (found := store.operations(stack.id, since=number)):
        raise NotFoundError(f"stack {stack.name} has no operation {number}")
    start, end = found[0].started_at, found[0].finished_at or time.time()
    bars = _bars(events_between(store.database, stack.id, start, end), end)
    rows = {row.serial: row for row in store.rows(stack.id)}
    requires = {
        row.address: [rows[serial].address for serial in row.requires if serial in rows]
        for row in rows.values()
        if row.current
    }
    critical = set(_Paths(bars, requires).through(ROOT, start, end))
    ranked = sorted(
        bars, key=lambda bar: (bar not in critical, bar.status == COMPLETE, bar.start - bar.end)
    )
    kept = set(ranked[:_MOST_BARS])
    return {
        "number": number,
        "length": end - start,
        "count": len(bars),
        "bars": [
            {
                "address": str(bar.address),
                "state": f"{bar.action}_{bar.status}",
                "condition": condition_of(f"{bar.action}_{bar.status}"),
                "start": bar.start - start,
                "end": bar.end - start,
                "critical": bar in critical,
            }
            for bar in bars
            if bar in kept
        ],
    }


def _bars(events: Iterable[Event], end: float) -> list[Bar]:
    """The bars that events start and end. An event that repeats the status does neither."""
    bars: list[Bar] = []
    under_way: dict[tuple[Address, str], Bar] = {}
    for event in events:
        key = (event.address, event.action)
        if event.status != IN_PROGRESS:
            if bar := under_way.pop(key, None):
                bar.end, bar.status = event.time, event.status
        elif key not in under_way:
            under_way[key] = Bar(event.address, event.action, event.time, end)
            bars.append(under_way[key])
    return bars


class _Paths:
    """Finds the critical path among an operation's bars."""

    def __init__(self, bars: Iterable[Bar], requires: Mapping[Address, Sequence[Address]]) -> None:
        self._requires = requires
        self._scopes: dict[Address, list[Bar]] = defaultdict(list)
        self._at: dict[Address, list[Bar]] = defaultdict(list)
        for bar in sorted(bars, key=lambda each: each.end):
            self._scopes[bar.address.parent].append(bar)
            self._at[bar.address].append(bar)

    def through(self, scope: Address, start: float, end: float) -> Iterator[Bar]:
        """The path in a scope and those inside it: back from the last bar, by what each awaited."""
        bars = [bar for bar in self._scopes.get(scope, ()) if start <= bar.start <= bar.end <= end]
        slow = [bar for bar in bars if bar.end - bar.start >= _NOTICEABLE]
        latest = bars[-1] if bars else None
        while latest is not None:
            yield latest
            yield from self.through(latest.address, latest.start, latest.end)
            latest = self._awaited(latest, slow)

    def _awaited(self, bar: Bar, slow: Sequence[Bar]) -> Bar | None:
        """The dependency that ended last.

        Deletes, batches and resources that are gone by now have no edges to go by. Where edges
        leave a noticeable gap, the sibling that ended last is taken to fill it.
        """
        earlier = [
            other
            for address in (() if bar.action == DELETE else self._dependencies(bar.address))
            for other in self._at.get(address, ())
            if other.start < bar.start >= other.end and address.parent == bar.address.parent
        ]
        last = max(earlier, key=lambda each: each.end, default=None)
        if last is not None and bar.start - last.end < _NOTICEABLE:
            return last
        position = bisect_right(slow, bar.start, key=lambda each: each.end)
        if position and (last is None or slow[position - 1].end > last.end):
            return slow[position - 1]
        return last

    def _dependencies(self, address: Address) -> set[Address]:
        """What a resource depends on, looking through those that the operation left alone."""
        return reachable(
            self._requires.get(address, ()),
            lambda each: () if each in self._at else self._requires.get(each, ()),
        )
