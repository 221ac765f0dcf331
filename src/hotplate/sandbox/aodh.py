"""Aodh. It stores alarms, and neither evaluates one nor calls its URLs."""

from __future__ import annotations

import json

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.routing import USER_ID, Call, Service, new_id
from hotplate.sandbox.tables import Refusal, Table

service = Service("alarming")

ALARM = Table("alarm")

_ACTIONS = ("alarm_actions", "ok_actions", "insufficient_data_actions")
_OF_GNOCCHI = ("threshold", "aggregation_method")
_MANDATORY = {
    "gnocchi_aggregation_by_metrics_threshold": (*_OF_GNOCCHI, "metrics"),
    "gnocchi_aggregation_by_resources_threshold": (
        *_OF_GNOCCHI,
        "metric",
        "query",
        "resource_type",
    ),
    "gnocchi_resources_threshold": (*_OF_GNOCCHI, "metric", "resource_id", "resource_type"),
    "prometheus": ("threshold", "query"),
}


def _check_rule(kind: str, rule: Json) -> None:
    for name in _MANDATORY.get(kind, ()):
        if rule.get(name) is None:
            raise Refusal(
                400, f"Invalid input for field/attribute {name}. Mandatory field missing."
            )


def _check_composite(rule: Json) -> None:
    match rule:
        case {"and": list(parts)} | {"or": list(parts)}:
            for part in parts:
                _check_composite(part)
        case {"type": str(kind)} if kind in _MANDATORY:
            _check_rule(kind, rule)
        case _:
            raise Refusal(400, f"A composite rule's parts need a type of {sorted(_MANDATORY)}.")


def _scoped(call: Call, query: str) -> str:
    """A query for Gnocchi's resources, confined to those of the project."""
    try:
        parsed = json.loads(query)
    except ValueError:
        raise Refusal(400, "Invalid input for field/attribute rule/query.") from None
    return json.dumps({"and": [{"=": {"created_by_project_id": call.project_id}}, parsed]})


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
    kind, rule = alarm["type"], alarm[f"{alarm['type']}_rule"]
    _check_rule(kind, rule)
    if kind == "composite":
        _check_composite(rule)
    elif kind == "gnocchi_aggregation_by_resources_threshold":
        rule["query"] = _scoped(call, rule["query"])
    elif kind == "threshold":
        own = {"field": "project_id", "op": "eq", "type": "", "value": call.project_id}
        rule["query"] = [*rule.get("query", ()), own]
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
