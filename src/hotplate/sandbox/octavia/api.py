"""Octavia's objects, and what their collections share."""

from __future__ import annotations

from typing import ClassVar

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.routing import Call, Service, new_id
from hotplate.sandbox.tables import Refusal, Table

service = Service("load-balancer")

BALANCER = Table("loadbalancer", ("description", "flavor_id", "availability_zone"))
LISTENER = Table("listener", ("_balancer", "default_pool_id"))
POOL = Table("pool", ("_balancer",))
MEMBER = Table("member", ("_parent",))
MONITOR = Table("healthmonitor", ("_parent",))
L7_POLICY = Table("l7policy", ("_parent", "redirect_pool_id"))
L7_RULE = Table("l7rule", ("_parent",))
FLAVOR = Table("loadbalancer_flavor", ("flavor_profile_id",))
FLAVOR_PROFILE = Table("loadbalancer_flavor_profile")
ZONE = Table("loadbalancer_zone", ("availability_zone_profile_id",))
ZONE_PROFILE = Table("loadbalancer_zone_profile")
QUOTA = Table("loadbalancer_quota")


class Api:
    """One collection. Defining a subclass adds its routes."""

    table: ClassVar[Table]
    path: ClassVar[str]
    singular: ClassVar[str]
    plural: ClassVar[str]
    required: ClassVar[tuple[str, ...]] = ()
    defaults: ClassVar[Json] = {}

    def __init_subclass__(cls) -> None:
        if "path" in vars(cls):
            api, path = cls(), f"/lbaas/{cls.path}"
            service.route("GET", path)(api.index)
            service.route("POST", path)(api.post)
            for method, handler in (("GET", api.show), ("PUT", api.put), ("DELETE", api.delete)):
                service.route(method, path + "/{id}")(handler)

    def creating(self, call: Call, item: Json) -> None:
        """Check and complete a new object."""

    def updating(self, call: Call, item: Json) -> None:
        """Check and complete an object that has been given its changes."""

    def deleting(self, call: Call, item: Json) -> None:
        """Refuse, or clear what goes with the object."""

    def derived(self, call: Call, item: Json) -> Json:
        return {}

    def begin(self, call: Call, item: Json, action: str) -> None:
        if action == "DELETE":
            call.remove(self.table, item["id"])

    def view(self, call: Call, item: Json) -> Json:
        own = {key: value for key, value in item.items() if not key.startswith("_")}
        return own | self.derived(call, item)

    def index(self, call: Call, parent: str | None = None) -> Json:
        where = ({"_parent": parent} if parent else {}) | call.filters
        return {self.plural: [self.view(call, item) for item in call.find(self.table, where)]}

    def show(self, call: Call, id: str, parent: str | None = None) -> Json:
        return {self.singular: self.view(call, call.need(self.table, id))}

    def post(self, call: Call, parent: str | None = None) -> Response:
        fields = call.body(self.singular)
        for name in self.required:
            if fields.get(name) is None:
                raise Refusal(400, f"Invalid input for {name}. Mandatory field missing.")
        item = {"id": new_id(), "name": "", **self.defaults, **fields, "_parent": parent}
        self.creating(call, item)
        self.begin(call, item, "CREATE")
        return Response(201, {self.singular: self.view(call, call.add(self.table, item))})

    def put(self, call: Call, id: str, parent: str | None = None) -> Json:
        changes = call.body(self.singular)
        reset = {name: self.defaults.get(name) for name in changes if changes[name] is None}
        item = call.need(self.table, id) | changes | reset
        self.begin(call, item, "UPDATE")
        self.updating(call, item)
        return {self.singular: self.view(call, call.save(self.table, item))}

    def delete(self, call: Call, id: str, parent: str | None = None) -> None:
        item = call.need(self.table, id)
        self.begin(call, item, "DELETE")
        self.deleting(call, item)
        call.save(self.table, item)
