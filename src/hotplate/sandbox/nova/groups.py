"""Groups of servers, and aggregates of hosts."""

from __future__ import annotations

from hotplate.cloud.transport import Json
from hotplate.sandbox.nova.api import AGGREGATE, SERVER, SERVER_GROUP, quotas, service
from hotplate.sandbox.routing import USER_ID, Call, new_id
from hotplate.sandbox.tables import Refusal


def _with_members(call: Call, group: Json) -> Json:
    members = call.find(SERVER, {"server_groups": group["id"]})
    return group | {"members": [server["id"] for server in members]}


@service.stand_in("nova.server_group", SERVER_GROUP)
def _foreign_group(call: Call, id: str, name: str) -> None:
    call.add(SERVER_GROUP, {"id": id, "name": name, "policy": "anti-affinity", "rules": {}})


@service.route("GET", "/os-server-groups")
def _list_groups(call: Call) -> Json:
    return {"server_groups": [_with_members(call, group) for group in call.find(SERVER_GROUP)]}


@service.route("POST", "/os-server-groups")
def _create_group(call: Call) -> Json:
    owner = {"id": new_id(), "project_id": call.project_id, "user_id": USER_ID}
    group: Json = {"rules": {}, **call.body("server_group"), **owner}
    if group["rules"] and group["policy"] != "anti-affinity":
        raise Refusal(400, "Only anti-affinity policy supports rules.")
    quotas.check(call, server_groups=1)
    return {"server_group": call.add(SERVER_GROUP, group) | {"members": []}}


@service.route("GET", "/os-server-groups/{id}")
def _show_group(call: Call, id: str) -> Json:
    return {"server_group": _with_members(call, call.need(SERVER_GROUP, id))}


@service.route("DELETE", "/os-server-groups/{id}")
def _delete_group(call: Call, id: str) -> None:
    call.remove(SERVER_GROUP, call.need(SERVER_GROUP, id)["id"])


def _shown(aggregate: Json) -> Json:
    zone = aggregate["metadata"].get("availability_zone")
    return aggregate | {"id": int(aggregate["id"]), "availability_zone": zone}


def _change(call: Call, aggregate: Json, fields: Json, metadata: Json) -> Json:
    name = fields.get("name", aggregate["name"])
    if any(other["id"] != aggregate["id"] for other in call.find(AGGREGATE, {"name": name})):
        raise Refusal(409, f"Aggregate {name} already exists.")
    zone = {key: value for key, value in fields.items() if key == "availability_zone"}
    merged = aggregate["metadata"] | zone | metadata
    aggregate |= {"name": name, "metadata": {k: v for k, v in merged.items() if v is not None}}
    return {"aggregate": _shown(call.save(AGGREGATE, aggregate))}


@service.route("GET", "/os-aggregates")
def _list_aggregates(call: Call) -> Json:
    return {"aggregates": [_shown(aggregate) for aggregate in call.find(AGGREGATE)]}


@service.route("POST", "/os-aggregates")
def _create_aggregate(call: Call) -> Json:
    uuid = new_id()
    ids = {"id": str(int(uuid[:7], 16)), "uuid": uuid}
    aggregate = call.add(AGGREGATE, {**ids, "name": "", "hosts": [], "metadata": {}})
    return _change(call, aggregate, call.body("aggregate"), {})


@service.route("GET", "/os-aggregates/{id}")
def _show_aggregate(call: Call, id: str) -> Json:
    return {"aggregate": _shown(call.need(AGGREGATE, id))}


@service.route("PUT", "/os-aggregates/{id}")
def _update_aggregate(call: Call, id: str) -> Json:
    return _change(call, call.need(AGGREGATE, id), call.body("aggregate"), {})


@service.route("POST", "/os-aggregates/{id}/action")
def _act_on_aggregate(call: Call, id: str) -> Json:
    aggregate, action = call.need(AGGREGATE, id), next(iter(call.body()))
    fields = call.body(action)
    if action != "set_metadata":
        host, adding = fields["host"], action == "add_host"
        if adding == (host in aggregate["hosts"]):
            raise Refusal(409 if adding else 404, f"Cannot {action} {host} in aggregate {id}.")
        aggregate["hosts"] = sorted(set(aggregate["hosts"]) ^ {host})
    return _change(call, aggregate, {}, fields.get("metadata", {}))


@service.route("DELETE", "/os-aggregates/{id}")
def _delete_aggregate(call: Call, id: str) -> None:
    if call.need(AGGREGATE, id)["hosts"]:
        raise Refusal(400, f"Cannot remove aggregate {id}. Reason: Host aggregate is not empty.")
    call.remove(AGGREGATE, id)
