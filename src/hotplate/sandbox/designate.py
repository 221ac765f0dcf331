"""Designate: zones and their record sets."""

from __future__ import annotations

import re
from ipaddress import ip_address

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.routing import Call, Service, new_id
from hotplate.sandbox.tables import Refusal, Table

service = Service("dns")

ZONE = Table("zone")
RECORD_SET = Table("recordset", ("zone_id",))

_NAME = re.compile(r"(\*\.)?([A-Za-z0-9_-]{1,63}\.){2,}")
_ACTIVE = {"status": "ACTIVE", "action": "NONE"}


def _begin(call: Call, table: Table, item: Json, action: str) -> Response:
    """Every change is pending for a while, and moves the zone's serial number on."""
    if item.get("action") == "DELETE":
        raise Refusal(400, f"{table.title} {item['id']} is being deleted.")
    zone = item if table is ZONE else call.need(ZONE, item["zone_id"])
    zone["serial"] = max(zone.get("serial", 0) + 1, int(call.now))
    call.save(ZONE, zone)
    item |= {"status": "PENDING", "action": action, "version": item.get("version", 0) + 1}
    (call.add if action == "CREATE" else call.save)(table, item)
    call.later(table, item["id"], None if action == "DELETE" else _ACTIVE)
    return Response(202, item)


def _new(call: Call, defaults: Json) -> Json:
    common = {"description": None, "project_id": call.project_id, "created_at": call.timestamp}
    item = {"id": new_id(), **common, **defaults, **call.body()}
    if not _NAME.fullmatch(str(item.get("name"))):
        raise Refusal(400, f"'{item.get('name')}' is not a domain name that ends in a dot.")
    return item


@service.stand_in("designate.zone", ZONE)
def _foreign_zone(call: Call, id: str, name: str) -> None:
    if name != id and not _NAME.fullmatch(name):
        raise Refusal(404, f"Zone {name} could not be found.")
    # Of a zone that is given by its id, nobody knows which names belong in it.
    named = {"name": "stand-in.example.", "_any_name": True} if name == id else {"name": name}
    call.add(ZONE, {"id": id, "type": "PRIMARY", "ttl": 3600, **_ACTIVE, **named})


@service.route("GET", "/zones")
def _list_zones(call: Call) -> Json:
    return {"zones": call.find(ZONE, call.filters)}


@service.route("POST", "/zones")
def _create_zone(call: Call) -> Response:
    zone = _new(call, {"ttl": 3600, "type": "PRIMARY", "masters": [], "attributes": {}})
    if zone["type"] == "PRIMARY" and "@" not in str(zone.get("email")):
        raise Refusal(400, "'email' is a required property of a primary zone.")
    if call.find(ZONE, {"name": zone["name"]}):
        raise Refusal(409, "Duplicate Zone")
    return _begin(call, ZONE, zone, "CREATE")


@service.route("GET", "/zones/{id}")
def _show_zone(call: Call, id: str) -> Json:
    return call.need(ZONE, id)


@service.route("PATCH", "/zones/{id}")
def _update_zone(call: Call, id: str) -> Response:
    return _begin(call, ZONE, call.need(ZONE, id) | call.body(), "UPDATE")


@service.route("DELETE", "/zones/{id}")
def _delete_zone(call: Call, id: str) -> Response:
    zone = call.need(ZONE, id)
    for record_set in call.find(RECORD_SET, {"zone_id": id}):
        call.remove(RECORD_SET, record_set["id"])
    return Response(202, zone) if zone["action"] == "DELETE" else _begin(call, ZONE, zone, "DELETE")


@service.route("GET", "/zones/{zone_id}/recordsets")
def _list_record_sets(call: Call, zone_id: str) -> Json:
    where = {"zone_id": call.need(ZONE, zone_id)["id"], **call.filters}
    return {"recordsets": call.find(RECORD_SET, where)}


@service.route("POST", "/zones/{zone_id}/recordsets")
def _create_record_set(call: Call, zone_id: str) -> Response:
    zone = call.need(ZONE, zone_id)
    item = _new(call, {"ttl": None, "zone_id": zone_id, "zone_name": zone["name"]})
    if not (zone.get("_any_name") or f".{item['name']}".endswith(f".{zone['name']}")):
        raise Refusal(400, "RecordSet is not contained within its parent zone.")
    for other in call.find(RECORD_SET, {"name": item["name"], "zone_id": zone_id}):
        if other["type"] == item["type"]:
            raise Refusal(409, "Duplicate RecordSet")
        if "CNAME" in (other["type"], item["type"]):
            raise Refusal(400, "CNAME recordsets may not share a name with any other records.")
    return _begin(call, RECORD_SET, _checked(item), "CREATE")


def _checked(record_set: Json) -> Json:
    version = {"A": 4, "AAAA": 6}.get(record_set["type"])
    for record in record_set["records"] if version else ():
        try:
            valid = ip_address(str(record)).version == version
        except ValueError:
            valid = False
        if not valid:
            raise Refusal(400, f"'{record}' is not valid in an {record_set['type']} record.")
    return record_set


@service.route("GET", "/zones/{zone_id}/recordsets/{id}")
def _show_record_set(call: Call, zone_id: str, id: str) -> Json:
    return call.need(RECORD_SET, id)


@service.route("PUT", "/zones/{zone_id}/recordsets/{id}")
def _update_record_set(call: Call, zone_id: str, id: str) -> Response:
    return _begin(call, RECORD_SET, _checked(call.need(RECORD_SET, id) | call.body()), "UPDATE")


@service.route("DELETE", "/zones/{zone_id}/recordsets/{id}")
def _delete_record_set(call: Call, zone_id: str, id: str) -> Response:
    item = call.need(RECORD_SET, id)
    if item["action"] == "DELETE":
        return Response(202, item)
    return _begin(call, RECORD_SET, item, "DELETE")
