"""The events of a stack."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from hotplate.server.api.call import Call, Json, segment, states
from hotplate.server.api.errors import ApiError
from hotplate.server.api.routing import RESOURCE, STACK, Role, Routes
from hotplate.server.api.stack_views import StackView, addressed, link, timestamp
from hotplate.server.api.wording import stack_reason
from hotplate.state.records import STACK_TYPE, Event
from hotplate.store.events import EventScope, events_in
from hotplate.store.listing import nested_stack_names
from hotplate.store.queries import Choices, Page

routes = Routes()

_ID_PREFIX = 24  # an event's id is its root stack's, with its own number as the last group


@routes.add("GET", f"{STACK}/events", Role.READER)
def list_events(call: Call) -> Json:
    history = _History(addressed(call, deleted=True), call.number("nested_depth") or 0)
    return {"events": history.page(call.values("resource_name"))}


@routes.add("GET", f"{RESOURCE}/events", Role.READER)
def list_resource_events(call: Call) -> Json:
    history = _History(addressed(call, deleted=True), call.number("nested_depth") or 0)
    name = call["resource_name"]
    if not (found := history.page([name])):
        raise ApiError(404, "HTTPNotFound", f"No events found for resource {name}")
    return {"events": found}


@routes.add("GET", f"{RESOURCE}/events/{{event_id}}", Role.READER)
def show_event(call: Call) -> Json:
    history = _History(addressed(call, deleted=True), 0)
    with_id = {"id": [history.number(call["event_id"])]}
    for event in history.read([call["resource_name"]], with_id, Page()):
        kind = STACK_TYPE if event.address == history.view.address else event.type
        return {"event": {**history.shown(event), "resource_type": kind, "resource_properties": {}}}
    raise ApiError(404, "HTTPNotFound", f"No event {call['event_id']} found")


class _History:
    """The events of one stack, and of those nested in it down to `depth`, in Heat's shape."""

    def __init__(self, view: StackView, depth: int) -> None:
        self.view, self._depth = view, depth

    def page(self, names: Sequence[str]) -> list[Json]:
        call = self.view.call
        actions, statuses = states(call.values("resource_action"), call.values("resource_status"))
        choices = {"action": actions, "status": statuses, "type": call.values("resource_type")}
        page = call.page({"event_time": "id", "resource_type": "type"})
        page = page._replace(marker=self.number(call.value("marker") or ""))
        return [self.shown(event) for event in self.read(names, choices, page)]

    def read(self, names: Sequence[str], choices: Choices, page: Page) -> list[Event]:
        view = self.view
        scope = EventScope(view.root.id, view.id, view.name, view.address, self._depth)
        return events_in(view.call.store.database, scope, names, choices, page)

    def number(self, event_id: str) -> int:
        """The store's id of an event, or 0 if this is no id of this stack's events."""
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
        """The URL of the nested stack that an event is from. A deleted one gets a likely name."""
        root = self.view.root
        name = self._names.get(event.scope_id)
        name = name or "-".join((root.name, *event.address.parent, event.scope_id[-12:]))
        return self.view.call.url(root.project_id, "stacks", name, event.scope_id)

    @cached_property
    def _names(self) -> dict[str, str]:
        return nested_stack_names(self.view.call.store.database, self.view.root.id)
