"""OS::Glance::WebImage. Glance fetches the location; hotplate never does."""

from __future__ import annotations

from collections.abc import Iterable, Set
from contextlib import suppress
from typing import Any, ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.deadlines import Stalled
from hotplate.cloud.transport import CloudError, Forbidden, Json
from hotplate.drivers.base import Loss, Resource, ResourceError
from hotplate.drivers.compute import text_values
from hotplate.drivers.lookup import KINDS
from hotplate.drivers.parts import Assembled, Members
from hotplate.drivers.rest import APART, Field, agrees
from hotplate.drivers.retry import retry_after_lost_reply
from hotplate.language.values import Properties, Value

IMAGES = KINDS["glance.image"].collection
_SETTLES_UNTIL_IMPORT = 3  # times the cloud's `settle_seconds`
_PATCH = {"Content-Type": "application/openstack-images-v2.1-json-patch"}


class _Members(Members):
    async def live(self, resource: Resource, item: Json) -> Json:
        if item["visibility"] != "shared":
            return {}
        path = IMAGES.path_to(item["id"], "members")
        listed = await resource.host.cloud.list("image", path, "members")
        return {member["member_id"]: True for member in listed}

    async def add(self, cloud: Cloud, id: str, member: str) -> None:
        await cloud.post("image", IMAGES.path_to(id, "members"), {"member": member})

    async def drop(self, cloud: Cloud, id: str, key: str) -> None:
        await cloud.delete("image", IMAGES.path_to(id, "members", key))


class _Activity:
    async def converge(self, resource: Resource, name: str, item: Json) -> None:
        if await self.drift(resource, name, item) is not None:
            action = "reactivate" if resource.properties[name] else "deactivate"
            path = IMAGES.path_to(item["id"], "actions", action)
            await resource.host.cloud.post("image", path, idempotent=True)

    async def drift(self, resource: Resource, name: str, item: Json) -> Value:
        active = item["status"] != "deactivated"
        return None if active == resource.properties[name] else active


class WebImage(Assembled, type="OS::Glance::WebImage"):
    """The id comes from the token unless it is given, so nothing else needs to hold that."""

    collection = IMAGES
    fields: ClassVar = {"extra_properties": APART, "location": APART, "tags": Field(empty=[])}
    parts: ClassVar = {"members": _Members(), "active": _Activity()}
    holds_data = True
    generates_name = False
    natural_key = key_filters = ("id",)
    unique = (("id",),)
    ready = frozenset({"active", "deactivated"})

    def loss(self, properties: Properties) -> Loss:
        return Loss.LOCAL

    def predict_reference(self, properties: Properties) -> Value:
        return properties.get("id") or None

    async def body(self, resource: Resource, names: Iterable[str]) -> Json:
        names = list(names)
        extra = resource.properties["extra_properties"] if "extra_properties" in names else None
        return text_values(extra) | await super().body(resource, names)

    async def create_body(self, resource: Resource) -> Json:
        id = resource.properties.get("id") or resource.idempotency_key
        return await super().create_body(resource) | {"id": id}

    @retry_after_lost_reply
    async def complete(self, resource: Resource) -> None:
        image = await self.fetch(resource)
        # Glance names the task at once, and changes the status only when the task begins.
        if image and image["status"] == "queued" and not _is_importing(image):
            method = {"name": "web-download", "uri": resource.properties["location"]}
            await self.send(
                resource, "POST", IMAGES.path_to(image["id"], "import"), {"method": method}
            )
        await super().complete(resource)

    def has_failed(self, item: Json) -> bool:
        gave_up = item["status"] == "queued" and not _is_importing(item)
        return gave_up or item["status"] in ("killed", "deleted", "pending_delete")

    def failure(self, item: Json) -> str:
        return f"Glance could not import the image from its location: it is {item['status']}"

    async def _watch(self, resource: Resource) -> Json | None:
        image = await super()._watch(resource)
        if image is None or image["status"] != "queued" or "os_glance_failed_import" in image:
            return image
        # Before Ussuri, an import that has yet to begin looks like one that has failed.
        cloud = resource.host.cloud
        with suppress(Stalled):
            patience = cloud.transport.settle_seconds * _SETTLES_UNTIL_IMPORT
            await cloud.watch(
                IMAGES,
                image["id"],
                lambda now: now["status"] != "queued",
                "to be imported",
                patience,
            )
        return await super()._watch(resource)

    async def reason(self, resource: Resource) -> str:
        with suppress(CloudError):  # an image lists its tasks since Wallaby
            path = IMAGES.path_to(self.object_id(resource), "tasks")
            tasks = await resource.host.cloud.list("image", path, "tasks")
            for task in sorted(tasks, key=lambda task: task["created_at"])[-1:]:
                return f". Glance said: {task['message']}" if task["message"] else ""
        return ""

    async def update_body(
        self, resource: Resource, previous: Properties, changed: Set[str]
    ) -> Json:
        dropped = previous.get("extra_properties", {}) if "extra_properties" in changed else {}
        body = dict.fromkeys(dropped) | await super().update_body(resource, previous, changed)
        if "owner" in body and body["owner"] is None:
            body["owner"] = resource.stack.project_id
        return body

    async def write(self, resource: Resource, body: Json) -> None:
        image = await self.fetch(resource)
        if image is None:
            raise self.vanished(resource)
        if steps := [
            _step(key, value) for key, value in body.items() if value is not None or key in image
        ]:
            await resource.host.cloud.patch(
                "image", IMAGES.path_to(image["id"]), steps, headers=_PATCH
            )

    async def delete(self, resource: Resource) -> None:
        try:
            await super().delete(resource)
        except Forbidden:
            if (await self.fetch(resource) or {}).get("protected"):
                raise ResourceError(
                    f"Image {resource.id} is protected",
                    "Lift that with `openstack image set --unprotected`, and try again.",
                ) from None
            raise

    async def drift(self, resource: Resource, item: Json) -> dict[str, Value]:
        absent = dict.fromkeys(resource.properties.keys() - self.fields.keys())
        drift = await super().drift(resource, absent | item)
        wanted = text_values(resource.properties["extra_properties"])
        if not agrees(wanted, item):
            drift["extra_properties"] = {key: item[key] for key in wanted if key in item}
        return drift


def _is_importing(image: Json) -> bool:
    return bool(image.get("os_glance_import_task") or image.get("os_glance_importing_to_stores"))


def _step(key: str, value: Any) -> Json:
    path = "/" + key.replace("~", "~0").replace("/", "~1")
    return (
        {"op": "remove", "path": path}
        if value is None
        else {"op": "add", "path": path, "value": value}
    )
