"""Routers, with their gateways, interfaces and routes."""

from __future__ import annotations

from typing import ClassVar

from hotplate.cloud.transport import Json
from hotplate.sandbox.neutron.addresses import allocate, holding, parse_address, parse_range
from hotplate.sandbox.neutron.api import Api, invalid, service
from hotplate.sandbox.neutron.ports import Ports
from hotplate.sandbox.neutron.tables import FLOATING_IP, NETWORK, PORT, ROUTER, SUBNET, VPN_SERVICE
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Refusal, values_at

_INTERFACE = "network:router_interface"


class Routers(Api):
    table, path, singular = ROUTER, "/routers", "router"
    defaults: ClassVar = {
        "name": "",
        "admin_state_up": True,
        "status": "ACTIVE",
        "external_gateway_info": None,
        "availability_zones": [],
        "availability_zone_hints": [],
        "routes": [],
        "flavor_id": None,
    }
    optional = ("ha", "distributed")
    fixed = ("availability_zone_hints",)

    def creating(self, call: Call, item: Json) -> None:
        item |= _gateway(call, item["external_gateway_info"], {})

    def updating(self, call: Call, item: Json, changes: Json) -> None:
        if "external_gateway_info" in changes:
            old, new = item["external_gateway_info"] or {}, changes["external_gateway_info"] or {}
            if old.get("network_id") != new.get("network_id"):
                _refuse_if_floating_ips_need(call, item)
                old = {}
            changes |= _gateway(call, new, old)
        if "routes" in changes:
            changes["routes"] = _checked_routes(call, item, changes["routes"] or [])

    def deleting(self, call: Call, item: Json) -> None:
        if call.taken(VPN_SERVICE, "router_id", item["id"]):
            raise Refusal(409, f"Router {item['id']} is currently used by a VPN service.")
        if ports := _interfaces(call, item):
            ids = ", ".join(port["id"] for port in ports)
            raise Refusal(409, f"Router {item['id']} still has ports: {ids}")


def _refuse_if_floating_ips_need(call: Call, router: Json) -> None:
    if call.taken(FLOATING_IP, "router_id", router["id"]):
        raise Refusal(
            409,
            f"Gateway cannot be updated for router {router['id']}, since a gateway to external"
            " network is required by one or more floating IPs.",
        )


def _gateway(call: Call, wanted: Json | None, old: Json) -> Json:
    if not wanted:
        return {"external_gateway_info": None, **holding([])}
    network = call.need(NETWORK, wanted.get("network_id"))
    if not network["router:external"]:
        raise Refusal(400, f"Network {network['id']} is not an external network.")
    held = old.get("external_fixed_ips")
    ips = allocate(call, network["id"], wanted.get("external_fixed_ips") or held, held)
    snat = wanted.get("enable_snat", True)
    info = {"network_id": network["id"], "external_fixed_ips": ips, "enable_snat": snat}
    return {"external_gateway_info": info, **holding(ips)}


def _interfaces(call: Call, router: Json) -> list[Json]:
    return call.find(PORT, {"device_id": router["id"], "device_owner": _INTERFACE})


def _subnets(call: Call, router: Json) -> list[Json]:
    inside = [id for port in _interfaces(call, router) for id in port["_subnets"]]
    return [call.need(SUBNET, id) for id in (*inside, *router["_subnets"])]


def _checked_routes(call: Call, router: Json, routes: list[Json]) -> list[Json]:
    ranges = [parse_range(subnet["cidr"]) for subnet in _subnets(call, router)]
    for route in routes:
        parse_range(route["destination"], "routes")
        if not any(parse_address(route["nexthop"], "routes") in each for each in ranges):
            raise invalid("routes", "the nexthop is not connected with router")
        if routes.count(route) > 1:
            raise invalid("routes", f"Duplicate hostroute '{route}'")
    return routes


@service.route("PUT", "/routers/{id}/add_extraroutes")
def _add_routes(call: Call, id: str) -> Json:
    router = call.need(ROUTER, id)
    new = [route for route in call.body("router")["routes"] if route not in router["routes"]]
    return _set_routes(call, router, router["routes"] + new)


@service.route("PUT", "/routers/{id}/remove_extraroutes")
def _remove_routes(call: Call, id: str) -> Json:
    router, unwanted = call.need(ROUTER, id), call.body("router")["routes"]
    return _set_routes(call, router, [route for route in router["routes"] if route not in unwanted])


def _set_routes(call: Call, router: Json, routes: list[Json]) -> Json:
    router = Routers().change(call, router, {"routes": _checked_routes(call, router, routes)})
    return {"router": Routers().view(call, router)}


@service.route("PUT", "/routers/{id}/add_router_interface")
def _add_interface(call: Call, id: str) -> Json:
    router, wish = call.need(ROUTER, id), call.body()
    if wish.get("port_id"):
        port = call.need(PORT, wish["port_id"])
        if port["device_id"] or port["device_owner"]:
            raise Refusal(
                409, f"Port {port['id']} already has an attached device {port['device_id']}."
            )
        if not port["fixed_ips"]:
            raise Refusal(400, "Router port must have at least one fixed IP.")
        for subnet_id in port["_subnets"]:
            _refuse_overlap(call, router, call.need(SUBNET, subnet_id))
    else:
        subnet = call.need(SUBNET, wish.get("subnet_id"))
        if not subnet["gateway_ip"]:
            raise Refusal(400, "Subnet for router interface must have a gateway IP.")
        _refuse_overlap(call, router, subnet)
        ips = [{"subnet_id": subnet["id"], "ip_address": subnet["gateway_ip"]}]
        fields = {"network_id": subnet["network_id"], "fixed_ips": ips, "device_owner": _INTERFACE}
        port = Ports().make(call, fields)
    owned = {"device_id": id, "device_owner": _INTERFACE, "_routed": port["_subnets"]}
    return _interface_info(Ports().change(call, port, owned))


def _refuse_overlap(call: Call, router: Json, subnet: Json) -> None:
    for other in _subnets(call, router):
        if other["id"] == subnet["id"]:
            raise Refusal(400, f"Router already has a port on subnet {subnet['id']}.")
        if parse_range(other["cidr"]).overlaps(parse_range(subnet["cidr"])):
            raise Refusal(
                400,
                f"Cidr {subnet['cidr']} of subnet {subnet['id']} overlaps with"
                f" cidr {other['cidr']} of subnet {other['id']}.",
            )


@service.route("PUT", "/routers/{id}/remove_router_interface")
def _remove_interface(call: Call, id: str) -> Json:
    router, wish = call.need(ROUTER, id), call.body()
    for port in _interfaces(call, router):
        if wish.get("port_id") == port["id"] or wish.get("subnet_id") in port["_subnets"]:
            for subnet_id in port["_subnets"]:
                _refuse_if_needed(call, router, call.need(SUBNET, subnet_id))
            call.remove(PORT, port["id"])  # even one that the user brought
            return _interface_info(port)
    raise Refusal(404, f"Router {id} has no interface with {wish}.")


def _refuse_if_needed(call: Call, router: Json, subnet: Json) -> None:
    if call.find(VPN_SERVICE, {"router_id": router["id"], "subnet_id": subnet["id"]}):
        raise Refusal(409, f"Subnet {subnet['id']} is used by a VPN service.")
    floating = call.find(FLOATING_IP, {"router_id": router["id"]})
    needs = {
        "floating IPs": [each["fixed_ip_address"] for each in floating],
        "routes": values_at(router, "routes.nexthop"),
    }
    cidr = parse_range(subnet["cidr"])
    for what, addresses in needs.items():
        if any(address and parse_address(address) in cidr for address in addresses):
            raise Refusal(
                409,
                f"Router interface for subnet {subnet['id']} on router {router['id']} cannot be"
                f" deleted, as it is required by one or more {what}.",
            )


def _interface_info(port: Json) -> Json:
    return {
        "id": port["device_id"],
        "port_id": port["id"],
        "network_id": port["network_id"],
        "subnet_id": port["_subnets"][0],
        "subnet_ids": port["_subnets"],
    }
