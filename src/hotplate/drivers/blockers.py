"""Names the objects that keep another from being deleted, which few services do themselves."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import (
    BadRequest,
    CloudError,
    Collection,
    Conflict,
    Forbidden,
    Json,
    NoSuchService,
)
from hotplate.drivers.base import ResourceError
from hotplate.drivers.lookup import KINDS, Kind

_MOST_SHOWN = 5


class _Users(NamedTuple):
    """A kind of object that can be in the way. `uses` is given one, and the one that is to go."""

    kind: Kind
    uses: Callable[[Json, Json], bool]


def _by(kind: str | Kind, field: str, key: str = "id") -> _Users:
    """The objects whose `field` is the other's `key`, or is a map or a list of maps with it."""

    def uses(item: Json, used: Json) -> bool:
        given: Any = item.get(field)
        for each in given if isinstance(given, list) else [given]:
            values = each.values() if isinstance(each, dict) else [each]
            if used[key] in values:
                return True
        return False

    return _Users(KINDS[kind] if isinstance(kind, str) else kind, uses)


def _is_increment(backup: Json, base: Json) -> bool:
    is_later = (
        backup["volume_id"] == base["volume_id"] and backup["created_at"] > base["created_at"]
    )
    return is_later and bool(backup.get("is_incremental"))


def _listed(kind: str, **changes: Any) -> Kind:
    return KINDS[kind]._replace(collection=replace(KINDS[kind].collection, **changes))


_SERVERS = _listed("nova.server", list_path="/servers/detail")
_ALL_VOLUMES = _listed("cinder.volume", list_params=(("all_tenants", "1"),))  # if one may see them
_TRANSFERS = Kind(
    "volume transfer", Collection("block-storage", "/os-volume-transfer", "transfer", "transfers")
)
_ENDPOINTS = Kind("endpoint", Collection("identity", "/endpoints", "endpoint", "endpoints"))

# By the kind that is to go. The ports that block a Neutron object are in `neutron/common.py`.
_USERS_BY_KIND: Mapping[str, Sequence[_Users]] = {
    "cinder.backup": [_Users(KINDS["cinder.backup"], _is_increment)],
    "cinder.volume": [_by("cinder.snapshot", "volume_id"), _by(_TRANSFERS, "volume_id")],
    "cinder.vtype": [_by(_ALL_VOLUMES, "volume_type", "name")],
    "designate.zone": [
        _Users(
            KINDS["designate.zone"], lambda zone, used: zone["name"].endswith(f".{used['name']}")
        )
    ],
    "glance.image": [_by(_SERVERS, "image"), _by(_ALL_VOLUMES, "volume_image_metadata")],
    "keystone.project": [_by("keystone.project", "parent_id")],
    "keystone.region": [_by(_ENDPOINTS, "region_id"), _by("keystone.region", "parent_region_id")],
    "neutron.address_scope": [_by("neutron.subnetpool", "address_scope_id")],
    "neutron.qos_policy": [
        _by(f"neutron.{kind}", "qos_policy_id") for kind in ("network", "port", "floatingip")
    ],
    "neutron.segment": [_by("neutron.subnet", "segment_id")],
    "neutron.subnetpool": [_by("neutron.subnet", "subnetpool_id")],
    "octavia.availabilityzone": [_by("octavia.loadbalancer", "availability_zone", "name")],
    "octavia.availabilityzoneprofile": [
        _by("octavia.availabilityzone", "availability_zone_profile_id")
    ],
    "octavia.flavor": [_by("octavia.loadbalancer", "flavor_id")],
    "octavia.flavorprofile": [_by("octavia.flavor", "flavor_profile_id")],
    "octavia.loadbalancer": [
        _by(f"octavia.{kind}", "loadbalancers") for kind in ("listener", "pool")
    ],
    "octavia.pool": [_by("octavia.l7policy", "redirect_pool_id")],
}
_USERS = {
    (KINDS[kind].collection.service, KINDS[kind].collection.path): users
    for kind, users in _USERS_BY_KIND.items()
}


@asynccontextmanager
async def naming_blockers(cloud: Cloud, collection: Collection, id: str) -> AsyncIterator[None]:
    """Around the delete of an object: if it is refused, the error names what uses the object."""
    try:
        yield
    except (BadRequest, Forbidden, Conflict) as error:
        if found := await _blockers(cloud, collection, id):
            raise blocked_by(found, error) from error
        raise


def blocked_by(blockers: Sequence[str], refusal: CloudError) -> ResourceError:
    return ResourceError(
        f"It is still used by {some_of(blockers)}. {refusal.message}",
        "Delete or detach what uses it, then run the command again.",
    )


def some_of(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - _MOST_SHOWN} more" if len(labels) > _MOST_SHOWN else ""
    return ", ".join(labels[:_MOST_SHOWN]) + more


async def _blockers(cloud: Cloud, collection: Collection, id: str) -> list[str]:
    kinds = _USERS.get((collection.service, collection.path), ())
    found: list[str] = []
    for kind, uses in kinds:
        with suppress(CloudError, NoSuchService):  # the refusal itself is still worth showing
            if used := await cloud.fetch(collection, id):
                listed = await cloud.search(kind.collection)
                found += (_label(kind, each) for each in listed if uses(each, used))
    return found


def _label(kind: Kind, item: Json) -> str:
    name = f" ({item['name']!r})" if item.get("name") and kind.id_field != "name" else ""
    return f"{kind.noun} {item[kind.id_field]}{name}"
