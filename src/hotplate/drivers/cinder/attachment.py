"""OS::Cinder::VolumeAttachment. As in Nova, its id is the volume's."""

from __future__ import annotations

from collections.abc import Mapping, Set

from hotplate.cloud.transport import Json
from hotplate.drivers import compute
from hotplate.drivers.base import Driver, Observation, Resource, ResourceError
from hotplate.drivers.lookup import resolve
from hotplate.drivers.rest import claims_of
from hotplate.drivers.retry import retry_after_lost_reply
from hotplate.language.values import Properties, Value


class VolumeAttachment(Driver, type="OS::Cinder::VolumeAttachment"):
    """A volume's attachment to a server.

    `driver_data["link"]` is set before Nova is asked to attach, and cleared once it has let go.
    """

    def predict_reference(self, properties: Properties) -> Value:
        return properties["volume_id"]

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        device = ("device", properties["instance_uuid"], properties.get("mountpoint") or None)
        return claims_of(("volume", properties["volume_id"]), device)

    async def adopt(self, resource: Resource) -> None:
        resource.driver_data["link"] = await _wanted(resource)

    async def find(self, resource: Resource) -> str | None:
        link = resource.driver_data.get("link")
        return link["volume"] if link and await _exists(resource, link) else None

    async def create(self, resource: Resource) -> None:
        link = await _wanted(resource)
        await _begin(resource, link)
        await compute.start_attaching(resource.host.cloud, *_ends(link), link["device"])
        resource.id = link["volume"]

    async def complete(self, resource: Resource) -> None:
        await compute.finish_attaching(resource.host.cloud, *_ends(resource.driver_data["link"]))

    @retry_after_lost_reply
    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        link = await _wanted(resource)
        if resource.driver_data.get("link") != link:
            await self.release(resource, self.claims(previous))
            await _begin(resource, link)
        await compute.attach(resource.host.cloud, *_ends(link), link["device"])
        resource.id = link["volume"]

    async def delete(self, resource: Resource) -> None:
        if link := resource.driver_data.get("link"):
            await compute.detach(resource.host.cloud, *_ends(link))

    async def observe(self, resource: Resource) -> Observation | None:
        # The device is not compared: most hypervisors choose their own.
        if not (link := resource.driver_data.get("link")):
            return None
        # Servers can be listed together, which their attachments cannot.
        server = await resource.host.cloud.fetch(compute.SERVERS, link["server"])
        is_shown = server is not None and link["volume"] in compute.volumes_on(server)
        return Observation() if is_shown or await _exists(resource, link) else None

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        return {}  # as in Heat, `show` is null

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        await self.delete(resource)
        resource.driver_data.pop("link", None)
        await resource.host.save(resource)
        return True

    async def reclaim(self, resource: Resource) -> None:
        await self.update(resource, resource.properties, resource.properties.keys())


async def _wanted(resource: Resource) -> Json:
    properties = resource.properties
    return {
        "server": properties["instance_uuid"],
        "volume": await resolve(resource.host.cloud, "cinder.volume", properties["volume_id"]),
        "device": properties.get("mountpoint") or None,
    }


def _ends(link: Json) -> tuple[str, str]:
    return link["server"], link["volume"]


async def _exists(resource: Resource, link: Json) -> bool:
    attachments = compute.attachments_of(link["server"])
    return await resource.host.cloud.fetch(attachments, link["volume"]) is not None


async def _begin(resource: Resource, link: Json) -> None:
    """An attachment has no room for a token, so it is ours only if it was not there before."""
    if await _exists(resource, link):
        raise ResourceError(
            f"Volume {link['volume']} is already attached to server {link['server']}"
        )
    resource.driver_data["link"] = link
    await resource.host.save(resource)
