"""Ports."""

from __future__ import annotations

from typing import ClassVar

from hotplate.cloud.transport import Json
from hotplate.sandbox.neutron.addresses import allocate, holding, parse_range
from hotplate.sandbox.neutron.api import Api, need_if_given, remove_all
from hotplate.sandbox.neutron.tables import (
    FLOATING_IP,
    NETWORK,
    PORT,
    PORT_FORWARDING,
    QOS_POLICY,
    SECURITY_GROUP,
    TRUNK,
)
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Refusal

UNBOUND = {"port_id": None, "fixed_ip_address": None, "router_id": None, "status": "DOWN"}


class Ports(Api):
    table, path, singular = PORT, "/ports", "port"
    required = ("network_id",)
    defaults: ClassVar = {
        "name": "",
        "admin_state_up": True,
        "status": "DOWN",
        "device_id": "",
        "device_owner": "",
        "allowed_address_pairs": [],
        "extra_dhcp_opts": [],
        "binding:vnic_type": "normal",
        "qos_policy_id": None,
        "dns_name": "",
        "dns_domain": "",
        "ip_allocation": "immediate",
    }
    optional = (
        "mac_address",
        "fixed_ips",
        "security_groups",
        "port_security_enabled",
        "propagate_uplink_status",
        "binding:host_id",
        "binding:profile",
    )

    def where(self, call: Call) -> Json:
        where = call.filters
        if "fixed_ips" in where:
            field, _, value = where.pop("fixed_ips").partition("=")
            where["_subnets" if field == "subnet_id" else f"fixed_ips.{field}"] = value
        return where

    def creating(self, call: Call, item: Json) -> None:
        network = call.need(NETWORK, item["network_id"])
        trusted = item["device_owner"].startswith("network:")
        item.setdefault("port_security_enabled", network["port_security_enabled"] and not trusted)
        item.setdefault("mac_address", _new_mac(call, item["id"]))
        item["mac_address"] = item["mac_address"].lower()
        if call.find(PORT, {"mac_address": item["mac_address"], "network_id": network["id"]}):
            raise Refusal(409, f"The mac address {item['mac_address']} is in use.")
        is_router = item["device_owner"].startswith("network:router")
        wishes = item.get("fixed_ips")
        item["fixed_ips"] = allocate(call, network["id"], wishes, for_router=is_router)
        if "security_groups" not in item:
            default = call.find(SECURITY_GROUP, {"name": "default"})
            item["security_groups"] = [default[0]["id"]] if item["port_security_enabled"] else []
        item |= holding(item["fixed_ips"])
        _complete(call, item, item)

    def updating(self, call: Call, item: Json, changes: Json) -> None:
        if "fixed_ips" in changes:
            wishes, held = changes["fixed_ips"], item["fixed_ips"]
            is_router = bool(item.get("_routed"))
            kept = allocate(call, item["network_id"], wishes, held, for_router=is_router)
            if kept != held and is_router:
                raise Refusal(400, f"Cannot change the address of router port {item['id']}.")
            for floating in call.find(FLOATING_IP, {"port_id": item["id"]}):
                # Neutron judges the request, so it is not enough that the address would stay.
                if all(ip.get("ip_address") != floating["fixed_ip_address"] for ip in wishes):
                    raise Refusal(
                        400,
                        f"Cannot update the fixed_ips of the port {item['id']}, because its"
                        " address has a floating IP.",
                    )
            changes |= {"fixed_ips": kept, **holding(kept)}
        _complete(call, item | changes, changes)

    def deleting(self, call: Call, item: Json) -> None:
        id = item["id"]
        if item.get("_routed"):
            raise Refusal(
                409,
                f"Port {id} cannot be deleted directly via the port API:"
                f" has device owner {item['device_owner']}.",
            )
        for field, role in (("port_id", "the parent port"), ("sub_ports.port_id", "a subport")):
            for trunk in call.find(TRUNK, {field: id}):
                raise Refusal(409, f"Port {id} is currently {role} for trunk {trunk['id']}.")
        for floating in call.find(FLOATING_IP, {"port_id": id}):
            call.save(FLOATING_IP, floating | UNBOUND)
        remove_all(call, PORT_FORWARDING, {"internal_port_id": id})

    def derived(self, call: Call, item: Json) -> Json:
        names = {
            address: item["dns_name"] or "host-" + address.replace(".", "-").replace(":", "-")
            for address in (ip["ip_address"] for ip in item["fixed_ips"])
        }
        return {
            "dns_assignment": [
                {"ip_address": address, "hostname": name, "fqdn": f"{name}.sandbox.test."}
                for address, name in names.items()
            ]
        }


def _new_mac(call: Call, id: str) -> str:
    number = int(id[:6], 16)
    while call.taken(PORT, "mac_address", mac := "fa:16:3e:" + number.to_bytes(3).hex(":")):
        number = (number + 1) % 2**24
    return mac


def _complete(call: Call, port: Json, changes: Json) -> None:
    """Check the port as it would be, and add to `changes` what follows from them."""
    need_if_given(call, QOS_POLICY, changes.get("qos_policy_id"))
    groups, pairs = port["security_groups"] or [], port["allowed_address_pairs"] or []
    for group in changes.get("security_groups") or ():
        call.need(SECURITY_GROUP, group)
    for pair in pairs:
        parse_range(pair.get("ip_address"), "allowed_address_pairs")
    if not port["port_security_enabled"] and groups:
        raise Refusal(
            400 if "security_groups" in changes else 409,
            "Port security must be enabled in order to have security groups on a port.",
        )
    if not port["port_security_enabled"] and pairs:
        raise Refusal(
            409, "Port Security must be enabled in order to have allowed address pairs on a port."
        )
    bound = port["device_owner"].startswith("compute:") and port["admin_state_up"]
    changes |= {
        "security_groups": list(dict.fromkeys(groups)),
        "allowed_address_pairs": [{"mac_address": port["mac_address"], **pair} for pair in pairs],
        "status": "ACTIVE" if bound else "DOWN",
    }
