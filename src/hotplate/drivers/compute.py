"""Servers, volumes and the link between them, for the drivers of both Nova and Cinder."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.deadlines import Stalled, state_of
from hotplate.cloud.features import Unsupported
from hotplate.cloud.transport import BadRequest, CloudError, Collection, Conflict, Json, NotFound
from hotplate.drivers.base import ResourceError
from hotplate.drivers.reasons import latest_tasks, novas_reason
from hotplate.drivers.requirements import ATTACHING_TO_DELETE
from hotplate.language.values import Value

T = TypeVar("T")

# Both microversions are those of Queens. A call that needs a later one asks for it by itself.
SERVERS = Collection("compute", "/servers", "server", "servers", "2.60", "/servers/detail")
VOLUMES = Collection("block-storage", "/volumes", "volume", "volumes", "3.50", "/volumes/detail")
_RESERVATIONS = Collection("block-storage", "/attachments", "attachment", "attachments", "3.50")

GONE = ("DELETED", "SOFT_DELETED")
RESERVED = "reserved"  # for a moment as it is attached, and for as long as its server is shelved
_VOLUME_AT_REST = ("available", "in-use", "error", "maintenance", "awaiting-transfer")

# In seconds. Libvirt by itself gives a guest 160 of them to let go of a device.
HOST_PATIENCE = 600.0  # for a small task on a compute host
_USUAL_TASK = 15.0  # after which Nova's log is asked whether the task is still under way
_USUAL_RESERVATION = 3.0
_USUAL_DELETE = 60.0
_TRIES_ON_A_BUSY_VOLUME = 3


async def fetch_at(cloud: Cloud, collection: Collection, id: str, microversion: str) -> Json | None:
    """The object with the fields of a later microversion, as far as the cloud has that one."""
    return await cloud.fetch(replace(collection, microversion=microversion), id)


def text_values(metadata: Mapping[str, Value] | None) -> dict[str, str]:
    """The metadata with each value as text, which is all that services take, or else as JSON."""
    return {
        str(key): value if isinstance(value, str) else json.dumps(value)
        for key, value in (metadata or {}).items()
    }


def is_idle(server: Json) -> bool:
    """UNKNOWN says that Nova cannot reach the server's cell or host, and so cannot tell."""
    busy = server.get("OS-EXT-STS:task_state") or server["status"] in ("BUILD", "UNKNOWN")
    return server["status"] == "ERROR" or not busy


def is_going(server: Json) -> bool:
    return server["status"] in GONE or "delet" in (server.get("OS-EXT-STS:task_state") or "")


async def idle_server(cloud: Cloud, id: str) -> Json:
    """The server, once Nova has finished whatever it was doing to it."""
    server = await cloud.watch(SERVERS, id, is_idle, "to finish its task")
    if server is None or server["status"] in GONE:
        raise ResourceError(f"Server {id} no longer exists")
    return server


async def _outlast(
    cloud: Cloud, id: str, states: tuple[str, ...], goal: str, patience: float | None = None
) -> Json | None:
    """Wait until the server has none of these statuses. Returns it only if it was read on the way.

    The list has only ids and names. For whole servers Nova must ask Neutron, which is busy with
    their ports.
    """

    def has_left(seen: Json) -> bool:
        return seen.get("status") not in (None, *states)

    brief = replace(SERVERS, list_path=None, list_params=(("status", states),))
    brief = replace(brief, lists_cheaply="ACTIVE" not in states)  # most servers are ACTIVE
    return await cloud.watch_gone(brief, id, has_left, goal, patience)


async def built_server(cloud: Cloud, id: str) -> Json:
    """A new server, once it is built. The wait costs the cloud less than `idle_server`."""
    server = await _outlast(cloud, id, ("BUILD",), "to leave status BUILD")
    is_built = server and is_idle(server) and server["status"] not in GONE
    return server if server and is_built else await idle_server(cloud, id)


async def remains_of(cloud: Cloud, id: str, stuck: Callable[[Json], bool]) -> Json | None:
    """What is left of a deleted server: None once it is gone, or the server once it is `stuck`.

    A server is also returned once Nova has given up deleting it, and has left it as it was.
    """
    goal = "to be deleted"
    with suppress(Stalled):
        # Only a read tells, since lists hide a server that Nova keeps as SOFT_DELETED. One shows
        # as DELETED for a moment, and after that the read is a cheap 404.
        server = await _outlast(cloud, id, ("ACTIVE", "DELETED"), goal, _USUAL_DELETE)
        server = server or await cloud.fetch(SERVERS, id)
        if server is None or stuck(server):
            return server
        return await cloud.watch(SERVERS, id, stuck, goal, _USUAL_DELETE)

    def has_ended(server: Json) -> bool:
        return stuck(server) or (is_idle(server) and not is_going(server))

    return await cloud.watch(SERVERS, id, has_ended, goal)


async def after_task(
    cloud: Cloud,
    server_id: str,
    action: str,
    collection: Collection,
    id: str,
    until: Callable[[Json], bool],
) -> Json | None:
    """An object that a server's host works on, once `until` accepts it or Nova has given up.

    A small task such as `detach_interface` changes no status when it fails: only the log tells.
    """
    goal = f"to show the result of {action}"
    with suppress(Stalled):
        return await cloud.watch(collection, id, until, goal, _USUAL_TASK)

    async def outcome() -> Json | None:
        has_ended = (await latest_tasks(cloud, server_id, action)).have_ended
        found = await cloud.fetch(collection, id) or {}
        return found if has_ended or not found or until(found) else None

    what = f"the host of server {server_id} to finish {action} for {collection.noun} {id}"
    return await cloud.wait(outcome, what, HOST_PATIENCE) or None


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
            await cloud.watch(SERVERS, server_id, is_idle, "to finish its task")


def is_at_rest(volume: Json) -> bool:
    return str(volume["status"]).startswith(_VOLUME_AT_REST)


async def watch_volume(cloud: Cloud, id: str) -> Json | None:
    """The volume once Cinder has finished whatever it was doing to it, or None if it is gone."""

    def may_rest(volume: Json) -> bool:
        return is_at_rest(volume) or volume["status"] == RESERVED

    volume = await cloud.watch(VOLUMES, id, may_rest, "to be at rest")
    if volume is None or is_at_rest(volume) or await _stays_reserved(cloud, id):
        return volume
    return await cloud.watch(VOLUMES, id, is_at_rest, "to be attached", HOST_PATIENCE)


async def _stays_reserved(cloud: Cloud, volume_id: str) -> bool:
    """Whether no server is about to attach the volume: each that has reserved it is shelved."""
    with suppress(Stalled):
        await cloud.watch(
            VOLUMES, volume_id, lambda now: now["status"] != RESERVED, patience=_USUAL_RESERVATION
        )
        return False
    servers = [await cloud.fetch(SERVERS, id) for id in await reservers_of(cloud, volume_id)]
    return all(server is None or _is_shelved(server) for server in servers)


async def reservers_of(cloud: Cloud, volume_id: str) -> list[str]:
    """The servers for which the volume is reserved. Its own `attachments` leave them out."""
    with suppress(CloudError):
        listed = await cloud.search(_RESERVATIONS, {"volume_id": volume_id})
        ours = (each for each in listed if each["volume_id"] == volume_id)
        return [each["instance"] for each in ours if each["instance"]]
    return []


def _is_shelved(server: Json) -> bool:
    return str(server["status"]).startswith("SHELVED") and is_idle(server)


async def resting_volume(cloud: Cloud, id: str) -> Json:
    """As `watch_volume`, for a volume that must exist."""
    volume = await watch_volume(cloud, id)
    if volume is None:
        raise ResourceError(f"Volume {id} no longer exists")
    return volume


def is_attached(volume: Json, server_id: str) -> bool:
    return any(attachment["server_id"] == server_id for attachment in volume["attachments"])


def attachments_of(server_id: str) -> Collection:
    path = SERVERS.path_to(server_id, "os-volume_attachments")
    return Collection("compute", path, "volumeAttachment", "volumeAttachments", "2.60")


async def _is_kept_on_shelf(cloud: Cloud, server_id: str, volume_id: str) -> bool:
    """Whether a shelved server has the volume, which Cinder then does not show as attached."""
    server = await cloud.fetch(SERVERS, server_id)
    return server is not None and _is_shelved(server) and volume_id in volumes_on(server)


async def _in_turn_on_volume(
    cloud: Cloud, server_id: str, volume_id: str, call: Callable[[], Awaitable[object]]
) -> None:
    """Make the call once both are free. Cinder attaches or detaches for one server at a time."""
    async with cloud.lock(("volume", volume_id)):
        for tries_left in reversed(range(_TRIES_ON_A_BUSY_VOLUME)):
            try:
                await in_turn(cloud, server_id, call)
                return
            except BadRequest as error:
                if not tries_left or "status" not in error.said:
                    raise
                await watch_volume(cloud, volume_id)


async def start_attaching(
    cloud: Cloud,
    server_id: str,
    volume_id: str,
    device: str | None,
    delete_with_server: bool = False,
) -> None:
    attachments = attachments_of(server_id)
    fields: Json = {"volumeId": volume_id, "device": device or None}
    post = partial(cloud.post, "compute", attachments.path)
    if delete_with_server:
        body = attachments.wrap(fields | {"delete_on_termination": True})
        with suppress(Unsupported):  # there the volume will outlive the server, which loses nothing
            call = partial(post, body, needs=ATTACHING_TO_DELETE)
            return await _in_turn_on_volume(cloud, server_id, volume_id, call)
    call = partial(post, attachments.wrap(fields), microversion=attachments.microversion)
    return await _in_turn_on_volume(cloud, server_id, volume_id, call)


async def finish_attaching(cloud: Cloud, server_id: str, volume_id: str) -> None:
    def has_ended(volume: Json) -> bool:
        # A volume that several servers share is `in-use` as soon as any of them has it.
        undecided = volume.get("multiattach") and not is_attached(volume, server_id)
        return is_at_rest(volume) and not undecided

    watch = partial(after_task, cloud, server_id, "attach_volume", VOLUMES, volume_id)
    volume = await watch(lambda now: has_ended(now) or now["status"] == RESERVED)
    if volume is not None and volume["status"] == RESERVED:
        stays = await _stays_reserved(cloud, volume_id)
        if stays and await _is_kept_on_shelf(cloud, server_id, volume_id):
            return
        volume = await watch(has_ended)
    if volume is None:
        raise ResourceError(f"Volume {volume_id} no longer exists")
    if not (is_attached(volume, server_id) or await _is_kept_on_shelf(cloud, server_id, volume_id)):
        reason = await novas_reason(cloud, server_id, "attach_volume")
        raise ResourceError(
            f"Volume {volume_id} did not attach to server {server_id}: "
            f"it is {state_of(volume)}{reason}",
            "" if reason else f"`openstack server event list {server_id}` may say why.",
        )


async def attach(
    cloud: Cloud,
    server_id: str,
    volume_id: str,
    device: str | None,
    delete_with_server: bool = False,
) -> None:
    """Attach the volume, unless it is attached to this server already."""
    volume = await resting_volume(cloud, volume_id)
    if not (is_attached(volume, server_id) or await _is_kept_on_shelf(cloud, server_id, volume_id)):
        await start_attaching(cloud, server_id, volume_id, device, delete_with_server)
        await finish_attaching(cloud, server_id, volume_id)


async def detach(cloud: Cloud, server_id: str, volume_id: str) -> None:
    """Return once neither service has the volume on this server. Either may be gone."""
    volume = await watch_volume(cloud, volume_id)
    if volume is None:
        return
    if is_attached(volume, server_id) or await _is_kept_on_shelf(cloud, server_id, volume_id):
        attachments = attachments_of(server_id)
        path, version = attachments.path_to(volume_id), attachments.microversion
        try:
            call = partial(cloud.request, "compute", "DELETE", path, microversion=version)
            await _in_turn_on_volume(cloud, server_id, volume_id, call)
        except NotFound:
            return
        await _until_detached(cloud, server_id, volume_id)

    def has_forgotten(server: Json) -> bool:
        return volume_id not in volumes_on(server)

    server = await after_task(cloud, server_id, "detach_volume", SERVERS, server_id, has_forgotten)
    if server is not None and not has_forgotten(server):
        raise ResourceError(
            f"Cinder has freed volume {volume_id}, and Nova still lists it on server {server_id}"
            + await novas_reason(cloud, server_id, "detach_volume"),
            "Delete the server, or have the cloud's operator remove the attachment from Nova.",
        )


async def _until_detached(cloud: Cloud, server_id: str, volume_id: str) -> None:
    def has_ended(volume: Json) -> bool:
        # A volume that several servers share stays `in-use` while one of them lets go.
        if volume.get("multiattach"):
            return not is_attached(volume, server_id)
        return is_at_rest(volume)

    volume = await after_task(cloud, server_id, "detach_volume", VOLUMES, volume_id, has_ended)
    if volume is not None and is_attached(volume, server_id):
        raise ResourceError(
            f"Volume {volume_id} did not detach from server {server_id}: it is {state_of(volume)}"
            + await novas_reason(cloud, server_id, "detach_volume"),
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
