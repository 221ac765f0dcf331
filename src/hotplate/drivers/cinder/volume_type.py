"""What an administrator offers in Cinder: volume types, their encryption and QoS, and quotas."""

from __future__ import annotations

from collections.abc import Mapping, Set
from contextlib import suppress
from typing import ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Collection, Json, NotFound
from hotplate.drivers.base import Driver, Observation, Resource, ResourceError
from hotplate.drivers.compute import text_values
from hotplate.drivers.lookup import KINDS, resolve
from hotplate.drivers.parts import Assembled, Entries, ExtraSpecs, Grants, GrantsOnly, Members
from hotplate.drivers.project_quota import ProjectQuota
from hotplate.drivers.rest import Field, claims_of
from hotplate.language.values import Properties, Value

TYPES = KINDS["cinder.vtype"].collection
_ENCRYPTION_FIELDS = ("cipher", "control_location", "key_size", "provider")
QOS_SPECS = KINDS["cinder.qos_specs"].collection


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
    """A volume type's encryption, whose id is the volume type's.

    `driver_data["type"]` is set once that type was seen to have no encryption.
    """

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


class _Specs(Entries):
    """`consumer` is written like any other spec, and always there."""

    async def wanted(self, resource: Resource, name: str) -> Json:
        return {"consumer": "back-end"} | await super().wanted(resource, name)

    async def live(self, resource: Resource, item: Json) -> Json:
        return {"consumer": item["consumer"], **item["specs"]}

    async def put(self, cloud: Cloud, id: str, entries: Json) -> None:
        await cloud.put(QOS_SPECS.service, QOS_SPECS.path_to(id), QOS_SPECS.wrap(entries))

    async def drop(self, cloud: Cloud, id: str, key: str) -> None:
        path = QOS_SPECS.path_to(id, "delete_keys")
        await cloud.put(QOS_SPECS.service, path, {"keys": [key]}, idempotent=False)


class QoSSpecs(Assembled, type="OS::Cinder::QoSSpecs"):
    collection = QOS_SPECS
    parts: ClassVar = {"specs": _Specs()}
    natural_key = ("name",)
    unique = (("name",),)

    async def create_body(self, resource: Resource) -> Json:
        return text_values(resource.properties["specs"]) | await super().create_body(resource)

    async def delete(self, resource: Resource) -> None:
        if resource.id is not None:
            path = QOS_SPECS.path_to(resource.id)
            await resource.host.cloud.delete(QOS_SPECS.service, path, params={"force": True})


class _Associations(Grants):
    """Each is the ids of the specs and of a volume type, with a space between."""

    async def wanted(self, resource: Resource, name: str) -> list[str]:
        cloud, given = resource.host.cloud, resource.properties
        specs_id = await resolve(cloud, "cinder.qos_specs", given["qos_specs"])
        return [f"{specs_id} {await resolve(cloud, 'cinder.vtype', kind)}" for kind in given[name]]

    async def exists(self, cloud: Cloud, grant: str) -> bool:
        specs_id, type_id = grant.split()
        return (await cloud.fetch(TYPES, type_id) or {}).get("qos_specs_id") == specs_id

    async def give(self, cloud: Cloud, grant: str) -> None:
        await self._ask(cloud, "associate", grant)

    async def revoke(self, cloud: Cloud, grant: str) -> None:
        with suppress(NotFound):
            await self._ask(cloud, "disassociate", grant)

    async def _ask(self, cloud: Cloud, change: str, grant: str) -> None:
        specs_id, type_id = grant.split()
        path = QOS_SPECS.path_to(specs_id, change)
        await cloud.get(QOS_SPECS.service, path, params={"vol_type_id": type_id})  # a GET, indeed


class QoSAssociation(GrantsOnly, type="OS::Cinder::QoSAssociation"):
    name = "volume_types"
    grants = _Associations()

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        kinds = properties["volume_types"] if isinstance(properties["volume_types"], list) else ()
        return claims_of(*(("QoS of a volume type", kind) for kind in kinds))


class Quota(ProjectQuota, type="OS::Cinder::Quota"):
    collection = Collection("block-storage", "/os-quota-sets", "quota_set", None)
