"""Trunks and their subports."""

from __future__ import annotations

from typing import ClassVar

from hotplate.cloud.transport import Json
from hotplate.sandbox.neutron.api import Api, service
from hotplate.sandbox.neutron.tables import PORT, TRUNK
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Refusal


class Trunks(Api):
    table, path, singular = TRUNK, "/trunks", "trunk"
    required = ("port_id",)
    defaults: ClassVar = {"name": "", "admin_state_up": True, "status": "DOWN", "sub_ports": []}
    fixed = ("sub_ports",)

    def creating(self, call: Call, item: Json) -> None:
        _refuse_if_trunked(call, item["port_id"])
        _check_subports(call, [], item["sub_ports"])


def _refuse_if_trunked(call: Call, port_id: str) -> None:
    call.need(PORT, port_id)
    if any(call.taken(TRUNK, field, port_id) for field in TRUNK.index):
        raise Refusal(409, f"Port {port_id} is in use by another trunk.")


def _check_subports(call: Call, present: list[Json], new: list[Json]) -> None:
    for subport in new:
        _refuse_if_trunked(call, subport["port_id"])
    tags = [(each["segmentation_type"], each["segmentation_id"]) for each in present + new]
    if len(set(tags)) < len(tags):
        raise Refusal(409, "A segmentation type and id is already in use on the trunk.")


def _enabled(call: Call, id: str) -> Json:
    trunk = call.need(TRUNK, id)
    if not trunk["admin_state_up"]:
        raise Refusal(409, f"Trunk {id} is currently disabled.")
    return trunk


@service.route("PUT", "/trunks/{id}/add_subports")
def _add_subports(call: Call, id: str) -> Json:
    trunk, new = _enabled(call, id), call.body()["sub_ports"]
    _check_subports(call, trunk["sub_ports"], new)
    return Trunks().change(call, trunk, {"sub_ports": trunk["sub_ports"] + new})


@service.route("PUT", "/trunks/{id}/remove_subports")
def _remove_subports(call: Call, id: str) -> Json:
    trunk = _enabled(call, id)
    subports = {each["port_id"]: each for each in trunk["sub_ports"]}
    for unwanted in call.body()["sub_ports"]:
        if subports.pop(unwanted["port_id"], None) is None:
            raise Refusal(404, f"SubPort {unwanted['port_id']} cannot be found on trunk {id}.")
    return Trunks().change(call, trunk, {"sub_ports": list(subports.values())})
