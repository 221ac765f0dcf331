"""Flavors and quotas: what an administrator offers to the users of Nova."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Collection, Forbidden, Json
from hotplate.drivers.base import Resource
from hotplate.drivers.lookup import KINDS
from hotplate.drivers.parts import Assembled, ExtraSpecs, Members
from hotplate.drivers.project_quota import ProjectQuota
from hotplate.drivers.rest import Field
from hotplate.language.values import Properties, Value

FLAVORS = KINDS["nova.flavor"].collection
_PUBLIC = "os-flavor-access:is_public"


class _Tenants(Members):
    kind = "keystone.project"

    async def wanted(self, resource: Resource, name: str) -> Json:
        if resource.properties["is_public"]:
            return {}
        return await super().wanted(resource, name) or {resource.stack.project_id: True}

    async def live(self, resource: Resource, item: Json) -> Json:
        if item[_PUBLIC]:
            return {}
        path = FLAVORS.path_to(item["id"], "os-flavor-access")
        listed = await resource.host.cloud.list("compute", path, "flavor_access")
        return {access["tenant_id"]: True for access in listed}

    async def add(self, cloud: Cloud, id: str, member: str) -> None:
        body = {"addTenantAccess": {"tenant": member}}
        await cloud.post("compute", FLAVORS.path_to(id, "action"), body)

    async def drop(self, cloud: Cloud, id: str, key: str) -> None:
        body = {"removeTenantAccess": {"tenant": key}}
        await cloud.post("compute", FLAVORS.path_to(id, "action"), body)


def _given_id(flavorid: Value) -> Value:
    return None if flavorid in ("", "auto") else flavorid


class Flavor(Assembled, type="OS::Nova::Flavor"):
    collection = FLAVORS
    fields: ClassVar = {
        "ephemeral": Field("OS-FLV-EXT-DATA:ephemeral"),
        "flavorid": Field("id", convert=_given_id, compared=False),
        "is_public": Field(_PUBLIC),
    }
    parts: ClassVar = {
        "extra_specs": ExtraSpecs("compute", FLAVORS.path, "os-extra_specs"),
        "tenants": _Tenants(),
    }
    attribute_fields: ClassVar = {"is_public": _PUBLIC}
    fixed_attributes = frozenset({"is_public"})
    natural_key = ("name",)
    unique = (("name",), ("flavorid",))

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        if properties.get("is_public") is True and properties.get("tenants"):
            return {"tenants": "a public flavor has no access list; set is_public to false"}
        return {}

    def predict_reference(self, properties: Properties) -> Value:
        return _given_id(properties.get("flavorid"))

    async def fetch(self, resource: Resource) -> Json | None:
        item = await super().fetch(resource)
        if item and "extra_specs" not in item:  # before Rocky, or where a policy hides them
            with suppress(Forbidden):
                path = FLAVORS.path_to(item["id"], "os-extra_specs")
                item |= await resource.host.cloud.get("compute", path)
        return item and item | {"swap": item["swap"] or 0}  # none is "" before version 2.75


class Quota(ProjectQuota, type="OS::Nova::Quota"):
    # At the first microversion, which alone takes all of Heat's limits.
    collection = Collection("compute", "/os-quota-sets", "quota_set", None)
