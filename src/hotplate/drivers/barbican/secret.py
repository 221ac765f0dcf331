"""OS::Barbican::Secret."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping, Set

from hotplate.cloud.transport import Json
from hotplate.drivers.barbican.common import SECRETS, BarbicanDriver, as_text, created, payload_of
from hotplate.drivers.base import Loss, Resource
from hotplate.language.values import Properties, Value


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
