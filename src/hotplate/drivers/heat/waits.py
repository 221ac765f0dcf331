"""Wait conditions, which end when their handle has collected enough signals."""

from __future__ import annotations

import json
from collections.abc import Mapping, Set

from hotplate.drivers.base import Awaited, Driver, HeatRecord, Resource, ResourceError
from hotplate.drivers.consoles import console_report, quotable
from hotplate.drivers.guests import SignalError
from hotplate.drivers.heat import handles
from hotplate.drivers.heat.handles import FAILURE, SUCCESS, signals_of
from hotplate.drivers.heat.signalled import await_signals, shown_url
from hotplate.language.types import STRING
from hotplate.language.values import Properties, Unknown, Value

_BY_HAND = {"reason": "Released by hand"}


class WaitCondition(Driver, type="OS::Heat::WaitCondition"):
    """Completes once its handle has collected enough signals, or fails with the first failure."""

    outside_effect = False
    waits_for_guest = True

    def predict_reference(self, properties: Properties) -> Value:
        return Unknown(STRING)

    async def create(self, resource: Resource) -> None:
        handle = resource.host.peer(_settings(resource)["handle"])
        if handle is None or handle.host is not resource.host or not self._suits(handle):
            raise ResourceError(
                "its handle is not a valid wait condition handle",
                "Give it the `get_resource` of a handle in this stack.",
            )
        # A second try waits for new word on what made the first one fail.
        for id in handle.private.pop("reported", ()):
            del signals_of(handle)[id]
        handle.private["waiter"] = resource.idempotency_key
        resource.host.guests.changed(handle)
        resource.driver_data |= {"handle": handle.id, "idless": True}
        resource.reference = resource.address.name  # as for all that Heat gives no id
        resource.id = resource.idempotency_key

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        await self.create(resource)
        resource.driver_data["count"] = _settings(resource)["count"]

    def _suits(self, handle: Resource) -> bool:
        return handle.type.reference.id_of == "heat.wait_handle"

    async def complete(self, resource: Resource) -> None:
        guests, handle, settings = resource.host.guests, _handle(resource), _settings(resource)
        wanted = resource.driver_data["count"] = settings["count"]
        await resource.host.save(resource)
        if handle.properties.get("signal_transport") == "NO_SIGNAL":
            _fill(handle, wanted, {})
            guests.changed(handle)
        what = "a signal" if wanted == 1 else f"{wanted} signals"
        awaited = Awaited(what, shown_url(handle), handle, timeout=settings["timeout"])
        in_time = await await_signals(
            resource,
            handle,
            awaited,
            lambda: len(signals_of(handle)) >= wanted or _with(handle, FAILURE),
        )
        if failures := _with(handle, FAILURE):
            handle.private["reported"] = list(failures)
            guests.changed(handle)
            raise ResourceError(f"WaitConditionFailure: {_reasons(resource, failures)}")
        if not in_time:
            received = _with(handle, SUCCESS)
            message = f"WaitConditionTimeout: {len(received)} of {wanted} received"
            message += f" - {_reasons(resource, received)}" if received else ""
            raise ResourceError(
                message + await console_report(guests.servers(awaited)),
                f"Signals were due at {awaited.url or 'its queue'}. Run the command again to wait "
                "anew, or add --replace with the server's address to boot it afresh.",
            )

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        await self.complete(resource)

    async def delete(self, resource: Resource) -> None:
        handle = resource.host.peer(resource.driver_data.get("handle", ""))
        if handle is not None and handle.private.get("waiter") == resource.idempotency_key:
            signals_of(handle).clear()
            handle.private.pop("reported", None)
            resource.host.guests.changed(handle)

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        handle = resource.host.peer(resource.driver_data.get("handle", ""))
        signals = signals_of(handle) if handle else {}
        data = json.dumps({id: signal["data"] for id, signal in signals.items()})
        return {"data": data, "Data": data}

    def release_signal(self, resource: Resource, details: Value) -> Value:
        if details is None:
            return None
        cfn = isinstance(details, dict) and not details.keys().isdisjoint(handles.CfnHandle.keys)
        return handles.checked(details, handles.CfnHandle.keys if cfn else handles.FIELDS)

    async def signal(self, resource: Resource, details: Value) -> str:
        """Record a signal with the handle or, with no details, as many as are missing."""
        if (handle := resource.host.peer(resource.driver_data.get("handle", ""))) is None:
            raise SignalError("its handle is gone")
        if details is None:
            _fill(handle, resource.driver_data.get("count", 1), _BY_HAND)
        outcome = "released by hand" if details is None else handles.record(handle, details)
        resource.host.guests.changed(handle)
        return outcome


class SwiftSignal(WaitCondition, type="OS::Heat::SwiftSignal"):
    def _suits(self, handle: Resource) -> bool:
        return handle.type.name == "OS::Heat::SwiftSignalHandle"


def _settings(resource: Resource) -> Properties:
    return {name.lower(): value for name, value in resource.properties.items()}


def _handle(resource: Resource) -> Resource:
    if (handle := resource.host.peer(resource.driver_data["handle"])) is None:
        raise ResourceError("its handle is gone")
    return handle


def _fill(handle: Resource, wanted: int, signal: Properties) -> None:
    while len(signals_of(handle)) < wanted:
        handles.record(handle, signal)


def _with(handle: Resource, status: str) -> dict[str, Properties]:
    return {id: each for id, each in signals_of(handle).items() if each["status"] == status}


def _reasons(resource: Resource, signals: Mapping[str, Properties]) -> str:
    return quotable(resource.host, ";".join(str(each["reason"]) for each in signals.values()))
