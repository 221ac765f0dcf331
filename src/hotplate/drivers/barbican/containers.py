"""Barbican's containers: named references to secrets."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import ClassVar

from hotplate.cloud.transport import Json
from hotplate.drivers.barbican.common import (
    CONTAINERS,
    BarbicanDriver,
    created,
    references_in,
    uuid_in,
)
from hotplate.drivers.base import Resource
from hotplate.language.values import Properties, Value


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
