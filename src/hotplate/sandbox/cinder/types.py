"""Volume types, with their extra specs, access lists, encryption and QoS specs."""

from __future__ import annotations

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.cinder.api import (
    DEFAULT_TYPE,
    ENCRYPTION,
    QOS_SPECS,
    VOLUME,
    VOLUME_TYPE,
    service,
)
from hotplate.sandbox.routing import Call, new_id
from hotplate.sandbox.tables import Refusal

_PUBLIC = "os-volume-type-access:is_public"


def _add(call: Call, fields: Json) -> Json:
    defaults: Json = {"description": None, "extra_specs": {}, "qos_specs_id": None, "_projects": []}
    return call.add(VOLUME_TYPE, {"id": new_id(), "is_public": True} | defaults | fields)


@service.seed_cloud
def default_type(call: Call) -> None:
    _add(call, {"name": DEFAULT_TYPE, "description": "Default Volume Type"})


@service.stand_in("cinder.vtype", VOLUME_TYPE)
def _foreign_type(call: Call, id: str, name: str) -> None:
    _add(call, {"id": id, "name": name})


def _view(kind: Json) -> Json:
    shown = {key: value for key, value in kind.items() if key != "_projects"}
    return shown | {_PUBLIC: kind["is_public"]}


def _need_free_name(call: Call, name: str, id: str | None = None) -> None:
    if any(other["id"] != id for other in call.find(VOLUME_TYPE, {"name": name})):
        raise Refusal(409, f"Volume Type {name} already exists.")


def _need_unused(call: Call, id: str) -> None:
    if call.find(VOLUME, {"volume_type_id": id}):
        raise Refusal(400, f"Volume type {id} is still in use.")


@service.route("GET", "/types")
def _list(call: Call) -> Json:
    return {"volume_types": [_view(kind) for kind in call.find(VOLUME_TYPE)]}


@service.route("POST", "/types")
def _create(call: Call) -> Json:
    fields = call.body("volume_type")
    _need_free_name(call, fields["name"])
    fields["is_public"] = fields.pop(_PUBLIC, True)
    return {"volume_type": _view(_add(call, fields))}


@service.route("GET", "/types/{id}")
def _show(call: Call, id: str) -> Json:
    return {"volume_type": _view(call.need(VOLUME_TYPE, id))}


@service.route("PUT", "/types/{id}")
def _update(call: Call, id: str) -> Json:
    changes = {key: value for key, value in call.body("volume_type").items() if value is not None}
    kind = call.need(VOLUME_TYPE, id) | changes
    _need_free_name(call, kind["name"], id)
    return {"volume_type": _view(call.save(VOLUME_TYPE, kind))}


@service.route("DELETE", "/types/{id}")
def _delete(call: Call, id: str) -> Response:
    _need_unused(call, call.need(VOLUME_TYPE, id)["id"])
    call.remove(VOLUME_TYPE, id)
    call.remove(ENCRYPTION, id)
    return Response(202)


@service.route("POST", "/types/{id}/extra_specs")
def _set_specs(call: Call, id: str) -> Json:
    kind = call.need(VOLUME_TYPE, id)
    _need_unused(call, id)
    kind["extra_specs"] |= call.body("extra_specs")
    call.save(VOLUME_TYPE, kind)
    return call.body()


@service.route("DELETE", "/types/{id}/extra_specs/{key}")
def _unset_spec(call: Call, id: str, key: str) -> None:
    kind = call.need(VOLUME_TYPE, id)
    _need_unused(call, id)
    if kind["extra_specs"].pop(key, None) is None:
        raise Refusal(404, f"Volume Type {id} has no extra specs with key {key}.")
    call.save(VOLUME_TYPE, kind)


def _private(call: Call, id: str, status: int) -> Json:
    kind = call.need(VOLUME_TYPE, id)
    if kind["is_public"]:
        raise Refusal(status, "Access list not available for public volume types.")
    return kind


@service.route("GET", "/types/{id}/os-volume-type-access")
def _list_access(call: Call, id: str) -> Json:
    projects = _private(call, id, 404)["_projects"]
    return {"volume_type_access": [{"project_id": project} for project in projects]}


@service.route("POST", "/types/{id}/action")
def _change_access(call: Call, id: str) -> Response:
    kind, action = _private(call, id, 400), next(iter(call.body()))
    project, adding = call.body(action)["project"], action == "addProjectAccess"
    if adding == (project in kind["_projects"]):
        raise Refusal(409 if adding else 404, f"Cannot {action} for {project} on {id}.")
    call.save(VOLUME_TYPE, kind | {"_projects": sorted(set(kind["_projects"]) ^ {project})})
    return Response(202)


# Encryption


@service.route("GET", "/types/{id}/encryption")
def _show_encryption(call: Call, id: str) -> Json:
    found = call.get(ENCRYPTION, call.need(VOLUME_TYPE, id)["id"]) or {}
    return {key: value for key, value in found.items() if key != "id"}


@service.route("POST", "/types/{id}/encryption")
def _create_encryption(call: Call, id: str) -> Json:
    _need_unused(call, call.need(VOLUME_TYPE, id)["id"])
    ids = {"id": id, "volume_type_id": id, "encryption_id": new_id()}
    call.add(ENCRYPTION, {"cipher": None, "key_size": None} | call.body("encryption") | ids)
    return {"encryption": _show_encryption(call, id)}


@service.route("PUT", "/types/{id}/encryption/{encryption}")
def _update_encryption(call: Call, id: str, encryption: str) -> Json:
    _need_unused(call, id)
    call.save(ENCRYPTION, call.need(ENCRYPTION, id) | call.body("encryption"))
    return call.body()


@service.route("DELETE", "/types/{id}/encryption/{encryption}")
def _delete_encryption(call: Call, id: str, encryption: str) -> Response:
    _need_unused(call, call.need(ENCRYPTION, id)["id"])
    call.remove(ENCRYPTION, id)
    return Response(202)


# QoS specs


def _with_specs(qos: Json, given: Json) -> Json:
    specs = qos["specs"] | given
    return qos | {"consumer": specs.pop("consumer", qos["consumer"]), "specs": specs}


@service.route("GET", "/qos-specs")
def _list_qos(call: Call) -> Json:
    return {"qos_specs": call.find(QOS_SPECS)}


@service.route("POST", "/qos-specs")
def _create_qos(call: Call) -> Json:
    fields = call.body("qos_specs")
    qos = {"id": new_id(), "name": fields.pop("name"), "consumer": "back-end", "specs": {}}
    if call.find(QOS_SPECS, {"name": qos["name"]}):
        raise Refusal(409, f"QoS Specs {qos['name']} already exists.")
    return {"qos_specs": call.add(QOS_SPECS, _with_specs(qos, fields))}


@service.route("GET", "/qos-specs/{id}")
def _show_qos(call: Call, id: str) -> Json:
    return {"qos_specs": call.need(QOS_SPECS, id)}


@service.route("PUT", "/qos-specs/{id}")
def _set_qos(call: Call, id: str) -> Json:
    call.save(QOS_SPECS, _with_specs(call.need(QOS_SPECS, id), call.body("qos_specs")))
    return call.body()


@service.route("PUT", "/qos-specs/{id}/delete_keys")
def _unset_qos(call: Call, id: str) -> Response:
    qos = call.need(QOS_SPECS, id)
    for key in call.body()["keys"]:
        if qos["specs"].pop(key, None) is None:
            raise Refusal(400, f"QoS spec {id} has no spec with key {key}.")
    call.save(QOS_SPECS, qos)
    return Response(202)


@service.route("DELETE", "/qos-specs/{id}")
def _delete_qos(call: Call, id: str) -> Response:
    for kind in _associated(call, id):
        if not call.request.params.get("force"):
            raise Refusal(400, "Qos specs still in use.")
        call.save(VOLUME_TYPE, kind | {"qos_specs_id": None})
    call.remove(QOS_SPECS, id)
    return Response(202)


def _associated(call: Call, id: str) -> list[Json]:
    return call.find(VOLUME_TYPE, {"qos_specs_id": call.need(QOS_SPECS, id)["id"]})


@service.route("GET", "/qos-specs/{id}/associations")
def _list_associations(call: Call, id: str) -> Json:
    kinds = _associated(call, id)
    return {"qos_associations": [{"id": kind["id"], "name": kind["name"]} for kind in kinds]}


@service.route("GET", "/qos-specs/{id}/{change}")
def _associate(call: Call, id: str, change: str) -> Response:
    kind = call.need(VOLUME_TYPE, call.request.params["vol_type_id"])
    call.need(QOS_SPECS, id)
    if change == "associate" and kind["qos_specs_id"] not in (None, id):
        raise Refusal(400, f"Type {kind['id']} is already associated with another qos specs.")
    if kind["qos_specs_id"] in (None, id):
        call.save(VOLUME_TYPE, kind | {"qos_specs_id": id if change == "associate" else None})
    return Response(202)
