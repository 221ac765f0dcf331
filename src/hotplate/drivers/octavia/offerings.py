"""What an administrator offers to the users of Octavia: flavors, zones and quotas."""

from __future__ import annotations

from collections.abc import Set
from typing import ClassVar

from hotplate.catalog import ResourceType
from hotplate.cloud.transport import Collection, Json
from hotplate.drivers.base import Effect
from hotplate.drivers.lookup import KINDS
from hotplate.drivers.project_quota import ProjectQuota
from hotplate.drivers.rest import Field, RestDriver, claims_of
from hotplate.language.types import STRING
from hotplate.language.values import Properties, Unknown, Value


class FlavorProfile(RestDriver, type="OS::Octavia::FlavorProfile"):
    collection = KINDS["octavia.flavorprofile"].collection
    description_field = None
    natural_key = ("name", "provider_name")


class AvailabilityZoneProfile(FlavorProfile, type="OS::Octavia::AvailabilityZoneProfile"):
    collection = KINDS["octavia.availabilityzoneprofile"].collection


class _UniquelyNamed(RestDriver):
    description_field = None
    natural_key = ("name",)

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of((self.collection.path, properties.get("name") or None))


class Flavor(_UniquelyNamed, type="OS::Octavia::Flavor"):
    collection = KINDS["octavia.flavor"].collection
    fields: ClassVar = {"flavor_profile": Field("flavor_profile_id", "octavia.flavorprofile")}
    fixed_attributes = frozenset({"flavor_profile_id"})


class AvailabilityZone(_UniquelyNamed, type="OS::Octavia::AvailabilityZone"):
    """An availability zone, whose name is its id."""

    collection = KINDS["octavia.availabilityzone"].collection
    fields: ClassVar = {
        "availability_zone_profile": Field(
            "availability_zone_profile_id", "octavia.availabilityzoneprofile"
        )
    }
    fixed_attributes = frozenset({"availability_zone_profile_id"})

    def effect(self, kind: ResourceType, name: str, old: Properties, new: Properties) -> Effect:
        return Effect.REPLACE if name == "name" else super().effect(kind, name, old, new)

    def predict_reference(self, properties: Properties) -> Value:
        return properties.get("name") or Unknown(STRING)

    def id_of(self, item: Json) -> str:
        return str(item["name"])


class Quota(ProjectQuota, type="OS::Octavia::Quota"):
    collection = Collection("load-balancer", "/lbaas/quotas", "quota", "quotas")
