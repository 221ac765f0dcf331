"""A server's block devices."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set

from hotplate.catalog.relations import maps_in
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import CloudError, Json, NotFound
from hotplate.drivers import compute
from hotplate.drivers.base import Casualty, Resource
from hotplate.drivers.compute import SERVERS
from hotplate.drivers.lookup import resolve
from hotplate.drivers.requirements import SPARING_VOLUMES
from hotplate.drivers.rest import claims_of
from hotplate.language.values import Properties, Value

_SOURCES = {"volume_id": "volume", "snapshot_id": "snapshot", "image": "image"}
_KINDS = {"volume": "cinder.volume", "snapshot": "cinder.snapshot", "image": "glance.image"}
_AS_GIVEN = (
    "boot_index",
    "delete_on_termination",
    "device_name",
    "device_type",
    "disk_bus",
    "volume_size",
    "volume_type",
)


def entries(properties: Properties, *names: str) -> Iterator[Properties]:
    """The maps in these list properties, as far as they are known."""
    return (entry for name in names for _, entry in maps_in(properties.get(name)))


def disks(properties: Properties) -> Iterator[Properties]:
    return entries(properties, "block_device_mapping", "block_device_mapping_v2")


def claims(properties: Properties) -> set[tuple[Value, ...]]:
    return claims_of(*(("volume", disk.get("volume_id") or None) for disk in disks(properties)))


def new_volume_sizes(properties: Properties) -> list[Value]:
    """The size of each volume that Nova makes for the server, or 0 where its source decides."""
    return [disk.get("volume_size") or 0 for disk in disks(properties) if is_made(disk)]


def is_made(disk: Properties) -> bool:
    """Whether the disk's volume is made along with the server."""
    return bool(disk.get("snapshot_id") or disk.get("image") or disk.get("backup_id"))


def is_given(properties: Properties, volume: Json) -> bool:
    """Whether the mapping names this volume, which was there before the server."""
    given = {disk["volume_id"] for disk in disks(properties) if disk.get("volume_id")}
    return not given.isdisjoint((volume["id"], volume["name"]))


def with_sources(properties: Properties, key: str, ids: Mapping[int, str]) -> Properties:
    """The properties, with a `volume_id` or a `backup_id` as the source of the disks at places."""
    if not ids:
        return properties
    name = "block_device_mapping" + ("" if properties.get("block_device_mapping") else "_v2")
    # Nova takes a size and a type only for a volume that it makes.
    dropped = {*_SOURCES, "backup_id", *(("volume_size", "volume_type") * (key == "volume_id"))}
    mapping = list(properties[name])
    for place, id in ids.items():
        mapping[place] = {k: v for k, v in mapping[place].items() if k not in dropped} | {key: id}
    return properties | {name: mapping}


async def boot_fields(cloud: Cloud, properties: Properties, image_id: str) -> Json:
    if old := properties.get("block_device_mapping"):
        ready = (disk for disk in old if "backup_id" not in disk)  # the others have no volume yet
        return {"block_device_mapping": [await _old_mapping(cloud, disk) for disk in ready]}
    mappings = [await _mapping(cloud, disk) for disk in disks(properties)]
    if mappings and image_id:
        root = {"source_type": "image", "destination_type": "local", "uuid": image_id}
        mappings.insert(0, root | {"boot_index": 0, "delete_on_termination": True})
    return {"block_device_mapping_v2": mappings}


async def _old_mapping(cloud: Cloud, disk: Properties) -> Json:
    key = "snapshot_id" if disk.get("snapshot_id") else "volume_id"
    given = {name: disk[name] for name in _AS_GIVEN if disk.get(name)}
    return given | {key: await resolve(cloud, _KINDS[_SOURCES[key]], disk.get(key, ""))}


async def _mapping(cloud: Cloud, disk: Properties) -> Json:
    given = {name: disk[name] for name in _AS_GIVEN if disk.get(name) not in (None, "")}
    for key, source in _SOURCES.items():
        if disk.get(key):
            return {
                "source_type": source,
                "destination_type": "volume",
                "uuid": await resolve(cloud, _KINDS[source], disk[key]),
                "boot_index": 0,
                "delete_on_termination": False,
            } | given
    blank = {
        "source_type": "blank",
        "destination_type": "local",
        "boot_index": -1,
        "delete_on_termination": True,
        "guest_format": "swap" if disk.get("swap_size") else disk.get("ephemeral_format"),
        "volume_size": disk.get("swap_size") or disk.get("ephemeral_size"),
    }
    return {name: value for name, value in blank.items() if value} | given


async def release(resource: Resource, server: Json, claimed: Set[tuple[Value, ...]]) -> bool:
    """Detach the claimed volumes. False where only deleting the server frees them."""
    cloud = resource.host.cloud
    wanted = {
        await resolve(cloud, "cinder.volume", disk["volume_id"]): disk
        for disk in disks(resource.properties)
        if ("volume", disk.get("volume_id")) in claimed
    }
    if server["status"] == "ERROR" or any(boots(resource.properties, d) for d in wanted.values()):
        for volume_id, dies_with_server in compute.volumes_on(server).items():
            if dies_with_server and volume_id in wanted:
                await _keep(cloud, server["id"], volume_id)
        return False
    for volume_id in wanted:
        await compute.detach(cloud, server["id"], volume_id)
    return True


def boots(properties: Properties, disk: Properties) -> bool:
    if properties.get("block_device_mapping"):
        return str(disk["device_name"]).removeprefix("/dev/") == "vda"
    return bool(disk.get("boot_index", 0) == 0)


async def _keep(cloud: Cloud, server_id: str, volume_id: str) -> None:
    """Have Nova leave the volume alone when the server is deleted."""
    attachments = compute.attachments_of(server_id)
    fields = attachments.wrap({"volumeId": volume_id, "delete_on_termination": False})
    await cloud.put("compute", attachments.path_to(volume_id), fields, needs=SPARING_VOLUMES)


async def casualties(resource: Resource) -> list[Casualty]:
    """The volumes that Nova deletes with the server, whoever attached them."""
    cloud, id = resource.host.cloud, str(resource.id)
    try:
        # This list costs Nova far less than the server does, and is empty for most.
        server = await cloud.search(compute.attachments_of(id)) and await cloud.fetch(SERVERS, id)
    except NotFound:
        return []
    dying = [each for each, dies in compute.volumes_on(server or {}).items() if dies]
    makes_some = any(map(is_made, disks(resource.properties)))
    found = []
    for volume_id in dying:
        if volume := await cloud.fetch(compute.VOLUMES, volume_id):
            own = makes_some and not is_given(resource.properties, volume)
            claims = claims_of(("volume", volume_id), ("volume", volume["name"] or None))
            label = f"volume {volume_id} ({volume['size']} GiB)"
            found.append(Casualty(volume_id, label, own, separable=True, claims=claims))
    return found


async def made_with(resource: Resource, server: Json) -> list[str]:
    """The volumes that Nova has made for a server's mapping. It gives them no name."""
    cloud, properties, found = resource.host.cloud, resource.properties, []
    for id in compute.volumes_on(server) if any(map(is_made, disks(properties))) else ():
        volume = await cloud.fetch(compute.VOLUMES, id)
        if volume and not (volume["name"] or is_given(properties, volume)):
            found.append(id)
    return found


async def spare(resource: Resource, volume_id: str) -> None:
    cloud, server_id = resource.host.cloud, str(resource.id)
    try:
        await _keep(cloud, server_id, volume_id)
    except NotFound:
        return
    except CloudError:  # an older Nova can still detach any volume but the root device
        await compute.detach(cloud, server_id, volume_id)


async def reattach(resource: Resource, server_id: str) -> None:
    cloud = resource.host.cloud
    for disk in disks(resource.properties):
        if disk.get("volume_id"):
            volume_id = await resolve(cloud, "cinder.volume", disk["volume_id"])
            name = disk.get("device_name")
            device = name and "/dev/" + name.removeprefix("/dev/")
            dies_with_server = bool(disk.get("delete_on_termination"))
            await compute.attach(cloud, server_id, volume_id, device, dies_with_server)
