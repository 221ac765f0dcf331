"""Flavors."""

from __future__ import annotations

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.nova.api import FLAVOR, service, view
from hotplate.sandbox.routing import Call, new_id
from hotplate.sandbox.tables import Refusal

_PUBLIC = "os-flavor-access:is_public"
_EPHEMERAL = "OS-FLV-EXT-DATA:ephemeral"
_HOST = {"vcpus": 1000, "ram": 2**24}  # the most that one server can have


def _add(call: Call, fields: Json) -> Json:
    defaults: Json = {_PUBLIC: True, _EPHEMERAL: 0, "swap": 0, "rxtx_factor": 1.0}
    return call.add(FLAVOR, defaults | {"extra_specs": {}, "_projects": []} | fields)


@service.seed_cloud
def flavors(call: Call) -> None:
    sizes = {"m1.tiny": (1, 512, 1), "m1.small": (1, 2048, 20), "m1.medium": (2, 4096, 40)}
    for id, (name, (vcpus, ram, disk)) in enumerate(sizes.items(), 1):
        _add(call, {"id": str(id), "name": name, "vcpus": vcpus, "ram": ram, "disk": disk})


@service.stand_in("nova.flavor", FLAVOR)
def _foreign_flavor(call: Call, id: str, name: str) -> None:
    _add(call, {"id": id, "name": name, "vcpus": 1, "ram": 2048, "disk": 20})


def embedded(call: Call, id: str) -> Json:
    """The copy of a flavor that a server keeps."""
    flavor = call.need(FLAVOR, id, 400)
    sizes = {key: flavor[key] for key in ("vcpus", "ram", "disk", "swap", "extra_specs")}
    return sizes | {"ephemeral": flavor[_EPHEMERAL], "original_name": flavor["name"]}


def fits_a_host(flavor: Json) -> bool:
    return all(flavor[size] <= most for size, most in _HOST.items())


@service.route("GET", "/flavors/detail")
@service.route("GET", "/flavors")
def _list(call: Call) -> Json:
    return {"flavors": [view(flavor) for flavor in call.find(FLAVOR)]}


@service.route("POST", "/flavors")
def _create(call: Call) -> Json:
    fields = call.body("flavor")
    if call.find(FLAVOR, {"name": fields["name"]}):
        raise Refusal(409, f"Flavor with name {fields['name']} already exists.")
    if call.get(FLAVOR, fields.get("id")):
        raise Refusal(409, f"Flavor with ID {fields['id']} already exists.")
    return {"flavor": view(_add(call, fields | {"id": fields.get("id") or new_id()}))}


@service.route("GET", "/flavors/{id}")
def _show(call: Call, id: str) -> Json:
    return {"flavor": view(call.need(FLAVOR, id))}


@service.route("DELETE", "/flavors/{id}")
def _delete(call: Call, id: str) -> Response:
    call.remove(FLAVOR, call.need(FLAVOR, id)["id"])
    return Response(202)


@service.route("GET", "/flavors/{id}/os-extra_specs")
def _list_specs(call: Call, id: str) -> Json:
    return {"extra_specs": call.need(FLAVOR, id)["extra_specs"]}


@service.route("POST", "/flavors/{id}/os-extra_specs")
def _set_specs(call: Call, id: str) -> Json:
    flavor = call.need(FLAVOR, id)
    flavor["extra_specs"] |= {key: str(value) for key, value in call.body("extra_specs").items()}
    call.save(FLAVOR, flavor)
    return call.body()


@service.route("DELETE", "/flavors/{id}/os-extra_specs/{key}")
def _unset_spec(call: Call, id: str, key: str) -> None:
    flavor = call.need(FLAVOR, id)
    if flavor["extra_specs"].pop(key, None) is None:
        raise Refusal(404, f"Flavor {id} has no extra specs with key {key}.")
    call.save(FLAVOR, flavor)


def _private(call: Call, id: str, status: int) -> Json:
    flavor = call.need(FLAVOR, id)
    if flavor[_PUBLIC]:
        raise Refusal(status, "Access list not available for public flavors.")
    return flavor


@service.route("GET", "/flavors/{id}/os-flavor-access")
def _list_access(call: Call, id: str) -> Json:
    projects = _private(call, id, 404)["_projects"]
    return {"flavor_access": [{"flavor_id": id, "tenant_id": project} for project in projects]}


@service.route("POST", "/flavors/{id}/action")
def _change_access(call: Call, id: str) -> Json:
    flavor, action = _private(call, id, 409), next(iter(call.body()))
    project, adding = call.body(action)["tenant"], action == "addTenantAccess"
    if adding == (project in flavor["_projects"]):
        raise Refusal(409 if adding else 404, f"Cannot {action} for {project} on {id}.")
    call.save(FLAVOR, flavor | {"_projects": sorted(set(flavor["_projects"]) ^ {project})})
    return _list_access(call, id)
