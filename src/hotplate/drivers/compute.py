"""Servers, volumes and the link between them, for the drivers of both Nova and Cinder."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import CloudError, Collection, Conflict, Json, NotFound
from hotplate.drivers.base import ResourceError
from hotplate.language.values import Value

T = TypeVar("T")

# Both microversions are those of Queens. A call that needs a later one asks for it by itself.
SERVERS = Collection("compute", "/servers", "server", "servers", "2.60", "/servers/detail")
VOLUMES = Collection("block-storage", "/volumes", "volume", "volumes", "3.50", "/volumes/detail")

_VOLUME_AT_REST = ("available", "in-use", "error", "maintenance")


async def fetch_at(cloud: Cloud, collection: Collection, id: str, microversion: str) -> Json | None:
    """The object with the fields of a later microversion, where the cloud has that one."""
    try:
        return await cloud.fetch(replace(collection, microversion=microversion), id)
    except CloudError as error:
        if error.status != 406:
            raise
    return await cloud.fetch(collection, id)


def text_values(metadata: Mapping[str, Value] | None) -> dict[str, str]:
    """The metadata with each value as text, which is all that services take, or else as JSON."""
    return {
        str(key): value if isinstance(value, str) else json.dumps(value)
        for key, value in (metadata or {}).items()
    }


def is_idle(server: Json) -> bool:
    busy = server.get("OS-EXT-STS:task_state") or server["status"] == "BUILD"
    return server["status"] == "ERROR" or not busy


async def idle_server(cloud: Cloud, id: str) -> Json:
    """The server, once Nova has finished whatever it was doing to it."""
    server = await cloud.watch(SERVERS, id, is_idle)
    if server is None:
        raise ResourceError(f"Server {id} no longer exists")
    return server


async def _outlast(cloud: Cloud, id: str, *states: str) -> Json | None:
    """Wait until the server has none of these statuses. Returns it only if it was read on the way.

    The list has only ids and names. For whole servers Nova must ask Neutron, which is busy with
    their ports.
    """
    brief = replace(SERVERS, list_path=None, list_params=(("status", states),))
    return await cloud.watch_gone(brief, id, lambda seen: seen.get("status") not in (None, *states))


async def built_server(cloud: Cloud, id: str) -> Json:
    """A new server, once it is built. The wait costs the cloud less than `idle_server`."""
    server = await _outlast(cloud, id, "BUILD")
    return server if server and is_idle(server) else await idle_server(cloud, id)


async def remains_of(cloud: Cloud, id: str, stuck: Callable[[Json], bool]) -> Json | None:
    """What is left of a deleted server: None once it is gone, or the server once it is `stuck`."""
    # Only a read tells, since lists hide a server that Nova keeps as SOFT_DELETED. One shows as
    # DELETED for a moment, and after that the read is a cheap 404.
    server = await _outlast(cloud, id, "ACTIVE", "DELETED") or await cloud.fetch(SERVERS, id)
    return server if server is None or stuck(server) else await cloud.watch(SERVERS, id, stuck)


async def in_turn(cloud: Cloud, server_id: str, call: Callable[[], Awaitable[T]]) -> T:
    """The result of `call`, tried again while Nova refuses it because the server is busy."""
    was_idle = False
    while True:
        try:
            return await call()
        except Conflict:
            server = await cloud.fetch(SERVERS, server_id)
            if server is None or (was_idle and is_idle(server)):
                raise
            was_idle = is_idle(server)
            await cloud.watch(SERVERS, server_id, is_idle)


def is_at_rest(volume: Json) -> bool:
    return str(volume["status"]).startswith(_VOLUME_AT_REST)


async def resting_volume(cloud: Cloud, id: str) -> Json:
    """The volume, once Cinder has finished whatever it was doing to it."""
    volume = await cloud.watch(VOLUMES, id, is_at_rest)
    if volume is None:
        raise ResourceError(f"Volume {id} no longer exists")
    return volume


def is_attached(volume: Json, server_id: str) -> bool:
    return any(attachment["server_id"] == server_id for attachment in volume["attachments"])


def attachments_of(server_id: str) -> Collection:
    path = SERVERS.path_to(server_id, "os-volume_attachments")
    return Collection("compute", path, "volumeAttachment", "volumeAttachments", "2.60")


async def start_attaching(
    cloud: Cloud,
    server_id: str,
    volume_id: str,
    device: str | None,
    delete_with_server: bool = False,
) -> None:
    attachments = attachments_of(server_id)
    fields: Json = {"volumeId": volume_id, "device": device or None}
    if delete_with_server:
        fields["delete_on_termination"] = True
    await in_turn(
        cloud,
        server_id,
        lambda: cloud.post(
            "compute",
            attachments.path,
            attachments.wrap(fields),
            microversion="2.79" if delete_with_server else attachments.microversion,
        ),
    )


async def finish_attaching(cloud: Cloud, server_id: str, volume_id: str) -> None:
    volume = await resting_volume(cloud, volume_id)
    if not is_attached(volume, server_id):
        raise ResourceError(
            f"Volume {volume_id} did not attach to server {server_id}: it is {volume['status']}",
            f"`openstack server event list {server_id}` may say why.",
        )


async def attach(
    cloud: Cloud,
    server_id: str,
    volume_id: str,
    device: str | None,
    delete_with_server: bool = False,
) -> None:
    """Attach the volume, unless it is attached to this server already."""
    if not is_attached(await resting_volume(cloud, volume_id), server_id):
        await start_attaching(cloud, server_id, volume_id, device, delete_with_server)
        await finish_attaching(cloud, server_id, volume_id)


async def detach(cloud: Cloud, server_id: str, volume_id: str) -> None:
    """Return once neither service has the volume on this server. Either may be gone."""
    volume = await cloud.watch(VOLUMES, volume_id, is_at_rest)
    if volume is None:
        return
    if is_attached(volume, server_id):
        path = attachments_of(server_id).path_to(volume_id)
        try:
            await in_turn(cloud, server_id, lambda: cloud.request("compute", "DELETE", path))
        except NotFound:
            return
        await _until_detached(cloud, server_id, volume_id)
    await cloud.watch_gone(SERVERS, server_id, lambda server: volume_id not in volumes_on(server))


async def _until_detached(cloud: Cloud, server_id: str, volume_id: str) -> None:
    def has_ended(volume: Json) -> bool:
        # A volume that several servers share stays `in-use` while one of them lets go.
        undecided = len(volume["attachments"]) > 1 and is_attached(volume, server_id)
        return is_at_rest(volume) and not undecided

    volume = await cloud.watch(VOLUMES, volume_id, has_ended)
    if volume is not None and is_attached(volume, server_id):
        raise ResourceError(
            f"Volume {volume_id} did not detach from server {server_id}",
            "Unmount it in the guest, and run the command again.",
        )


def volumes_on(server: Json) -> dict[str, bool]:
    """The server's volumes, and whether each is deleted with it."""
    return {
        volume["id"]: volume["delete_on_termination"]
        for volume in server.get("os-extended-volumes:volumes_attached", ())
    }


async def boots_from(cloud: Cloud, server: Json, volume_id: str) -> bool:
    """Whether the volume is the server's root device, which comes first among its devices."""
    if server["image"]:
        return False
    listed = await cloud.search(attachments_of(server["id"]))
    first = min(listed, key=device_order, default=None)
    return first is not None and first["volumeId"] == volume_id


def device_order(attachment: Json) -> tuple[bool, int, str]:
    """A key that sorts /dev/vdz before /dev/vdaa."""
    device = attachment.get("device") or ""
    return not device, len(device), device


def unsaved(kind: str, status: str) -> ResourceError:
    return ResourceError(
        f"The {kind} is in status {status}, so deletion_policy Snapshot cannot save it",
        "Nothing of it was deleted. Bring it back into service or, if you do not need what it "
        f"holds, delete the {kind} by hand. Then run the command again.",
    )
