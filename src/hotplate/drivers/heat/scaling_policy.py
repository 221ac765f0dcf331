"""OS::Heat::ScalingPolicy. The engine resizes the group; this says by how much."""

from __future__ import annotations

from collections.abc import Mapping, Set

from hotplate.drivers.base import HeatRecord, Resource
from hotplate.drivers.guests import Adjustment, SignalError
from hotplate.drivers.heat import access
from hotplate.drivers.heat.signalled import Signalled
from hotplate.language.values import Properties, Value


class ScalingPolicy(Signalled, type="OS::Heat::ScalingPolicy"):
    secret_attributes = frozenset({"alarm_url"})

    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        return {"alarm_url", "signal_url"}

    async def create(self, resource: Resource) -> None:
        await self.open_transport(resource)
        root, project_id = access.pass_of(resource).url, resource.stack.project_id
        resource.private["api_url"] = access.api_signal_url(resource, root, project_id)
        resource.id = resource.idempotency_key.replace("-", "")

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        await super().inherit(resource, heat_record)
        await self.open_transport(resource)
        known = heat_record.details.get("heat_signal_url") or heat_record.data.get(
            "heat_signal_url"
        )
        resource.private["api_url"] = known or heat_record.data.get("api_url")

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        private = resource.private
        return {"alarm_url": private.get("signal_url"), "signal_url": private.get("api_url")}

    def check_signal(self, resource: Resource, details: Value) -> Value:
        """The reason for the event. As in Heat, an alarm's state decides nothing."""
        if details is None:
            return "No signal details provided"
        if not isinstance(details, dict):
            raise SignalError("a policy's signal is a JSON object, or empty")
        return _alarm_reason(details) or "Unknown"

    def adjustment(self, resource: Resource) -> Adjustment:
        properties = resource.properties
        return Adjustment(
            properties["auto_scaling_group_id"],
            properties["adjustment_type"],
            properties["scaling_adjustment"],
            properties.get("min_adjustment_step"),
            properties.get("cooldown"),
        )


def _alarm_reason(details: Properties) -> str | None:
    if not details.keys() >= {"previous", "current", "reason"}:
        return None
    return "alarm state changed from {previous} to {current} ({reason})".format_map(details)[:1000]
