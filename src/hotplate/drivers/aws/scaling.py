"""Launch configurations and scaling policies. The groups are scopes: see tree/resolve.py."""

from __future__ import annotations

from collections.abc import Mapping, Set

from hotplate.drivers.base import HeatRecord, Resource
from hotplate.drivers.guests import Adjustment
from hotplate.drivers.heat import scaling_policy
from hotplate.drivers.heat.values import Named
from hotplate.language.values import Properties, Value

_KINDS = {
    "ChangeInCapacity": "change_in_capacity",
    "ExactCapacity": "exact_capacity",
    "PercentChangeInCapacity": "percent_change_in_capacity",
}


class LaunchConfiguration(Named, type="AWS::AutoScaling::LaunchConfiguration"):
    def refusals(self, properties: Properties) -> Mapping[str, str]:
        reason = "it is not copied from a running server: give ImageId and InstanceType"
        return {"InstanceId": reason} if "InstanceId" in properties else {}


class ScalingPolicy(scaling_policy.ScalingPolicy, type="AWS::AutoScaling::ScalingPolicy"):
    """Heat's scaling policy under other names. Its reference is its signed URL."""

    secret_attributes = frozenset({"AlarmUrl"})

    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        return {"AlarmUrl"}

    async def create(self, resource: Resource) -> None:
        await super().create(resource)
        resource.reference = resource.private["signal_url"]

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        await super().inherit(resource, heat_record)
        resource.reference = resource.private["signal_url"]

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        return {"AlarmUrl": resource.private.get("signal_url")}

    def adjustment(self, resource: Resource) -> Adjustment:
        properties = resource.properties
        return Adjustment(
            properties["AutoScalingGroupName"],
            _KINDS[properties["AdjustmentType"]],
            properties["ScalingAdjustment"],
            properties.get("MinAdjustmentStep"),
            properties.get("Cooldown"),
        )
