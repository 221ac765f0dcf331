"""Load balancers and their parts."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence, Set
from itertools import islice
from typing import Any, ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.polling import pauses
from hotplate.cloud.transport import BadRequest, Collection, Conflict, Json
from hotplate.drivers.base import Casualty, Resource, ResourceError
from hotplate.drivers.lookup import KINDS, look_up, resolve
from hotplate.drivers.neutron.common import canonical_address
from hotplate.drivers.rest import Field, RestDriver, claims_of, without_nulls
from hotplate.language.values import Properties, Value

BALANCERS = KINDS["octavia.loadbalancer"].collection

_BUSY = re.compile(r"immutable|PENDING_|Invalid state")
_SERVICE = "load-balancer"
_TRIES_WHILE_BUSY = 60  # which take two minutes, beside the waits for changes that are seen
_LEFT_PARTS = "left_parts"  # in a balancer's driver data: those that its delete is to take along


class _BrokenBalancer(ResourceError):
    """A balancer in ERROR takes no change to its parts, and they only go together with it."""

    def __init__(self, id: str, refusal: Conflict) -> None:
        super().__init__(
            f"Load balancer {id} is in ERROR. {refusal.message}",
            "Have the cloud's operator fail it over, or replace it with `hotplate up --repair`.",
        )


def _is_idle(item: Json) -> bool:
    return not item["provisioning_status"].startswith("PENDING")


async def _balancer_of(cloud: Cloud, kind: str, name_or_id: str) -> str:
    if kind == "loadbalancer":
        return await resolve(cloud, "octavia.loadbalancer", name_or_id)
    part = await look_up(cloud, f"octavia.{kind}", name_or_id)
    if kind == "l7policy":
        return await _balancer_of(cloud, "listener", part["listener_id"])
    return str(part["loadbalancers"][0]["id"])


class TakesTurns(RestDriver):
    """A load balancer or one of its parts. Together they take only one change at a time."""

    allows_empty_name = True
    status_field = "provisioning_status"
    ready = frozenset({"ACTIVE"})
    deletes_slowly = True
    filled_in_later = frozenset({"pools", "default_pool_id", "healthmonitor_id", "rules"})

    # The properties that can lead to its balancer. Each is named for the kind that it names.
    belongs_to: ClassVar[tuple[str, ...]] = ()

    async def prepare(self, resource: Resource) -> None:
        await super().prepare(resource)
        await self._find_balancer(resource)

    async def adopt(self, resource: Resource) -> None:
        await super().adopt(resource)
        await self._find_balancer(resource)

    async def _find_balancer(self, resource: Resource) -> None:
        for kind in self.belongs_to:
            if given := resource.properties.get(kind):
                resource.driver_data["balancer"] = await _balancer_of(
                    resource.host.cloud, kind, given
                )
                return

    async def create_body(self, resource: Resource) -> Json:
        body = await super().create_body(resource)
        if project := body.pop("tenant_id", None):
            body["project_id"] = project
        return body

    async def send(self, resource: Resource, method: str, path: str, body: Json | None) -> Any:
        cloud, id = resource.host.cloud, resource.driver_data.get("balancer", resource.id)
        if id is None:
            return await super().send(resource, method, path, body)
        # The lock lines up this operation's changes; the retries make way for anybody else's.
        async with cloud.lock(("load balancer", id)):
            for pause in islice(pauses(), _TRIES_WHILE_BUSY):
                balancer = await cloud.watch(BALANCERS, id, _is_idle, "to finish its last change")
                try:
                    return await super().send(resource, method, path, body)
                except Conflict as error:
                    if not _BUSY.search(error.said) or not balancer:
                        raise
                    if self.has_failed(balancer):
                        raise _BrokenBalancer(id, error) from error
                await cloud.sleep(pause)
            return await super().send(resource, method, path, body)

    async def delete(self, resource: Resource) -> None:
        try:
            await super().delete(resource)
        except _BrokenBalancer:
            host, id = resource.host, resource.driver_data.get("balancer", "")
            balancer = host.peer(id) if id in host.outgoing(LoadBalancer.type_name) else None
            if balancer is None:
                raise
            balancer.driver_data.setdefault(_LEFT_PARTS, []).append(resource.id)
            await host.save(balancer)
            host.note(resource, f"It goes with load balancer {id}, which is in ERROR")

    async def fetch(self, resource: Resource) -> Json | None:
        item = await super().fetch(resource)
        return None if item is None or item[self.status_field] == "DELETED" else item


def _parent(name: str, kind: str) -> Field:
    return Field(name, kind, compared=False)


class LoadBalancer(TakesTurns, type="OS::Octavia::LoadBalancer"):
    collection = BALANCERS
    fields: ClassVar = {
        "availability_zone": Field(lookup="octavia.availabilityzone", compared=False),
        "flavor": _parent("flavor_id", "octavia.flavor"),
        "provider": Field(compared=False),  # it may be an alias
        "vip_address": Field(convert=lambda address: address or None, compared=False),
        "vip_subnet": _parent("vip_subnet_id", "neutron.subnet"),
    }
    fixed_attributes = frozenset({"flavor_id", "vip_address", "vip_port_id", "vip_subnet_id"})

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(
            ("VIP", properties.get("vip_subnet"), properties.get("vip_address") or None)
        )

    def usage(self, properties: Properties) -> Mapping[str, Value]:
        return {"network.port": 1}

    async def casualties(self, resource: Resource) -> Sequence[Casualty]:
        if (balancer := await self._if_cascading(resource)) is None:
            return ()
        return [
            Casualty(part["id"], f"{kind} {part['id']}")
            for kind in ("listener", "pool")
            for part in balancer[f"{kind}s"]
            if part["id"] not in resource.driver_data.get(_LEFT_PARTS, ())
        ]

    async def _if_cascading(self, resource: Resource) -> Json | None:
        """The balancer, if its parts cannot be deleted by themselves or have been left to it."""
        balancer = await self.fetch(resource)
        if balancer and (self.has_failed(balancer) or _LEFT_PARTS in resource.driver_data):
            return balancer
        return None

    async def send(self, resource: Resource, method: str, path: str, body: Json | None) -> Any:
        try:
            return await super().send(resource, method, path, body)
        except BadRequest:  # it has parts
            if method != "DELETE" or await self._if_cascading(resource) is None:
                raise
        return await resource.host.cloud.delete(_SERVICE, path, params={"cascade": True})


class Listener(TakesTurns, type="OS::Octavia::Listener"):
    collection = KINDS["octavia.listener"].collection
    belongs_to = ("loadbalancer",)
    fields: ClassVar = {
        "allowed_cidrs": Field(empty=[]),
        "default_pool": Field("default_pool_id", "octavia.pool"),
        "loadbalancer": _parent("loadbalancer_id", "octavia.loadbalancer"),
        "sni_container_refs": Field(empty=[]),
    }
    fixed_attributes = frozenset({"loadbalancers"})

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        protocol = properties.get("protocol")
        carrier = protocol if protocol in ("UDP", "SCTP") else "TCP"
        port = properties.get("protocol_port")
        return claims_of(("listener", properties.get("loadbalancer"), carrier, port))

    def compares(self, resource: Resource, name: str) -> bool:
        # With no pool of its own choice, a listener gets the one that names it.
        left_open = name == "default_pool" and not resource.properties[name]
        return not left_open and super().compares(resource, name)


class Pool(TakesTurns, type="OS::Octavia::Pool"):
    collection = KINDS["octavia.pool"].collection
    belongs_to = ("loadbalancer", "listener")
    fields: ClassVar = {
        "listener": _parent("listener_id", "octavia.listener"),
        "loadbalancer": _parent("loadbalancer_id", "octavia.loadbalancer"),
        "session_persistence": Field(convert=lambda given: without_nulls(given) or None),
    }

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("default pool", properties.get("listener") or None))


class PoolMember(TakesTurns, type="OS::Octavia::PoolMember"):
    collection = Collection(_SERVICE, "/lbaas/pools/{pool}/members", "member", "members")
    parents: ClassVar = {"pool": "octavia.pool"}
    belongs_to = ("pool",)
    generates_name = False
    description_field = None
    natural_key = ("address", "protocol_port")
    fields: ClassVar = {
        "address": Field(convert=canonical_address),
        "subnet": _parent("subnet_id", "neutron.subnet"),
        "tags": Field(empty=[]),
    }

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("member", *map(properties.get, ("pool", *self.natural_key))))


class HealthMonitor(TakesTurns, type="OS::Octavia::HealthMonitor"):
    collection = Collection(_SERVICE, "/lbaas/healthmonitors", "healthmonitor", "healthmonitors")
    belongs_to = ("pool",)
    generates_name = False
    description_field = None
    fields: ClassVar = {"pool": _parent("pool_id", "octavia.pool")}
    fixed_attributes = frozenset({"pools"})

    def key_of(self, resource: Resource, fields: Json) -> object:
        return fields.get("pool_id") or [*(pool["id"] for pool in fields["pools"]), None][0]

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("health monitor", properties.get("pool")))


class L7Policy(TakesTurns, type="OS::Octavia::L7Policy"):
    collection = KINDS["octavia.l7policy"].collection
    belongs_to = ("listener",)
    fields: ClassVar = {
        "description": Field(empty=""),
        "listener": _parent("listener_id", "octavia.listener"),
        # Octavia renumbers a listener's policies whenever one comes or goes.
        "position": Field(convert=int, compared=False),
        "redirect_pool": Field("redirect_pool_id", "octavia.pool"),
    }

    async def update_body(
        self, resource: Resource, previous: Properties, changed: Set[str]
    ) -> Json:
        # A new action clears the targets of the old one, and Octavia refuses nulls for them.
        body = await super().update_body(resource, previous, changed)
        return {name: value for name, value in body.items() if value is not None}


class L7Rule(TakesTurns, type="OS::Octavia::L7Rule"):
    collection = Collection(_SERVICE, "/lbaas/l7policies/{l7policy}/rules", "rule", "rules")
    parents: ClassVar = {"l7policy": "octavia.l7policy"}
    belongs_to = ("l7policy",)
    generates_name = False
    description_field = None
    natural_key = ("type", "compare_type", "key", "value", "invert")
