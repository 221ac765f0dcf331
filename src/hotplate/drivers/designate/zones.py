"""DNS zones and their record sets. Names are unique, so each is found by its name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from typing import ClassVar

from hotplate.cloud.transport import Collection, Json, NotFound
from hotplate.drivers.base import Casualty, Resource
from hotplate.drivers.lookup import KINDS, look_up
from hotplate.drivers.rest import Field, RestDriver, claims_of
from hotplate.language.values import Properties, Value

_RECORD_SETS = Collection("dns", "/zones/{zone}/recordsets", None, "recordsets")
_ANY_TYPE = "*"


class _DnsDriver(RestDriver):
    generates_name = False
    description_field = None
    ready = frozenset({"ACTIVE"})
    recovers = True  # ERROR says that a name server lags, and Designate keeps pushing to it
    deletes_slowly = True

    def key_of(self, resource: Resource, fields: Json) -> object:
        return [fields["name"].lower(), fields["type"]]

    async def create_body(self, resource: Resource) -> Json:
        return {
            name: value for name, value in (await super().create_body(resource)).items() if value
        }

    def compares(self, resource: Resource, name: str) -> bool:
        changeable = resource.type.properties[name].update_allowed
        return changeable and bool(resource.properties[name])


class Zone(_DnsDriver, type="OS::Designate::Zone"):
    collection = KINDS["designate.zone"].collection
    holds_data = True
    update_method = "PATCH"
    fields: ClassVar[Mapping[str, Field]] = {"primaries": Field("masters")}

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("zone", properties.get("name")))

    async def is_intact(self, resource: Resource) -> bool:
        zone = await self.fetch(resource)
        return zone is not None and zone.get("action") != "DELETE"

    async def casualties(self, resource: Resource) -> Sequence[Casualty]:
        zone = await self.fetch(resource)
        if zone is None or zone["type"] == "SECONDARY":  # whose records are copies
            return ()
        try:
            listed = await resource.host.cloud.search(_RECORD_SETS.under({"zone": zone["id"]}))
        except NotFound:
            return ()
        return [
            Casualty(each["id"], f"record set {each['name']} {each['type']}")
            for each in listed
            if each.get("action") != "DELETE" and not _comes_with(zone, each)
        ]

    async def update_body(
        self, resource: Resource, previous: Properties, changed: Set[str]
    ) -> Json:
        # A zone cannot do without the others, so one that is removed keeps its value.
        body = await super().update_body(resource, previous, changed)
        return {name: value for name, value in body.items() if value or name == "description"}


def _comes_with(zone: Json, record_set: Json) -> bool:
    return record_set["type"] in ("SOA", "NS") and record_set["name"] == zone["name"]


def _name_claims(properties: Properties, *types: Value) -> Set[tuple[Value, ...]]:
    name = properties.get("name") or None
    name = name.lower() if isinstance(name, str) else name
    return claims_of(*(("record set", properties.get("zone"), name, kind) for kind in types))


class RecordSet(_DnsDriver, type="OS::Designate::RecordSet"):
    collection = _RECORD_SETS
    parents: ClassVar = {"zone": "designate.zone"}

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return _name_claims(properties, properties.get("type"), _ANY_TYPE)

    def conflicts(self, properties: Properties) -> Set[tuple[Value, ...]]:
        """A CNAME shares its name with no other record."""
        kind = properties.get("type")
        return _name_claims(properties, kind, _ANY_TYPE if kind == "CNAME" else "CNAME")

    async def create_body(self, resource: Resource) -> Json:
        body = await super().create_body(resource)
        body.setdefault("name", resource.name)
        if not body["name"].endswith("."):
            zone = await look_up(
                resource.host.cloud, "designate.zone", resource.driver_data["zone"]
            )
            body["name"] += f".{zone['name']}"
        return body
