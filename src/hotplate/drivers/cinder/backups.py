"""Backups of a volume, which stack snapshots and the Snapshot deletion policy keep."""

from __future__ import annotations

from hotplate.cloud.client import Cloud
from hotplate.cloud.deadlines import state_of
from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.blockers import naming_blockers
from hotplate.drivers.lookup import KINDS
from hotplate.drivers.rest import marker

BACKUPS = KINDS["cinder.backup"].collection


async def save(resource: Resource, label: str, volume_id: str) -> str:
    """The id of a finished backup of a volume of the resource. One label makes one backup."""
    cloud, mark = resource.host.cloud, f"{marker(resource)}:{label}"
    listed = await cloud.search(BACKUPS, {"volume_id": volume_id})
    ours = (each for each in listed if each["description"] == mark and each["status"] != "error")
    backup_id = next((backup["id"] for backup in ours), None)
    if backup_id is None:
        fields = {"volume_id": volume_id, "name": resource.name, "description": mark}
        body = BACKUPS.wrap(fields | {"force": True})
        backup_id = BACKUPS.unwrap(await cloud.post(BACKUPS.service, BACKUPS.path, body))["id"]
    backup = await cloud.watch(
        BACKUPS, backup_id, lambda now: now["status"] != "creating", "to be written"
    )
    if backup is None or backup["status"] != "available":
        await cloud.delete(BACKUPS.service, BACKUPS.path_to(backup_id))  # nothing would record it
        reason = (backup or {}).get("fail_reason") or "Cinder gave no reason"
        raise ResourceError(f"Backup {backup_id} of the volume failed: {reason}")
    return str(backup_id)


async def check(cloud: Cloud, backup_id: str) -> None:
    """Raise unless the backup can be restored."""
    if (backup := await cloud.fetch(BACKUPS, backup_id)) is None:
        raise ResourceError(f"its backup {backup_id} no longer exists")
    if backup["status"] not in ("available", "restoring"):
        raise ResourceError(f"its backup {backup_id} is {backup['status']}")


async def start_restoring(cloud: Cloud, backup_id: str, volume_id: str) -> None:
    body = {"restore": {"volume_id": volume_id}}
    await cloud.post(BACKUPS.service, BACKUPS.path_to(backup_id, "restore"), body)


async def delete(cloud: Cloud, backup_id: str) -> None:
    backup = await cloud.fetch(BACKUPS, backup_id)
    if backup and backup["status"] != "deleting":
        async with naming_blockers(cloud, BACKUPS, backup_id):
            await cloud.delete(BACKUPS.service, BACKUPS.path_to(backup_id))
    if left := await cloud.watch_gone(BACKUPS, backup_id, lambda now: now["status"] != "deleting"):
        raise ResourceError(f"Backup {backup_id} could not be deleted: it is {state_of(left)}")
