"""Floating IPs, and the ports that they forward."""

from __future__ import annotations

from typing import ClassVar

from hotplate.cloud.transport import Json
from hotplate.sandbox.neutron.addresses import allocate, holding
from hotplate.sandbox.neutron.api import Api, remove_all
from hotplate.sandbox.neutron.ports import UNBOUND
from hotplate.sandbox.neutron.tables import (
    FLOATING_IP,
    NETWORK,
    PORT,
    PORT_FORWARDING,
    ROUTER,
    SUBNET,
)
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Refusal

# The external network of a stand-in for a floating IP. It may be the one that any router has.
ANY_OUTSIDE = "00000000-0000-4000-8000-000000000000"


class FloatingIps(Api):
    table, path, singular = FLOATING_IP, "/floatingips", "floatingip"
    required = ("floating_network_id",)
    defaults: ClassVar = {**UNBOUND, "dns_name": "", "dns_domain": "", "qos_policy_id": None}
    optional = ("floating_ip_address", "subnet_id")
    fixed = (*optional, "dns_name", "dns_domain")

    def creating(self, call: Call, item: Json) -> None:
        network = call.need(NETWORK, item["floating_network_id"])
        if not network["router:external"]:
            raise Refusal(400, f"Network {network['id']} is not a valid external network.")
        wish = {
            "subnet_id": item.pop("subnet_id", ""),
            "ip_address": item.get("floating_ip_address"),
        }
        ips = allocate(call, network["id"], [wish] if any(wish.values()) else None)[:1]
        if not ips or ":" in ips[0]["ip_address"]:
            raise Refusal(400, f"Network {network['id']} does not contain any IPv4 subnet.")
        item |= {"floating_ip_address": ips[0]["ip_address"], **holding(ips)}
        item |= _binding(call, item, item)

    def updating(self, call: Call, item: Json, changes: Json) -> None:
        if "port_id" in changes or "fixed_ip_address" in changes:
            changes |= _binding(call, item, changes)

    def deleting(self, call: Call, item: Json) -> None:
        remove_all(call, PORT_FORWARDING, {"_parent": item["id"]})


def _binding(call: Call, floating: Json, wish: Json) -> Json:
    if not wish.get("port_id"):
        if wish.get("fixed_ip_address"):
            raise Refusal(400, "fixed_ip_address cannot be specified without a port_id.")
        return UNBOUND
    if call.taken(PORT_FORWARDING, "_parent", floating["id"]):
        raise Refusal(409, f"Floating IP {floating['id']} is in use by port forwarding.")
    port = call.need(PORT, wish["port_id"])
    ip = _inside_address(port, wish.get("fixed_ip_address"))
    bound = {"port_id": port["id"], "fixed_ip_address": ip["ip_address"]}
    outside = {"floating_network_id": floating["floating_network_id"]}
    for other in call.find(FLOATING_IP, bound | outside):
        if other["id"] != floating["id"]:
            raise Refusal(
                409,
                f"Cannot associate floating IP {floating['floating_ip_address']} with port"
                f" {port['id']} using fixed IP {ip['ip_address']}, as that fixed IP already has"
                " a floating IP on that external network.",
            )
    return bound | {"router_id": _router_between(call, floating, port, ip), "status": "ACTIVE"}


def _inside_address(port: Json, address: str | None) -> Json:
    ips: list[Json] = [ip for ip in port["fixed_ips"] if ":" not in ip["ip_address"]]
    if address:
        ips = [ip for ip in ips if ip["ip_address"] == address]
    if not ips:
        raise Refusal(400, f"Port {port['id']} does not have fixed ip {address or 'of IPv4'}.")
    if len(ips) > 1:
        raise Refusal(400, f"Port {port['id']} has multiple fixed IPv4 addresses. Give one.")
    return ips[0]


def _router_between(call: Call, floating: Json, port: Json, ip: Json) -> str | None:
    outside, routers = floating["floating_network_id"], []
    for interface in call.find(PORT, {"_routed": ip["subnet_id"]}):
        routers.append(call.need(ROUTER, interface["device_id"]))
        if (routers[-1]["external_gateway_info"] or {}).get("network_id") == outside:
            return str(interface["device_id"])
    # What joins a stand-in, or the starting set, to the other cloud's networks is not known.
    inside_is_foreign = call.need(SUBNET, ip["subnet_id"]).get("_stand_in")
    outside_is_foreign = call.need(NETWORK, outside).get("_stand_in")
    if inside_is_foreign or (outside_is_foreign and any("_given" in each for each in routers)):
        return None
    for router in routers:
        gateway = (router["external_gateway_info"] or {}).get("network_id")
        if router.get("_stand_in") or (gateway and _may_be_one(call, gateway, outside)):
            return str(router["id"])
    raise Refusal(
        404,
        f"External network {outside} is not reachable from subnet {ip['subnet_id']}."
        f" Therefore, cannot associate Port {port['id']} with a Floating IP.",
    )


def _may_be_one(call: Call, *network_ids: str) -> bool:
    """Whether two networks may be one on the other cloud, given once by id and once by name."""
    networks = [call.need(NETWORK, id) for id in network_ids]
    by_id = [each for each in networks if each.get("_stand_in") and each["name"] == each["id"]]
    return len(by_id) == 1 or any(each["id"] == ANY_OUTSIDE for each in by_id)


class PortForwardings(Api):
    table, singular, parent = PORT_FORWARDING, "port_forwarding", FLOATING_IP
    path = "/floatingips/{parent}/port_forwardings"
    required = changeable = (
        "external_port",
        "internal_port",
        "internal_ip_address",
        "internal_port_id",
        "protocol",
    )
    defaults: ClassVar = {"description": ""}
    standard = False

    def creating(self, call: Call, item: Json) -> None:
        floating = call.need(FLOATING_IP, item["_parent"])
        if floating["port_id"]:
            raise Refusal(409, f"Floating IP {floating['id']} is already associated with a port.")
        port = call.need(PORT, item["internal_port_id"])
        _router_between(call, floating, port, _inside_address(port, item["internal_ip_address"]))
        for fields in (
            ("_parent", "external_port", "protocol"),
            ("internal_port_id", "internal_ip_address", "internal_port", "protocol"),
        ):
            same = call.find(PORT_FORWARDING, {name: item[name] for name in fields})
            if any(other["id"] != item["id"] for other in same):
                raise Refusal(400, "A duplicate port forwarding entry already exists.")

    def updating(self, call: Call, item: Json, changes: Json) -> None:
        self.creating(call, item | changes)
