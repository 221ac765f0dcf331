"""Wait condition handles, which collect signals by id."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping, Set
from itertools import count
from typing import ClassVar

from hotplate.catalog.transports import SWIFT_SIGNAL
from hotplate.drivers.base import HeatRecord, Resource
from hotplate.drivers.guests import SignalError
from hotplate.drivers.heat import access, signing, temp_urls
from hotplate.drivers.heat.signalled import Signalled
from hotplate.language.values import Properties, Value

SUCCESS, FAILURE = "SUCCESS", "FAILURE"
FIELDS = ("status", "reason", "data", "id")

_MOST_SIGNALS = 100_000


def signals_of(handle: Resource) -> dict[str, Properties]:
    """The status, reason and data of each signal, by its id."""
    signals: dict[str, Properties] = handle.private.setdefault("signals", {})
    return signals


def checked(details: Value, keys: tuple[str, ...] = FIELDS) -> Properties:
    """A signal under the names in `FIELDS`. `keys` are the names under which it was sent."""
    if not isinstance(details, dict):
        raise SignalError("Metadata format invalid: a signal is a JSON object")
    if strange := [key for key in details if key not in keys]:
        raise SignalError(
            f"Metadata format invalid: a signal has no key {strange[0][:80]!r}",
            f"Its keys are {', '.join(keys)}.",
        )
    if details.get(keys[0], SUCCESS) not in (SUCCESS, FAILURE):
        raise SignalError(f"Metadata format invalid: {keys[0]} must be {SUCCESS} or {FAILURE}")
    return {field: details[key] for field, key in zip(FIELDS, keys, strict=True) if key in details}


def record(handle: Resource, signal: Properties) -> str:
    """A signal with no id gets the next free number; one with a known id takes that one's place."""
    signals = signals_of(handle)
    number = next(each for each in count(len(signals) + 1) if str(each) not in signals)
    entry = {"status": SUCCESS, "reason": f"Signal {number} received", "data": None, **signal}
    id = str(entry.pop("id", number))
    signals[id] = entry
    if id in handle.private.get("reported", ()):
        handle.private["reported"].remove(id)
    return f"status:{entry['status']} reason:{entry['reason']}"


class BaseHandle(Signalled):
    route = "waitcondition"
    keys: ClassVar[tuple[str, ...]] = FIELDS

    async def create(self, resource: Resource) -> None:
        await self.open_transport(resource)
        resource.id = resource.idempotency_key.replace("-", "")

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        await super().inherit(resource, heat_record)
        if not heat_record.data:
            await self.open_transport(resource)
        signals_of(resource).update(heat_record.data.get("signals") or {})
        for id, signal in heat_record.metadata.items():
            if isinstance(signal, dict) and self.keys[0] in signal:
                record(resource, checked(signal, self.keys) | {"id": id})

    async def delete(self, resource: Resource) -> None:
        await self.close_transport(resource)

    def check_signal(self, resource: Resource, details: Value) -> Value:
        if len(signals_of(resource)) >= _MOST_SIGNALS:
            raise SignalError(f"a handle takes at most {_MOST_SIGNALS:,} signals")
        return checked(details or {}, self.keys)

    async def signal(self, resource: Resource, details: Value) -> str:
        return record(resource, details)

    def shown_metadata(self, resource: Resource) -> Properties:
        names = dict(zip(FIELDS, self.keys, strict=True))
        return {
            id: {names[field]: value for field, value in entry.items()}
            for id, entry in signals_of(resource).items()
        }


class Handle(BaseHandle, type="OS::Heat::WaitConditionHandle"):
    secret_attributes = frozenset({"curl_cli", "signal", "token"})

    def place(self, resource: Resource) -> temp_urls.Place:
        """An object for each server, since Swift loses one of two PUTs that meet at one object."""
        if self.transport(resource.properties) == SWIFT_SIGNAL:
            return temp_urls.Place(resource.idempotency_key, "signal-", is_prefix=True)
        return super().place(resource)

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        private, transport = resource.private, self.transport(resource.properties)
        if transport == "TOKEN_SIGNAL":
            token = private.get("token") or signing.token(access.pass_of(resource))
            endpoint = private["signal_url"]
            command = (
                f"curl -i -X POST -H 'X-Auth-Token: {token}' -H 'Content-Type: application/json' "
                f"-H 'Accept: application/json' {shlex.quote(endpoint)}"
            )
            return {"token": token, "endpoint": endpoint, "curl_cli": command, "signal": "null"}
        if transport == SWIFT_SIGNAL:
            return {"curl_cli": temp_urls.curl_command(private["signal_url"]), "signal": "null"}
        signal = dict(private.get("user", {}))
        if transport == "ZAQAR_SIGNAL":
            signal["queue_id"] = resource.name
        elif "signal_url" in private:
            signal["alarm_url"] = private["signal_url"]
        return {"signal": json.dumps(signal)}


class SwiftHandle(BaseHandle, type="OS::Heat::SwiftSignalHandle"):
    """OS::Heat::SwiftSignalHandle. Its reference is its URL."""

    secret_attributes = frozenset({"curl_cli", "endpoint"})

    def transport(self, properties: Properties) -> str:
        return "TEMP_URL_SIGNAL"

    async def create(self, resource: Resource) -> None:
        await self.open_transport(resource)
        resource.reference, resource.id = resource.private["signal_url"], resource.name

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        """Read the signals from Swift, since Heat keeps no record of them."""
        access.keep_signal_url(resource, self.transport(resource.properties), heat_record)
        await self.open_transport(resource)
        resource.reference = resource.private["signal_url"]
        if (place := temp_urls.place_of(resource)) is not None:
            for body in await temp_urls.Mailbox(resource, place).fresh():
                await resource.host.guests.take(resource, body)

    def check_signal(self, resource: Resource, details: Value) -> Value:
        """The signal without any unknown keys, which Heat passes over."""
        if isinstance(details, dict):
            details = {key: details[key] for key in FIELDS if key in details}
        return super().check_signal(resource, details)

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        url = resource.private.get("signal_url")
        return {"token": "", "endpoint": url, "curl_cli": f"curl -i -X PUT '{url}'"}


class CfnHandle(BaseHandle):
    """A handle that takes signals in CloudFormation's format. Its reference is its URL."""

    secret_attributes = frozenset({"show"})  # with any, its reference counts as a secret
    keys = ("Status", "Reason", "Data", "UniqueId")

    async def create(self, resource: Resource) -> None:
        await super().create(resource)
        resource.reference = resource.private["signal_url"]

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        await super().inherit(resource, heat_record)
        await self.open_transport(resource)  # Heat makes the URL only when it is first used
        resource.reference = resource.private["signal_url"]

    def check_signal(self, resource: Resource, details: Value) -> Value:
        signal = super().check_signal(resource, details)
        if len(signal) < len(self.keys):
            raise SignalError(f"Metadata format invalid: a signal needs {', '.join(self.keys)}")
        return signal

    def release_signal(self, resource: Resource, details: Value) -> Value:
        return super().check_signal(resource, details)


class UpdateHandle(CfnHandle, type="OS::Heat::UpdateWaitConditionHandle"):
    def always_replaces(self, properties: Properties) -> bool:
        return True
