"""A server's volumes, which Cinder keeps."""

from __future__ import annotations

from itertools import product
from string import ascii_lowercase

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.cinder.api import RESERVATIONS, SNAPSHOT, VOLUME, need_status, pass_through
from hotplate.sandbox.cinder.volumes import make_volume
from hotplate.sandbox.nova.api import SERVER, need_state, service
from hotplate.sandbox.routing import Call, new_id
from hotplate.sandbox.tables import Refusal

_SHELVED = "SHELVED_OFFLOADED"
_ATTACHABLE = ("ACTIVE", "PAUSED", "SHUTOFF", "VERIFY_RESIZE", _SHELVED)
_SOURCE_FIELDS = {"image": "imageRef", "snapshot": "snapshot_id"}


def mappings_in(request: Json) -> list[Json]:
    """The request's volumes, in the newer form."""
    old = (
        disk
        | {
            "source_type": "snapshot" if "snapshot_id" in disk else "volume",
            "uuid": disk.get("snapshot_id") or disk["volume_id"],
            "boot_index": 0 if disk["device_name"].removeprefix("/dev/") == "vda" else -1,
        }
        for disk in request.get("block_device_mapping", ())
    )
    new = request.get("block_device_mapping_v2", ())
    return [*old, *(disk for disk in new if disk["destination_type"] == "volume")]


def connect_at_boot(call: Call, server: Json, disk: Json) -> None:
    if disk["source_type"] == "volume":
        volume = call.need(VOLUME, disk["uuid"], 400)
    else:
        fields = {"size": disk.get("volume_size"), "volume_type": disk.get("volume_type")}
        source = {_SOURCE_FIELDS[disk["source_type"]]: disk["uuid"]}
        volume = make_volume(call, fields | source | {"name": ""}) | {"status": "available"}
    boots = disk.get("boot_index") == 0
    if boots and volume["bootable"] != "true":
        raise Refusal(400, f"Block Device {volume['id']} is not bootable.")
    device = "vda" if boots else disk.get("device_name")
    attached = _connect(call, server, volume, device, disk.get("delete_on_termination", False))
    call.save(VOLUME, volume | attached)


def _connect(call: Call, server: Json, volume: Json, device: str | None, dies: bool) -> Json:
    """Note the volume on the server, and give the changes to the volume."""
    id = volume["id"]
    if id in server["_disks"]:
        raise Refusal(400, f"Invalid volume: volume {id} is already attached to this instance")
    need_status(volume, "reserve", "available", *(["in-use"] if volume["multiattach"] else []))
    taken = {disk["device"] for disk in server["_disks"].values()}
    path = "/dev/" + device.removeprefix("/dev/") if device else _free_device(taken)
    if path in taken:
        raise Refusal(409, f"The supplied device path ({path}) is in use.")
    server["_disks"][id] = {"device": path, "delete_on_termination": dies}
    attachment = {"id": id, "volume_id": id, "attachment_id": new_id(), "server_id": server["id"]}
    attachment |= {"host_name": None, "device": path, "attached_at": call.timestamp}
    return {"status": "in-use", "attachments": [*volume["attachments"], attachment]}


def _free_device(taken: set[str]) -> str:
    suffixes = (*ascii_lowercase[1:], *map("".join, product(ascii_lowercase, repeat=2)))
    return next(path for path in (f"/dev/vd{suffix}" for suffix in suffixes) if path not in taken)


def _without(volume: Json, server: Json) -> Json:
    others = [each for each in volume["attachments"] if each["server_id"] != server["id"]]
    reserved = [each for each in volume.get(RESERVATIONS, ()) if each["server_id"] != server["id"]]
    return _with_attachments(others, reserved)


def _with_attachments(attached: list[Json], reserved: list[Json]) -> Json:
    status = "in-use" if attached else "reserved" if reserved else "available"
    return {"attachments": attached, RESERVATIONS: reserved, "status": status}


def move_with(call: Call, server: Json, *, shelved: bool) -> None:
    """A shelved server's volumes are only reserved for it."""
    for id in server["_disks"]:
        volume = call.need(VOLUME, id)
        held = [*volume["attachments"], *volume.get(RESERVATIONS, ())]
        ours = [each for each in held if each["server_id"] == server["id"]]
        changes = _without(volume, server)
        changes[RESERVATIONS if shelved else "attachments"] += ours
        call.save(VOLUME, volume | _with_attachments(changes["attachments"], changes[RESERVATIONS]))


def disconnect_all(call: Call, server: Json) -> None:
    for id, disk in server["_disks"].items():
        if volume := call.get(VOLUME, id):
            freed = call.save(VOLUME, volume | _without(volume, server))
            if volume["status"] != "in-use":  # it is on its way to a state that has this server
                call.later(VOLUME, id, _without(volume, server))
            needed = freed["attachments"] or call.find(SNAPSHOT, {"volume_id": id})
            if disk["delete_on_termination"] and not needed:
                call.remove(VOLUME, id)
    server["_disks"] = {}


def _attachment(server: Json, volume_id: str) -> Json:
    if volume_id not in server["_disks"]:
        raise Refusal(404, f"Instance {server['id']} is not attached to volume {volume_id}")
    ids = {"id": volume_id, "volumeId": volume_id, "serverId": server["id"]}
    return dict(ids | server["_disks"][volume_id])


@service.route("GET", "/servers/{id}/os-volume_attachments")
def _list(call: Call, id: str) -> Json:
    server = call.need(SERVER, id)
    return {"volumeAttachments": [_attachment(server, volume) for volume in server["_disks"]]}


@service.route("GET", "/servers/{id}/os-volume_attachments/{volume_id}")
def _show(call: Call, id: str, volume_id: str) -> Json:
    return {"volumeAttachment": _attachment(call.need(SERVER, id), volume_id)}


@service.route("POST", "/servers/{id}/os-volume_attachments")
def _attach(call: Call, id: str) -> Json:
    server, fields = call.need(SERVER, id), call.body("volumeAttachment")
    need_state(server, "attach_volume", *_ATTACHABLE)
    volume, dies = call.need(VOLUME, fields["volumeId"]), fields.get("delete_on_termination", False)
    attached = _connect(call, server, volume, fields.get("device"), dies)
    if server["status"] == _SHELVED:
        call.save(VOLUME, volume | attached)
        move_with(call, server, shelved=True)
    elif volume["multiattach"]:  # another server may be attaching it at the same time
        call.save(VOLUME, volume | attached)
    else:
        pass_through(call, volume, "attaching", attached)
    return {"volumeAttachment": _attachment(call.save(SERVER, server), volume["id"])}


@service.route("PUT", "/servers/{id}/os-volume_attachments/{volume_id}")
def _update(call: Call, id: str, volume_id: str) -> Response:
    server, fields = call.need(SERVER, id), call.body("volumeAttachment")
    _attachment(server, volume_id)
    server["_disks"][volume_id]["delete_on_termination"] = fields["delete_on_termination"]
    call.save(SERVER, server)
    return Response(202)


@service.route("DELETE", "/servers/{id}/os-volume_attachments/{volume_id}")
def _detach(call: Call, id: str, volume_id: str) -> Response:
    server, volume = call.need(SERVER, id), call.need(VOLUME, volume_id)
    # A shelved server lets go of a volume only since microversion 2.20.
    allowed = (each for each in _ATTACHABLE if each != _SHELVED or call.request.microversion)
    need_state(server, "detach_volume", *allowed)
    if _attachment(server, volume_id)["device"] == "/dev/vda" and not server["image"]:
        raise Refusal(400, "Cannot detach a root device volume")
    need_status(volume, "detach", "in-use", *(["reserved"] if server["status"] == _SHELVED else []))
    if volume["multiattach"]:
        call.save(VOLUME, volume | _without(volume, server))
    else:
        pass_through(call, volume, "detaching", _without(volume, server))
    del server["_disks"][volume_id]
    call.save(SERVER, server)
    return Response(202)
