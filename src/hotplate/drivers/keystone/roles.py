"""Role assignments and group memberships. Keystone addresses each by a path of its own."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace
from typing import ClassVar

from hotplate.catalog.relations import maps_in
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import NotFound, path_of
from hotplate.drivers.base import Resource
from hotplate.drivers.lookup import resolve
from hotplate.drivers.parts import Grants, GrantsOnly
from hotplate.drivers.rest import claims_of
from hotplate.language.values import Properties, Value


class _Paths(Grants):
    async def exists(self, cloud: Cloud, grant: str) -> bool:
        try:
            await cloud.request("identity", "HEAD", grant)
        except NotFound:
            return False
        return True

    async def give(self, cloud: Cloud, grant: str) -> None:
        await cloud.put("identity", grant)

    async def revoke(self, cloud: Cloud, grant: str) -> None:
        await cloud.delete("identity", grant)


class Memberships(_Paths):
    async def wanted(self, resource: Resource, name: str) -> list[str]:
        cloud, groups = resource.host.cloud, resource.properties.get(name) or ()
        ids = [await resolve(cloud, "keystone.group", group) for group in groups]
        return [path_of("groups", id, "users", resource.id) for id in ids]


@dataclass(frozen=True)
class Roles(_Paths):
    """The roles of the user or group that the property `actor` names, or else of the resource."""

    actor: str

    async def wanted(self, resource: Resource, name: str) -> list[str]:
        cloud, actor_id, paths = resource.host.cloud, resource.id, []
        if named := resource.properties.get(self.actor):
            actor_id = await resolve(cloud, f"keystone.{self.actor}", named)
        for entry in resource.properties.get(name) or ():
            scope = _scope(entry)
            scope_id = await resolve(cloud, f"keystone.{scope}", entry.get(scope, ""))
            role_id = await resolve(cloud, "keystone.role", entry["role"])
            paths.append(
                path_of(f"{scope}s", scope_id, f"{self.actor}s", actor_id, "roles", role_id)
            )
        return paths


def _scope(entry: Properties) -> str:
    return "project" if entry.get("project") else "domain"


class _RoleAssignment(GrantsOnly):
    name = "roles"
    grants: ClassVar[Roles]

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        actor = self.grants.actor, properties.get(self.grants.actor)
        entries = (entry for _, entry in maps_in(properties.get("roles")))
        return claims_of(*((*actor, each.get("role"), each.get(_scope(each))) for each in entries))

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        """Its other roles stay, since their holder may be at work."""
        given = resource.properties
        entries = given.get(self.name) or ()
        rest = [e for e in entries if self.claims(given | {self.name: [e]}).isdisjoint(claims)]
        kept = await self.grants.wanted(
            replace(resource, properties=given | {self.name: rest}), self.name
        )
        await self.grants.keep_only(resource, self.name, kept)
        await resource.host.save(resource)
        return True

    async def create(self, resource: Resource) -> None:
        resource.reference = resource.address.name  # Heat gives it no id
        await super().create(resource)


class UserRoleAssignment(_RoleAssignment, type="OS::Keystone::UserRoleAssignment"):
    grants = Roles("user")


class GroupRoleAssignment(_RoleAssignment, type="OS::Keystone::GroupRoleAssignment"):
    grants = Roles("group")
