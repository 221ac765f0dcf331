"""AWS::EC2::SecurityGroup."""

from __future__ import annotations

from typing import ClassVar

from hotplate.drivers.aws.translated import Translated
from hotplate.drivers.neutron.common import maps_in
from hotplate.language.values import Properties, Value

_DIRECTIONS = {"SecurityGroupIngress": "ingress", "SecurityGroupEgress": "egress"}


class SecurityGroup(Translated, type="AWS::EC2::SecurityGroup"):
    original = "OS::Neutron::SecurityGroup"
    renamed: ClassVar = {"GroupDescription": "description"}
    computed: ClassVar = {"rules": tuple(_DIRECTIONS)}

    def restated(self, given: Properties) -> Properties:
        rules = [
            _rule(entry, direction)
            for name, direction in _DIRECTIONS.items()
            for entry in maps_in(given.get(name))
        ]
        return {"rules": rules}


def _rule(entry: Properties, direction: str) -> Properties:
    source = entry.get("SourceSecurityGroupId") or entry.get("SourceSecurityGroupName")
    return {
        "direction": direction,
        "protocol": _unless_any(entry.get("IpProtocol")),
        "port_range_min": _unless_any(entry.get("FromPort")),
        "port_range_max": _unless_any(entry.get("ToPort")),
        "remote_mode": "remote_group_id" if source else "remote_ip_prefix",
        "remote_group_id": source,
        "remote_ip_prefix": entry.get("CidrIp"),
    }


def _unless_any(value: Value) -> Value:
    return None if str(value).startswith("-") else value
