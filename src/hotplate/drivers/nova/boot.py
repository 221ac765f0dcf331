"""The requests that put a system on a server: the first boot, and a rebuild."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256

from hotplate.catalog.limits import LONGEST_ENCODED_USER_DATA
from hotplate.cloud.transport import Json
from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.compute import SERVERS, text_values
from hotplate.drivers.lookup import resolve
from hotplate.drivers.nova import disks, user_data
from hotplate.drivers.nova.interfaces import Interfaces
from hotplate.drivers.rest import marker
from hotplate.language.values import Properties

_LONGEST_NAME = 53  # Heat's limit, which leaves room for ".novalocal" in a host name
LAST_WITH_PERSONALITY = "2.56"


def generated_name(resource: Resource) -> str:
    name = resource.name
    return f"{name[:2]}-{name[3 - _LONGEST_NAME :]}" if len(name) > _LONGEST_NAME else name


def server_name(resource: Resource) -> str:
    return str(resource.properties.get("name") or generated_name(resource))


def name_pattern(name: str) -> str:
    """A filter for this name, with no escapes: Nova uses its database's regular expressions."""
    return re.sub(r"[^A-Za-z0-9-]+", ".*", name)


def microversion(properties: Properties) -> str | None:
    if properties.get("personality"):
        return LAST_WITH_PERSONALITY
    typed = any(disk.get("volume_type") for disk in disks.disks(properties))
    return "2.67" if typed else SERVERS.microversion


async def create_request(resource: Resource, volume_ids: Mapping[int, str]) -> Json:
    """All of it but `networks`. `volume_ids` stand in for the disks at those places."""
    cloud = resource.host.cloud
    properties = disks.with_sources(resource.properties, "volume_id", volume_ids)
    image = properties.get("image")
    image_id = await resolve(cloud, "glance.image", image) if image else ""
    # Named by its id, the default group would be refused on a network without port security.
    only_default = properties.get("security_groups") == ["default"]
    groups = [] if only_default else await Interfaces(resource).security_groups()
    fields = {
        "name": server_name(resource),
        # A generated name holds the token. Guests cannot see a description, and templates set none.
        "description": marker(resource) if properties.get("name") else None,
        "flavorRef": await resolve(cloud, "nova.flavor", properties["flavor"]),
        "user_data": encoded_user_data(resource),
        "key_name": properties.get("key_name"),
        "availability_zone": properties.get("availability_zone"),
        "config_drive": properties.get("config_drive"),
        "OS-DCF:diskConfig": properties.get("diskConfig"),
        "security_groups": [{"name": id} for id in groups],
        "tags": properties.get("tags"),
        **contents(properties),
        **await disks.boot_fields(cloud, properties, image_id),
    }
    server = {key: value for key, value in fields.items() if value} | {"imageRef": image_id}
    hints = properties.get("scheduler_hints")
    return {"server": server} | ({"os:scheduler_hints": hints} if hints else {})


def contents(properties: Properties) -> Json:
    """What both requests put on the new disk."""
    files = text_values(properties.get("personality"))
    fields = {
        "adminPass": properties.get("admin_pass"),
        "metadata": text_values(properties.get("metadata")),
        "personality": [{"path": path, "contents": _encode(files[path])} for path in sorted(files)],
    }
    return {key: value for key, value in fields.items() if value}


def encoded_user_data(resource: Resource) -> str:
    encoded = _encode(user_data.build(resource))
    if len(encoded) > LONGEST_ENCODED_USER_DATA:
        # Nova's own refusal would quote all of it, secrets included.
        raise ResourceError(
            f"user_data is {len(encoded):,} bytes encoded;"
            f" Nova takes {LONGEST_ENCODED_USER_DATA:,}",
            "Shorten it, or have it download the rest.",
        )
    return encoded


def user_data_digest(properties: Properties) -> str:
    return sha256(str(properties.get("user_data") or "").encode()).hexdigest()


def _encode(text: str) -> str:
    return b64encode(text.encode()).decode()
