"""Networks and their segments."""

from __future__ import annotations

from collections.abc import Mapping, Set
from typing import ClassVar

from hotplate.cloud.transport import Forbidden, Json, NotFound
from hotplate.drivers.base import Resource
from hotplate.drivers.lookup import KINDS
from hotplate.drivers.neutron.common import (
    BUILT,
    COMMON_FIELDS,
    NETWORK_FIELD,
    NETWORKS,
    NO_AGENTS,
    QOS_FIELD,
    NeutronDriver,
)
from hotplate.drivers.rest import APART, Field, claims_of
from hotplate.language.values import Properties, Value


class Net(NeutronDriver, type="OS::Neutron::Net"):
    collection = NETWORKS
    quota = "network.network"
    ready = BUILT
    fields: ClassVar[Mapping[str, Field]] = {
        **COMMON_FIELDS,
        "dhcp_agent_ids": APART,
        "dns_domain": Field(empty=""),
        "port_security_enabled": Field(empty=True),
        "qos_policy": QOS_FIELD,
    }
    changed_by: ClassVar = {
        "admin_state_up": ("admin_state_up",),
        "mtu": ("value_specs",),
        "name": ("name",),
        "port_security_enabled": ("port_security_enabled",),
        "qos_policy_id": ("qos_policy",),
        "tenant_id": (),
    }
    filled_in_later = frozenset({"subnets", "l2_adjacency"})
    echoed = ("name", "admin_state_up", "port_security_enabled")
    unchangeable = ("availability_zone_hints",)

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        return {"dhcp_agent_ids": NO_AGENTS} if properties.get("dhcp_agent_ids") else {}

    def users(self, id: str) -> Json:
        return {"network_id": id}

    def attributes_of(self, resource: Resource, item: Json) -> dict[str, Value]:
        attributes = super().attributes_of(resource, item)
        del attributes["segments"]
        return attributes

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        attributes = dict(await super().read(resource, names))
        if attributes and "segments" in names:
            try:
                where = {"network_id": resource.id}
                segments = await resource.host.cloud.search(Segment.collection, where)
            except (Forbidden, NotFound):  # only administrators see them, where a cloud has them
                segments = []
            # The one that came with the network has no name, and goes first.
            attributes["segments"] = sorted(segments, key=lambda each: each["name"] is not None)
        return attributes


class ProviderNet(Net, type="OS::Neutron::ProviderNet"):
    fields: ClassVar = {
        **Net.fields,
        "network_type": Field("provider:network_type"),
        "physical_network": Field("provider:physical_network"),
        "router_external": Field("router:external"),
        "segmentation_id": Field("provider:segmentation_id"),
    }

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return _segment_claims(properties)


class Segment(NeutronDriver, type="OS::Neutron::Segment"):
    collection = KINDS["neutron.segment"].collection
    fields: ClassVar = {"network": NETWORK_FIELD, "description": Field(empty="")}

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return _segment_claims(properties)


def _segment_claims(properties: Properties) -> Set[tuple[Value, ...]]:
    kind, tag = properties.get("network_type"), properties.get("segmentation_id")
    tag = "untagged" if kind == "flat" else str(tag) if isinstance(tag, int) else tag or None
    return claims_of(("segment", kind, properties.get("physical_network", ""), tag))
