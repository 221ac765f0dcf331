"""OS::Cinder::Volume."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from typing import Any, ClassVar

from hotplate.catalog import ResourceType
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import BadRequest, Json
from hotplate.drivers import compute
from hotplate.drivers.base import Effect, Loss, Observation, Resource, ResourceError
from hotplate.drivers.blockers import naming_blockers
from hotplate.drivers.cinder import backups
from hotplate.drivers.compute import VOLUMES, resting_volume, text_values, unsaved
from hotplate.drivers.lookup import look_up, resolve
from hotplate.drivers.reasons import cinders_reason
from hotplate.drivers.rest import APART, Field, RestDriver, marker
from hotplate.drivers.retry import retry_after_lost_reply
from hotplate.language.values import Properties, Value

_SHOWN_MICROVERSION = "3.71"  # the one at which Heat reads `show`
CINDERS_OWN_METADATA = ("readonly", "attached_mode", "src_backup_id")
_BEYOND_USE = ("error", "error_deleting", "deleting")
_CAN_DETACH = ("ACTIVE", "PAUSED", "SHUTOFF", "VERIFY_RESIZE", "SHELVED", "SHELVED_OFFLOADED")
_SHRINKING = "Shrinking volume is not supported"

# The properties whose update in place can change each attribute.
_SOURCES: Mapping[str, Set[str]] = {
    "availability_zone": set(),
    "created_at": set(),
    "snapshot_id": set(),
    "source_volid": set(),
    "size": {"size"},
    "display_name": {"name"},
    "display_description": {"description"},
    "metadata": {"metadata", "read_only", "backup_id"},
    "metadata_values": {"metadata", "read_only", "backup_id"},
    "bootable": {"backup_id"},
    "volume_type": {"volume_type"},
    "encrypted": {"volume_type"},
    "multiattach": {"volume_type"},
}


class Volume(RestDriver, type="OS::Cinder::Volume"):
    """A volume. It grows and changes its type in place, and a snapshot saves it as a backup."""

    collection = VOLUMES
    fields: ClassVar = {
        "availability_zone": Field(convert=lambda zone: zone or None, compared=False),
        "backup_id": Field(lookup="cinder.backup", compared=False),
        "image": Field("imageRef", lookup="glance.image", compared=False),
        "metadata": Field(convert=text_values, compared=False),
        "snapshot_id": Field(lookup="cinder.snapshot", compared=False),
        "source_volid": Field(lookup="cinder.volume", compared=False),
        "volume_type": Field(lookup="cinder.vtype", compared=False),
        "multiattach": APART,
        "read_only": APART,
        "scheduler_hints": APART,
    }
    holds_data = True
    takes_snapshots = True
    filters_by_description = False
    ready = frozenset({"available", "in-use"})

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        if properties.get("multiattach") is True:
            return {"multiattach": "Cinder takes this only from the volume_type"}
        return {}

    def effect(self, kind: ResourceType, name: str, old: Properties, new: Properties) -> Effect:
        if name == "backup_id" and new.get(name):
            return Effect.REBUILD
        return super().effect(kind, name, old, new)

    def loss(self, properties: Properties) -> Loss:
        return Loss.STORED

    def objections(self, old: Properties, new: Properties) -> Mapping[str, str]:
        before, after = old.get("size"), new.get("size")
        if isinstance(before, int) and isinstance(after, int) and after < before:
            return {"size": "a volume cannot shrink"}
        return {}

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        known = {"display_name": properties["name"]} if properties.get("name") else {}
        size = properties.get("size")
        return known | ({"size": str(size)} if isinstance(size, int) else {})

    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        return {name for name, sources in _SOURCES.items() if not sources & changed}

    def usage(self, properties: Properties) -> Mapping[str, Value]:
        return {"volume.volumes": 1, "volume.gigabytes": properties.get("size") or 0}

    # Create.

    async def create_body(self, resource: Resource) -> Json:
        body = await super().create_body(resource)
        if "backup_id" in body:  # it wins over the other sources, which a restore leaves in place
            for other in ("imageRef", "snapshot_id", "source_volid"):
                body.pop(other, None)
        return body

    async def create(self, resource: Resource) -> None:
        fields = await self.create_body(resource)
        if resource.driver_data["token_in"] != "name":
            fields["description"] = marker(resource)
        body = VOLUMES.wrap(fields)
        if hints := resource.properties.get("scheduler_hints"):
            body["OS-SCH-HNT:scheduler_hints"] = hints
        resource.driver_data["backup"] = fields.get("backup_id")
        reply = await resource.host.cloud.post(
            VOLUMES.service, VOLUMES.path, body, microversion=VOLUMES.microversion
        )
        resource.id = VOLUMES.unwrap(reply)["id"]

    @retry_after_lost_reply
    async def complete(self, resource: Resource) -> None:
        volume = await self.wait_until_ready(resource)
        if resource.properties.get("read_only") is not None:
            await self._set_read_only(resource)
            volume = await self.wait_until_ready(resource)
        if resource.driver_data.get("token_in") != "name":
            await resource.host.save(resource)  # from here on, only the id finds it
        await self._set_labels(resource, volume)

    def has_failed(self, item: Json) -> bool:
        return str(item["status"]).startswith("error")

    def failure(self, item: Json) -> str:
        return f"Went to status {item['status']}"

    async def reason(self, resource: Resource) -> str:
        return await cinders_reason(resource.host.cloud, self.object_id(resource))

    async def _watch(self, resource: Resource) -> Json | None:
        return await compute.watch_volume(resource.host.cloud, self.object_id(resource))

    # Update.

    @retry_after_lost_reply
    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        cloud, id, properties = resource.host.cloud, self.object_id(resource), resource.properties
        volume = await resting_volume(cloud, id)
        size = properties.get("size") if "size" in changed else None
        if size and size < volume["size"]:
            raise ResourceError(_SHRINKING, f"Set its size to {volume['size']} or more.")
        if "volume_type" in changed and properties.get("volume_type"):
            await self._retype(resource, volume)
        if size and size > volume["size"]:
            await self._extend(resource, size)
        try:
            if "backup_id" in changed and properties.get("backup_id"):
                await self._restore(resource)
            read_only = bool(properties.get("read_only"))
            if "read_only" in changed and _is_read_only(volume) != read_only:
                await _detach_for_now(resource, await resting_volume(cloud, id))
                await self._set_read_only(resource)
        except ResourceError:
            await _attach_again(resource, id)
            raise
        await _attach_again(resource, id)
        if "metadata" in changed:
            body = {"metadata": text_values(properties.get("metadata"))}
            await cloud.put(VOLUMES.service, VOLUMES.path_to(id, "metadata"), body)
        await self._set_labels(resource, await self.wait_until_ready(resource))

    async def _set_labels(self, resource: Resource, volume: Json) -> None:
        """Set the name and description, which held the token and which a restore overwrites."""
        labels = await self.body(resource, sorted({"name", "description"} - {*resource.ignored}))
        if any(volume[name] != value for name, value in labels.items()):
            await self.write(resource, labels)

    async def _act(self, resource: Resource, action: str, fields: Json) -> None:
        await resource.host.cloud.post(
            VOLUMES.service,
            VOLUMES.path_to(self.object_id(resource), "action"),
            {action: fields},
            microversion=VOLUMES.microversion,
        )

    async def _set_read_only(self, resource: Resource) -> None:
        flag = bool(resource.properties.get("read_only"))
        await self._act(resource, "os-update_readonly_flag", {"readonly": flag})

    async def _extend(self, resource: Resource, size: int) -> None:
        await self._act(resource, "os-extend", {"new_size": size})
        if (await self.wait_until_ready(resource))["size"] < size:
            reason = await self.reason(resource)
            raise ResourceError(f"Cinder did not extend the volume to {size} GiB{reason}")

    async def _retype(self, resource: Resource, volume: Json) -> None:
        kind = await look_up(
            resource.host.cloud, "cinder.vtype", resource.properties["volume_type"]
        )
        if _is_of_type(volume, kind):
            return
        await self._act(
            resource, "os-retype", {"new_type": kind["id"], "migration_policy": "never"}
        )
        if not _is_of_type(await self.wait_until_ready(resource), kind):
            raise ResourceError(
                f"Cinder could not change the volume to type {kind['id']} where it is"
                + await self.reason(resource),
                "Move it with `openstack volume set --type ... --retype-policy on-demand`.",
            )

    async def _restore(self, resource: Resource) -> None:
        cloud, id = resource.host.cloud, self.object_id(resource)
        backup_id = await resolve(cloud, "cinder.backup", resource.properties["backup_id"])
        if resource.driver_data.get("backup") == backup_id and not resource.restoring:
            return
        resource.driver_data["backup"] = None
        await _detach_for_now(resource, await resting_volume(cloud, id))
        await backups.start_restoring(cloud, backup_id, id)
        await self.wait_until_ready(resource)
        resource.driver_data["backup"] = backup_id
        await resource.host.save(resource)

    # Delete.

    async def delete(self, resource: Resource) -> None:
        if resource.id is not None:
            await delete_volume(resource.host.cloud, resource.id)

    async def marked(self, resource: Resource) -> Sequence[str]:
        """Not those that somebody has restored from its backups, which get its name and marker."""
        ids, source = [], resource.driver_data.get("backup")
        for id in await super().marked(resource):
            volume = await resource.host.cloud.fetch(VOLUMES, id)
            if volume and volume["metadata"].get("src_backup_id", source) == source:
                ids.append(id)
        return ids

    async def delete_twin(self, resource: Resource, id: str) -> None:
        await delete_volume(resource.host.cloud, id)

    async def is_intact(self, resource: Resource) -> bool:
        volume = await self.fetch(resource)
        return volume is not None and volume["status"] not in _BEYOND_USE

    # Read.

    def attributes_of(self, resource: Resource, item: Json) -> dict[str, Value]:
        # Heat's oddity: most are Python's text for the value, so a null reads "None".
        as_text = {name: str(item.get(name)) for name in resource.type.attributes if name != "show"}
        return as_text | {
            "attachments_list": item["attachments"],
            "display_description": item["description"],
            "display_name": item["name"],
            "metadata": json.dumps(item["metadata"]),
            "metadata_values": item["metadata"],
        }

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        cloud, id = resource.host.cloud, self.object_id(resource)
        volume = await compute.fetch_at(cloud, VOLUMES, id, _SHOWN_MICROVERSION)
        return self.attributes_of(resource, volume) | {"show": volume} if volume else {}

    async def observe(self, resource: Resource) -> Observation | None:
        """One that only failed to extend or restore still holds data, so it is not replaced."""
        seen = await super().observe(resource)
        return seen and seen._replace(healthy=seen.status not in _BEYOND_USE)

    async def drift(self, resource: Resource, item: Json) -> dict[str, Value]:
        properties, drift = resource.properties, await super().drift(resource, item)
        wanted = text_values(properties.get("metadata"))
        ignored = set(CINDERS_OWN_METADATA) - wanted.keys()
        metadata = {key: value for key, value in item["metadata"].items() if key not in ignored}
        if metadata != wanted:
            drift["metadata"] = metadata
        if _is_read_only(item) != bool(properties.get("read_only")):
            drift["read_only"] = _is_read_only(item)
        with suppress(ResourceError):
            given = properties.get("volume_type")
            cloud = resource.host.cloud
            if given and not _is_of_type(item, await look_up(cloud, "cinder.vtype", given)):
                drift["volume_type"] = item["volume_type"]
        return drift

    # Snapshots.

    @retry_after_lost_reply
    async def snapshot(self, resource: Resource, label: str) -> dict[str, Any] | None:
        return {"backup_id": await backups.save(resource, label, self.object_id(resource))}

    def restored(self, properties: Properties, snapshot: Mapping[str, Any]) -> Properties:
        return properties | {"backup_id": snapshot["backup_id"]}

    async def restore_effect(self, resource: Resource, snapshot: Mapping[str, Any]) -> Effect:
        """REPLACE for a boot volume: Nova never frees one, and Cinder restores only when free."""
        cloud = resource.host.cloud
        await backups.check(cloud, snapshot["backup_id"])
        volume = resource.id and await self.fetch(resource)
        if not volume or self.has_failed(volume):
            return Effect.REPLACE
        effect = Effect.REBUILD
        for attachment in volume["attachments"]:
            if (server := await cloud.fetch(compute.SERVERS, attachment["server_id"])) is None:
                raise ResourceError(f"it is in use by {attachment['server_id']}, which is unknown")
            if await compute.boots_from(cloud, server, volume["id"]):
                effect = Effect.REPLACE
            elif server["status"] not in _CAN_DETACH:
                raise ResourceError(f"it cannot leave a server that is {server['status']}")
        return effect

    async def holders(self, resource: Resource) -> Sequence[str]:
        volume = await self.fetch(resource) or {"attachments": []}
        return [each["server_id"] for each in volume["attachments"]]

    async def delete_snapshot(self, resource: Resource, snapshot: Mapping[str, Any]) -> None:
        await backups.delete(resource.host.cloud, snapshot["backup_id"])

    @retry_after_lost_reply
    async def back_up(self, resource: Resource) -> None:
        volume = resource.id and await self.fetch(resource)
        if volume and volume["status"] == "error":
            raise unsaved("volume", volume["status"])
        if volume and volume["status"] != "deleting":
            backup_id = await backups.save(resource, "deleted", volume["id"])
            resource.host.note(resource, f"Its contents are kept as backup {backup_id}")


async def delete_volume(cloud: Cloud, id: str) -> None:
    """Delete a volume and wait until it is gone, or say what is in the way."""
    try:
        await cloud.delete(VOLUMES.service, VOLUMES.path_to(id))
    except BadRequest:  # it is busy, in use, or being deleted already
        await _refuse_if_held(cloud, id)
        async with naming_blockers(cloud, VOLUMES, id):
            await cloud.delete(VOLUMES.service, VOLUMES.path_to(id))
    if left := await cloud.watch_gone(VOLUMES, id, compute.is_at_rest):
        raise ResourceError(f"Went to status {left['status']}{await cinders_reason(cloud, id)}")


async def _refuse_if_held(cloud: Cloud, id: str) -> None:
    """Wait until the volume is at rest, and raise if a server or a group has it."""
    volume = await compute.watch_volume(cloud, id)
    if volume is None:
        return
    servers = [str(each["server_id"]) for each in volume["attachments"]]
    if volume["status"] == compute.RESERVED:
        servers += await compute.reservers_of(cloud, id)
    if servers:
        raise ResourceError(
            f"Volume in use by server {', '.join(servers)}", "Detach it, and run the command again."
        )
    if group := volume.get("group_id") or volume.get("consistencygroup_id"):
        raise ResourceError(
            f"It is still in the volume group {group}", "Take it out, and run the command again."
        )


def _is_read_only(volume: Json) -> bool:
    return str(volume["metadata"].get("readonly")).lower() == "true"


def _is_of_type(volume: Json, kind: Json) -> bool:
    return volume["volume_type"] in (kind["name"], kind["id"])


async def _detach_for_now(resource: Resource, volume: Json) -> None:
    """Free the volume for a change that needs that, after saving where it was attached."""
    places = {each["server_id"]: each["device"] for each in volume["attachments"]}
    resource.driver_data["detached"] = resource.driver_data.get("detached", {}) | places
    await resource.host.save(resource)
    for server_id in resource.driver_data["detached"]:
        await compute.detach(resource.host.cloud, server_id, volume["id"])


async def _attach_again(resource: Resource, volume_id: str) -> None:
    cloud = resource.host.cloud
    for server_id, device in resource.driver_data.get("detached", {}).items():
        if await cloud.fetch(compute.SERVERS, server_id):
            await compute.attach(cloud, server_id, volume_id, device)
    resource.driver_data.pop("detached", None)
