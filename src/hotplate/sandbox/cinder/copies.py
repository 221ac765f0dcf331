"""Snapshots and backups of volumes."""

from __future__ import annotations

from functools import partial

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.cinder.api import (
    BACKUP,
    SNAPSHOT,
    VOLUME,
    need_status,
    pass_through,
    service,
)
from hotplate.sandbox.routing import Call, new_id
from hotplate.sandbox.tables import Refusal, Table


def _list(table: Table, key: str, call: Call) -> Json:
    return {f"{key}s": call.find(table, call.filters)}


def _show(table: Table, key: str, call: Call, id: str) -> Json:
    return {key: call.need(table, id)}


def _create(table: Table, key: str, call: Call) -> Response:
    fields = call.body(key)
    volume = call.need(VOLUME, fields.get("volume_id"))
    need_status(volume, f"make a {key}", "available", *(["in-use"] if fields.get("force") else []))
    copy = {name: fields.get(name) for name in ("name", "description", "volume_id")}
    copy |= {name: volume.get(name) for name in ("size", "volume_type_id", "volume_image_metadata")}
    copy |= {"id": new_id(), "status": "creating", "created_at": call.timestamp}
    call.later(table, call.add(table, copy)["id"], {"status": "available"})
    return Response(202, {key: copy})


def _delete(table: Table, key: str, call: Call, id: str) -> Response:
    copy = call.need(table, id)
    if copy["status"] not in ("available", "error"):
        raise Refusal(400, f"Invalid {key}: its status must be available or error.")
    call.save(table, copy | {"status": "deleting"})
    call.later(table, id, None)
    return Response(202)


for _table, _key in ((SNAPSHOT, "snapshot"), (BACKUP, "backup")):
    for _method, _rest, _handler in (
        ("GET", "/detail", _list),
        ("POST", "", _create),
        ("GET", "/{id}", _show),
        ("DELETE", "/{id}", _delete),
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
