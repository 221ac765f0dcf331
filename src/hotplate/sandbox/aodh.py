"""Aodh. It stores alarms, and neither evaluates one nor calls its URLs."""

from __future__ import annotations

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.routing import USER_ID, Call, Service, new_id
from hotplate.sandbox.tables import Refusal, Table

service = Service("alarming")

ALARM = Table("alarm")

_ACTIONS = ("alarm_actions", "ok_actions", "insufficient_data_actions")


def _checked(call: Call, id: str) -> Json:
    given = call.body()
    alarm: Json = {
        **{name: [] for name in (*_ACTIONS, "time_constraints")},
        "description": f"{given['type']} alarm rule",
        "enabled": True,
        "repeat_actions": False,
        "severity": "low",
        "state": "insufficient data",
        **given,
        "id": id,
        "alarm_id": id,
        "project_id": call.project_id,
        "user_id": USER_ID,
    }
    if f"{alarm['type']}_rule" not in alarm:
        raise Refusal(400, f"{alarm['type']}_rule must be set for {alarm['type']} type alarm")
    for name in _ACTIONS:
        if any("://" not in url for url in alarm[name]):
            raise Refusal(400, f"Unsupported action in {name}")
    return alarm


@service.route("GET", "/alarms")
def _list(call: Call) -> list[Json]:
    query = call.request.params
    return call.find(ALARM, {query["q.field"]: query["q.value"]} if "q.field" in query else {})


@service.route("POST", "/alarms")
def _create(call: Call) -> Response:
    return Response(201, call.add(ALARM, _checked(call, new_id())))


@service.route("GET", "/alarms/{id}")
def _show(call: Call, id: str) -> Json:
    return call.need(ALARM, id)


@service.route("PUT", "/alarms/{id}")
def _replace(call: Call, id: str) -> Json:
    return call.save(ALARM, _checked(call, call.need(ALARM, id)["id"]))


@service.route("DELETE", "/alarms/{id}")
def _delete(call: Call, id: str) -> None:
    call.remove(ALARM, call.need(ALARM, id)["id"])
