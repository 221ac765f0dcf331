"""OS::Barbican::Order: a key, or a pair of them, that Barbican generates."""

from __future__ import annotations

from collections.abc import Mapping, Set

from hotplate.cloud.transport import Collection, Json
from hotplate.drivers.barbican.common import (
    CONTAINERS,
    SECRETS,
    BarbicanDriver,
    as_text,
    created,
    payload_of,
    references_in,
    uuid_in,
)
from hotplate.drivers.base import Loss, Resource
from hotplate.language.values import Properties, Value

_FOR_CERTIFICATES = (
    "ca_id",
    "profile",
    "request_data",
    "request_type",
    "source_container_ref",
    "subject_dn",
)
_KEYS = {"public_key", "private_key"}


class Order(BarbicanDriver, type="OS::Barbican::Order"):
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

        return await resource.host.cloud.wait(outcome) or None

    def failure(self, item: Json) -> str:
        return f"The order failed: {item.get('error_status_code')} - {item.get('error_reason')}"

    async def delete(self, resource: Resource) -> None:
        """Barbican leaves what an order made, so that goes first."""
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
