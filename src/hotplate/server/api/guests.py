"""Metadata and signals: the routes that a stack-domain user may call, for its own resource."""

from __future__ import annotations

from typing import Any

from hotplate.drivers.guests import SignalError, parse_details
from hotplate.guest import signals
from hotplate.guest.metadata import metadata_of
from hotplate.server.api.call import Call, Json
from hotplate.server.api.errors import bad_request, forbidden
from hotplate.server.api.readers import masked_metadata
from hotplate.server.api.routing import RESOURCE, Role, Routes
from hotplate.server.api.stack_views import StackView, addressed, guests_own
from hotplate.state.resources import ResourceState

routes = Routes()


def _addressed_resource(call: Call) -> tuple[StackView, ResourceState]:
    if not call.is_guest:
        view = addressed(call)
        return view, view.resource(call["resource_name"])
    view, row = guests_own(call)
    if (call["stack_id"], call["resource_name"]) != (view.id, row.address.name):
        raise forbidden()
    return view, row


@routes.add("GET", f"{RESOURCE}/metadata", Role.GUEST)
def show_metadata(call: Call) -> Json:
    view, row = _addressed_resource(call)
    metadata = metadata_of(call.store, view.root, row)
    return {"metadata": masked_metadata(row, metadata) if call.is_reader else metadata}


@routes.add("POST", f"{RESOURCE}/signal", Role.GUEST)
def signal_resource(call: Call) -> None:
    if call.is_reader:  # a signal can resize a group, or end a wait
        raise forbidden()
    view, row = _addressed_resource(call)
    if len(call.content) > (most := call.service.engine.limits.file_bytes):
        raise bad_request(f"The signal is larger than {most:,} bytes.", "RequestLimitExceeded")
    details = parse_details(call.content)
    if isinstance(details, dict) and "unset_hook" in details:
        _clear_hook(call, view, row, details["unset_hook"])
    else:
        send_signal(call, view, row, details)


def send_signal(call: Call, view: StackView, row: ResourceState, details: Any) -> None:
    service = call.service
    try:
        signals.signal(service.engine, view.root, row, details, enqueue=service.jobs.enqueue)
    except signals.UnsupportedSignalError as error:
        raise bad_request(error.message, "ResourceActionNotSupported") from None
    except SignalError as error:
        raise bad_request(error.message, "NotSupported") from None


def _clear_hook(call: Call, view: StackView, row: ResourceState, hook: Any) -> None:
    if call.is_guest:
        raise forbidden()
    # A resource that is being replaced waits in its old row to be deleted.
    for each in call.store.rows_at(view.root.id, row.address):
        if each.waits_at(str(hook)):
            enqueue = call.service.jobs.enqueue
            call.store.enqueue(view.root.id, "clear-hook", each.serial, hook, enqueue)
            return
    message = f'The "{hook}" hook is not defined on {row.type} "{row.address.name}"'
    raise bad_request(message, "InvalidBreakPointHook")
