"""The events of a stack."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from hotplate.server.api.call import Call, Json, segment
from hotplate.server.api.errors import ApiError
from hotplate.server.api.filters import Order, any_of, states
from hotplate.server.api.routing import RESOURCE, STACK, Role, Routes
from hotplate.server.api.stack_views import StackView, addressed, link, timestamp
from hotplate.server.api.wording import stack_reason
from hotplate.state.records import STACK_TYPE, Event
from hotplate.store.store import EVENT_COLUMNS, event_from
from hotplate.store.tables import events, resources

routes = Routes()

_ID_PREFIX = 24  # an event's id is its root stack's, with its own number as the last group


@routes.add("GET", f"{STACK}/events", Role.READER)
def list_events(call: Call) -> Json:
    history = _History(addressed(call, deleted=True), call.number("nested_depth") or 0)
    return {"events": history.page(call.values("resource_name"))}


@routes.add("GET", f"{RESOURCE}/events", Role.READER)
def list_resource_events(call: Call) -> Json:
    history = _History(addressed(call, deleted=True), call.number("nested_depth") or 0)
    if not (found := history.page([name := call["resource_name"]])):
        raise ApiError(404, "HTTPNotFound", f"No events found for resource {name}")
    return {"events": found}


@routes.add("GET", f"{RESOURCE}/events/{{event_id}}", Role.READER)
def show_event(call: Call) -> Json:
    history = _History(addressed(call, deleted=True), 0)
    query = history.query([call["resource_name"]])
    for event in history.read(query.where(events.c.id == history.number(call["event_id"]))):
        kind = STACK_TYPE if event.address == history.view.address else event.type
        return {"event": {**history.shown(event), "resource_type": kind, "resource_properties": {}}}
    raise ApiError(404, "HTTPNotFound", f"No event {call['event_id']} found")


class _History:
    """A nested stack's own events are those of the resource that holds it."""

    def __init__(self, view: StackView, depth: int) -> None:
        self.view, self._depth = view, depth

    def page(self, names: Sequence[str]) -> list[Json]:
        call, c = self.view.call, events.c
        actions, statuses = states(call.values("resource_action"), call.values("resource_status"))
        query = self.query(names).where(
            any_of(c.action, actions),
            any_of(c.status, statuses),
            any_of(c.type, call.values("resource_type")),
        )
        order, after = Order(call, {"event_time": c.id, "resource_type": c.type}, c.id, c.id), None
        with call.store.database.reading() as connection:
            if marker := call.value("marker"):
                marked = c.stack_id == self.view.root.id, c.id == self.number(marker)
                after = connection.execute(sa.select(*order.columns).where(*marked)).first()
        return list(map(self.shown, self.read(order.page(query, after, call.number("limit")))))

    def query(self, names: Sequence[str]) -> Any:
        view, c = self.view, events.c
        prefix = f"{view.address}/" if view.address else ""
        within = c.scope_id == view.id
        if self._depth:
            slashes = sa.func.length(c.address) - sa.func.length(
                sa.func.replace(c.address, "/", "")
            )
            within = sa.func.substr(c.address, 1, len(prefix)) == prefix
            within &= slashes - len(view.address) <= self._depth
        own = c.address == str(view.address)
        query = sa.select(*EVENT_COLUMNS).where(c.stack_id == view.root.id, within | own)
        if not names:
            return query
        named = [own if name == view.name else _last_name_is(name) for name in names[:100]]
        return query.where(sa.or_(*named))

    def read(self, query: sa.Executable) -> Iterator[Event]:
        with self.view.call.store.database.reading() as connection:
            return map(event_from, connection.execute(query).all())

    def number(self, event_id: str) -> int:
        if len(event_id) == 36 and event_id.startswith(self.view.root.id[:_ID_PREFIX]):
            with suppress(ValueError):
                return int(event_id[_ID_PREFIX:], 16)
        return 0

    def shown(self, event: Event) -> Json:
        view, reason = self.view, event.reason
        if event.address == view.address:
            name, physical_id, stack_url = view.name, view.id, view.url
            reason = stack_reason(event.action, event.status, reason)
        else:
            name, physical_id = event.address.name, event.physical_id or ""
            stack_url = view.url if event.scope_id == view.id else self._url_of_scope(event)
        event_id = f"{view.root.id[:_ID_PREFIX]}{event.id:012x}"
        resource_url = f"{stack_url}/resources/{segment(name)}"
        links = [
            link(f"{resource_url}/events/{event_id}"),
            link(resource_url, "resource"),
            link(stack_url, "stack"),
        ]
        return {
            "id": event_id,
            "event_time": timestamp(event.time),
            "resource_name": name,
            "logical_resource_id": name,
            "physical_resource_id": physical_id,
            "resource_status": event.state,
            "resource_status_reason": reason,
            "links": [*links, link(view.url, "root_stack")] if self._depth else links,
        }

    def _url_of_scope(self, event: Event) -> str:
        """The name of a nested stack is gone with it. Clients need only its likeness."""
        root = self.view.root
        name = self._names.get(event.scope_id)
        name = name or "-".join((root.name, *event.address.parent, event.scope_id[-12:]))
        return self.view.call.url(root.project_id, "stacks", name, event.scope_id)

    @cached_property
    def _names(self) -> dict[str, str]:
        c = resources.c
        query = sa.select(c.physical_id, c.name).where(c.stack_id == self.view.root.id, c.nests)
        with self.view.call.store.database.reading() as connection:
            return {each.physical_id: each.name for each in connection.execute(query)}


def _last_name_is(name: str) -> sa.ColumnElement[bool]:
    address = events.c.address
    tail = sa.func.substr(address, sa.func.length(address) - len(name))
    return (address == name) | (tail == f"/{name}")
