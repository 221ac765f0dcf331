"""Load balancers and their parts."""

from __future__ import annotations

from collections.abc import Mapping, Set
from typing import ClassVar

from hotplate.cloud.transport import Collection, Json
from hotplate.drivers.base import Resource
from hotplate.drivers.lookup import KINDS
from hotplate.drivers.neutron.common import canonical_address
from hotplate.drivers.octavia.turns import BALANCERS, TakesTurns
from hotplate.drivers.rest import Field, claims_of, without_nulls
from hotplate.language.values import Properties, Value

_SERVICE = "load-balancer"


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
