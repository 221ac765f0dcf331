"""Servers: making, showing, labelling and deleting them."""

from __future__ import annotations

import re

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox import glance
from hotplate.sandbox.nova import disks, flavors, interfaces, keys
from hotplate.sandbox.nova.api import (
    GUEST,
    SERVER,
    SERVER_GROUP,
    TASK,
    checked_metadata,
    checked_tags,
    need_state,
    quotas,
    service,
    state,
    view,
)
from hotplate.sandbox.routing import USER_ID, Call, new_id
from hotplate.sandbox.tables import Refusal

_NO_HOST = {"code": 500, "message": "No valid host was found. "}
_LABELLED = ("ACTIVE", "PAUSED", "SUSPENDED", "SHUTOFF")


def shown(server: Json) -> Json:
    volumes = [
        {"id": id, "delete_on_termination": disk["delete_on_termination"]}
        for id, disk in server["_disks"].items()
    ]
    return view(server) | {"os-extended-volumes:volumes_attached": volumes}


def _checked_name(name: str) -> str:
    if not 0 < len(name) <= 255 or name != name.strip():
        raise Refusal(400, "Invalid input for field/attribute name.")
    return name


def _record(call: Call, fields: Json) -> Json:
    image_id = fields.get("imageRef")
    group_id = call.body().get("os:scheduler_hints", {}).get("group")
    return {
        "id": new_id(),
        "name": _checked_name(fields["name"]),
        "description": fields.get("description"),
        **state("BUILD", "spawning"),
        "flavor": flavors.embedded(call, fields["flavorRef"]),
        "image": {"id": glance.bootable(call, image_id)["id"]} if image_id else "",
        "key_name": fields.get("key_name"),
        "metadata": checked_metadata(fields.get("metadata", {})),
        "tags": checked_tags(fields.get("tags", [])),
        "server_groups": [call.need(SERVER_GROUP, group_id, 400)["id"]] if group_id else [],
        "config_drive": "True" if fields.get("config_drive") else "",
        "OS-DCF:diskConfig": fields.get("OS-DCF:diskConfig", "MANUAL"),
        "OS-EXT-AZ:availability_zone": fields.get("availability_zone", "nova"),
        "accessIPv4": "",
        "accessIPv6": "",
        "addresses": {},
        "hostId": "sandbox",
        "locked": False,
        "tenant_id": call.project_id,
        "user_id": USER_ID,
        "created": call.timestamp,
        "updated": call.timestamp,
        "_nics": {},
        "_disks": {},
    }


@service.route("POST", "/servers")
def _create(call: Call) -> Response:
    fields = call.body("server")
    server, mappings = _record(call, fields), disks.mappings_in(fields)
    flavor = server["flavor"]
    if server["key_name"]:
        keys.need_key(call, server["key_name"])
    if not server["image"] and all(disk.get("boot_index") != 0 for disk in mappings):
        raise Refusal(400, "Missing imageRef attribute")
    quotas.check(call, instances=1, cores=flavor["vcpus"], ram=flavor["ram"])
    if flavors.fits_a_host(flavor):
        _connect(call, server, fields, mappings)
        outcome = state("ACTIVE")
    else:
        outcome = state("ERROR") | {"fault": _NO_HOST}
    call.add(SERVER, interfaces.with_addresses(call, server))
    call.add(GUEST, {"id": server["id"], "user_data": fields.get("user_data"), "console": ""})
    call.later(SERVER, server["id"], outcome)
    return Response(202, {"server": {"id": server["id"]}})


def _connect(call: Call, server: Json, fields: Json, mappings: list[Json]) -> None:
    names = [group["name"] for group in fields.get("security_groups", ())]
    groups, networks = interfaces.group_ids(call, names), fields.get("networks", "auto")
    for wanted in [{}] if networks == "auto" else [] if networks == "none" else networks:
        interfaces.plug(call, server, wanted, groups)
    for disk in mappings:
        disks.connect_at_boot(call, server, disk)


@service.route("GET", "/servers")
def _list_briefly(call: Call) -> Json:
    return {
        "servers": [{"id": each["id"], "name": each["name"]} for each in _list(call)["servers"]]
    }


@service.route("GET", "/servers/detail")
def _list(call: Call) -> Json:
    """As in Nova, a list shows addresses as they were last noted."""
    filters = call.filters
    pattern = filters.pop("name", "")
    listed = call.find(SERVER, filters)
    return {"servers": [shown(server) for server in listed if re.search(pattern, server["name"])]}


@service.route("GET", "/servers/{id}")
def _show(call: Call, id: str) -> Json:
    noted = call.need(SERVER, id)
    server = interfaces.with_addresses(call, noted)
    return {"server": shown(server if server == noted else call.save(SERVER, server))}


@service.route("PUT", "/servers/{id}")
def _update(call: Call, id: str) -> Json:
    server = call.need(SERVER, id) | call.body("server")
    _checked_name(server["name"])
    return {"server": shown(call.save(SERVER, server))}


@service.route("PUT", "/servers/{id}/{label}")
def _set_label(call: Call, id: str, label: str) -> Json:
    server = call.need(SERVER, id)
    if label not in ("metadata", "tags"):
        raise Refusal(404, f"A server has no {label}.")
    need_state(server, f"update {label}", *_LABELLED)
    given = call.body()[label]
    changes = {label: checked_tags(given) if label == "tags" else checked_metadata(given)}
    call.save(SERVER, server | changes)
    return changes


@service.route("DELETE", "/servers/{id}")
def _delete(call: Call, id: str) -> None:
    server = call.need(SERVER, id)
    for port in interfaces.ports_of(call, server):
        interfaces.unplug(call, server, port["id"])
    disks.disconnect_all(call, server)
    call.save(SERVER, server | {TASK: "deleting", "addresses": {}})
    call.remove(GUEST, id)
    call.later(SERVER, id, None)
