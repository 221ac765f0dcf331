"""The long changes to a server. Each starts from whatever state an earlier try left."""

from __future__ import annotations

from collections.abc import Set
from functools import partial
from typing import Any

from hotplate.cloud.client import Cloud
from hotplate.cloud.features import Feature
from hotplate.cloud.transport import BadRequest, Conflict, Json
from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.compute import (
    GONE,
    SERVERS,
    VOLUMES,
    after_task,
    idle_server,
    in_turn,
    is_going,
    is_idle,
    remains_of,
    volumes_on,
)
from hotplate.drivers.lookup import KINDS, look_up, resolve
from hotplate.drivers.nova import boot
from hotplate.drivers.reasons import novas_reason
from hotplate.drivers.requirements import REIMAGING, boot_disk
from hotplate.language.values import Properties

IMAGES = KINDS["glance.image"].collection
# For each status of a server that was stopped, the action that undoes it.
STARTED_BY = {
    "SHUTOFF": "os-start",
    "PAUSED": "unpause",
    "SUSPENDED": "resume",
    "SHELVED": "unshelve",
    "SHELVED_OFFLOADED": "unshelve",
}
NOT_ITS_VOLUME = (
    "a rebuild would overwrite a boot volume that the server did not make from an image; "
    "set user_data_update_policy to REPLACE or IGNORE"
)

_SNAPSHOT_PROPERTY = "hotplate_snapshot"
_IMAGE_IN_PROGRESS = ("saving", "uploading", "importing")


async def act(
    cloud: Cloud,
    id: str,
    action: str,
    fields: Json | None = None,
    microversion: str | None = None,
    needs: Feature | None = None,
) -> Any:
    path, version = SERVERS.path_to(id, "action"), microversion or SERVERS.microversion
    post = partial(cloud.post, "compute", path, {action: fields}, microversion=version, needs=needs)
    return await in_turn(cloud, id, post)


async def delete(cloud: Cloud, id: str) -> None:
    """Delete the server, and wait until it is gone."""
    if not await cloud.delete("compute", SERVERS.path_to(id)):
        return
    left = await remains_of(cloud, id, _will_not_go)
    if left and left["status"] == "SOFT_DELETED":  # it still holds its ports and volumes
        await act(cloud, id, "forceDelete")
        left = await remains_of(cloud, id, _failed_to_go)
    if left and left["status"] not in GONE:
        unless_in_error(left)
        reason = await novas_reason(cloud, id, "delete")
        raise ResourceError(f"Nova did not delete the server: it is {left['status']}{reason}")


def _failed_to_go(server: Json) -> bool:
    return server["status"] == "DELETED" or (server["status"] == "ERROR" and not is_going(server))


def _will_not_go(server: Json) -> bool:
    return server["status"] in GONE or _failed_to_go(server)


async def _failure(cloud: Cloud, id: str, action: str, message: str) -> ResourceError:
    """The error for an action that has left the server as it was."""
    reason = await novas_reason(cloud, id, action)
    advice = "" if reason else f"`openstack server event list {id}` may say why."
    return ResourceError(message + reason, advice)


def unless_in_error(server: Json) -> Json:
    if server["status"] == "ERROR":
        raise ResourceError(fault_of(server))
    return server


def fault_of(server: Json) -> str:
    fault = server.get("fault") or {}
    said = f"Message: {fault.get('message', 'Unknown')}, Code: {fault.get('code', 'Unknown')}"
    return f'Went to status {server["status"]} due to "{said}"'


async def confirmed_server(cloud: Cloud, id: str) -> Json:
    """The idle server, with no resize left half done."""
    server = await idle_server(cloud, id)
    if server["status"] != "VERIFY_RESIZE":
        return server
    refusal = ""
    try:
        await act(cloud, id, "confirmResize")
    except (BadRequest, Conflict) as error:  # mostly an earlier try or Nova has confirmed it
        refusal = f". {error.message}"
    seen = await after_task(cloud, id, "confirmResize", SERVERS, id, _is_confirmed)
    server = seen if seen and is_idle(seen) else await idle_server(cloud, id)
    if not _is_confirmed(server):
        raise await _failure(cloud, id, "confirmResize", f"The resize was not confirmed{refusal}")
    return server


def _is_confirmed(server: Json) -> bool:
    return bool(server["status"] != "VERIFY_RESIZE")


def has_flavor(server: Json, flavor: Json) -> bool:
    """A server keeps a copy of its flavor, without the id."""
    own = server["flavor"]
    return own["original_name"] == flavor["name"] and all(
        own[size] == flavor[size] for size in ("vcpus", "ram", "disk")
    )


async def resize(resource: Resource, server: Json) -> Json:
    cloud, id = resource.host.cloud, server["id"]
    flavor = await look_up(cloud, "nova.flavor", resource.properties["flavor"])
    if has_flavor(server, flavor):
        return server
    await act(cloud, id, "resize", {"flavorRef": flavor["id"]})
    server = unless_in_error(await confirmed_server(cloud, id))
    if not has_flavor(server, flavor):
        message = f"Nova could not resize the server to flavor {flavor['id']}"
        raise await _failure(cloud, id, "resize", message)
    return server


async def rebuild(resource: Resource, server: Json, changed: Set[str]) -> bool:
    """Rebuild, unless the server has the image and user data already. True if it did."""
    cloud, properties, id = resource.host.cloud, resource.properties, server["id"]
    digest = boot.user_data_digest(properties)
    new_user_data = (
        "user_data" in changed
        and properties["user_data_update_policy"] == "REBUILD"
        and resource.private.get("user_data") != digest
    )
    if not new_user_data and not ("image" in changed and properties.get("image")):
        return False
    on_volume = new_user_data and (boot_disk(properties) is not None or not server["image"])
    if on_volume and not can_reimage(properties):
        raise ResourceError(f"The server cannot be rebuilt: {NOT_ITS_VOLUME}")
    image_id = current = await _image_of(cloud, server)
    if "image" in changed and properties.get("image"):
        image_id = await resolve(cloud, "glance.image", properties["image"])
        resource.driver_data["image"] = image_id
    if image_id == current and not (
        new_user_data or resource.restoring or server["status"] == "ERROR"
    ):
        return False
    fields = {"imageRef": image_id, **boot.contents(properties)}
    if properties["image_update_policy"] == "REBUILD_PRESERVE_EPHEMERAL":
        fields["preserve_ephemeral"] = True
    if new_user_data:
        fields["user_data"] = boot.encoded_user_data(resource) or None
        await _record_user_data(resource, None)  # in doubt until Nova has answered
    version = boot.LAST_WITH_PERSONALITY if "personality" in fields else None
    # Before that version, Nova reports success and leaves a boot volume as it is.
    await act(cloud, id, "rebuild", fields, version, REIMAGING if on_volume else None)
    unless_in_error(await idle_server(cloud, id))
    if new_user_data:
        await _record_user_data(resource, digest)
    return True


def can_reimage(properties: Properties) -> bool:
    """Whether the boot volume is the server's own, so that a rebuild may overwrite it."""
    return bool((boot_disk(properties) or {}).get("image"))


async def _record_user_data(resource: Resource, digest: str | None) -> None:
    resource.private["user_data"] = digest
    await resource.host.save(resource)


async def _image_of(cloud: Cloud, server: Json) -> str:
    if server["image"]:
        return str(server["image"]["id"])
    for volume_id in volumes_on(server):
        volume = await cloud.fetch(VOLUMES, volume_id) or {}
        if image_id := volume.get("volume_image_metadata", {}).get("image_id"):
            return str(image_id)
    raise ResourceError("The server cannot be rebuilt: its boot volume came from no image")


async def start(cloud: Cloud, server: Json) -> Json:
    """Get a server running again, in whichever way it was stopped."""
    if action := STARTED_BY.get(server["status"]):
        await switch(cloud, server["id"], action, "ACTIVE")
    return await idle_server(cloud, server["id"])


async def switch(cloud: Cloud, id: str, action: str, status: str) -> None:
    """Take an action that changes only the status, such as suspend."""
    server = await confirmed_server(cloud, id)
    if server["status"] != status:
        await act(cloud, id, action)
        server = unless_in_error(await idle_server(cloud, id))
    if server["status"] != status:
        message = f"The server did not {action}: it is {server['status']}"
        raise await _failure(cloud, id, action.removeprefix("os-"), message)


async def save_image(resource: Resource, id: str, label: str) -> str:
    """The id of an image of the server's disk. One label makes one image."""
    cloud, mark = resource.host.cloud, {_SNAPSHOT_PROPERTY: f"{resource.idempotency_key}:{label}"}
    listed = await cloud.search(IMAGES, mark)
    image_id = next((image["id"] for image in listed if mark.items() <= image.items()), None)
    if image_id is None:
        reply = await act(cloud, id, "createImage", {"name": resource.name, "metadata": mark})
        image_id = reply["image_id"]
    await idle_server(cloud, id)  # an image that is still queued after this will never be filled
    image = await cloud.watch(
        IMAGES, image_id, lambda now: now["status"] not in _IMAGE_IN_PROGRESS, "to be saved"
    )
    if image is None or image["status"] != "active":
        await cloud.delete("image", IMAGES.path_to(image_id))  # so that the next try starts anew
        raise await _failure(cloud, id, "createImage", "Nova could not save an image of the server")
    return str(image_id)
