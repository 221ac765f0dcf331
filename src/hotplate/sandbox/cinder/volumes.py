"""Volumes, with their snapshots and backups."""

from __future__ import annotations

from functools import partial

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox import glance
from hotplate.sandbox.cinder.api import (
    BACKUP,
    DEFAULT_TYPE,
    ENCRYPTION,
    RESERVATIONS,
    SNAPSHOT,
    VOLUME,
    VOLUME_TYPE,
    need_status,
    pass_through,
    quotas,
    service,
)
from hotplate.sandbox.routing import USER_ID, Call, new_id
from hotplate.sandbox.tables import Refusal, Table

_SOURCES = {"snapshot_id": SNAPSHOT, "source_volid": VOLUME, "backup_id": BACKUP}


def make_volume(call: Call, fields: Json, id: str | None = None) -> Json:
    sources = [call.need(table, fields[key]) for key, table in _SOURCES.items() if fields.get(key)]
    source = sources[0] if sources else {}
    size = fields.get("size") or source.get("size")
    if not isinstance(size, int) or size < source.get("size", 1):
        raise Refusal(400, f"Invalid input received: Volume size '{size}' is too small.")
    image = source.get("volume_image_metadata")
    if fields.get("imageRef"):
        found = glance.bootable(call, fields["imageRef"])
        image = {"image_id": found["id"], "image_name": found["name"]}
    quotas.check(call, volumes=1, gigabytes=size)
    volume = {
        "id": id or new_id(),
        "status": "creating",
        "size": size,
        "availability_zone": fields.get("availability_zone") or "nova",
        "created_at": call.timestamp.replace("Z", ".000000"),
        "updated_at": None,
        **{key: fields.get(key) for key in ("name", "description", "snapshot_id", "source_volid")},
        "metadata": _checked(fields.get("metadata") or {}),
        "user_id": USER_ID,
        "os-vol-tenant-attr:tenant_id": call.project_id,
        "bootable": "true" if image else "false",
        "attachments": [],
        **_of_type(call, fields.get("volume_type") or source.get("volume_type_id") or DEFAULT_TYPE),
    }
    return call.add(VOLUME, volume | ({"volume_image_metadata": image} if image else {}))


@service.stand_in("cinder.volume", VOLUME)
def _foreign_volume(call: Call, id: str, name: str) -> None:
    volume = make_volume(call, {"name": name, "size": 1}, id)
    call.save(VOLUME, volume | {"status": "available", "bootable": "true"})


def _foreign_copy(table: Table, call: Call, id: str, name: str) -> None:
    """A snapshot or a backup of a volume that a server can boot from."""
    image = {"image_id": new_id(), "image_name": name}
    fields = {"size": 1, "status": "available", "volume_id": new_id(), "description": None}
    call.add(table, {"id": id, "name": name, "volume_image_metadata": image, **fields})


service.stand_in("cinder.snapshot", SNAPSHOT)(partial(_foreign_copy, SNAPSHOT))
service.stand_in("cinder.backup", BACKUP)(partial(_foreign_copy, BACKUP))


def _of_type(call: Call, name_or_id: str) -> Json:
    named = call.find(VOLUME_TYPE, {"name": name_or_id})
    kind = call.get(VOLUME_TYPE, name_or_id) or next(iter(named), None)
    kind = kind or call.need(VOLUME_TYPE, call.stand_in("cinder.vtype", name_or_id))
    return {
        "volume_type": kind["name"],
        "volume_type_id": kind["id"],
        "encrypted": call.get(ENCRYPTION, kind["id"]) is not None,
        "multiattach": kind["extra_specs"].get("multiattach") == "<is> True",
    }


def _checked(metadata: Json) -> Json:
    if not all(isinstance(value, str) and len(value) <= 255 for value in metadata.values()):
        raise Refusal(400, "Invalid input for field/attribute metadata.")
    return metadata


def _view(volume: Json) -> Json:
    shown = {key: value for key, value in volume.items() if key != RESERVATIONS}
    if "_readonly" in shown:
        shown["metadata"] = shown["metadata"] | {"readonly": str(shown.pop("_readonly"))}
    return shown


@service.route("GET", "/volumes/detail")
@service.route("GET", "/volumes")
def _list(call: Call) -> Json:
    filters = {key: value for key, value in call.filters.items() if key != "all_tenants"}
    return {"volumes": [_view(volume) for volume in call.find(VOLUME, filters)]}


@service.route("GET", "/attachments")
def _list_attachments(call: Call) -> Json:
    listed = [
        {"id": each["attachment_id"], "volume_id": each["id"], "instance": each["server_id"]}
        for volume in call.find(VOLUME)
        for each in (*volume["attachments"], *volume.get(RESERVATIONS, ()))
    ]
    return {"attachments": [each for each in listed if call.filters.items() <= each.items()]}


@service.route("POST", "/volumes")
def _create(call: Call) -> Response:
    volume = make_volume(call, call.body("volume"))
    call.later(VOLUME, volume["id"], {"status": "available"})
    return Response(202, {"volume": volume})


@service.route("GET", "/volumes/{id}")
def _show(call: Call, id: str) -> Json:
    return {"volume": _view(call.need(VOLUME, id))}


@service.route("PUT", "/volumes/{id}")
def _update(call: Call, id: str) -> Json:
    changes = call.body("volume")
    if unknown := changes.keys() - {"name", "description", "metadata"}:
        raise Refusal(400, f"Additional properties are not allowed: {', '.join(sorted(unknown))}")
    return {"volume": _view(call.save(VOLUME, call.need(VOLUME, id) | changes))}


@service.route("PUT", "/volumes/{id}/metadata")
def _set_metadata(call: Call, id: str) -> Json:
    changes = {"metadata": _checked(call.body("metadata"))}
    call.save(VOLUME, call.need(VOLUME, id) | changes)
    return changes


@service.route("DELETE", "/volumes/{id}")
def _delete(call: Call, id: str) -> Response:
    volume = call.need(VOLUME, id)
    need_status(volume, "delete", "available", "error", "error_extending", "error_restoring")
    if call.find(SNAPSHOT, {"volume_id": id}):
        raise Refusal(400, "Invalid volume: Volume must not have snapshots.")
    call.save(VOLUME, volume | {"status": "deleting"})
    call.later(VOLUME, id, None)
    return Response(202)


@service.route("POST", "/volumes/{id}/action")
def _act(call: Call, id: str) -> Response:
    volume, action = call.need(VOLUME, id), next(iter(call.body()), "")
    fields = call.body(action)
    if action == "os-extend":
        _extend(call, volume, int(fields["new_size"]))
    elif action == "os-retype":
        _retype(call, volume, _of_type(call, fields["new_type"]))
    elif action == "os-update_readonly_flag":
        need_status(volume, "update readonly flag", "available")
        call.save(VOLUME, volume | {"_readonly": bool(fields["readonly"])})
    elif action == "os-reset_status":
        call.save(VOLUME, volume | {"status": fields["status"]})
    else:
        raise Refusal(400, f"There is no such action: {action}")
    return Response(202)


def _extend(call: Call, volume: Json, size: int) -> None:
    need_status(volume, "extend", "available", "in-use")
    if size <= volume["size"]:
        raise Refusal(400, "New size for extend must be greater than current size.")
    quotas.check(call, gigabytes=size - volume["size"])
    pass_through(call, volume, "extending", {"size": size})


def _retype(call: Call, volume: Json, typed: Json) -> None:
    need_status(volume, "retype", "available", "in-use")
    if typed["volume_type_id"] == volume["volume_type_id"]:
        raise Refusal(400, "New volume_type must be different from the existing volume type.")
    # Encrypting takes a migration. Without one, Cinder gives up in silence.
    pass_through(
        call, volume, "retyping", typed if typed["encrypted"] == volume["encrypted"] else {}
    )


def _list_copies(table: Table, key: str, call: Call) -> Json:
    return {f"{key}s": call.find(table, call.filters)}


def _show_copy(table: Table, key: str, call: Call, id: str) -> Json:
    return {key: call.need(table, id)}


def _create_copy(table: Table, key: str, call: Call) -> Response:
    fields = call.body(key)
    volume = call.need(VOLUME, fields.get("volume_id"))
    need_status(volume, f"make a {key}", "available", *(["in-use"] if fields.get("force") else []))
    copy = {name: fields.get(name) for name in ("name", "description", "volume_id")}
    copy |= {name: volume.get(name) for name in ("size", "volume_type_id", "volume_image_metadata")}
    copy |= {"id": new_id(), "status": "creating", "created_at": call.timestamp}
    call.later(table, call.add(table, copy)["id"], {"status": "available"})
    return Response(202, {key: copy})


def _delete_copy(table: Table, key: str, call: Call, id: str) -> Response:
    copy = call.need(table, id)
    if copy["status"] not in ("available", "error"):
        raise Refusal(400, f"Invalid {key}: its status must be available or error.")
    call.save(table, copy | {"status": "deleting"})
    call.later(table, id, None)
    return Response(202)


for _table, _key in ((SNAPSHOT, "snapshot"), (BACKUP, "backup")):
    for _method, _rest, _handler in (
        ("GET", "/detail", _list_copies),
        ("POST", "", _create_copy),
        ("GET", "/{id}", _show_copy),
        ("DELETE", "/{id}", _delete_copy),
    ):
        service.route(_method, f"/{_key}s{_rest}")(partial(_handler, _table, _key))


@service.route("POST", "/backups/{id}/restore")
def _restore(call: Call, id: str) -> Response:
    backup, volume = call.need(BACKUP, id), call.need(VOLUME, call.body("restore")["volume_id"])
    need_status(volume, "be restored to", "available")
    if backup["size"] > volume["size"]:
        raise Refusal(400, "Invalid volume: it is too small to restore the backup to.")
    metadata = volume["metadata"] | {"src_backup_id": id}
    call.record_loss(VOLUME, volume["id"], "overwritten")
    pass_through(call, volume, "restoring-backup", {"metadata": metadata})
    return Response(202, {"restore": {"backup_id": id, "volume_id": volume["id"]}})
