"""Cinder's tables and quotas."""

from __future__ import annotations

from hotplate.cloud.transport import Json
from hotplate.sandbox.quotas import Quotas
from hotplate.sandbox.routing import Call, Service
from hotplate.sandbox.tables import Refusal, Table

service = Service("block-storage")

VOLUME = Table("volume", ("volume_type_id",))
SNAPSHOT = Table("volume_snapshot", ("volume_id",))
BACKUP = Table("volume_backup", ("volume_id",))
VOLUME_TYPE = Table("volume_type", ("qos_specs_id",))
ENCRYPTION = Table("volume_type_encryption")
QOS_SPECS = Table("qos_specs")

DEFAULT_TYPE = "__DEFAULT__"
RESERVATIONS = "_reservations"  # in a volume: its attachments to shelved servers


def _usage(call: Call) -> dict[str, int]:
    volumes, snapshots = call.find(VOLUME), call.find(SNAPSHOT)
    gigabytes = sum(each["size"] for each in volumes + snapshots)
    return {"volumes": len(volumes), "snapshots": len(snapshots), "gigabytes": gigabytes}


quotas = Quotas(
    service,
    "backup_gigabytes backups gigabytes groups per_volume_gigabytes snapshots volumes",
    _usage,
    {
        "volumes": ("totalVolumesUsed", "maxTotalVolumes"),
        "gigabytes": ("totalGigabytesUsed", "maxTotalVolumeGigabytes"),
        "snapshots": ("totalSnapshotsUsed", "maxTotalSnapshots"),
    },
    refusal_status=413,
)


def need_status(volume: Json, purpose: str, *statuses: str) -> None:
    if volume["status"] not in statuses:
        raise Refusal(
            400,
            f"Invalid volume: Volume {volume['id']} status must be {' or '.join(statuses)}"
            f" to {purpose}, but current status is: {volume['status']}.",
        )


def pass_through(call: Call, volume: Json, status: str, then: Json) -> None:
    """The volume has this status for a while, and then its old one and the changes."""
    call.save(VOLUME, volume | {"status": status})
    call.later(VOLUME, volume["id"], {"status": volume["status"]} | then)
