"""Searches the events of a root stack."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from hotplate.address import Address
from hotplate.state.records import FAILED, SIGNAL, Event
from hotplate.store.database import Database
from hotplate.store.queries import Choices, Condition, Page, is_below, matching, read_page
from hotplate.store.store import EVENT_COLUMNS, event_from
from hotplate.store.tables import events

_MOST_NAMES = 100  # in one filter
_c = events.c


class EventScope(NamedTuple):
    """A root or nested stack. A nested one's own events are those of the resource that holds it."""

    root_id: str
    id: str
    name: str
    address: Address
    depth: int  # how many levels of the stacks inside it count too


def events_in(
    database: Database, scope: EventScope, names: Sequence[str], choices: Choices, page: Page
) -> list[Event]:
    """A page of a stack's events. With `names`, only those of the resources that are so named."""
    is_own, is_inside = _c.address == str(scope.address), _c.scope_id == scope.id
    if scope.depth:
        slashes = sa.func.length(_c.address) - sa.func.length(sa.func.replace(_c.address, "/", ""))
        is_inside = is_below(events, scope.address) & (slashes - len(scope.address) <= scope.depth)
    wanted = [is_inside | is_own, *matching(events, choices)]
    if names:
        named = (is_own if name == scope.name else _is_named(name) for name in names[:_MOST_NAMES])
        wanted.append(sa.or_(*named))
    if page.marker and page.descending and {*page.sort_by} <= {"id"}:
        wanted.append(_c.id < page.marker)  # also if the marker's own event has been trimmed
    return _read(database, scope.root_id, wanted, page)


def newest_events(
    database: Database,
    stack_id: str,
    most: int,
    *,
    address: Address | None = None,
    before: int = 0,
) -> list[Event]:
    """The latest events, newest first. `before` is an event's id."""
    wanted: list[Condition] = []
    if address is not None:
        wanted.append(_c.address == str(address))
    if before:
        wanted.append(_c.id < before)
    return _read(database, stack_id, wanted, Page(descending=True, limit=most))


def events_between(database: Database, stack_id: str, start: float, end: float) -> list[Event]:
    """The events of a stack's resources in a stretch of time, oldest first."""
    return _read(database, stack_id, [_c.time.between(start, end), _c.address != ""], Page())


def first_failures(database: Database, stack_id: str, most: int, since: float) -> list[Event]:
    """The first events since a moment that tell of a resource's own failure."""
    inside = _c.address + "/"
    passes_on = sa.func.substr(_c.reason, 1, sa.func.length(inside)) == inside
    is_aborted = _c.reason.startswith(_c.action + " aborted (")
    is_hook = _c.reason.like("%Hook % is cleared")  # it repeats the resource's status
    failed = [_c.status == FAILED, _c.action != SIGNAL, _c.address != "", _c.time >= since]
    return _read(database, stack_id, [*failed, ~passes_on, ~is_aborted, ~is_hook], Page(limit=most))


def _read(database: Database, stack_id: str, wanted: list[Condition], page: Page) -> list[Event]:
    of_stack = _c.stack_id == stack_id
    query = sa.select(*EVENT_COLUMNS).where(of_stack, *wanted)
    order = [_c[name] for name in (*page.sort_by, "id")]
    found = read_page(database, query, page, order, of_stack & (_c.id == page.marker))
    return [event_from(each) for each in found]


def _is_named(name: str) -> Condition:
    tail = sa.func.substr(_c.address, sa.func.length(_c.address) - len(name))
    return (_c.address == name) | (tail == f"/{name}")
