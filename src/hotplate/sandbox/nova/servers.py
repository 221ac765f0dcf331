"""Servers: making, showing, labelling and deleting them, their actions and their consoles."""

from __future__ import annotations

import re
from collections.abc import Callable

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

_ID = re.compile(r"[0-9a-f-]{36}")  # Nova takes no name for a group
_NO_HOST = {"code": 500, "message": "No valid host was found. "}
_LABELLED = ("ACTIVE", "PAUSED", "SUSPENDED", "SHUTOFF")
# For each action that only changes the status: from what, through which task, to what.
_SWITCHES = {
    "suspend": (("ACTIVE",), "suspending", "SUSPENDED"),
    "resume": (("SUSPENDED",), "resuming", "ACTIVE"),
    "os-stop": (("ACTIVE", "ERROR"), "powering-off", "SHUTOFF"),
    "os-start": (("SHUTOFF",), "powering-on", "ACTIVE"),
    "pause": (("ACTIVE",), "pausing", "PAUSED"),
    "unpause": (("PAUSED",), "unpausing", "ACTIVE"),
    "shelve": (_LABELLED, "shelving", "SHELVED_OFFLOADED"),
    "unshelve": (("SHELVED_OFFLOADED",), "unshelving", "ACTIVE"),
    "reboot": (("ACTIVE", "SHUTOFF", "ERROR"), "rebooting", "ACTIVE"),
    "changePassword": (("ACTIVE",), "updating_password", "ACTIVE"),
}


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


def _record(call: Call, fields: Json, group_id: str | None) -> Json:
    image_id = fields.get("imageRef")
    if _ID.fullmatch(str(group_id)) and call.get(SERVER_GROUP, group_id) is None:
        call.stand_in("nova.server_group", str(group_id))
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
    group_id = call.body().get("os:scheduler_hints", {}).get("group")
    server, mappings = _record(call, fields, group_id), disks.mappings_in(fields)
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


@service.stand_in("nova.server", SERVER)
def _foreign_server(call: Call, id: str, name: str) -> None:
    fields = {"name": name.strip()[:255], "flavorRef": call.stand_in("nova.flavor", "m1.stand-in")}
    server = _record(call, fields, None) | {"id": id} | state("ACTIVE")
    interfaces.plug(call, server, {"port": call.stand_in("neutron.port", f"{name}-port"[:255])}, [])
    call.add(SERVER, interfaces.with_addresses(call, server))
    call.add(GUEST, {"id": id, "user_data": None, "console": ""})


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
    """The servers. As in Nova, a list shows addresses as they were last noted."""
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


def _work(call: Call, server: Json, task: str, outcome: Json, status: str | None = None) -> None:
    call.save(SERVER, server | {TASK: task, "status": status or server["status"]})
    call.later(SERVER, server["id"], outcome | {"updated": call.timestamp})


def _resize(call: Call, server: Json, fields: Json) -> None:
    need_state(server, "resize", "ACTIVE", "SHUTOFF")
    old, new = server["flavor"], flavors.embedded(call, fields["flavorRef"])
    if new == old:
        raise Refusal(400, "When resizing, instances must change flavor!")
    quotas.check(call, cores=new["vcpus"] - old["vcpus"], ram=new["ram"] - old["ram"])
    resized = state("VERIFY_RESIZE") | {"flavor": new, "_before_resize": server["status"]}
    outcome = resized if flavors.fits_a_host(new) else state(server["status"])
    _work(call, server, "resize_prep", outcome, "RESIZE")


def _confirm_resize(call: Call, server: Json, fields: Json) -> None:
    need_state(server, "confirmResize", "VERIFY_RESIZE")
    if (status := server.pop("_before_resize", None)) is None:
        raise Refusal(400, "Instance has not been resized.")
    call.save(SERVER, server)
    call.later(SERVER, server["id"], state(status))


def _rebuild(call: Call, server: Json, fields: Json) -> None:
    need_state(server, "rebuild", "ACTIVE", "SHUTOFF", "ERROR")
    image_id = glance.bootable(call, fields["imageRef"])["id"]
    server["image"] = server["image"] and {"id": image_id}
    server["metadata"] = checked_metadata(fields.get("metadata") or server["metadata"])
    guest = call.need(GUEST, server["id"])
    user_data = fields.get("user_data", guest["user_data"])
    call.save(GUEST, {"id": guest["id"], "user_data": user_data, "console": ""})
    call.record_loss(SERVER, server["id"], "overwritten")
    status = "SHUTOFF" if server["status"] == "SHUTOFF" else "ACTIVE"
    _work(call, server, "rebuilding", state(status), "REBUILD")


def _create_image(call: Call, server: Json, fields: Json) -> Json:
    need_state(server, "createImage", "ACTIVE", "SHUTOFF", "PAUSED", "SUSPENDED")
    properties = fields.get("metadata", {}) | {"instance_uuid": server["id"]}
    _work(call, server, "image_snapshot", {TASK: None})
    return {"image_id": glance.add_snapshot(call, fields["name"], properties)}


def _reset_state(call: Call, server: Json, fields: Json) -> None:
    call.save(SERVER, server | state(fields["state"].upper()))


def _console_output(call: Call, server: Json, fields: Json) -> Json:
    lines = call.need(GUEST, server["id"])["console"].splitlines(keepends=True)
    length = int(fields["length"]) if fields.get("length") is not None else -1
    return {"output": "".join(lines if length < 0 else lines[max(len(lines) - length, 0) :])}


_ACTIONS: dict[str, Callable[[Call, Json, Json], Json | None]] = {
    "confirmResize": _confirm_resize,
    "createImage": _create_image,
    "os-getConsoleOutput": _console_output,
    "os-resetState": _reset_state,
    "rebuild": _rebuild,
    "resize": _resize,
}


@service.route("POST", "/servers/{id}/action")
def _act(call: Call, id: str) -> Response:
    server, action = call.need(SERVER, id), next(iter(call.body()), "")
    if action in _ACTIONS:
        return Response(202, _ACTIONS[action](call, server, call.body()[action] or {}))
    if action not in _SWITCHES:
        raise Refusal(400, f"There is no such action: {action}")
    statuses, task, status = _SWITCHES[action]
    need_state(server, action, *statuses)
    if action in ("shelve", "unshelve"):
        disks.move_with(call, server, shelved=action == "shelve")
    _work(call, server, task, state(status))
    return Response(202)


@service.route("POST", "/servers/{id}/remote-consoles")
def _open_console(call: Call, id: str) -> Json:
    console = call.body("remote_console")
    if console["type"] != "novnc":
        raise Refusal(400, f"Unavailable console type {console['type']}.")
    url = f"http://sandbox.invalid/console/{call.need(SERVER, id)['id']}"
    return {"remote_console": console | {"url": url}}


# No real Nova has these two. They are for whatever plays the part of the guest.


@service.route("GET", "/servers/{id}/guest")
def _show_guest(call: Call, id: str) -> Json:
    """The server's `user_data`, in base64, and its `console`."""
    return {"guest": call.need(GUEST, id)}


@service.route("POST", "/servers/{id}/guest/console")
def _write_to_console(call: Call, id: str) -> None:
    guest = call.need(GUEST, id)
    call.save(GUEST, guest | {"console": guest["console"] + call.body()["text"]})
