"""Which drafts go into the template, and what is reported as left out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hotplate.errors import NotFoundError, UsageError
from hotplate.importing.generating import balancers, networks, security, servers, zones
from hotplate.importing.generating.drafts import Draft, Omission, Ref, objections, ref_to
from hotplate.importing.generating.kinds import INTERFACE, KEY_PAIR, PORT, SERVER, WORDS
from hotplate.importing.generating.listing import Listing
from hotplate.importing.generating.ports import Ports
from hotplate.tree.graph import reachable


class Selection(NamedTuple):
    drafts: list[Draft]  # in the order of the template
    left_out: list[Omission]


def select(listing: Listing, named: Sequence[str]) -> Selection:
    """The whole project, or the objects with these ids or names and all that they need."""
    drafts = _sound(listing, _all_drafts(listing))
    if named:
        wanted = [_find(listing, drafts, each) for each in named]
        wanted += [  # a router that is only needed does not bring its other subnets along
            ref
            for ref, each in drafts.items()
            if each.type == INTERFACE and each.properties["router"] in wanted
        ]
    else:
        wanted = [ref for ref, each in drafts.items() if each.type != KEY_PAIR]
    reached = _closure(wanted, drafts)
    for key_pair in (e for ref, e in drafts.items() if e.type == KEY_PAIR and ref not in reached):
        reason = "it is the user's and not the project's, and no server here uses it"
        listing.leave_out(KEY_PAIR, key_pair.id, reason)
    order = list(WORDS)
    chosen = [each for ref, each in drafts.items() if ref in reached]
    chosen.sort(key=lambda each: (order.index(each.type), each.label))
    left_out = [each for ref, each in listing.left_out.items() if ref in reached or not named]
    return Selection(chosen, [*listing.unread, *left_out])


def _all_drafts(listing: Listing) -> list[Draft]:
    ports = Ports(listing)
    return [
        *networks.drafts(listing),
        *security.drafts(listing),
        *ports.drafts(),
        *servers.drafts(listing, ports),
        *balancers.drafts(listing),
        *zones.drafts(listing),
    ]


def _sound(listing: Listing, drafts: Iterable[Draft]) -> dict[Ref, Draft]:
    """The drafts that their types accept. Each must come after those that it is a part of."""
    sound: dict[Ref, Draft] = {}
    refused: set[Ref] = set()
    for draft in drafts:
        reason = next(objections(draft), None)
        if not refused.isdisjoint(draft.comes_with):
            reason = "it is a part of an object that is left out"
        if reason:
            refused.add(draft.ref)
            listing.leave_out(draft.type, draft.id, reason)
        else:
            sound[draft.ref] = draft
    return sound


def _closure(wanted: Iterable[Ref], drafts: dict[Ref, Draft]) -> set[Ref]:
    """The objects, with all that they need and all their parts."""
    parts = defaultdict(list)
    for ref, draft in drafts.items():
        for whole in draft.comes_with:
            parts[whole].append(ref)

    def edges(ref: Ref) -> list[Ref]:
        return parts[ref] + (drafts[ref].references() if ref in drafts else [])

    return reachable(wanted, edges)


def _find(listing: Listing, drafts: dict[Ref, Draft], text: str) -> Ref:
    own = [
        (type_name, item)
        for type_name, items in listing.seen.items()
        for item in filter(listing.is_in_project, items.values())
    ]
    found = [(t, item) for t, item in own if item["id"] == text and t != KEY_PAIR]
    found = found or [(t, item) for t, item in own if text and item.get("name") == text]
    if len(found) > 1:
        choices = ", ".join(f"{WORDS[t].noun} {item['id']}" for t, item in found)
        raise UsageError(f"several objects are named {text!r}: {choices}", "Give the id.")
    if found:
        type_name, item = found[0]
        ref = ref_to(type_name, item["id"])
        if type_name == PORT and ref not in drafts and listing.is_free(SERVER, item["device_id"]):
            return ref_to(SERVER, item["device_id"])
        return ref
    for ref in (*drafts, *listing.left_out):
        if ref.id == text:
            return ref
    raise NotFoundError(
        f"the project has no object {text!r} of a kind that generate covers",
        "Check the id, and the project that you log in to.",
    )
