"""A server's ports, which Neutron keeps."""

from __future__ import annotations

from typing import Any

from hotplate.cloud.transport import Json, Response, path_of
from hotplate.sandbox.nova.api import SERVER, need_state, service
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Refusal

_PLUGGABLE = ("ACTIVE", "PAUSED", "SHUTOFF")


def _listed(call: Call, plural: str, **filters: Any) -> list[Json]:
    return list(call.ask("network", "GET", f"/{plural}", **filters)[plural.replace("-", "_")])


def _one(call: Call, singular: str, id: str) -> Json:
    try:
        body = call.ask("network", "GET", path_of(f"{singular}s", id))
    except Refusal as refusal:
        raise Refusal(400, refusal.message) from None
    return dict(body[singular.replace("-", "_")])


def ports_of(call: Call, server: Json) -> list[Json]:
    order = list(server["_nics"])
    ports = _listed(call, "ports", device_id=server["id"])
    return sorted(
        (port for port in ports if port["id"] in order), key=lambda p: order.index(p["id"])
    )


def group_ids(call: Call, names: list[str]) -> list[str]:
    found = (_listed(call, "security-groups", name=name) for name in names)
    return [
        (named[0] if named else _one(call, "security-group", name))["id"]
        for name, named in zip(names, found, strict=True)
    ]


def plug(call: Call, server: Json, wanted: Json, groups: list[str]) -> Json:
    """`wanted` is as in a create request: `port`, or `uuid` and `fixed_ip`, or neither."""
    zone = server["OS-EXT-AZ:availability_zone"]
    binding = {"device_id": server["id"], "device_owner": f"compute:{zone}"}
    if id := wanted.get("port"):
        if _one(call, "port", id)["device_id"]:
            raise Refusal(409, f"Port {id} is still in use.")
        port = call.ask("network", "PUT", path_of("ports", id), {"port": binding})["port"]
    else:
        network = _one(call, "network", wanted.get("uuid") or _only_network(call))
        if not network["subnets"]:
            raise Refusal(400, f"Network {network['id']} requires a subnet to boot instances on.")
        fields: Json = {"network_id": network["id"], **binding}
        if groups:
            fields["security_groups"] = groups
        if wanted.get("fixed_ip"):
            fields["fixed_ips"] = [{"ip_address": wanted["fixed_ip"]}]
        port = call.ask("network", "POST", "/ports", {"port": fields})["port"]
    server["_nics"][port["id"]] = {"novas": not wanted.get("port"), "tag": wanted.get("tag")}
    return dict(port)


def _only_network(call: Call) -> str:
    """The network to boot on. Where a real Nova would refuse to choose, this takes the first."""
    usable = [net for net in _listed(call, "networks") if not net["router:external"]]
    if not usable:
        raise Refusal(400, "Unable to automatically allocate a network for the project.")
    if len(usable) > 1:
        call.notes.append(f"chose network {usable[0]['name']!r} where Nova would ask for one")
    return str(usable[0]["id"])


def unplug(call: Call, server: Json, port_id: str) -> None:
    if server["_nics"].pop(port_id)["novas"]:
        call.ask("network", "DELETE", path_of("ports", port_id))
    else:
        free = {"port": {"device_id": "", "device_owner": ""}}
        call.ask("network", "PUT", path_of("ports", port_id), free)


def with_addresses(call: Call, server: Json) -> Json:
    """The server with Nova's copy of what Neutron knows brought up to date."""
    addresses: dict[str, list[Json]] = {}
    groups: list[Json] = []
    for port in ports_of(call, server):
        ips = [(ip["ip_address"], "fixed") for ip in port["fixed_ips"]]
        floating = _listed(call, "floatingips", port_id=port["id"])
        ips += [(ip["floating_ip_address"], "floating") for ip in floating]
        addresses.setdefault(_one(call, "network", port["network_id"])["name"], []).extend(
            {
                "version": 6 if ":" in address else 4,
                "addr": address,
                "OS-EXT-IPS:type": kind,
                "OS-EXT-IPS-MAC:mac_addr": port["mac_address"],
            }
            for address, kind in ips
        )
        named = (_one(call, "security-group", id) for id in port["security_groups"])
        groups += [{"name": group["name"]} for group in named]
    return server | {"addresses": addresses, "security_groups": groups}


def _interface(server: Json, port: Json) -> Json:
    return {
        "port_id": port["id"],
        "net_id": port["network_id"],
        "mac_addr": port["mac_address"],
        "port_state": port["status"],
        "fixed_ips": port["fixed_ips"],
        "tag": server["_nics"][port["id"]]["tag"],
    }


@service.route("GET", "/servers/{id}/os-interface")
def _list(call: Call, id: str) -> Json:
    server = call.need(SERVER, id)
    return {"interfaceAttachments": [_interface(server, port) for port in ports_of(call, server)]}


@service.route("POST", "/servers/{id}/os-interface")
def _attach(call: Call, id: str) -> Json:
    server, fields = call.need(SERVER, id), call.body("interfaceAttachment")
    need_state(server, "attach_interface", *_PLUGGABLE)
    wanted = {"port": fields.get("port_id"), "uuid": fields.get("net_id"), "tag": fields.get("tag")}
    wanted["fixed_ip"] = fields.get("fixed_ips", [{}])[0].get("ip_address")
    port = plug(call, server, wanted, [])
    call.save(SERVER, with_addresses(call, server))
    return {"interfaceAttachment": _interface(server, port)}


@service.route("DELETE", "/servers/{id}/os-interface/{port_id}")
def _detach(call: Call, id: str, port_id: str) -> Response:
    server = call.need(SERVER, id)
    need_state(server, "detach_interface", *_PLUGGABLE)
    if all(port["id"] != port_id for port in ports_of(call, server)):
        raise Refusal(404, f"Port {port_id} is not attached")
    unplug(call, server, port_id)
    call.save(SERVER, with_addresses(call, server))
    return Response(202)
