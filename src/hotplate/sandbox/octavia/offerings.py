"""Flavors, availability zones and quotas."""

from __future__ import annotations

from typing import ClassVar

from hotplate.cloud.transport import Json
from hotplate.sandbox.octavia.api import (
    BALANCER,
    FLAVOR,
    FLAVOR_PROFILE,
    QUOTA,
    ZONE,
    ZONE_PROFILE,
    Api,
    service,
)
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Refusal, Table

_QUOTAS = ("healthmonitor", "listener", "loadbalancer", "member", "pool")


class Offered(Api):
    """What an administrator sets up. It cannot be deleted while `used_by` refers to it."""

    used_by: ClassVar[tuple[Table, str]]

    def deleting(self, call: Call, item: Json) -> None:
        if call.taken(*self.used_by, item["id"]):
            raise Refusal(409, f"{self.table.title} {item['id']} is in use and cannot be modified.")


class FlavorProfiles(Offered):
    table, path = FLAVOR_PROFILE, "flavorprofiles"
    singular, plural = "flavorprofile", "flavorprofiles"
    required = ("name", "provider_name", "flavor_data")
    used_by = FLAVOR, "flavor_profile_id"


class Flavors(Offered):
    table, path, singular, plural = FLAVOR, "flavors", "flavor", "flavors"
    required = ("name", "flavor_profile_id")
    defaults: ClassVar = {"description": "", "enabled": True}
    used_by = BALANCER, "flavor_id"

    def creating(self, call: Call, item: Json) -> None:
        call.need(FLAVOR_PROFILE, item["flavor_profile_id"])
        if call.find(FLAVOR, {"name": item["name"]}):
            raise Refusal(409, f"A flavor of {item['name']} already exists.")


class ZoneProfiles(Offered):
    table, path = ZONE_PROFILE, "availabilityzoneprofiles"
    singular, plural = "availability_zone_profile", "availability_zone_profiles"
    required = ("name", "provider_name", "availability_zone_data")
    used_by = ZONE, "availability_zone_profile_id"


class Zones(Offered):
    table, path = ZONE, "availabilityzones"
    singular, plural = "availability_zone", "availability_zones"
    required = ("name", "availability_zone_profile_id")
    defaults: ClassVar = {"description": "", "enabled": True}
    used_by = BALANCER, "availability_zone"

    def creating(self, call: Call, item: Json) -> None:
        call.need(ZONE_PROFILE, item["availability_zone_profile_id"])
        item["id"] = item["name"]


@service.stand_in("octavia.flavor", FLAVOR)
def _foreign_flavor(call: Call, id: str, name: str) -> None:
    call.add(FLAVOR, {"id": id, "name": name, "enabled": True})


@service.route("GET", "/lbaas/quotas/{project}")
def _show_quota(call: Call, project: str) -> Json:
    own = call.get(QUOTA, project) or {}
    return {"quota": {name: own.get(name, -1) for name in _QUOTAS}}


@service.route("PUT", "/lbaas/quotas/{project}")
def _set_quota(call: Call, project: str) -> Json:
    own = call.get(QUOTA, project) or call.add(QUOTA, {"id": project})
    call.save(QUOTA, own | call.body("quota"))
    return _show_quota(call, project)


@service.route("DELETE", "/lbaas/quotas/{project}")
def _reset_quota(call: Call, project: str) -> None:
    call.remove(QUOTA, call.need(QUOTA, project)["id"])
