"""QoS policies with their rules, the sharing of objects between projects, and quotas."""

from __future__ import annotations

from collections.abc import Set
from typing import ClassVar

from hotplate.cloud.transport import Collection, Json
from hotplate.drivers.base import Resource
from hotplate.drivers.lookup import KINDS, can_resolve, resolve
from hotplate.drivers.neutron.common import NeutronDriver
from hotplate.drivers.project_quota import ProjectQuota
from hotplate.drivers.rest import Field, claims_of
from hotplate.language.values import Properties, Value


class QoSPolicy(NeutronDriver, type="OS::Neutron::QoSPolicy"):
    collection = KINDS["neutron.qos_policy"].collection
    filled_in_later = frozenset({"rules"})
    fields: ClassVar = {"description": Field(empty="")}


def _rules(singular: str) -> Collection:
    return Collection("network", f"/qos/policies/{{policy}}/{singular}s", singular, f"{singular}s")


class _QoSRule(NeutronDriver):
    """A policy has at most one rule of each kind for each direction."""

    parents: ClassVar = {"policy": "neutron.qos_policy"}
    generates_name = False
    description_field = None
    natural_key = ("direction",)

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        policy, direction = properties.get("policy"), properties.get("direction", "")
        return claims_of((self.collection.singular, policy, direction))


class BandwidthLimitRule(_QoSRule, type="OS::Neutron::QoSBandwidthLimitRule"):
    collection = _rules("bandwidth_limit_rule")


class DscpMarkingRule(_QoSRule, type="OS::Neutron::QoSDscpMarkingRule"):
    collection = _rules("dscp_marking_rule")


class MinimumBandwidthRule(_QoSRule, type="OS::Neutron::QoSMinimumBandwidthRule"):
    collection = _rules("minimum_bandwidth_rule")


class MinimumPacketRateRule(_QoSRule, type="OS::Neutron::QoSMinimumPacketRateRule"):
    collection = _rules("minimum_packet_rate_rule")


class RBACPolicy(NeutronDriver, type="OS::Neutron::RBACPolicy"):
    collection = Collection("network", "/rbac-policies", "rbac_policy", "rbac_policies")
    quota = "network.rbac_policy"
    generates_name = False
    description_field = None
    natural_key = ("object_id", "action", "target_tenant")
    key_filters = ("object_id",)

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("sharing", *map(properties.get, self.natural_key)))

    async def create_body(self, resource: Resource) -> Json:
        body = await super().create_body(resource)
        if can_resolve(kind := f"neutron.{body['object_type']}"):
            body["object_id"] = await resolve(resource.host.cloud, kind, body["object_id"])
        return body


class Quota(ProjectQuota, type="OS::Neutron::Quota"):
    collection = Collection("network", "/quotas", "quota", "quotas")
