"""What Barbican's objects share: a URL for an id, and nothing that can be changed."""

from __future__ import annotations

from base64 import b64encode
from typing import ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Collection, Json
from hotplate.drivers.base import Resource
from hotplate.drivers.parts import Assembled
from hotplate.language.values import Value

SECRETS = Collection("key-manager", "/secrets", None, "secrets")
CONTAINERS = Collection("key-manager", "/containers", None, "containers")


def uuid_in(reference: str) -> str:
    """Only the end of a reference is used, so no call goes to a URL that a template gave."""
    return reference.rstrip("/").rpartition("/")[2]


def created(item: Json) -> str:
    return f"{item['created']}+00:00"


def references_in(container: Json) -> dict[str, str]:
    return {each.get("name", ""): each["secret_ref"] for each in container["secret_refs"]}


async def payload_of(cloud: Cloud, reference: str) -> bytes | None:
    secret = await cloud.fetch(SECRETS, uuid_in(reference))
    if not secret or "content_types" not in secret:
        return None
    accept = {"Accept": secret["content_types"]["default"]}
    path = SECRETS.path_to(uuid_in(reference), "payload")
    return bytes(await cloud.get(SECRETS.service, path, headers=accept))


def as_text(payload: bytes | None) -> str | None:
    """In base64, where it is not text."""
    try:
        return None if payload is None else payload.decode()
    except UnicodeDecodeError:
        return b64encode(payload or b"").decode()


class BarbicanDriver(Assembled):
    reference_field: ClassVar[str]
    natural_key = ("name",)

    def id_of(self, item: Json) -> str:
        return str(item[self.reference_field])

    def object_id(self, resource: Resource) -> str:
        return uuid_in(super().object_id(resource))

    def compares(self, resource: Resource, name: str) -> bool:
        return False

    async def create(self, resource: Resource) -> None:
        body = await self.create_body(resource)
        resource.id = self.id_of(await self.send(resource, "POST", self.collection.path, body))

    def attributes_of(self, resource: Resource, item: Json) -> dict[str, Value]:
        return {"status": item["status"], "show": self.shown(item)}

    def shown(self, item: Json) -> Json:
        """Heat's `show` is the table that Barbican's command line prints."""
        raise NotImplementedError
