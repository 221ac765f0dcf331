"""VPN services, site connections and their policies. No tunnel is ever made."""

from __future__ import annotations

from typing import ClassVar

from hotplate.cloud.transport import Json
from hotplate.sandbox.neutron.addresses import parse_range
from hotplate.sandbox.neutron.api import Api, invalid
from hotplate.sandbox.neutron.tables import PORT, ROUTER, SUBNET, VPN_SERVICE
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Refusal, Table

IKE_POLICY = Table("ikepolicy")
IPSEC_POLICY = Table("ipsecpolicy")
_USED = (IKE_POLICY, IPSEC_POLICY, VPN_SERVICE)
CONNECTION = Table("ipsec_site_connection", tuple(f"{table.kind}_id" for table in _USED))

_LABELS = {"name": "", "description": ""}
_POLICY = _LABELS | {
    "auth_algorithm": "sha1",
    "encryption_algorithm": "aes-128",
    "lifetime": {"units": "seconds", "value": 3600},
    "pfs": "group5",
}


class _Used(Api):
    """An object that site connections refer to."""

    standard = False

    def deleting(self, call: Call, item: Json) -> None:
        if call.taken(CONNECTION, f"{self.table.kind}_id", item["id"]):
            raise Refusal(409, f"{self.table.title} {item['id']} is in use by a site connection.")


class _Policies(_Used):
    def creating(self, call: Call, item: Json) -> None:
        if item["lifetime"]["units"] != "seconds" or item["lifetime"]["value"] < 60:
            raise invalid("lifetime", "it must be at least 60 seconds")

    def updating(self, call: Call, item: Json, changes: Json) -> None:
        self.deleting(call, item)
        self.creating(call, item | changes)


class IkePolicies(_Policies):
    table, path, singular = IKE_POLICY, "/vpn/ikepolicies", "ikepolicy"
    defaults: ClassVar = _POLICY | {"ike_version": "v1", "phase1_negotiation_mode": "main"}


class IpsecPolicies(_Policies):
    table, path, singular = IPSEC_POLICY, "/vpn/ipsecpolicies", "ipsecpolicy"
    defaults: ClassVar = _POLICY | {"encapsulation_mode": "tunnel", "transform_protocol": "esp"}


class VpnServices(_Used):
    table, path, singular = VPN_SERVICE, "/vpn/vpnservices", "vpnservice"
    required = ("router_id", "subnet_id")
    defaults: ClassVar = _LABELS | {"admin_state_up": True, "status": "PENDING_CREATE"}

    def creating(self, call: Call, item: Json) -> None:
        router, subnet = call.need(ROUTER, item["router_id"]), call.need(SUBNET, item["subnet_id"])
        if router.get("_stand_in"):
            return  # nobody knows what it is joined to
        if not router["external_gateway_info"]:
            raise Refusal(400, f"Router {router['id']} has no external network gateway set")
        is_joined = call.find(PORT, {"_routed": subnet["id"], "device_id": router["id"]})
        if not is_joined and not subnet.get("_stand_in"):
            raise Refusal(400, f"Subnet {subnet['id']} is not connected to Router {router['id']}")

    def updating(self, call: Call, item: Json, changes: Json) -> None:
        if item["status"] == "PENDING_CREATE":
            raise Refusal(400, f"Invalid state PENDING_CREATE of vpnaas resource {item['id']}")


class SiteConnections(Api):
    table, path, singular = CONNECTION, "/vpn/ipsec-site-connections", "ipsec_site_connection"
    standard = False
    required = (*CONNECTION.index, "peer_address", "peer_cidrs", "peer_id", "psk")
    defaults: ClassVar = _LABELS | {
        "admin_state_up": True,
        "auth_mode": "psk",
        "dpd": {},
        "initiator": "bi-directional",
        "mtu": 1500,
        "route_mode": "static",
        "status": "PENDING_CREATE",
    }

    def creating(self, call: Call, item: Json) -> None:
        for table in _USED:
            call.need(table, item[f"{table.kind}_id"])
        for cidr in item["peer_cidrs"]:
            parse_range(cidr, "peer_cidrs")
        item["dpd"] = {"action": "hold", "interval": 30, "timeout": 120} | item["dpd"]
        if item["dpd"]["timeout"] <= item["dpd"]["interval"]:
            raise invalid("dpd", "its timeout must be longer than its interval")
        call.later(CONNECTION, item["id"], {"status": "ACTIVE"})
        call.later(VPN_SERVICE, item["vpnservice_id"], {"status": "ACTIVE"})
