"""Security groups and their rules."""

from __future__ import annotations

from typing import ClassVar

from hotplate.catalog.security_rules import ICMP, WITH_PORTS, protocol_number, rule_key
from hotplate.cloud.transport import Json
from hotplate.sandbox.neutron.addresses import parse_range
from hotplate.sandbox.neutron.api import Api, invalid, need_if_given, remove_all
from hotplate.sandbox.neutron.tables import PORT, RULE, SECURITY_GROUP
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Refusal


class SecurityGroups(Api):
    table, path, singular = SECURITY_GROUP, "/security-groups", "security_group"
    defaults: ClassVar = {"name": "", "stateful": True, "shared": False}

    def creating(self, call: Call, item: Json) -> None:
        if item["name"] == "default" and call.find(SECURITY_GROUP, {"name": "default"}):
            raise Refusal(409, "Default security group already exists.")

    def make(self, call: Call, fields: Json, parent: str | None = None) -> Json:
        group = super().make(call, fields)
        for ethertype in ("IPv4", "IPv6"):
            rule = {"security_group_id": group["id"], "ethertype": ethertype, "description": None}
            Rules().make(call, rule | {"direction": "egress"})
            if group["name"] == "default":
                Rules().make(call, rule | {"direction": "ingress", "remote_group_id": group["id"]})
        return group

    def updating(self, call: Call, item: Json, changes: Json) -> None:
        if changes.get("stateful", item["stateful"]) != item["stateful"]:
            _refuse_if_in_use(call, item)

    def deleting(self, call: Call, item: Json) -> None:
        if item["name"] == "default":
            raise Refusal(409, "Insufficient rights for removing default security group.")
        _refuse_if_in_use(call, item)
        remove_all(call, RULE, {"security_group_id": item["id"]})
        remove_all(call, RULE, {"remote_group_id": item["id"]})

    def derived(self, call: Call, item: Json) -> Json:
        rules = call.find(RULE, {"security_group_id": item["id"]})
        return {"security_group_rules": [Rules().view(call, rule) for rule in rules]}


def _refuse_if_in_use(call: Call, group: Json) -> None:
    if call.taken(PORT, "security_groups", group["id"]):
        raise Refusal(409, f"Security Group {group['id']} in use.")


class Rules(Api):
    table, path, singular = RULE, "/security-group-rules", "security_group_rule"
    required = ("security_group_id", "direction")
    defaults: ClassVar = {
        "description": None,
        "ethertype": "IPv4",
        "protocol": None,
        "port_range_min": None,
        "port_range_max": None,
        "remote_ip_prefix": None,
        "remote_group_id": None,
        "remote_address_group_id": None,
    }
    fixed = tuple(defaults)

    def creating(self, call: Call, item: Json) -> None:
        call.need(SECURITY_GROUP, item["security_group_id"])
        need_if_given(call, SECURITY_GROUP, item["remote_group_id"])
        if item["protocol"] is not None:
            item["protocol"] = str(item["protocol"]).lower()
            if protocol_number(item["protocol"]) is None:
                raise Refusal(
                    400, f"Security group rule protocol {item['protocol']} not supported."
                )
        _check_ports(item)
        if item["remote_ip_prefix"]:
            _check_prefix(item)
        item["_key"] = f"{item['security_group_id']} {rule_key(item)}"
        for other in call.find(RULE, {"_key": item["_key"]}):
            raise Refusal(409, f"Security group rule already exists. Rule id is {other['id']}.")


def _check_prefix(rule: Json) -> None:
    if rule["remote_group_id"]:
        raise Refusal(400, "Only remote_ip_prefix or remote_group_id may be provided.")
    prefix = parse_range(rule["remote_ip_prefix"], "remote_ip_prefix")
    if f"IPv{prefix.version}" != rule["ethertype"]:
        raise Refusal(400, f"Conflicting value ethertype {rule['ethertype']} for CIDR {prefix}")
    if "/" not in rule["remote_ip_prefix"]:
        rule["remote_ip_prefix"] = str(prefix)


def _check_ports(rule: Json) -> None:
    for name in ("port_range_min", "port_range_max"):
        if rule[name] is not None:
            if not str(rule[name]).isdecimal() or int(rule[name]) > 65535:
                raise invalid(name, f"{rule[name]} is no port")
            rule[name] = int(rule[name])
    low, high = rule["port_range_min"], rule["port_range_max"]
    if low is None and high is None:
        return
    protocol = protocol_number(rule["protocol"])
    if protocol in ICMP:
        if low is None or max(low, high or 0) > 255:
            raise Refusal(400, "An ICMP rule needs a type, and type and code must be 0 to 255.")
    elif protocol not in WITH_PORTS:
        raise Refusal(400, "Ports are only for the protocols TCP, UDP, UDPLITE, SCTP and DCCP.")
    elif not low or not high or low > high:
        raise Refusal(400, "For TCP/UDP protocols, port_range_min must be 1 to port_range_max.")
    elif (low, high) == (1, 65535):
        rule["port_range_min"] = rule["port_range_max"] = None
