"""Keystone's objects. Each project has a Keystone to itself, and is its administrator."""

from __future__ import annotations

import uuid
from dataclasses import dataclass, field

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.routing import USER_ID, Call, Service
from hotplate.sandbox.tables import Refusal, Table

service = Service("identity")

GRANT = Table("grant", ("ends",))  # a role assignment or a membership, with its path as its id


@dataclass(frozen=True)
class Kind:
    table: Table
    defaults: Json
    unique: bool = True  # its name is, within its domain
    refers_to: dict[str, str] = field(default_factory=dict)  # fields, and the kind that each names


_IN_DOMAIN = {"domain_id": "domain"}
_MEMBER = {"domain_id": "default", "description": ""}
KINDS = {
    "domain": Kind(Table("domain"), {"description": "", "enabled": True, "tags": []}),
    "project": Kind(
        Table("project", ("parent_id",)),
        {**_MEMBER, "enabled": True, "is_domain": False, "tags": []},
        refers_to={**_IN_DOMAIN, "parent_id": "project"},
    ),
    "user": Kind(
        Table("user"), {**_MEMBER, "enabled": True, "password_expires_at": None}, True, _IN_DOMAIN
    ),
    "group": Kind(Table("group"), _MEMBER, refers_to=_IN_DOMAIN),
    "role": Kind(Table("role"), {"domain_id": None, "description": None}, refers_to=_IN_DOMAIN),
    "region": Kind(
        Table("region"),
        {"description": "", "parent_region_id": None},
        False,
        {"parent_region_id": "region"},
    ),
    "service": Kind(Table("service"), {"enabled": True}, False),
    "endpoint": Kind(
        Table("endpoint"),
        {"enabled": True, "region_id": None},
        False,
        {"service_id": "service", "region_id": "region"},
    ),
}
_ONE = "/(?P<name>" + "|".join(KINDS) + ")s"


def _add(call: Call, name: str, fields: Json) -> Json:
    item = {"id": uuid.uuid4().hex} | KINDS[name].defaults | fields
    if name == "project":
        item.setdefault("parent_id", item["domain_id"])
    item.pop("password", None)
    return call.add(KINDS[name].table, item)


@service.seed_project
def identities(call: Call) -> None:
    _add(call, "domain", {"id": "default", "name": "Default"})
    _add(call, "project", {"id": call.project_id, "name": call.project_id})
    _add(call, "user", {"id": USER_ID, "name": USER_ID})
    _add(call, "region", {"id": "RegionOne"})
    for role in ("admin", "manager", "member", "reader", "service"):
        _add(call, "role", {"name": role})


def _accept_foreign(name: str) -> None:
    @service.stand_in(f"keystone.{name}", KINDS[name].table)
    def make(call: Call, id: str, given: str) -> None:
        if call.was_removed(given):
            raise Refusal(404, f"Could not find {name}: {given}.")
        _add(call, name, {"id": id, "name": given})


for _name in ("domain", "group", "project", "role", "user"):
    _accept_foreign(_name)


def _check(call: Call, name: str, item: Json, given: Json) -> None:
    kind = KINDS[name]
    for key, other in kind.refers_to.items():
        if given.get(key):
            call.need(KINDS[other].table, given[key], 400)
    twins = call.find(kind.table, {"name": item.get("name"), "domain_id": item.get("domain_id")})
    if kind.unique and any(twin["id"] != item.get("id") for twin in twins):
        raise Refusal(409, f"Conflict occurred attempting to store {name} - Duplicate entry.")


@service.route("GET", _ONE)
def _list(call: Call, name: str) -> Json:
    where = ({"domain_id": None} if name == "role" else {}) | call.filters
    return {f"{name}s": call.find(KINDS[name].table, where)}


@service.route("POST", _ONE)
def _create(call: Call, name: str) -> Response:
    fields = call.body(name)
    _check(call, name, KINDS[name].defaults | fields, fields)
    return Response(201, {name: _add(call, name, fields)})


@service.route("GET", _ONE + "/{id}")
def _show(call: Call, name: str, id: str) -> Json:
    return {name: call.need(KINDS[name].table, id)}


@service.route("PATCH", _ONE + "/{id}")
def _update(call: Call, name: str, id: str) -> Json:
    item, changes = call.need(KINDS[name].table, id), call.body(name)
    if changes.get("domain_id", item.get("domain_id")) != item.get("domain_id"):
        raise Refusal(400, "Cannot change Domain ID")
    changes.pop("password", None)
    _check(call, name, item | changes, changes)
    return {name: call.save(KINDS[name].table, item | changes)}


@service.route("DELETE", _ONE + "/{id}")
def _delete(call: Call, name: str, id: str) -> None:
    item = call.need(KINDS[name].table, id)
    if name == "domain" and item["enabled"]:
        raise Refusal(403, "Cannot delete a domain that is enabled, please disable it first.")
    if name == "project" and call.find(KINDS[name].table, {"parent_id": id}):
        raise Refusal(403, f"Cannot delete the project {id} since it is not a leaf.")
    if name == "region" and call.find(KINDS["endpoint"].table, {"region_id": id}):
        raise Refusal(403, f"Unable to delete region {id} because it has associated endpoints.")
    _remove(call, name, id)


def _remove(call: Call, name: str, id: str) -> None:
    """Remove an object, with all that cannot exist without it."""
    call.remove(KINDS[name].table, id)
    for grant in call.find(GRANT, {"ends": id}):
        call.remove(GRANT, grant["id"])
    for other, kind in KINDS.items():
        for key in (key for key, target in kind.refers_to.items() if target == name):
            for dependent in call.find(kind.table, {key: id}):
                _remove(call, other, dependent["id"])


_GRANT = (
    "/(?P<path>groups/[^/]+/users/[^/]+|(project|domain)s/[^/]+/(user|group)s/[^/]+/roles/[^/]+)"
)


@service.route("HEAD", _GRANT)
def _check_grant(call: Call, path: str) -> None:
    call.need(GRANT, path)


@service.route("PUT", _GRANT)
def _give(call: Call, path: str) -> None:
    plurals, ids = path.split("/")[::2], path.split("/")[1::2]
    for plural, id in zip(plurals, ids, strict=True):
        call.need(KINDS[plural[:-1]].table, id)
    if call.get(GRANT, path) is None:
        call.add(GRANT, {"id": path, "ends": ids})


@service.route("DELETE", _GRANT)
def _revoke(call: Call, path: str) -> None:
    call.remove(GRANT, call.need(GRANT, path)["id"])
