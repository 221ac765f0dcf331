"""Volume types and their encryption."""

from __future__ import annotations

from collections.abc import Mapping, Set
from contextlib import suppress
from typing import ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Json, NotFound
from hotplate.drivers.base import Driver, Observation, Resource, ResourceError
from hotplate.drivers.lookup import KINDS, resolve
from hotplate.drivers.parts import Assembled, ExtraSpecs, Members
from hotplate.drivers.rest import Field, claims_of
from hotplate.language.values import Properties, Value

TYPES = KINDS["cinder.vtype"].collection
_ENCRYPTION_FIELDS = ("cipher", "control_location", "key_size", "provider")


class _Projects(Members):
    kind = "keystone.project"

    async def live(self, resource: Resource, item: Json) -> Json:
        if item["is_public"]:
            return {}
        path = TYPES.path_to(item["id"], "os-volume-type-access")
        listed = await resource.host.cloud.list(TYPES.service, path, "volume_type_access")
        return {access["project_id"]: True for access in listed}

    async def add(self, cloud: Cloud, id: str, member: str) -> None:
        body = {"addProjectAccess": {"project": member}}
        await cloud.post(TYPES.service, TYPES.path_to(id, "action"), body)

    async def drop(self, cloud: Cloud, id: str, key: str) -> None:
        body = {"removeProjectAccess": {"project": key}}
        await cloud.post(TYPES.service, TYPES.path_to(id, "action"), body)


class VolumeType(Assembled, type="OS::Cinder::VolumeType"):
    collection = TYPES
    fields: ClassVar = {"description": Field(empty="")}
    parts: ClassVar = {
        "metadata": ExtraSpecs(TYPES.service, TYPES.path, "extra_specs"),
        "projects": _Projects(),
    }
    natural_key = ("name",)
    unique = (("name",),)

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        if properties.get("is_public") is True and properties.get("projects"):
            return {"projects": "a public volume type has no access list; set is_public to false"}
        return {}

    async def create_body(self, resource: Resource) -> Json:
        body = await super().create_body(resource)
        body["os-volume-type-access:is_public"] = body.pop("is_public")
        return body


class EncryptedVolumeType(Driver, type="OS::Cinder::EncryptedVolumeType"):
    """Its id is the volume type's. The handle `type` is set once that was seen to have none."""

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("encryption", properties["volume_type"]))

    async def find(self, resource: Resource) -> str | None:
        type_id: str | None = resource.driver_data.get("type")
        return type_id if type_id and await _encryption(resource.host.cloud, type_id) else None

    async def create(self, resource: Resource) -> None:
        cloud = resource.host.cloud
        type_id = await resolve(cloud, "cinder.vtype", resource.properties["volume_type"])
        if await _encryption(cloud, type_id):
            raise ResourceError(f"Volume type {type_id} is encrypted already")
        resource.driver_data["type"] = type_id
        await resource.host.save(resource)
        await cloud.post(TYPES.service, TYPES.path_to(type_id, "encryption"), _body(resource))
        resource.id = type_id

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        if changed:
            await resource.host.cloud.put(TYPES.service, _path(resource), _body(resource))

    async def delete(self, resource: Resource) -> None:
        if resource.id is not None:
            await resource.host.cloud.delete(TYPES.service, _path(resource))

    async def observe(self, resource: Resource) -> Observation | None:
        live = await _encryption(resource.host.cloud, str(resource.id))
        if live is None:
            return None
        wanted = _body(resource)["encryption"]
        return Observation(
            drift={name: live[name] for name in wanted if live[name] != wanted[name]}
        )

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        return {"show": await _encryption(resource.host.cloud, str(resource.id))}


def _path(resource: Resource) -> str:
    return TYPES.path_to(str(resource.id), "encryption", "provider")


def _body(resource: Resource) -> Json:
    return {"encryption": {name: resource.properties.get(name) for name in _ENCRYPTION_FIELDS}}


async def _encryption(cloud: Cloud, type_id: str) -> Json | None:
    with suppress(NotFound):
        return dict(await cloud.get(TYPES.service, TYPES.path_to(type_id, "encryption"))) or None
    return None
