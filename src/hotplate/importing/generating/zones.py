"""Drafts of DNS zones and their record sets."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.cloud.transport import Json
from hotplate.importing.generating.drafts import (
    Attribute,
    Call,
    Draft,
    Parameter,
    properties_from,
    ref_to,
)
from hotplate.importing.generating.kinds import FLOATING_IP, RECORD_SET, ZONE
from hotplate.importing.generating.listing import Listing

_STOCK_TTL = 3600


def drafts(listing: Listing) -> Iterator[Draft]:
    for zone in listing.free(ZONE):
        properties = properties_from(ZONE, zone, ttl=_STOCK_TTL)
        if zone["type"] == "SECONDARY":  # it gets these from its primary
            properties |= {"email": None, "ttl": None}
        yield Draft(ZONE, zone["id"], zone["name"], properties | {"name": _name(listing, zone)})
    floating = {
        each["floating_ip_address"]: ref_to(FLOATING_IP, each["id"])
        for each in listing.free(FLOATING_IP)
    }
    for record_set in listing.free(RECORD_SET):
        zone = listing.seen[ZONE][record_set["zone"]]
        comes_with_zone = record_set["type"] in ("SOA", "NS") and record_set["name"] == zone["name"]
        if comes_with_zone or zone["type"] == "SECONDARY":
            continue
        records = [
            Attribute(floating[each], "floating_ip_address", each) if each in floating else each
            for each in record_set["records"]
        ]
        yield _record_set(listing, zone, record_set | {"records": records})


def _name(listing: Listing, zone: Json) -> Parameter:
    about = "A zone's name. It is taken in the whole cloud, so a copy needs another."
    return Parameter(f"{listing.name_of(ZONE, zone['id'])} zone name", zone["name"], about)


def _record_set(listing: Listing, zone: Json, record_set: Json) -> Draft:
    name: Parameter | Call = _name(listing, zone)
    host = record_set["name"][: -len(zone["name"])].removesuffix(".")
    if host:
        name = Call("list_join", [".", [host, name]], record_set["name"])
    properties = properties_from(RECORD_SET, record_set) | {"name": name}
    label = f"{host or listing.name_of(ZONE, zone['id'])} {record_set['type']}"
    draft = Draft(RECORD_SET, record_set["id"], label, properties)
    draft.comes_with.append(ref_to(ZONE, zone["id"]))
    return draft
