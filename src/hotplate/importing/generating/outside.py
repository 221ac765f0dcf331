"""How a template names the objects that it uses and does not have: images, flavors and the like."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Forbidden
from hotplate.drivers.lookup import KINDS
from hotplate.importing.generating.drafts import Draft, Parameter, Ref, ref_to
from hotplate.importing.generating.kinds import SECURITY_GROUP
from hotplate.importing.generating.listing import Listing
from hotplate.importing.generating.security import default_group

# Other objects show these by name, and not by id.
_KNOWN_BY_NAME = ("nova.flavor", "nova.keypair", "cinder.vtype", "octavia.availabilityzone")
_NEEDS_AN_ID = ("nova.server", "nova.server_group")  # where a template uses one


async def outside_objects(
    cloud: Cloud, listing: Listing, drafts: Sequence[Draft]
) -> dict[Ref, Parameter | str]:
    """What stands for each object that a property names and the template lacks."""
    inside = {each.ref for each in drafts}
    refs = list({ref for each in drafts for ref in each.named()} - inside)
    found = await asyncio.gather(*(_stand_in(cloud, listing, each) for each in refs))
    return dict(zip(refs, found, strict=True))


async def _stand_in(cloud: Cloud, listing: Listing, ref: Ref) -> Parameter | str:
    if ref == ref_to(SECURITY_GROUP, default_group(listing) or ""):
        return "default"
    noun = (
        KINDS[ref.kind].noun if ref.kind in KINDS else ref.kind.partition(".")[2].replace("_", " ")
    )
    about = f"An existing {noun}."
    if owner := listing.owners.of(ref.kind, ref.id):
        name, value, about = owner.resource, ref.id, f"A {noun} of the stack {owner.stack}."
    elif ref.kind in _KNOWN_BY_NAME:
        name = value = ref.id
    elif ref.kind in _NEEDS_AN_ID or ref.kind not in KINDS:
        name, value = "", ref.id
    else:
        name, value = await _name_and_value(cloud, ref)
    return Parameter(name if noun in name.lower() else f"{name} {noun}", value, about)


async def _name_and_value(cloud: Cloud, ref: Ref) -> tuple[str, str]:
    """The object's name, and that again unless only the id tells it from others."""
    kind = KINDS[ref.kind]
    with suppress(Forbidden):
        if name := (await cloud.fetch(kind.collection, ref.id) or {}).get("name"):
            listed = await cloud.search(kind.collection, {"name": name} if kind.filtered else None)
            namesakes = [each[kind.id_field] for each in listed if each.get("name") == name]
            return name, name if namesakes == [ref.id] else ref.id
    return "", ref.id
