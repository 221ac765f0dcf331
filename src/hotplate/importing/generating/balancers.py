"""Drafts of load balancers and their parts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from hotplate.cloud.transport import Json
from hotplate.importing.generating.drafts import Draft, Parameter, kind_of, properties_from, ref_to
from hotplate.importing.generating.kinds import (
    BALANCER,
    L7_POLICY,
    L7_RULE,
    LISTENER,
    MEMBER,
    MONITOR,
    POOL,
    SUBNET,
)
from hotplate.importing.generating.listing import Listing

# Each part's whole, and the property that names it.
_WHOLES = {
    POOL: (BALANCER, "loadbalancer"),
    MEMBER: (POOL, "pool"),
    MONITOR: (POOL, "pool"),
    LISTENER: (BALANCER, "loadbalancer"),
    L7_POLICY: (LISTENER, "listener"),
    L7_RULE: (L7_POLICY, "l7policy"),
}
# What Octavia chooses for properties that have no default in the schema.
_CHOSEN = {"http_method": "GET", "url_path": "/", "expected_codes": "200"}
# Fields that some types have no property for, each with the value that Octavia chooses.
_FIELDS: Mapping[str, object] = {
    **dict.fromkeys(("name", "tags", "insert_headers", "additional_vips", "vip_qos_policy_id")),
    **dict.fromkeys(("client_ca_tls_container_ref", "ca_tls_container_ref", "tls_container_ref")),
    "backup": False,
    "domain_name": None,
    "max_retries_down": 3,
    "timeout_client_data": 50_000,
    "timeout_member_connect": 5_000,
    "timeout_member_data": 50_000,
}
_STOCK_PROVIDERS = ("amphora", "octavia")


def drafts(listing: Listing) -> Iterator[Draft]:
    yield from (_balancer(listing, each) for each in listing.free(BALANCER))
    for type_name in _WHOLES:
        yield from (_part(listing, type_name, each) for each in listing.free(type_name))


def _draft(type_name: str, item: Json, label: str, properties: Json) -> Draft:
    draft = Draft(
        type_name, item["id"], label, properties_from(type_name, item, **_CHOSEN) | properties
    )
    schema = kind_of(type_name).properties
    draft.note_gaps(item, {name: usual for name, usual in _FIELDS.items() if name not in schema})
    return draft


def _balancer(listing: Listing, balancer: Json) -> Draft:
    provider = Parameter(
        f"{balancer['provider']} provider", balancer["provider"], "Octavia's provider."
    )
    is_on_own_subnet = listing.is_free(SUBNET, balancer["vip_subnet_id"])
    properties = {
        "provider": None if provider.value in _STOCK_PROVIDERS else provider,
        "vip_address": balancer["vip_address"] if is_on_own_subnet else None,
    }
    return _draft(BALANCER, balancer, balancer["name"], properties)


def _part(listing: Listing, type_name: str, part: Json) -> Draft:
    """A pool names its balancer and not its listener, because several listeners can share it."""
    whole, key = _WHOLES[type_name]
    id = part.get(key) or part.get(f"{key}_id") or part[f"{key}s"][0]["id"]
    words = listing.name_of(whole, id), part.get("address"), part.get("protocol_port")
    label = part.get("name") or " ".join(str(each) for each in words if each)
    draft = _draft(type_name, part, label, {key: id})
    draft.comes_with.append(ref_to(whole, id))
    if type_name == L7_POLICY:  # a position holds only once those before it exist
        draft.after += [
            ref_to(L7_POLICY, each["id"])
            for each in listing.free(L7_POLICY)
            if each["listener_id"] == id and each["position"] == part["position"] - 1
        ]
    return draft
