"""Drafts of servers, with their key pairs, groups and volumes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hotplate.cloud.transport import Json
from hotplate.drivers.cinder.volume import CINDERS_OWN_METADATA
from hotplate.drivers.compute import device_order, volumes_on
from hotplate.drivers.nova.actions import STARTED_BY
from hotplate.importing.generating.drafts import Draft, Parameter, properties_from, ref_to
from hotplate.importing.generating.kinds import ATTACHMENT, KEY_PAIR, SERVER, SERVER_GROUP, VOLUME
from hotplate.importing.generating.listing import Listing, image_of
from hotplate.importing.generating.metadata import add_metadata
from hotplate.importing.generating.networks import description_of
from hotplate.importing.generating.ports import Ports

_STOCK_ZONE = "nova"


def drafts(listing: Listing, ports: Ports) -> Iterator[Draft]:
    _leave_stacks_disks(listing)
    yield from map(_key_pair, listing.free(KEY_PAIR))
    yield from map(_server_group, listing.free(SERVER_GROUP))
    yield from (_volume(listing, each) for each in listing.free(VOLUME))
    attached: set[str] = set()
    for server in listing.free(SERVER):
        draft = _server(listing, ports, server)
        for disk in _disks(listing, server):
            id = disk["volume_id"]
            if owner := listing.owners.of(ATTACHMENT, id):
                listing.leave_to(owner, ATTACHMENT, id)
            elif id in attached:
                draft.gaps.append(f"it shares the volume {id}, which a stack attaches only once")
            elif disk["boots"] or disk["dies"]:
                draft.properties.setdefault("block_device_mapping_v2", []).append(_mapping(disk))
            else:
                yield _attachment(listing, server, disk)
            attached.add(id)
        yield draft


def _leave_stacks_disks(listing: Listing) -> None:
    """A volume that Nova has made for a stack's server has no name, and is that stack's too."""
    for volume in listing.free(VOLUME):
        for attachment in () if volume["name"] else volume["attachments"]:
            if owner := listing.owners.of(SERVER, attachment["server_id"]):
                listing.leave_to(owner, VOLUME, volume["id"])


def _zone(name: str | None, service: str) -> Parameter | None:
    if name in (None, "", _STOCK_ZONE):
        return None
    return Parameter(f"{name} {service} zone", str(name), f"An availability zone for {service}s.")


def _key_pair(key: Json) -> Draft:
    about = "A key pair's name. It is taken in all of its user's projects, so a copy needs another."
    stem = re.sub(r"(?<![A-Za-z])key$", "", key["name"])
    properties = {
        "name": Parameter(f"{stem} key name", key["name"], about),
        "public_key": key["public_key"],
        "type": None if key.get("type") == "ssh" else key.get("type"),
    }
    return Draft(KEY_PAIR, key["name"], key["name"], properties)


def _server_group(group: Json) -> Draft:
    policies = group.get("policies") or [group["policy"]]  # the former before Rocky
    properties = properties_from(SERVER_GROUP, group) | {"policies": policies}
    return Draft(SERVER_GROUP, group["id"], group["name"], properties)


def _volume(listing: Listing, volume: Json) -> Draft:
    image, metadata = image_of(volume), volume["metadata"]
    sources = dict.fromkeys(("snapshot_id", "source_volid", "backup_id"))
    properties = properties_from(
        VOLUME, volume | sources | {"metadata": None}, volume_type=listing.default_volume_type
    )
    properties |= {
        "availability_zone": _zone(volume.get("availability_zone"), "volume"),
        "description": description_of(volume) or None,
        "image": image if image in listing.images else None,
        "read_only": str(metadata.get("readonly")).lower() == "true" or None,
    }
    servers = (listing.name_of(SERVER, each["server_id"]) for each in volume["attachments"])
    draft = Draft(VOLUME, volume["id"], volume["name"] or next(servers, ""), properties)
    add_metadata(draft, {k: v for k, v in metadata.items() if k not in CINDERS_OWN_METADATA})
    if image and image not in listing.images:
        draft.gaps.append(f"its image {image} is gone, so a copy starts empty")
    elif any(map(volume.get, sources)):
        draft.gaps.append("it began as a snapshot or another volume, and a copy does not")
    if not listing.owners.of(ATTACHMENT, volume["id"]):
        for id in (each["server_id"] for each in volume["attachments"]):
            if not listing.is_free(SERVER, id):
                draft.gaps.append(f"it is attached to the server {id}, which is left out")
    return draft


def _server(listing: Listing, ports: Ports, server: Json) -> Draft:
    connected, needs, after = ports.connect(server)
    groups = listing.seen[SERVER_GROUP].values()
    group = next((each["id"] for each in groups if server["id"] in each["members"]), None)
    properties = {
        "name": server["name"],
        "flavor": server["flavor"]["original_name"],
        "image": server["image"]["id"] if server["image"] else None,
        "key_name": server.get("key_name"),
        **connected,
        "availability_zone": _zone(server.get("OS-EXT-AZ:availability_zone"), "server"),
        "config_drive": bool(server.get("config_drive")) or None,
        "diskConfig": "AUTO" if server.get("OS-DCF:diskConfig") == "AUTO" else None,
        "scheduler_hints": {"group": ref_to(SERVER_GROUP, group)} if group else None,
        "tags": server.get("tags") or None,
        # With the default format, a copy would get Heat's own scripts as its user data.
        "user_data_format": "RAW",
    }
    draft = Draft(SERVER, server["id"], server["name"], properties, needs=needs, after=after)
    draft.ignored.append("user_data")
    add_metadata(draft, server["metadata"])
    draft.note_gaps({"description": description_of(server)}, {"description": None})
    if server["status"] in STARTED_BY:
        draft.gaps.append(f"it is {server['status']}, which is drift: `up --repair` would start it")
    return draft


def _disks(listing: Listing, server: Json) -> list[Json]:
    """The server's volumes in the order of their devices. With no image, it boots the first."""
    disks = []
    for id, dies in volumes_on(server).items():
        attachments = listing.seen[VOLUME].get(id, {}).get("attachments", ())
        device = next((a["device"] for a in attachments if a["server_id"] == server["id"]), None)
        disks.append({"volume_id": id, "device": device, "dies": dies})
    disks.sort(key=device_order)
    return [each | {"boots": each is disks[0] and not server["image"]} for each in disks]


def _mapping(disk: Json) -> Json:
    mapping = {
        "volume_id": ref_to(VOLUME, disk["volume_id"]),
        "boot_index": 0 if disk["boots"] else -1,
    }
    return mapping | ({"delete_on_termination": True} if disk["dies"] else {})


def _attachment(listing: Listing, server: Json, disk: Json) -> Draft:
    id = disk["volume_id"]
    properties = {"instance_uuid": server["id"], "volume_id": id, "mountpoint": disk["device"]}
    draft = Draft(ATTACHMENT, id, listing.name_of(VOLUME, id) or server["name"], properties)
    draft.comes_with.append(ref_to(SERVER, server["id"]))
    return draft
