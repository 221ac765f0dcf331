"""Networks and their segments."""

from __future__ import annotations

from typing import ClassVar

from hotplate.cloud.transport import Json
from hotplate.sandbox.neutron.api import Api, need_if_given, remove_all
from hotplate.sandbox.neutron.tables import NETWORK, PORT, QOS_POLICY, ROUTER, SEGMENT, SUBNET
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Origin, Refusal

_SEGMENT_FIELDS = ("network_type", "physical_network", "segmentation_id")


class Networks(Api):
    table, path, singular = NETWORK, "/networks", "network"
    defaults: ClassVar = {
        "name": "",
        "admin_state_up": True,
        "mtu": 1450,
        "status": "ACTIVE",
        "shared": False,
        "availability_zone_hints": [],
        "availability_zones": [],
        "ipv4_address_scope": None,
        "ipv6_address_scope": None,
        "router:external": False,
        "port_security_enabled": True,
        "qos_policy_id": None,
        "dns_domain": "",
    }
    optional = tuple(f"provider:{name}" for name in _SEGMENT_FIELDS)
    fixed = ("availability_zone_hints",)

    def creating(self, call: Call, item: Json) -> None:
        need_if_given(call, QOS_POLICY, item["qos_policy_id"])
        _as_number(item, "provider:segmentation_id")

    def make(self, call: Call, fields: Json, parent: str | None = None) -> Json:
        network = super().make(call, fields)
        segment = {name: network.get(f"provider:{name}") for name in _SEGMENT_FIELDS}
        segment["network_type"] = segment["network_type"] or "vxlan"
        with call.adding(Origin.STARTING_SET, call.public):
            Segments().make(call, {"network_id": network["id"], **segment})
        return network

    def updating(self, call: Call, item: Json, changes: Json) -> None:
        need_if_given(call, QOS_POLICY, changes.get("qos_policy_id"))
        _as_number(changes, "provider:segmentation_id")
        for name in ("provider:network_type", "provider:physical_network"):
            if changes.get(name, item.get(name)) != item.get(name):
                raise Refusal(400, f"Plugin does not support updating the attribute {name}.")

    def deleting(self, call: Call, item: Json) -> None:
        id = item["id"]
        if call.taken(PORT, "network_id", id) or call.taken(
            ROUTER, "external_gateway_info.network_id", id
        ):
            raise Refusal(
                409,
                f"Unable to complete operation on network {id}."
                " There are one or more ports still in use on the network.",
            )
        for subnet in call.find(SUBNET, {"network_id": id}):
            call.ask("network", "DELETE", f"/subnets/{subnet['id']}")
        remove_all(call, SEGMENT, {"network_id": id})

    def derived(self, call: Call, item: Json) -> Json:
        subnets = call.find(SUBNET, {"network_id": item["id"]})
        return {
            "subnets": [subnet["id"] for subnet in subnets],
            "l2_adjacency": len({subnet.get("segment_id") for subnet in subnets}) < 2,
        }


class Segments(Api):
    table, path, singular = SEGMENT, "/segments", "segment"
    required = ("network_id", "network_type")
    defaults: ClassVar = {"name": None, "physical_network": None, "segmentation_id": None}
    fixed = _SEGMENT_FIELDS

    def creating(self, call: Call, item: Json) -> None:
        call.need(NETWORK, item["network_id"])
        key = {name: item[name] for name in _SEGMENT_FIELDS}
        if (item["segmentation_id"] or item["network_type"] == "flat") and call.find(SEGMENT, key):
            raise Refusal(409, f"Unable to create the network. The segment {key} is in use.")

    def deleting(self, call: Call, item: Json) -> None:
        if call.taken(SUBNET, "segment_id", item["id"]):
            raise Refusal(409, f"Segment '{item['id']}' cannot be deleted: it has subnets.")


def _as_number(fields: Json, name: str) -> None:
    if str(fields.get(name)).isdecimal():
        fields[name] = int(fields[name])
