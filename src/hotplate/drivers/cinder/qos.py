"""Limits on volumes: QoS specs, their ties to volume types, and a project's quota."""

from __future__ import annotations

from collections.abc import Set
from contextlib import suppress
from typing import ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Collection, Json, NotFound
from hotplate.drivers.base import Resource
from hotplate.drivers.cinder.volume_type import TYPES
from hotplate.drivers.compute import text_values
from hotplate.drivers.lookup import KINDS, resolve
from hotplate.drivers.parts import Assembled, Entries, Grants, GrantsOnly
from hotplate.drivers.project_quota import ProjectQuota
from hotplate.drivers.rest import claims_of
from hotplate.language.values import Properties, Value

QOS_SPECS = KINDS["cinder.qos_specs"].collection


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
