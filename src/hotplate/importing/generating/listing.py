"""Reads a project's objects, and sets aside those that a template must not take."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Collection, Forbidden, Json, NoSuchService, NotFound
from hotplate.drivers import compute
from hotplate.drivers.lookup import KINDS
from hotplate.importing.generating import kinds
from hotplate.importing.generating.drafts import Omission, Ref, ref_to, rest_driver
from hotplate.importing.generating.owners import Owner, Owners

_COLLECTIONS = {kinds.SERVER: compute.SERVERS, kinds.KEY_PAIR: KINDS["nova.keypair"].collection}
_NOT_LISTED = (kinds.INTERFACE, kinds.ROUTES, kinds.RULE, kinds.ATTACHMENT)  # others show them
# Listed below each object of another type, whose id they get under this key.
_BELOW = {
    kinds.MEMBER: (kinds.POOL, "pool"),
    kinds.L7_RULE: (kinds.L7_POLICY, "l7policy"),
    kinds.RECORD_SET: (kinds.ZONE, "zone"),
}
# An administrator would get these of every project. Other projects' networks and subnets are
# wanted, because ports may be on them.
_FILTERED = (kinds.ROUTER, kinds.SECURITY_GROUP, kinds.PORT, kinds.FLOATING_IP)
# What the covered objects often go with, and no template is written for.
_NOT_COVERED = {
    "QoS policy": KINDS["neutron.qos_policy"].collection,
    "subnet pool": KINDS["neutron.subnetpool"].collection,
    "trunk": Collection("network", "/trunks", "trunk", "trunks"),
    "volume snapshot": KINDS["cinder.snapshot"].collection,
}
_IMAGES = KINDS["glance.image"].collection


@dataclass
class Listing:
    """The objects that a project can see, by type and id."""

    project_id: str
    owners: Owners
    seen: dict[str, dict[str, Json]] = field(default_factory=lambda: defaultdict(dict))
    images: set[str] = field(default_factory=set)  # the volumes' images that still exist
    default_volume_type: str = "__DEFAULT__"  # Cinder's own, unless the cloud names another
    left_out: dict[Ref, Omission] = field(default_factory=dict)
    unread: list[Omission] = field(default_factory=list)  # whole kinds

    def is_free(self, type_name: str, id: str | None) -> bool:
        """Whether the object is the project's own, and the template can take it."""
        item = self.seen[type_name].get(id or "")
        if item is None or not self.is_in_project(item):
            return False
        return ref_to(type_name, item["id"]) not in self.left_out

    def free(self, type_name: str) -> list[Json]:
        """All such objects of a type, in an order that is the same every time."""
        items = [each for id, each in self.seen[type_name].items() if self.is_free(type_name, id)]
        return sorted(items, key=lambda each: (each.get("name") or "", each["id"]))

    def is_in_project(self, item: Json) -> bool:
        return (item.get("project_id") or item.get("tenant_id")) in (None, self.project_id)

    def name_of(self, type_name: str, id: str | None) -> str:
        """A name for the object. That of an owned one is never read: it may hold a secret."""
        if owner := self.owners.of(type_name, id or ""):
            return owner.resource
        return self.seen[type_name].get(id or "", {}).get("name") or ""

    def leave_out(self, type_name: str, id: str, reason: str) -> None:
        omission = Omission(kinds.WORDS[type_name].noun, id, self.name_of(type_name, id), reason)
        self.left_out.setdefault(ref_to(type_name, id), omission)

    def leave_to(self, owner: Owner, type_name: str, id: str) -> None:
        shown = None if type_name == kinds.KEY_PAIR else id  # which is a name
        noun = kinds.WORDS[type_name].noun
        omission = Omission(noun, shown, owner.resource, owner.reason, owner.stack)
        self.left_out[ref_to(type_name, id)] = omission


async def read_project(cloud: Cloud, owners: Owners) -> Listing:
    listing = Listing(cloud.identity.project_id, owners)
    types = [each for each in kinds.WORDS if each not in (*_NOT_LISTED, *_BELOW)]
    await asyncio.gather(*(_read_type(cloud, listing, each) for each in types))
    await asyncio.gather(
        *(_read_parts(cloud, listing, each) for each in _BELOW),
        *(_note_not_covered(cloud, listing, *each) for each in _NOT_COVERED.items()),
        _read_volume_sources(cloud, listing),
    )
    for type_name in kinds.WORDS:
        for item in listing.free(type_name):
            if owner := owners.of(type_name, item["id"]):
                listing.leave_to(owner, type_name, item["id"])
            elif reason := _unfit(listing, type_name, item):
                listing.leave_out(type_name, item["id"], reason)
    return listing


async def _read_type(cloud: Cloud, listing: Listing, type_name: str) -> None:
    collection = _COLLECTIONS.get(type_name) or rest_driver(type_name).collection
    is_filtered = type_name in _FILTERED or collection.service == "load-balancer"
    try:
        items = await cloud.search(
            collection, {"project_id": listing.project_id} if is_filtered else None
        )
    except NoSuchService:
        return
    except Forbidden as error:
        listing.unread.append(
            Omission(f"every {kinds.WORDS[type_name].noun}", None, "", error.message)
        )
        return
    if type_name == kinds.KEY_PAIR:
        items = [each["keypair"] | {"id": each["keypair"]["name"]} for each in items]
    listing.seen[type_name] = _by_id(items)


async def _read_parts(cloud: Cloud, listing: Listing, type_name: str) -> None:
    whole, key = _BELOW[type_name]

    async def read_below(id: str) -> None:
        with suppress(NotFound):  # it has just been deleted
            items = await cloud.search(rest_driver(type_name).collection.under({key: id}))
            listing.seen[type_name] |= _by_id(each | {key: id} for each in items)

    await asyncio.gather(*(read_below(each["id"]) for each in listing.free(whole)))


async def _note_not_covered(
    cloud: Cloud, listing: Listing, noun: str, collection: Collection
) -> None:
    with suppress(NoSuchService, Forbidden, NotFound):
        for item in filter(listing.is_in_project, await cloud.search(collection)):
            if not listing.owners.of(noun, item["id"]):
                reason = "generate does not cover this kind of object"
                omission = Omission(noun, item["id"], item.get("name") or "", reason)
                listing.left_out[Ref(noun, item["id"])] = omission


async def _read_volume_sources(cloud: Cloud, listing: Listing) -> None:
    if not (volumes := listing.free(kinds.VOLUME)):
        return
    with suppress(Forbidden):
        if default := await cloud.fetch(KINDS["cinder.vtype"].collection, "default"):
            listing.default_volume_type = default["name"]
    ids = set(filter(None, map(image_of, volumes)))
    images = await asyncio.gather(*(cloud.fetch(_IMAGES, id) for id in ids))
    listing.images = {each["id"] for each in images if each}


def image_of(volume: Json) -> str | None:
    """The id of the image that the volume's contents began as."""
    id: str | None = (volume.get("volume_image_metadata") or {}).get("image_id")
    return id


def _by_id(items: Iterable[Json]) -> dict[str, Json]:
    return {each["id"]: each for each in items}


def _unfit(listing: Listing, type_name: str, item: Json) -> str | None:
    """Why no template should take an object that no stack owns."""
    status = item.get("provisioning_status") or item.get("status") or ""
    if "delet" in f"{status} {item.get('action')}".lower():
        return "it is being deleted"
    if type_name in (kinds.SERVER, kinds.VOLUME) and status in ("ERROR", "error", "UNKNOWN"):
        return f"it is in status {status}"
    if type_name == kinds.SERVER and status == "BUILD":
        return "it is still being built"
    if type_name == kinds.SECURITY_GROUP and item["name"] == "default":
        return "every project has its own, so the template uses it by name"
    if type_name in (kinds.NETWORK, kinds.SUBNET):
        network = listing.seen[kinds.NETWORK].get(item.get("network_id") or item["id"], {})
        if network.get("router:external"):
            return "external networks are the operator's"
    return None
