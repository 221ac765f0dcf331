"""How much of its quotas a project has used.

A key is a service's prefix and that service's own name for the quota: `network.port`,
`network.floatingip`, `compute.instances`, `compute.cores`, `compute.ram`, `volume.gigabytes`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import CloudError, NoSuchService, path_of
from hotplate.drivers.lookup import look_up
from hotplate.language.values import Value

_FLAVOR = "compute.flavor:"

# For each quota, the fields of `/limits` that hold what is used and what is allowed.
_LIMITS = {
    "compute.instances": ("totalInstancesUsed", "maxTotalInstances"),
    "compute.cores": ("totalCoresUsed", "maxTotalCores"),
    "compute.ram": ("totalRAMUsed", "maxTotalRAMSize"),
    "compute.server_groups": ("totalServerGroupsUsed", "maxServerGroups"),
    "volume.volumes": ("totalVolumesUsed", "maxTotalVolumes"),
    "volume.gigabytes": ("totalGigabytesUsed", "maxTotalVolumeGigabytes"),
    "volume.snapshots": ("totalSnapshotsUsed", "maxTotalSnapshots"),
}
_SERVICES = {"compute": "compute", "volume": "block-storage"}


async def headroom(cloud: Cloud, keys: Iterable[str]) -> Mapping[str, tuple[int, int]]:
    """(used, limit) for each key that has a limit which the cloud lets us read."""
    wanted = set(keys)
    found: dict[str, tuple[int, int]] = {}
    for prefix in sorted({key.partition(".")[0] for key in wanted}):
        with suppress(CloudError, NoSuchService):
            if prefix == "network":
                found |= await _network_quotas(cloud)
            elif prefix in _SERVICES:
                found |= await _limits(cloud, prefix)
    return {key: pair for key, pair in found.items() if key in wanted and pair[1] >= 0}


async def expand_usage(cloud: Cloud, usage: Mapping[str, Value]) -> dict[str, Value]:
    """Replaces each count of `compute.flavor:<name>` with the cores and RAM that it takes."""
    expanded = {key: count for key, count in usage.items() if not key.startswith(_FLAVOR)}
    for key, count in usage.items():
        if key.startswith(_FLAVOR):
            flavor = await look_up(cloud, "nova.flavor", key.removeprefix(_FLAVOR))
            for quota, size in (("compute.cores", "vcpus"), ("compute.ram", "ram")):
                expanded[quota] = expanded.get(quota, 0) + count * flavor[size]
    return expanded


async def _network_quotas(cloud: Cloud) -> dict[str, tuple[int, int]]:
    body = await cloud.get("network", path_of("quotas", cloud.identity.project_id, "details"))
    return {
        f"network.{name}": (quota["used"] + quota["reserved"], quota["limit"])
        for name, quota in body["quota"].items()
    }


async def _limits(cloud: Cloud, prefix: str) -> dict[str, tuple[int, int]]:
    limits = (await cloud.get(_SERVICES[prefix], "/limits"))["limits"]["absolute"]
    return {
        key: (limits[used], limits[limit])
        for key, (used, limit) in _LIMITS.items()
        if key.startswith(prefix) and used in limits and limit in limits
    }
