"""Glance. An image has a record and no contents, and no location is ever fetched."""

from __future__ import annotations

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.routing import Call, Service, new_id
from hotplate.sandbox.tables import Refusal, Table

service = Service("image")

IMAGE = Table("image")

_DEFAULTS: Json = {
    "name": None,
    "status": "queued",
    "disk_format": None,
    "container_format": None,
    "visibility": "shared",
    "protected": False,
    "os_hidden": False,
    "min_disk": 0,
    "min_ram": 0,
    "size": None,
    "checksum": None,
    "tags": [],
}
_UPLOADED = {"status": "active", "size": 2**20}
_RAW = {"disk_format": "raw", "container_format": "bare"}


def _add(call: Call, fields: Json) -> Json:
    times = {"created_at": call.timestamp, "updated_at": call.timestamp}
    own = {"id": new_id(), "owner": call.project_id, "_members": []}
    return call.add(IMAGE, _DEFAULTS | own | times | fields)


def add_snapshot(call: Call, name: str, properties: Json) -> str:
    image = _add(call, properties | _RAW | {"name": name, "visibility": "private"})
    call.later(IMAGE, image["id"], _UPLOADED)
    return str(image["id"])


def bootable(call: Call, id: str) -> Json:
    image = call.need(IMAGE, id, 400)
    if image["status"] != "active":
        raise Refusal(400, f"Image {id} is not active.")
    return image


@service.seed_cloud
def images(call: Call) -> None:
    for name in ("cirros", "cirros-next"):
        _add(call, _RAW | _UPLOADED | {"name": name, "visibility": "public", "owner": "admin"})


@service.stand_in("glance.image", IMAGE)
def _foreign_image(call: Call, id: str, name: str) -> None:
    _add(call, _RAW | _UPLOADED | {"id": id, "name": name})


def _view(image: Json) -> Json:
    return {key: value for key, value in image.items() if key != "_members"}


def _check_properties(fields: Json) -> None:
    for key, value in fields.items():
        if key not in _DEFAULTS and not isinstance(value, str):
            raise Refusal(400, f"The value of the property {key} is not of type 'string'.")


@service.route("GET", "/images")
def _list(call: Call) -> Json:
    filters = call.filters
    if str(filters.get("id")).startswith("in:"):
        filters["id"] = filters["id"].removeprefix("in:").split(",")
    return {"images": [_view(image) for image in call.find(IMAGE, filters)]}


@service.route("POST", "/images")
def _create(call: Call) -> Response:
    _check_properties(call.body())
    return Response(201, _view(_add(call, call.body())))


@service.route("GET", "/images/{id}")
def _show(call: Call, id: str) -> Json:
    return _view(call.need(IMAGE, id))


@service.route("PATCH", "/images/{id}")
def _patch(call: Call, id: str) -> Json:
    image = call.need(IMAGE, id)
    for step in call.request.json:
        key = step["path"][1:].replace("~1", "/").replace("~0", "~")
        if step["op"] != "add" and key not in image:
            raise Refusal(409, f"Property {key} does not exist.")
        if step["op"] == "remove":
            del image[key]
        else:
            _check_properties({key: step["value"]})
            image[key] = step["value"]
    return _view(call.save(IMAGE, image | {"updated_at": call.timestamp}))


@service.route("DELETE", "/images/{id}")
def _delete(call: Call, id: str) -> None:
    image = call.need(IMAGE, id)
    if image["protected"]:
        raise Refusal(403, f"Image {id} is protected and cannot be deleted.")
    if image["owner"] == "admin":
        raise Refusal(403, f"Image {id} belongs to another project.")
    call.remove(IMAGE, id)


@service.route("POST", "/images/{id}/import")
def _import(call: Call, id: str) -> Response:
    image = call.need(IMAGE, id)
    if image["status"] != "queued":
        raise Refusal(409, "Image needs to be in 'queued' state to use 'web-download' method")
    call.save(IMAGE, image | {"status": "importing"})
    call.later(IMAGE, id, _UPLOADED)
    return Response(202)


@service.route("POST", "/images/{id}/actions/{action}")
def _activate(call: Call, id: str, action: str) -> None:
    image = call.need(IMAGE, id)
    if image["status"] not in ("active", "deactivated"):
        raise Refusal(403, f"Not allowed to {action} image in status '{image['status']}'")
    call.save(IMAGE, image | {"status": "active" if action == "reactivate" else "deactivated"})


def _shared(call: Call, id: str) -> Json:
    image = call.need(IMAGE, id)
    if image["visibility"] != "shared":
        raise Refusal(403, "Only shared images have members.")
    return image


@service.route("GET", "/images/{id}/members")
def _list_members(call: Call, id: str) -> Json:
    return {"members": [{"member_id": member} for member in _shared(call, id)["_members"]]}


@service.route("POST", "/images/{id}/members")
def _add_member(call: Call, id: str) -> Json:
    image, member = _shared(call, id), call.body()["member"]
    if member in image["_members"]:
        raise Refusal(409, f"The target member {member} is already associated with image {id}.")
    call.save(IMAGE, image | {"_members": [*image["_members"], member]})
    return {"member_id": member, "status": "pending"}


@service.route("DELETE", "/images/{id}/members/{member}")
def _remove_member(call: Call, id: str, member: str) -> None:
    image = _shared(call, id)
    if member not in image["_members"]:
        raise Refusal(404, f"{member} not found in the member list of the image {id}.")
    image["_members"].remove(member)
    call.save(IMAGE, image)
