"""Barbican's secrets, orders and containers. Each has a URL for an id, and cannot be changed."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping, Set
from datetime import datetime
from typing import ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Collection, Json
from hotplate.drivers.base import Loss, Resource
from hotplate.drivers.parts import Assembled
from hotplate.language.values import Properties, Value

SECRETS = Collection("key-manager", "/secrets", None, "secrets")
CONTAINERS = Collection("key-manager", "/containers", None, "containers")
_FOR_CERTIFICATES = (
    "ca_id",
    "profile",
    "request_data",
    "request_type",
    "source_container_ref",
    "subject_dn",
)
_KEYS = {"public_key", "private_key"}


def uuid_in(reference: str) -> str:
    """The UUID that ends a reference. With only that, no call goes to a template's URL."""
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
    """The payload as text, or in base64 where it is not text."""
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
        """The attribute `show`, which in Heat is the table that Barbican's client prints."""
        raise NotImplementedError


class Secret(BarbicanDriver, type="OS::Barbican::Secret"):
    collection = SECRETS
    reference_field = "secret_ref"
    holds_data = True
    secret_attributes = frozenset({"decrypted_payload"})

    def loss(self, properties: Properties) -> Loss:
        return Loss.LOCAL if properties.get("payload") else Loss.STORED

    async def create_body(self, resource: Resource) -> Json:
        body = {key: value for key, value in (await super().create_body(resource)).items() if value}
        return {"payload_content_type": "text/plain"} | body if "payload" in body else body

    async def is_intact(self, resource: Resource) -> bool:
        return await self.fetch(resource) is not None

    async def find(self, resource: Resource) -> str | None:
        """Secrets often share a name, so the payload tells them apart where it is at hand."""
        given = "".join(resource.properties.get("payload", "").split())
        for reference in await self.candidates(resource):
            if not given or resource.driver_data["token_in"] == "name":
                return reference
            stored = await payload_of(resource.host.cloud, reference) or b""
            if given.encode() in (b"".join(stored.split()), b64encode(stored)):
                return reference
        return None

    def shown(self, item: Json) -> Json:
        labels = (
            "name",
            "status",
            "content_types",
            "algorithm",
            "bit_length",
            "secret_type",
            "mode",
        )
        return {key.replace("_", " ").capitalize(): item.get(key) for key in labels} | {
            "Secret href": item["secret_ref"],
            "Created": created(item),
            "Expiration": item["expiration"] and f"{item['expiration']}+00:00",
        }

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        attributes = dict(await super().read(resource, names))
        if "decrypted_payload" in names:
            payload = await payload_of(resource.host.cloud, str(resource.id))
            attributes["decrypted_payload"] = as_text(payload)
        return attributes


class Order(BarbicanDriver, type="OS::Barbican::Order"):
    """A key, or a pair of them, that Barbican generates."""

    collection = Collection("key-manager", "/orders", None, "orders")
    reference_field = "order_ref"
    holds_data = True
    secret_attributes = frozenset({"private_key"})
    ready = frozenset({"ACTIVE"})

    def loss(self, properties: Properties) -> Loss:
        return Loss.STORED

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        names = [name for name in _FOR_CERTIFICATES if properties.get(name)]
        names += ["type"] if properties["type"] == "certificate" else []
        return dict.fromkeys(names, "Barbican no longer takes orders for certificates")

    async def create_body(self, resource: Resource) -> Json:
        meta = await super().create_body(resource)
        if "pass_phrase" in meta:
            meta["passphrase"] = meta.pop("pass_phrase")
        return {"type": meta.pop("type"), "meta": meta}

    def key_of(self, resource: Resource, fields: Json) -> object:
        return fields["type"], [fields["meta"].get(key) for key in ("name", "bit_length", "mode")]

    async def _watch(self, resource: Resource) -> Json | None:
        """Listed orders have no `id`, so they cannot share a poll."""

        async def outcome() -> Json | None:
            order = await self.fetch(resource) or {}
            return None if order.get("status") == "PENDING" else order

        what = f"order {self.object_id(resource)} to leave status PENDING"
        return await resource.host.cloud.wait(outcome, what) or None

    def failure(self, item: Json) -> str:
        return f"The order failed: {item.get('error_status_code')} - {item.get('error_reason')}"

    async def delete(self, resource: Resource) -> None:
        """Delete what the order made, which Barbican would leave, and then the order."""
        cloud = resource.host.cloud
        order = await self._watch(resource) if resource.id else None
        if order is None:
            return
        container = await self._container(resource, order)
        for reference in [order.get("secret_ref"), *references_in(container).values()]:
            if reference:
                await cloud.delete(SECRETS.service, SECRETS.path_to(uuid_in(reference)))
        if reference := order.get("container_ref"):
            await cloud.delete(CONTAINERS.service, CONTAINERS.path_to(uuid_in(reference)))
        await super().delete(resource)

    async def _container(self, resource: Resource, order: Json) -> Json:
        reference = order.get("container_ref")
        found = reference and await resource.host.cloud.fetch(CONTAINERS, uuid_in(reference))
        return found or {"secret_refs": []}

    def attributes_of(self, resource: Resource, item: Json) -> dict[str, Value]:
        references = {key: item.get(key) for key in ("order_ref", "secret_ref", "container_ref")}
        return super().attributes_of(resource, item) | references

    def shown(self, item: Json) -> Json:
        return {
            "Order href": item["order_ref"],
            "Type": item["type"].capitalize(),
            "Container href": item.get("container_ref", "N/A"),
            "Secret href": item.get("secret_ref", "N/A"),
            "Created": created(item),
            "Status": item["status"],
            "Error code": item.get("error_status_code"),
            "Error message": item.get("error_reason"),
        }

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        attributes = dict(await super().read(resource, names))
        if wanted := _KEYS & set(names):
            references = references_in(await self._container(resource, attributes))
            for name in wanted & references.keys():
                attributes[name] = as_text(await payload_of(resource.host.cloud, references[name]))
        return attributes


class _Container(BarbicanDriver):
    collection = CONTAINERS
    reference_field = "container_ref"
    kind: ClassVar[str]
    slots: ClassVar[Mapping[str, str]] = {}  # each secret's name, and its label in `show`

    def references(self, properties: Properties) -> dict[str, str]:
        given = {slot: properties.get(f"{slot}_ref") for slot in self.slots}
        return {slot: reference for slot, reference in given.items() if reference}

    async def create_body(self, resource: Resource) -> Json:
        named = self.references(resource.properties).items()
        secrets = [{"name": name, "secret_ref": reference} for name, reference in named]
        return await self.body(resource, ["name"]) | {"type": self.kind, "secret_refs": secrets}

    def key_of(self, resource: Resource, fields: Json) -> object:
        secrets = sorted((name, uuid_in(each)) for name, each in references_in(fields).items())
        return fields["name"], fields["type"], secrets

    def attributes_of(self, resource: Resource, item: Json) -> dict[str, Value]:
        return super().attributes_of(resource, item) | {
            "container_ref": item["container_ref"],
            "secret_refs": references_in(item),
            "consumers": item.get("consumers", []),
        }

    def shown(self, item: Json) -> Json:
        references = references_in(item)
        return {label: references.get(slot) for slot, label in self.slots.items()} | {
            "Container href": item["container_ref"],
            "Name": item["name"],
            "Created": f"{datetime.fromisoformat(item['created']):%Y-%m-%dT%H:%M:%S.%f}",
            "Status": item["status"],
            "Type": item["type"],
            "Consumers": "\n".join(map(str, item.get("consumers", ()))) or None,
        }


class GenericContainer(_Container, type="OS::Barbican::GenericContainer"):
    kind = "generic"

    def references(self, properties: Properties) -> dict[str, str]:
        return {secret["name"]: secret["ref"] for secret in properties.get("secrets", ())}

    def shown(self, item: Json) -> Json:
        lines = (f"{name}={reference}" for name, reference in references_in(item).items())
        # Heat writes the time of this kind, and of no other container, with its zone.
        return super().shown(item) | {"Secrets": "\n".join(lines) or None, "Created": created(item)}


_PRIVATE_KEY = {"private_key": "Private Key", "private_key_passphrase": "PK Passphrase"}


class RSAContainer(_Container, type="OS::Barbican::RSAContainer"):
    kind = "rsa"
    slots: ClassVar = {"public_key": "Public Key", **_PRIVATE_KEY}


class CertificateContainer(_Container, type="OS::Barbican::CertificateContainer"):
    kind = "certificate"
    slots: ClassVar = {
        "certificate": "Certificate",
        "intermediates": "Intermediates",
        **_PRIVATE_KEY,
    }
