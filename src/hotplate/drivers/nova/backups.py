"""A server's own volumes in a snapshot: those that Nova made for it, and its boot volume.

Nova cannot exchange a boot volume, so a restore makes new volumes from the backups, and a new
server on them. Meanwhile each such disk has a `backup_id` in the place of its source.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hotplate.cloud.transport import Json
from hotplate.drivers import compute
from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.cinder import backups
from hotplate.drivers.compute import VOLUMES
from hotplate.drivers.lookup import resolve
from hotplate.drivers.nova import disks
from hotplate.drivers.rest import marker
from hotplate.language.values import Properties

_KEY = "backup_of_disk_"  # in a snapshot's data, with the disk's place in the mapping
_OUTSIDE = "backup_of_outside_boot_volume"
_RESTORED = "restored_volumes"  # in the driver data: their ids by place, or None while in doubt


async def save(resource: Resource, label: str) -> dict[str, str]:
    """Back up each volume that no other resource of the stack will."""
    cloud, saved = resource.host.cloud, {}
    for place, volume_id in (await _made_volumes(resource)).items():
        saved[f"{_KEY}{place}"] = await backups.save(resource, f"{label}:{place}", volume_id)
    for disk in disks.disks(resource.properties):
        if disk.get("volume_id") and disks.boots(resource.properties, disk):
            volume_id = await resolve(cloud, "cinder.volume", disk["volume_id"])
            if not resource.host.manages(volume_id):
                saved[_OUTSIDE] = await backups.save(resource, f"{label}:boot", volume_id)
    return saved


async def _made_volumes(resource: Resource) -> dict[int, str]:
    """The id of the volume of each disk that Nova has made from an image or a snapshot."""
    properties, cloud = resource.properties, resource.host.cloud
    made = {n: disk for n, disk in enumerate(disks.disks(properties)) if disks.is_made(disk)}
    if not made:
        return {}
    server = await compute.idle_server(cloud, str(resource.id))
    if restored := resource.driver_data.get(_RESTORED):
        return {int(place): id for place, id in restored.items()}
    # Nova does not say which volume is which disk. Its own have no name, and it gives out devices
    # to the boot disk first, then in the order of the mapping.
    listed = await cloud.search(compute.attachments_of(server["id"]))
    listed.sort(key=compute.device_order)
    volumes = [await compute.resting_volume(cloud, each["volumeId"]) for each in listed]
    volumes = [each for each in volumes if not disks.is_given(properties, each)]
    volumes = [each for each in volumes if not resource.host.manages(each["id"])]
    volumes.sort(key=lambda each: bool(each["name"]))
    if len(volumes) < len(made):
        raise ResourceError(
            f"Server {server['id']} no longer has all the volumes of its block device mapping"
        )
    places = sorted(made, key=lambda place: not disks.boots(properties, made[place]))
    found = {}
    for place in places:
        disk = made[place]
        volume = next((each for each in volumes if _fits(disk, each)), volumes[0])
        volumes.remove(volume)
        found[place] = volume["id"]
    return found


def _fits(disk: Properties, volume: Json) -> bool:
    source = (volume.get("snapshot_id"), *volume.get("volume_image_metadata", {}).values())
    same_source = (disk.get("snapshot_id") or disk.get("image")) in source
    return same_source and disk.get("volume_size", volume["size"]) == volume["size"]


def in_snapshot(snapshot: Mapping[str, Any]) -> dict[int, str]:
    """The ids of the backups, by the place of their disk."""
    return {int(key.removeprefix(_KEY)): id for key, id in snapshot.items() if key.startswith(_KEY)}


def ids_in(snapshot: Mapping[str, Any]) -> list[str]:
    return [id for key, id in snapshot.items() if key.startswith(_KEY) or key == _OUTSIDE]


async def check(resource: Resource, snapshot: Mapping[str, Any]) -> None:
    if backup_id := snapshot.get(_OUTSIDE):
        raise ResourceError(
            "it boots from a volume that is not the stack's to overwrite",
            f"Backup {backup_id} holds that volume. Restore by hand, from what "
            "`hotplate snapshot show` lists.",
        )
    for backup_id in ids_in(snapshot):
        await backups.check(resource.host.cloud, backup_id)


async def restore(resource: Resource) -> dict[int, str]:
    """Make a volume for each disk that names a backup, once. Gives their ids by place."""
    cloud, ids = resource.host.cloud, {}
    for number, disk in enumerate(disks.disks(resource.properties)):
        if not (backup_id := disk.get("backup_id")):
            continue
        place, restored = str(number), resource.driver_data.setdefault(_RESTORED, {})
        if (volume_id := await _restored_volume(resource, place)) is None:
            restored[place] = None
            await resource.host.save(resource)
            fields = {
                "backup_id": backup_id,
                "description": f"{marker(resource)}:{place}",
                "volume_type": disk.get("volume_type"),
            }
            body = VOLUMES.wrap({name: value for name, value in fields.items() if value})
            reply = await cloud.post(
                VOLUMES.service, VOLUMES.path, body, microversion=VOLUMES.microversion
            )
            volume_id = VOLUMES.unwrap(reply)["id"]
        restored[place] = ids[number] = volume_id
        await resource.host.save(resource)
        if (status := (await compute.resting_volume(cloud, volume_id))["status"]) != "available":
            raise ResourceError(f"The volume made from backup {backup_id} is {status}")
    return ids


async def _restored_volume(resource: Resource, place: str) -> str | None:
    restored = resource.driver_data.get(_RESTORED, {})
    if place not in restored or restored[place] is not None:
        known: str | None = restored.get(place)
        return known
    listed = await resource.host.cloud.search(VOLUMES)
    mark = f"{marker(resource)}:{place}"
    return next((each["id"] for each in listed if each["description"] == mark), None)


async def delete_unused(resource: Resource) -> None:
    """Delete the volumes that were restored for a server which was never made."""
    cloud = resource.host.cloud
    for place in resource.driver_data.get(_RESTORED, ()):
        volume_id = await _restored_volume(resource, place)
        if volume_id and await compute.watch_volume(cloud, volume_id):
            await cloud.delete(VOLUMES.service, VOLUMES.path_to(volume_id))
