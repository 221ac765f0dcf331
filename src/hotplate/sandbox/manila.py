"""Manila: shares with their access rules, share networks, security services and share types."""

from __future__ import annotations

from collections.abc import Mapping
from ipaddress import ip_network
from typing import Any

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.routing import Call, Service, new_id
from hotplate.sandbox.tables import Refusal, Table

service = Service("shared-file-system")

SHARE = Table("share", ("share_network_id", "share_type"))
ACCESS_RULE = Table("share_access_rule", ("share_id",), listed=False)
SNAPSHOT = Table("share_snapshot")
SHARE_TYPE = Table("share_type")
SHARE_NETWORK = Table("share_network", ("_services",))
SECURITY_SERVICE = Table("security_service")

_SERVERS = "driver_handles_share_servers"
_PUBLIC = "share_type_access:is_public"


def _shown(item: Json) -> Json:
    return {key: value for key, value in item.items() if not key.startswith("_")}


def _new(call: Call, key: str, **defaults: Any) -> Json:
    common = {"name": None, "description": None, "project_id": call.project_id}
    return {"id": new_id(), "created_at": call.timestamp, **common, **defaults, **call.body(key)}


def _readable(table: Table, path: str, key: str, listing: str = "/detail") -> None:
    """Add the routes that list a collection and show one of its objects."""

    def index(call: Call) -> Json:
        return {f"{key}s": list(map(_shown, call.find(table)))}

    def show(call: Call, id: str) -> Json:
        return {key: _shown(call.need(table, id))}

    service.route("GET", path + listing)(index)
    service.route("GET", path + "/{id}")(show)


def _action(call: Call, actions: Mapping[str, Any], item: Json) -> Any:
    for name, body in call.body().items():
        if name in actions:
            return actions[name](call, item, body)
    raise Refusal(400, "There is no such action.")


# Share types.

_readable(SHARE_TYPE, "/types", "share_type", listing="")


@service.seed_cloud
def _default_type(call: Call) -> None:
    _foreign_type(call, new_id(), "default")


@service.stand_in("manila.share_type", SHARE_TYPE)
def _foreign_type(call: Call, id: str, name: str) -> None:
    # Clouds differ in whether a type needs a share network, so these go with or without one.
    call.add(SHARE_TYPE, {"id": id, "name": name, _PUBLIC: True, "extra_specs": {}})


@service.route("POST", "/types")
def _create_type(call: Call) -> Json:
    given = call.body("share_type")
    if call.find(SHARE_TYPE, {"name": given["name"]}):
        raise Refusal(409, f"Share Type {given['name']} already exists.")
    return {"share_type": call.add(SHARE_TYPE, {"id": new_id(), _PUBLIC: True} | given)}


@service.route("POST", "/types/{id}/extra_specs")
def _set_specs(call: Call, id: str) -> Json:
    share_type = call.need(SHARE_TYPE, id)
    share_type["extra_specs"] |= call.body("extra_specs")
    call.save(SHARE_TYPE, share_type)
    return call.body()


@service.route("DELETE", "/types/{id}/extra_specs/{key}")
def _unset_spec(call: Call, id: str, key: str) -> None:
    share_type = call.need(SHARE_TYPE, id)
    if share_type["extra_specs"].pop(key, None) is None:
        raise Refusal(404, f"Share Type {id} has no extra specs with key {key}.")
    call.save(SHARE_TYPE, share_type)


@service.route("DELETE", "/types/{id}")
def _delete_type(call: Call, id: str) -> None:
    if call.taken(SHARE, "share_type", call.need(SHARE_TYPE, id)["id"]):
        raise Refusal(400, "Target share type is still in use.")
    call.remove(SHARE_TYPE, id)


# Security services.


@service.route("GET", "/security-services/detail")
def _list_security_services(call: Call) -> Json:
    network_id = call.filters.get("share_network_id")
    where = {"id": call.need(SHARE_NETWORK, network_id)["_services"]} if network_id else {}
    return {"security_services": call.find(SECURITY_SERVICE, where)}


_readable(SECURITY_SERVICE, "/security-services", "security_service", listing="")


@service.stand_in("manila.security_service", SECURITY_SERVICE)
def _foreign_security_service(call: Call, id: str, name: str) -> None:
    call.add(SECURITY_SERVICE, {"id": id, "name": name, "type": name})


@service.route("POST", "/security-services")
def _create_security_service(call: Call) -> Json:
    unset = dict.fromkeys(("dns_ip", "domain", "password", "server", "user"))
    made = call.add(SECURITY_SERVICE, _new(call, "security_service", status="new", **unset))
    return {"security_service": made}


@service.route("PUT", "/security-services/{id}")
def _update_security_service(call: Call, id: str) -> Json:
    item, changes = call.need(SECURITY_SERVICE, id), call.body("security_service")
    for network in call.find(SHARE_NETWORK, {"_services": id}):
        _refuse_if_served(network, changes)
    return {"security_service": call.save(SECURITY_SERVICE, item | changes)}


@service.route("DELETE", "/security-services/{id}")
def _delete_security_service(call: Call, id: str) -> None:
    if call.taken(SHARE_NETWORK, "_services", call.need(SECURITY_SERVICE, id)["id"]):
        raise Refusal(403, "Cannot delete security service. It is assigned to share network(s)")
    call.remove(SECURITY_SERVICE, id)


# Share networks.

_readable(SHARE_NETWORK, "/share-networks", "share_network")


def _refuse_if_served(network: Json, changes: Json) -> None:
    if network.get("_has_server") and changes.keys() - {"name", "description"}:
        raise Refusal(403, f"Share network {network['id']} is used by share servers.")


@service.stand_in("manila.share_network", SHARE_NETWORK)
def _foreign_network(call: Call, id: str, name: str) -> None:
    call.add(SHARE_NETWORK, {"id": id, "name": name, "_services": []})


@service.route("POST", "/share-networks")
def _create_network(call: Call) -> Json:
    unset = "neutron_net_id neutron_subnet_id cidr ip_version network_type segmentation_id"
    network = _new(call, "share_network", _services=[], **dict.fromkeys(unset.split()))
    if bool(network["neutron_net_id"]) != bool(network["neutron_subnet_id"]):
        raise Refusal(400, "A share network needs both a Neutron network and a subnet, or neither.")
    return {"share_network": _shown(call.add(SHARE_NETWORK, network))}


@service.route("PUT", "/share-networks/{id}")
def _update_network(call: Call, id: str) -> Json:
    network, changes = call.need(SHARE_NETWORK, id), call.body("share_network")
    _refuse_if_served(network, changes)
    return {"share_network": _shown(call.save(SHARE_NETWORK, network | changes))}


def _add_service(call: Call, network: Json, body: Json) -> None:
    added = call.need(SECURITY_SERVICE, body["security_service_id"])
    if any(call.need(SECURITY_SERVICE, id)["type"] == added["type"] for id in network["_services"]):
        raise Refusal(409, f"The share network has a security service of type {added['type']}.")
    network["_services"].append(added["id"])


def _remove_service(call: Call, network: Json, body: Json) -> None:
    if body["security_service_id"] not in network["_services"]:
        raise Refusal(400, "The share network does not have that security service.")
    network["_services"].remove(body["security_service_id"])


@service.route("POST", "/share-networks/{id}/action")
def _act_on_network(call: Call, id: str) -> Json:
    network = call.need(SHARE_NETWORK, id)
    _refuse_if_served(network, call.body())
    actions = {"add_security_service": _add_service, "remove_security_service": _remove_service}
    _action(call, actions, network)
    return {"share_network": _shown(call.save(SHARE_NETWORK, network))}


@service.route("DELETE", "/share-networks/{id}")
def _delete_network(call: Call, id: str) -> None:
    if call.taken(SHARE, "share_network_id", call.need(SHARE_NETWORK, id)["id"]):
        raise Refusal(409, f"Can not delete share network {id}, it has shares.")
    call.remove(SHARE_NETWORK, id)


# Shares.

_readable(SHARE, "/shares", "share")
_readable(SNAPSHOT, "/snapshots", "snapshot")


@service.stand_in("manila.share_snapshot", SNAPSHOT)
def _foreign_snapshot(call: Call, id: str, name: str) -> None:
    call.add(SNAPSHOT, {"id": id, "name": name, "status": "available"})


def _refuse_unless(share: Json, *statuses: str) -> None:
    if share["status"] not in statuses:
        raise Refusal(403, f"Invalid share: its status is {share['status']}.")


def _start_server(call: Call, network: Json) -> None:
    """What a share network learns of its subnet when it gets its first share."""
    if subnet_id := network.get("neutron_subnet_id"):
        subnet = call.ask("network", "GET", f"/subnets/{subnet_id}")["subnet"]
        network |= {"cidr": subnet["cidr"], "ip_version": subnet["ip_version"]}
    call.save(SHARE_NETWORK, network | {"_has_server": True})


@service.route("POST", "/shares")
def _create_share(call: Call) -> Json:
    default_type = call.find(SHARE_TYPE, {"name": "default"})[0]["id"]
    share = _new(call, "share", metadata={}, share_network_id=None, share_type=default_type)
    share |= {"status": "creating", "availability_zone": "nova"}
    if share["size"] < 1:
        raise Refusal(400, "Share size must be an integer and greater than 0.")
    has_servers = call.need(SHARE_TYPE, share["share_type"])["extra_specs"].get(_SERVERS)
    if has_servers is not None and (has_servers == "True") != bool(share["share_network_id"]):
        raise Refusal(400, f"A share needs a share network if, and only if, {_SERVERS} is true.")
    if share["share_network_id"]:
        _start_server(call, call.need(SHARE_NETWORK, share["share_network_id"]))
    call.later(SHARE, call.add(SHARE, share)["id"], {"status": "available"})
    return {"share": share}


@service.route("PUT", "/shares/{id}")
def _update_share(call: Call, id: str) -> Json:
    given = call.body("share")
    settable = ("display_name", "display_description", "is_public")
    changes = {name.removeprefix("display_"): given[name] for name in settable if name in given}
    return {"share": call.save(SHARE, call.need(SHARE, id) | changes)}


@service.route("PUT", "/shares/{id}/metadata")
def _replace_metadata(call: Call, id: str) -> Json:
    call.save(SHARE, call.need(SHARE, id) | {"metadata": call.body("metadata")})
    return call.body()


@service.route("GET", "/shares/{id}/export_locations")
def _list_exports(call: Call, id: str) -> Json:
    is_exported = call.need(SHARE, id)["status"] != "creating"
    return {"export_locations": [{"path": f"sandbox.invalid:/shares/{id}"}] * is_exported}


def _list_rules(call: Call, share: Json, _: None) -> Json:
    return {"access_list": call.find(ACCESS_RULE, {"share_id": share["id"]})}


def _allow(call: Call, share: Json, body: Json) -> Json:
    client = {key: body[key] for key in ("access_type", "access_to")}
    if client["access_type"] == "ip":
        try:
            ip_network(client["access_to"])
        except ValueError as error:
            raise Refusal(400, str(error)) from None
    if call.find(ACCESS_RULE, {"share_id": share["id"], **client}):
        raise Refusal(400, f"Share access {':'.join(client.values())} exists.")
    rule = {"id": new_id(), "share_id": share["id"], "access_level": "rw", **body}
    call.add(ACCESS_RULE, rule | {"state": "queued_to_apply"})
    call.later(ACCESS_RULE, rule["id"], {"state": "active"})
    return {"access": rule}


def _deny(call: Call, share: Json, body: Json) -> None:
    rule = call.need(ACCESS_RULE, body["access_id"])
    call.save(ACCESS_RULE, rule | {"state": "queued_to_deny"})
    call.later(ACCESS_RULE, rule["id"], None)


def _extend(call: Call, share: Json, body: Json) -> None:
    _refuse_unless(share, "available")
    if body["new_size"] <= share["size"]:
        raise Refusal(400, "New size for extend must be greater than current size.")
    call.save(SHARE, share | {"status": "extending"})
    call.later(SHARE, share["id"], {"status": "available", "size": body["new_size"]})


def _reset_status(call: Call, share: Json, body: Json) -> None:
    call.save(SHARE, share | {"status": body["status"]})


@service.route("POST", "/shares/{id}/action")
def _act_on_share(call: Call, id: str) -> Any:
    actions = {
        "access_list": _list_rules,
        "allow_access": _allow,
        "deny_access": _deny,
        "extend": _extend,
        "reset_status": _reset_status,
    }
    return _action(call, actions, call.need(SHARE, id))


@service.route("DELETE", "/shares/{id}")
def _delete_share(call: Call, id: str) -> Response:
    share = call.need(SHARE, id)
    _refuse_unless(share, "available", "error")
    call.save(SHARE, share | {"status": "deleting"})
    for rule in call.find(ACCESS_RULE, {"share_id": id}):
        call.remove(ACCESS_RULE, rule["id"])
    call.later(SHARE, id, None)
    return Response(202)
