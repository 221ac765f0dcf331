"""Shares, which are file systems that many servers mount."""

from __future__ import annotations

from collections.abc import Mapping, Set
from typing import ClassVar

from hotplate.catalog import ResourceType
from hotplate.cloud.transport import Json, NotFound
from hotplate.drivers.base import Effect, Loss, Observation, Resource, ResourceError
from hotplate.drivers.compute import text_values
from hotplate.drivers.lookup import MANILA
from hotplate.drivers.manila.access import SHARES, AccessRules, act
from hotplate.drivers.manila.common import ManilaDriver
from hotplate.drivers.rest import Field
from hotplate.drivers.retry import retry_after_lost_reply
from hotplate.language.values import Properties, Value

_RENAMED_IN_UPDATES = {"name": "display_name", "description": "display_description"}
_GOING = ("deleting", "deferred_deleting", "error_deleting", "error_deferred_deleting")
_WHY = "`openstack share message list` may say why"


class Share(ManilaDriver, type="OS::Manila::Share"):
    """A share. It holds stored data, so it grows in place where Heat would replace it."""

    collection = SHARES
    fields: ClassVar = {
        "metadata": Field(convert=text_values),
        "share_network": Field("share_network_id", "manila.share_network", compared=False),
        "share_protocol": Field("share_proto", compared=False),
        "share_type": Field(lookup="manila.share_type", compared=False),
        "size": Field(compared=False),
        "snapshot": Field("snapshot_id", "manila.share_snapshot", compared=False),
    }
    parts: ClassVar = {"access_rules": AccessRules()}
    fixed_attributes = frozenset({"created_at", "export_locations", "project_id"})
    filled_in_later = frozenset({"export_locations"})
    holds_data = True
    # A resize that failed has left the share in use as it was.
    ready = frozenset(
        {"available", "extending_error", "shrinking_error", "shrinking_possible_data_loss_error"}
    )

    def loss(self, properties: Properties) -> Loss:
        return Loss.STORED

    def effect(self, kind: ResourceType, name: str, old: Properties, new: Properties) -> Effect:
        return Effect.UPDATE if name == "size" else super().effect(kind, name, old, new)

    def objections(self, old: Properties, new: Properties) -> Mapping[str, str]:
        before, after = old.get("size"), new.get("size")
        if isinstance(before, int) and isinstance(after, int) and after < before:
            return {"size": "hotplate does not shrink a share"}
        return {}

    def has_failed(self, item: Json) -> bool:
        return str(item["status"]).startswith("error")

    def failure(self, item: Json) -> str:
        return f"Went to status {item['status']}; {_WHY}"

    # Update.

    async def update_body(
        self, resource: Resource, previous: Properties, changed: Set[str]
    ) -> Json:
        body = await super().update_body(resource, previous, changed - {"metadata", "size"})
        return {_RENAMED_IN_UPDATES.get(name, name): value for name, value in body.items()}

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        if "size" in changed:
            await self._extend(resource)
        if "metadata" in changed:
            path = SHARES.path_to(self.object_id(resource), "metadata")
            metadata = text_values(resource.properties.get("metadata"))
            await self.send(resource, "PUT", path, {"metadata": metadata})
        await super().update(resource, previous, changed)

    @retry_after_lost_reply
    async def _extend(self, resource: Resource) -> None:
        size, share = resource.properties["size"], await self.wait_until_ready(resource)
        if size < share["size"]:
            raise ResourceError(
                "hotplate does not shrink a share", f"Set its size to {share['size']} or more."
            )
        if size > share["size"]:
            await act(resource, "extend", {"new_size": size})
            share = await self.wait_until_ready(resource)
        if share["size"] != size:
            raise ResourceError(f"The share did not grow, and is {share['status']}; {_WHY}")

    # Delete.

    @retry_after_lost_reply
    async def delete(self, resource: Resource) -> None:
        """Manila refuses to delete a share that is busy, even with being deleted."""
        if resource.id is None:
            return
        cloud, path = resource.host.cloud, SHARES.path_to(resource.id)
        cloud.known_ids.discard((SHARES.path, resource.id))
        if await cloud.watch(SHARES, resource.id, self._is_at_rest) is None:
            return
        await cloud.delete(MANILA, path, microversion=SHARES.microversion, idempotent=False)
        if left := await cloud.watch_gone(SHARES, resource.id, self.has_failed):
            raise ResourceError(self.failure(left))

    def _is_at_rest(self, item: Json) -> bool:
        return self.is_ready(item) or self.has_failed(item) or item["status"] == "inactive"

    async def is_intact(self, resource: Resource) -> bool:
        share = await self.fetch(resource)
        return share is not None and share["status"] not in _GOING

    # Read.

    def attributes_of(self, resource: Resource, item: Json) -> dict[str, Value]:
        # As in Heat, they are text, so a null reads "None". Only administrators are told some.
        told = {name: str(item[name]) for name in resource.type.attributes if name in item}
        return dict.fromkeys(resource.type.attributes) | told | {"show": item}

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        found = dict(await super().read(resource, names))
        if found and "export_locations" in names:
            found["export_locations"] = await self._export_locations(resource)
        else:
            found.pop("export_locations", None)
        return found

    async def _export_locations(self, resource: Resource) -> list[str] | None:
        path = SHARES.path_to(self.object_id(resource), "export_locations")
        try:
            body = await resource.host.cloud.get(MANILA, path, microversion=SHARES.microversion)
        except NotFound:
            return None
        return [each["path"] for each in body["export_locations"]]

    async def observe(self, resource: Resource) -> Observation | None:
        """An operator can bring a share in `error` back with its data, so it is not replaced."""
        seen = await super().observe(resource)
        if seen is None or seen.healthy or seen.status in _GOING:
            return seen
        return seen._replace(recovers=bool(await self._export_locations(resource)))

    async def drift(self, resource: Resource, item: Json) -> Json:
        if self.has_failed(item):  # it may not say what its rules are
            return {}
        return await super().drift(resource, item)
