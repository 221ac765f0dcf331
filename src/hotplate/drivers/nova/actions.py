"""The long changes to a server. Each starts from whatever state an earlier try left."""

from __future__ import annotations

from collections.abc import Set
from contextlib import suppress
from typing import Any

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import BadRequest, Conflict, Json
from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.compute import SERVERS, VOLUMES, idle_server, in_turn, is_idle, volumes_on
from hotplate.drivers.lookup import KINDS, look_up, resolve
from hotplate.drivers.nova import boot

IMAGES = KINDS["glance.image"].collection
# For each status of a server that was stopped, the action that undoes it.
STARTED_BY = {
    "SHUTOFF": "os-start",
    "PAUSED": "unpause",
    "SUSPENDED": "resume",
    "SHELVED": "unshelve",
    "SHELVED_OFFLOADED": "unshelve",
}

_SNAPSHOT_PROPERTY = "hotplate_snapshot"
_IMAGE_IN_PROGRESS = ("saving", "uploading", "importing")


async def act(
    cloud: Cloud, id: str, action: str, fields: Json | None = None, microversion: str | None = None
) -> Any:
    path, version = SERVERS.path_to(id, "action"), microversion or SERVERS.microversion
    return await in_turn(
        cloud, id, lambda: cloud.post("compute", path, {action: fields}, microversion=version)
    )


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
    with suppress(BadRequest, Conflict):  # confirmed already, by an earlier try or by Nova
        await act(cloud, id, "confirmResize")
    confirmed = await cloud.watch(
        SERVERS, id, lambda now: now["status"] != "VERIFY_RESIZE" and is_idle(now)
    )
    return confirmed or await idle_server(cloud, id)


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
        raise ResourceError(
            f"Nova could not resize the server to flavor {flavor['id']}",
            f"`openstack server event list {id}` may say why.",
        )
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
    await act(cloud, id, "rebuild", fields, version)
    unless_in_error(await idle_server(cloud, id))
    if new_user_data:
        await _record_user_data(resource, digest)
    return True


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
        raise ResourceError(f"The server did not {action}: it is {server['status']}")


async def save_image(resource: Resource, id: str, label: str) -> str:
    """The id of an image of the server's disk. One label makes one image."""
    cloud, mark = resource.host.cloud, {_SNAPSHOT_PROPERTY: f"{resource.idempotency_key}:{label}"}
    listed = await cloud.search(IMAGES, mark)
    image_id = next((image["id"] for image in listed if mark.items() <= image.items()), None)
    if image_id is None:
        reply = await act(cloud, id, "createImage", {"name": resource.name, "metadata": mark})
        image_id = reply["image_id"]
    await idle_server(cloud, id)  # an image that is still queued after this will never be filled
    image = await cloud.watch(IMAGES, image_id, lambda now: now["status"] not in _IMAGE_IN_PROGRESS)
    if image is None or image["status"] != "active":
        await cloud.delete("image", IMAGES.path_to(image_id))  # so that the next try starts anew
        raise ResourceError(
            "Nova could not save an image of the server",
            f"`openstack server event list {id}` may say why.",
        )
    return str(image_id)
