"""Keystone's objects, which differ in little but their fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from typing import ClassVar
from urllib.parse import quote

from hotplate.cloud.transport import Collection, Json, NoSuchService, NotFound
from hotplate.drivers.base import Casualty, Resource
from hotplate.drivers.keystone.roles import Memberships, Roles
from hotplate.drivers.lookup import KINDS
from hotplate.drivers.parts import Assembled
from hotplate.drivers.rest import Field, claims_of, without_nulls
from hotplate.language.values import Properties, Value

_DESCRIBED = {"description": Field(empty="")}
_IN_DOMAIN = {"domain": Field("domain_id", "keystone.domain")}


class _Keystone(Assembled):
    update_method = "PATCH"
    natural_key: ClassVar[tuple[str, ...]] = ("name",)


class _InDomain(_Keystone):
    """An object whose name is unique in its domain, which it can never leave."""

    fields: ClassVar = _DESCRIBED | _IN_DOMAIN
    natural_key = ("name", "domain_id")
    key_filters = ("domain_id",)
    unique = (("name", "domain"),)

    def objections(self, old: Properties, new: Properties) -> Mapping[str, str]:
        before, after = old.get("domain"), new.get("domain")
        if isinstance(after, str) and str(before).lower() != after.lower():
            return {"domain": "Keystone cannot move it to another domain"}
        return {}

    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        return {"domain_id", "parent_id", "is_domain"} | ({"name", "enabled"} - set(changed))


class Domain(_Keystone, type="OS::Keystone::Domain"):
    collection = KINDS["keystone.domain"].collection
    fields: ClassVar = _DESCRIBED
    unique = (("name",),)
    holds_data = True

    async def casualties(self, resource: Resource) -> Sequence[Casualty]:
        found = []
        for kind in ("project", "user", "group"):
            collection = KINDS[f"keystone.{kind}"].collection
            listed = await resource.host.cloud.search(collection, {"domain_id": resource.id})
            inside = (each for each in listed if each.get("domain_id") == resource.id)
            found += [Casualty(each["id"], f"{kind} {each['name']}") for each in inside]
        return found

    async def delete(self, resource: Resource) -> None:
        if resource.id is not None:
            with suppress(NotFound):
                path, body = self.collection.path_to(resource.id), {"domain": {"enabled": False}}
                await self.send(resource, "PATCH", path, body)
        await super().delete(resource)


class Project(_InDomain, type="OS::Keystone::Project"):
    collection = KINDS["keystone.project"].collection
    fields: ClassVar = {**_InDomain.fields, "parent": Field("parent_id", "keystone.project")}

    def compares(self, resource: Resource, name: str) -> bool:
        return name != "parent"  # it never changes, and is the domain where none is given

    async def delete(self, resource: Resource) -> None:
        """Neutron gives each project a security group, and never learns that the project went."""
        cloud, groups = resource.host.cloud, KINDS["neutron.security_group"].collection
        if resource.id is not None and await self.fetch(resource):
            with suppress(NoSuchService):
                own = {"project_id": resource.id, "name": "default"}
                for group in await cloud.search(groups, own):
                    if own.items() <= group.items():
                        await cloud.delete(groups.service, groups.path_to(group["id"]))
        await super().delete(resource)


class Group(_InDomain, type="OS::Keystone::Group"):
    collection = KINDS["keystone.group"].collection
    parts: ClassVar = {"roles": Roles("group")}


class User(_InDomain, type="OS::Keystone::User"):
    collection = KINDS["keystone.user"].collection
    fields: ClassVar = {
        **_InDomain.fields,
        "default_project": Field("default_project_id", "keystone.project"),
    }
    parts: ClassVar = {"groups": Memberships(), "roles": Roles("user")}

    async def update_body(
        self, resource: Resource, previous: Properties, changed: Set[str]
    ) -> Json:
        body = await super().update_body(resource, previous, changed)
        if body.get("password") is None:  # as in Heat, the user keeps the last one
            body.pop("password", None)
        return body


class Role(_Keystone, type="OS::Keystone::Role"):
    collection = KINDS["keystone.role"].collection
    fields: ClassVar = _IN_DOMAIN

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("role", properties.get("name") or None, properties.get("domain", "")))

    async def prepare(self, resource: Resource) -> None:
        resource.driver_data["domain"] = (await self.body(resource, ["domain"]))["domain_id"]
        await super().prepare(resource)

    async def _matching(self, resource: Resource) -> list[str]:
        """Keystone lists a domain's roles only when asked for that domain."""
        filters = without_nulls({"domain_id": resource.driver_data["domain"]})
        listed = await resource.host.cloud.search(self.collection, filters)
        return [role["id"] for role in listed if self._matches(resource, role)]


class Region(_Keystone, type="OS::Keystone::Region"):
    collection = KINDS["keystone.region"].collection
    fields: ClassVar = {
        **_DESCRIBED,
        "id": Field(compared=False),
        "parent_region": Field("parent_region_id", "keystone.region"),
    }
    generates_name = False
    natural_key = ("id",)
    unique = (("id",),)

    def predict_reference(self, properties: Properties) -> Value:
        id = properties.get("id") or None
        return quote(id) if isinstance(id, str) else id  # Heat's oddity: "a b" becomes "a%20b"

    async def create_body(self, resource: Resource) -> Json:
        id = self.predict_reference(resource.properties) or resource.idempotency_key.replace(
            "-", ""
        )
        return await super().create_body(resource) | {"id": id}


class Service(_Keystone, type="OS::Keystone::Service"):
    collection = KINDS["keystone.service"].collection
    fields: ClassVar = _DESCRIBED
    natural_key = ("name", "type")


class Endpoint(_Keystone, type="OS::Keystone::Endpoint"):
    collection = Collection("identity", "/endpoints", "endpoint", "endpoints")
    fields: ClassVar = {
        "region": Field("region_id", "keystone.region"),
        "service": Field("service_id", "keystone.service"),
    }
    natural_key = ("name", "service_id", "region_id", "interface", "url")
    key_filters = ("service_id",)
