"""What all of Neutron's collections share: defaults, filters, tags, quotas and extensions."""

from __future__ import annotations

from copy import deepcopy
from typing import Any, ClassVar

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.neutron.tables import COUNTED, QUOTA, RBAC_POLICY
from hotplate.sandbox.routing import Call, Service, new_id
from hotplate.sandbox.tables import Refusal, Table

service = Service("network")

_EXTENSIONS = """
    address-scope allowed-address-pairs binding dns-integration ext-gw-mode external-net extraroute
    extraroute-atomic floating-ip-port-forwarding net-mtu port-security provider qos quota_details
    quotas rbac-policies router security-group segment standard-attr-description standard-attr-tag
    stateful-security-group subnet_allocation trunk vpnaas
    dvr l3-ha network_availability_zone router_availability_zone qos-bw-minimum-ingress
    qos-pps-minimum uplink-status-propagation
"""
_LONGEST_TEXT = 255


class Api:
    """One collection. Defining a subclass adds its routes; its hooks hold the service's rules."""

    table: ClassVar[Table]
    path: ClassVar[str]
    singular: ClassVar[str]
    parent: ClassVar[Table | None] = None  # whose id is `{parent}` in the path
    required: ClassVar[tuple[str, ...]] = ()
    defaults: ClassVar[Json] = {}
    optional: ClassVar[tuple[str, ...]] = ()  # accepted, and absent unless given
    fixed: ClassVar[tuple[str, ...]] = ()  # given at creation only, as required ones are
    changeable: ClassVar[tuple[str, ...]] = ()  # required, and yet not fixed
    standard: ClassVar[bool] = True  # it has a description, tags, times and a revision

    def __init_subclass__(cls) -> None:
        if "path" not in vars(cls):
            return
        api, one = cls(), cls.path + "/{id}"
        service.route("GET", cls.path)(api.index)
        service.route("POST", cls.path)(api.post)
        service.route("GET", one)(api.show)
        service.route("PUT", one)(api.put)
        service.route("DELETE", one)(api.delete)
        service.route("PUT", one + "/tags")(api.put_tags)

    def creating(self, call: Call, item: Json) -> None:
        """Check and complete a new object."""

    def updating(self, call: Call, item: Json, changes: Json) -> None:
        """Check and complete the changes to an object."""

    def deleting(self, call: Call, item: Json) -> None:
        """Refuse, or clear what goes with the object."""

    def derived(self, call: Call, item: Json) -> Json:
        """The fields that are worked out from other objects."""
        return {}

    @property
    def plural(self) -> str:
        return self.path.rpartition("/")[2].replace("-", "_")

    def view(self, call: Call, item: Json) -> Json:
        own = {key: value for key, value in item.items() if not key.startswith("_")}
        return own | self.derived(call, item)

    def where(self, call: Call) -> Json:
        return call.filters

    def index(self, call: Call, parent: str | None = None) -> Json:
        where = self.where(call)
        if self.parent:
            where = {"_parent": call.need(self.parent, parent)["id"], "_in": self.plural, **where}
        return {self.plural: [self.view(call, item) for item in call.find(self.table, where)]}

    def show(self, call: Call, id: str, parent: str | None = None) -> Json:
        return {self.singular: self.view(call, call.need(self.table, id))}

    def post(self, call: Call, parent: str | None = None) -> Response:
        if self.plural in call.body():
            made = [self.make(call, fields, parent) for fields in call.body()[self.plural]]
            return Response(201, {self.plural: [self.view(call, item) for item in made]})
        item = self.make(call, call.body(self.singular), parent)
        return Response(201, {self.singular: self.view(call, item)})

    def make(self, call: Call, fields: Json, parent: str | None = None) -> Json:
        for name in self.required:
            if fields.get(name) is None:
                raise Refusal(400, f"Required attribute '{name}' not specified.")
        self._check_fields(call, fields)
        self._check_quota(call)
        project = fields.get("project_id") or fields.get("tenant_id") or call.project_id
        item: Json = {"id": new_id(), **deepcopy(self.defaults)}
        if self.standard:
            item |= {"description": "", "tags": [], "revision_number": 1}
            item |= {"created_at": call.timestamp, "updated_at": call.timestamp}
        item |= fields | {"project_id": project, "tenant_id": project}
        if self.parent:
            item |= {"_parent": call.need(self.parent, parent)["id"], "_in": self.plural}
        self.creating(call, item)
        return call.add(self.table, item)

    def put(self, call: Call, id: str, parent: str | None = None) -> Json:
        item, changes = self.own(call, id), call.body(self.singular)
        for name in changes:
            if name in (*self.required, *self.fixed, "id", "tags") and name not in self.changeable:
                raise Refusal(400, f"Cannot update read-only attribute {name}")
        self._check_fields(call, changes)
        self.updating(call, item, changes)
        return {self.singular: self.view(call, self.change(call, item, changes))}

    def change(self, call: Call, item: Json, changes: Json) -> Json:
        item |= changes
        if self.standard:
            item |= {"updated_at": call.timestamp, "revision_number": item["revision_number"] + 1}
        return call.save(self.table, item)

    def put_tags(self, call: Call, id: str) -> Json:
        tags = call.body()["tags"]
        if len(set(map(str, tags))) < len(tags) or not all(isinstance(tag, str) for tag in tags):
            raise Refusal(400, f"Invalid input for tags: {tags}")
        return {"tags": self.change(call, self.own(call, id), {"tags": sorted(tags)})["tags"]}

    def delete(self, call: Call, id: str, parent: str | None = None) -> None:
        self.deleting(call, self.own(call, id))
        call.remove(self.table, id)
        remove_all(call, RBAC_POLICY, {"object_id": id})

    def own(self, call: Call, id: str) -> Json:
        item = call.need(self.table, id)
        if item.get("_public"):
            raise Refusal(403, f"{self.table.title} {id} belongs to another project.")
        return item

    def _check_fields(self, call: Call, fields: Json) -> None:
        known = {*self.required, *self.defaults, *self.optional}
        for name in fields.keys() - known - {"id", "description", "project_id", "tenant_id"}:
            if not name.startswith("_"):  # another cloud may have its extension
                call.notes.append(f"accepted unknown {self.singular} field {name!r}")
        for name in ("name", "description"):
            text = fields.get(name, "")
            if text is None and self.defaults.get(name, "") is None:
                continue
            if not isinstance(text, str) or len(text) > _LONGEST_TEXT:
                raise invalid(name, f"it must be text of at most {_LONGEST_TEXT} characters")

    def _check_quota(self, call: Call) -> None:
        limit = _limits(call, call.project_id).get(self.table.kind, -1)
        if limit >= 0 and call.count(self.table) >= limit:
            raise Refusal(409, f"Quota exceeded for resources: ['{self.table.kind}'].")


def invalid(name: str, reason: str) -> Refusal:
    return Refusal(400, f"Invalid input for {name}. Reason: {reason}.")


def remove_all(call: Call, table: Table, where: Json) -> None:
    for item in call.find(table, where):
        call.remove(table, item["id"])


def need_if_given(call: Call, table: Table, id: Any) -> None:
    if id is not None:
        call.need(table, id)


@service.route("GET", "/extensions")
def _list_extensions(call: Call) -> Json:
    return {"extensions": [{"alias": alias} for alias in _EXTENSIONS.split()]}


def _limits(call: Call, project: str) -> dict[str, int]:
    own = call.get(QUOTA, project)
    return {table.kind: -1 for table in COUNTED} | (own["limits"] if own else {})


@service.route("GET", "/quotas/{project}")
def _show_quota(call: Call, project: str) -> Json:
    return {"quota": _limits(call, project)}


@service.route("GET", "/quotas/{project}/details")
def _show_quota_details(call: Call, project: str) -> Json:
    limits = _limits(call, project)
    return {
        "quota": {
            table.kind: {"limit": limits[table.kind], "used": call.count(table), "reserved": 0}
            for table in COUNTED
        }
    }


@service.route("PUT", "/quotas/{project}")
def _set_quota(call: Call, project: str) -> Json:
    own = call.get(QUOTA, project) or call.add(QUOTA, {"id": project, "limits": {}})
    call.save(QUOTA, own | {"limits": own["limits"] | call.body("quota")})
    return _show_quota(call, project)


@service.route("DELETE", "/quotas/{project}")
def _reset_quota(call: Call, project: str) -> None:
    call.remove(QUOTA, call.need(QUOTA, project)["id"])
