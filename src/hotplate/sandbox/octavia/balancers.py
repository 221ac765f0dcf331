"""Balancers and their parts. A change leaves a balancer pending, and then it takes no other."""

from __future__ import annotations

from typing import ClassVar

from hotplate.catalog.limits import POOL_PROTOCOLS
from hotplate.cloud.transport import Json
from hotplate.sandbox.octavia.api import (
    BALANCER,
    FLAVOR,
    L7_POLICY,
    L7_RULE,
    LISTENER,
    MEMBER,
    MONITOR,
    POOL,
    ZONE,
    Api,
    service,
)
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Refusal, Table

_STATUS = "provisioning_status"


def _ids(call: Call, table: Table, **where: str) -> list[Json]:
    return [{"id": item["id"]} for item in call.find(table, where)]


def _drop(call: Call, table: Table, **where: str) -> None:
    for item in call.find(table, where):
        call.remove(table, item["id"])


class Provisioned(Api):
    """A balancer, or a part of one. `_balancer` holds the balancer's id."""

    def begin(self, call: Call, item: Json, action: str) -> None:
        if action == "CREATE":
            item.setdefault("project_id", call.project_id)
            item.setdefault("admin_state_up", True)
            item.setdefault("tags", [])
            item |= {"operating_status": "OFFLINE", "created_at": call.timestamp}
        if balancer := call.get(BALANCER, item["_balancer"]):
            goes = self.table is BALANCER and action == "DELETE"
            if balancer[_STATUS] not in (("ACTIVE", "ERROR") if goes else ("ACTIVE",)):
                raise Refusal(
                    409, f"Load Balancer {balancer['id']} is immutable and cannot be updated."
                )
            if self.table is not BALANCER:
                call.save(BALANCER, balancer | {_STATUS: "PENDING_UPDATE"})
                call.later(BALANCER, balancer["id"], {_STATUS: "ACTIVE"})
        item[_STATUS] = f"PENDING_{action}"
        call.later(self.table, item["id"], None if action == "DELETE" else {_STATUS: "ACTIVE"})


class Balancers(Provisioned):
    table, path, singular, plural = BALANCER, "loadbalancers", "loadbalancer", "loadbalancers"
    required = ("vip_subnet_id",)
    defaults: ClassVar = {
        "description": "",
        "provider": "amphora",
        "flavor_id": None,
        "availability_zone": None,
        "vip_address": None,
    }

    def creating(self, call: Call, item: Json) -> None:
        for table, field in ((FLAVOR, "flavor_id"), (ZONE, "availability_zone")):
            if item[field] and not call.need(table, item[field], 400)["enabled"]:
                raise Refusal(400, f"The selected {field} is not allowed in this deployment.")
        subnet = call.ask("network", "GET", f"/subnets/{item['vip_subnet_id']}")["subnet"]
        fields = {
            "name": f"octavia-lb-{item['id']}",
            "network_id": subnet["network_id"],
            "fixed_ips": [{"subnet_id": subnet["id"], "ip_address": item["vip_address"]}],
            "device_id": f"lb-{item['id']}",
            "device_owner": "Octavia",
            "admin_state_up": False,
        }
        port = call.ask("network", "POST", "/ports", {"port": fields})["port"]
        item |= {"_balancer": item["id"], "vip_network_id": subnet["network_id"]}
        item |= {"vip_port_id": port["id"], "vip_address": port["fixed_ips"][0]["ip_address"]}

    def deleting(self, call: Call, item: Json) -> None:
        if call.request.params.get("cascade"):
            for table in (LISTENER, POOL, MEMBER, MONITOR, L7_POLICY, L7_RULE):
                _drop(call, table, _balancer=item["id"])
        if any(self.derived(call, item).values()):
            raise Refusal(400, f"Cannot delete Load Balancer {item['id']} with children")
        if call.ask("network", "GET", "/ports", id=item["vip_port_id"])["ports"]:
            call.ask("network", "DELETE", f"/ports/{item['vip_port_id']}")

    def derived(self, call: Call, item: Json) -> Json:
        return {
            "listeners": _ids(call, LISTENER, _balancer=item["id"]),
            "pools": _ids(call, POOL, _balancer=item["id"]),
        }


def _check_protocols(listener: Json, pool: Json) -> None:
    outer, own = listener["protocol"], pool["protocol"]
    if own not in POOL_PROTOCOLS.get(outer, ()):
        raise Refusal(400, f"A pool of protocol {own} cannot serve a listener of protocol {outer}.")


class Listeners(Provisioned):
    table, path, singular, plural = LISTENER, "listeners", "listener", "listeners"
    required = ("loadbalancer_id", "protocol", "protocol_port")
    defaults: ClassVar = {
        "description": "",
        "connection_limit": -1,
        "default_pool_id": None,
        "default_tls_container_ref": None,
        "sni_container_refs": [],
        "allowed_cidrs": None,
    }

    def creating(self, call: Call, item: Json) -> None:
        item["_balancer"] = call.need(BALANCER, item.pop("loadbalancer_id"))["id"]
        item["_carrier"] = item["protocol"] if item["protocol"] in ("UDP", "SCTP") else "TCP"
        same = {name: item[name] for name in ("_balancer", "_carrier", "protocol_port")}
        if call.find(LISTENER, same):
            raise Refusal(409, "Another Listener on this Load Balancer is already using that port.")
        self.updating(call, item)

    def updating(self, call: Call, item: Json) -> None:
        if item["default_pool_id"]:
            _check_protocols(item, call.need(POOL, item["default_pool_id"]))

    def deleting(self, call: Call, item: Json) -> None:
        for policy in call.find(L7_POLICY, {"_parent": item["id"]}):
            _drop(call, L7_RULE, _parent=policy["id"])
        _drop(call, L7_POLICY, _parent=item["id"])

    def derived(self, call: Call, item: Json) -> Json:
        return {
            "loadbalancers": [{"id": item["_balancer"]}],
            "l7policies": _ids(call, L7_POLICY, _parent=item["id"]),
        }


class Pools(Provisioned):
    table, path, singular, plural = POOL, "pools", "pool", "pools"
    required = ("protocol", "lb_algorithm")
    defaults: ClassVar = {"description": "", "session_persistence": None, "tls_enabled": False}

    def creating(self, call: Call, item: Json) -> None:
        balancer_id = item.pop("loadbalancer_id", None)
        if listener_id := item.pop("listener_id", None):
            listener = call.need(LISTENER, listener_id)
            if listener["default_pool_id"]:
                raise Refusal(409, f"Listener {listener_id} already has a default pool.")
            _check_protocols(listener, item)
            call.save(LISTENER, listener | {"default_pool_id": item["id"]})
            balancer_id = listener["_balancer"]
        item["_balancer"] = call.need(BALANCER, balancer_id)["id"]

    def deleting(self, call: Call, item: Json) -> None:
        for policy in call.find(L7_POLICY, {"redirect_pool_id": item["id"]}):
            raise Refusal(409, f"Pool {item['id']} is in use by L7 policy {policy['id']}")
        for listener in call.find(LISTENER, {"default_pool_id": item["id"]}):
            call.save(LISTENER, listener | {"default_pool_id": None})
        _drop(call, MEMBER, _parent=item["id"])
        _drop(call, MONITOR, _parent=item["id"])

    def derived(self, call: Call, item: Json) -> Json:
        monitors = _ids(call, MONITOR, _parent=item["id"])
        return {
            "loadbalancers": [{"id": item["_balancer"]}],
            "listeners": _ids(call, LISTENER, default_pool_id=item["id"]),
            "members": _ids(call, MEMBER, _parent=item["id"]),
            "healthmonitor_id": monitors[0]["id"] if monitors else None,
        }


def _foreign_part(api: Provisioned, call: Call, id: str, name: str, fields: Json) -> None:
    item = {"id": id, "name": name, **api.defaults, **fields, "_parent": None}
    api.creating(call, item)
    call.add(api.table, item | {_STATUS: "ACTIVE", "operating_status": "OFFLINE"})


@service.stand_in("octavia.loadbalancer", BALANCER)
def _foreign_balancer(call: Call, id: str, name: str) -> None:
    subnet_id = call.stand_in("neutron.subnet", f"{name}-subnet"[:255])
    _foreign_part(Balancers(), call, id, name, {"vip_subnet_id": subnet_id})


@service.stand_in("octavia.listener", LISTENER)
def _foreign_listener(call: Call, id: str, name: str) -> None:
    fields = {"loadbalancer_id": call.stand_in("octavia.loadbalancer", f"{name}-balancer")}
    _foreign_part(Listeners(), call, id, name, fields | {"protocol": "HTTP", "protocol_port": 80})


@service.stand_in("octavia.pool", POOL)
def _foreign_pool(call: Call, id: str, name: str) -> None:
    fields = {"loadbalancer_id": call.stand_in("octavia.loadbalancer", f"{name}-balancer")}
    fields |= {"protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"}
    _foreign_part(Pools(), call, id, name, fields)


class Members(Provisioned):
    table, path, singular, plural = MEMBER, "pools/{parent}/members", "member", "members"
    required = ("address", "protocol_port")
    defaults: ClassVar = {
        "weight": 1,
        "subnet_id": None,
        "monitor_address": None,
        "monitor_port": None,
    }

    def creating(self, call: Call, item: Json) -> None:
        item["_balancer"] = call.need(POOL, item["_parent"])["_balancer"]
        if call.find(MEMBER, {name: item[name] for name in ("_parent", *self.required)}):
            raise Refusal(409, "Another member on this pool is already using that ip and port.")


class Monitors(Provisioned):
    table, path, singular, plural = MONITOR, "healthmonitors", "healthmonitor", "healthmonitors"
    required = ("pool_id", "type", "delay", "timeout", "max_retries")
    _HTTP: ClassVar = {"http_method": "GET", "url_path": "/", "expected_codes": "200"}

    def creating(self, call: Call, item: Json) -> None:
        pool = call.need(POOL, item.pop("pool_id"))
        if call.find(MONITOR, {"_parent": pool["id"]}):
            raise Refusal(409, "This pool already has a health monitor")
        item |= {"_parent": pool["id"], "_balancer": pool["_balancer"]}
        self.updating(call, item)

    def updating(self, call: Call, item: Json) -> None:
        speaks_http = item["type"] in ("HTTP", "HTTPS")
        for name, default in self._HTTP.items():
            if item.get(name) and not speaks_http:
                raise Refusal(400, f"{name} is not a valid option for {item['type']} monitors")
            item[name] = (item.get(name) or default) if speaks_http else None

    def derived(self, call: Call, item: Json) -> Json:
        return {"pools": [{"id": item["_parent"]}]}


class L7Policies(Provisioned):
    table, path, singular, plural = L7_POLICY, "l7policies", "l7policy", "l7policies"
    required = ("listener_id", "action")
    defaults: ClassVar = {"description": "", "redirect_pool_id": None, "redirect_url": None}
    _TARGETS: ClassVar = {"REDIRECT_TO_POOL": "redirect_pool_id", "REDIRECT_TO_URL": "redirect_url"}

    def creating(self, call: Call, item: Json) -> None:
        listener = call.need(LISTENER, item["listener_id"])
        item |= {"_parent": listener["id"], "_balancer": listener["_balancer"]}
        last = len(call.find(L7_POLICY, {"_parent": listener["id"]})) + 1
        item["position"] = min(item.get("position", last), last)
        self.updating(call, item)

    def updating(self, call: Call, item: Json) -> None:
        item |= {field: None for action, field in self._TARGETS.items() if action != item["action"]}
        if item["action"] == "REDIRECT_TO_POOL":
            call.need(POOL, item["redirect_pool_id"])

    def deleting(self, call: Call, item: Json) -> None:
        _drop(call, L7_RULE, _parent=item["id"])

    def derived(self, call: Call, item: Json) -> Json:
        return {"rules": _ids(call, L7_RULE, _parent=item["id"])}


class L7Rules(Provisioned):
    table, path, singular, plural = L7_RULE, "l7policies/{parent}/rules", "rule", "rules"
    required = ("type", "compare_type", "value")
    defaults: ClassVar = {"key": None, "invert": False}

    def creating(self, call: Call, item: Json) -> None:
        item["_balancer"] = call.need(L7_POLICY, item["_parent"])["_balancer"]
