"""QoS policies with their rules, and the policies that share objects between projects."""

from __future__ import annotations

from typing import ClassVar

from hotplate.cloud.transport import Json
from hotplate.sandbox.neutron import tables
from hotplate.sandbox.neutron.api import Api, remove_all
from hotplate.sandbox.neutron.tables import NETWORK, PORT, QOS_POLICY, QOS_RULE, RBAC_POLICY
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Refusal

_SHAREABLE = (NETWORK, QOS_POLICY, tables.SECURITY_GROUP, tables.ADDRESS_SCOPE, tables.SUBNET_POOL)


class QosPolicies(Api):
    table, path, singular = QOS_POLICY, "/qos/policies", "policy"
    defaults: ClassVar = {"name": "", "shared": False, "is_default": False}

    def deleting(self, call: Call, item: Json) -> None:
        for table in (NETWORK, PORT):
            for user in call.find(table, {"qos_policy_id": item["id"]}):
                raise Refusal(409, f"QoS Policy {item['id']} is used by {table.kind} {user['id']}.")
        remove_all(call, QOS_RULE, {"_parent": item["id"]})

    def derived(self, call: Call, item: Json) -> Json:
        rules = call.find(QOS_RULE, {"_parent": item["id"]})
        return {
            "rules": [
                QosRules().view(call, rule)
                | {"qos_policy_id": item["id"], "type": rule["_in"].removesuffix("_rules")}
                for rule in rules
            ]
        }


class QosRules(Api):
    table, parent = QOS_RULE, QOS_POLICY
    standard = False

    def creating(self, call: Call, item: Json) -> None:
        same = {name: item.get(name) for name in ("_parent", "_in", "direction")}
        for other in call.find(QOS_RULE, same):
            if other["id"] != item["id"]:
                raise Refusal(409, f"The rule conflicts with rule {other['id']} of the policy.")

    def updating(self, call: Call, item: Json, changes: Json) -> None:
        self.creating(call, item | changes)


class BandwidthLimitRules(QosRules):
    path = "/qos/policies/{parent}/bandwidth_limit_rules"
    singular = "bandwidth_limit_rule"
    required = changeable = ("max_kbps",)
    defaults: ClassVar = {"max_burst_kbps": 0, "direction": "egress"}


class DscpMarkingRules(QosRules):
    path = "/qos/policies/{parent}/dscp_marking_rules"
    singular = "dscp_marking_rule"
    required = changeable = ("dscp_mark",)


class MinimumBandwidthRules(QosRules):
    path = "/qos/policies/{parent}/minimum_bandwidth_rules"
    singular = "minimum_bandwidth_rule"
    required = changeable = ("min_kbps",)
    defaults: ClassVar = {"direction": "egress"}


class MinimumPacketRateRules(QosRules):
    path = "/qos/policies/{parent}/minimum_packet_rate_rules"
    singular = "minimum_packet_rate_rule"
    required = changeable = ("min_kpps",)
    defaults: ClassVar = {"direction": "egress"}


class RbacPolicies(Api):
    table, path, singular = RBAC_POLICY, "/rbac-policies", "rbac_policy"
    required = ("object_id", "object_type", "action", "target_tenant")
    changeable = ("target_tenant",)
    standard = False

    def creating(self, call: Call, item: Json) -> None:
        table = next((each for each in _SHAREABLE if each.kind == item["object_type"]), None)
        if table is None:
            raise Refusal(400, f"'{item['object_type']}' is not a valid RBAC object type.")
        call.need(table, item["object_id"])
        if call.find(RBAC_POLICY, {name: item[name] for name in self.required}):
            raise Refusal(409, "An RBAC policy already exists with those values.")
