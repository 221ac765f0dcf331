"""Turns the names that templates use for cloud objects into ids."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterable
from typing import NamedTuple

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import (
    BadRequest,
    CloudError,
    Collection,
    Forbidden,
    Json,
    NotFound,
    path_of,
)
from hotplate.drivers.base import ResourceError

_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_PRIVATE_TOO = (("is_public", "None"),)
MANILA = "shared-file-system"
_MANILA_API = "2.13"  # Heat's, so that `show` has the same fields
IN_DOMAIN = re.compile(r"(.+?)\{(.+)\}")  # Heat's way to name a Keystone object: name{domain}


class NoSuchObject(ResourceError):
    """Nothing in the cloud has the name or id."""


class AmbiguousName(ResourceError):
    """Several objects have the name."""


class Kind(NamedTuple):
    """A kind of cloud object that a template may name, and how to search for one."""

    noun: str
    collection: Collection
    name_field: str | None = "name"  # None where objects have only ids
    id_field: str = "id"
    any_id: bool = False  # ids need not be UUIDs, so any text is tried as one
    filtered: bool = True  # the service can list by name


def _neutron(noun: str, path: str, singular: str, name_field: str | None = "name") -> Kind:
    plural = path.rpartition("/")[2].replace("-", "_")
    return Kind(noun, Collection("network", path, singular, plural), name_field)


def _cinder(noun: str, singular: str) -> Kind:
    path = f"/{singular}s"
    return Kind(noun, Collection("block-storage", path, singular, path[1:], None, f"{path}/detail"))


def _keystone(noun: str, name_field: str | None = "name") -> Kind:
    return Kind(
        noun, Collection("identity", f"/{noun}s", noun, f"{noun}s"), name_field, any_id=True
    )


def _manila(noun: str, path: str, singular: str) -> Kind:
    collection = Collection(MANILA, path, singular, f"{singular}s", _MANILA_API, f"{path}/detail")
    return Kind(noun, collection, filtered=False)


def _octavia(noun: str, singular: str, plural: str) -> Kind:
    return Kind(noun, Collection("load-balancer", f"/lbaas/{plural}", singular, plural))


# By the names of Heat's custom constraints.
KINDS: dict[str, Kind] = {
    "cinder.backup": _cinder("volume backup", "backup"),
    "cinder.qos_specs": Kind(
        "QoS specs", Collection("block-storage", "/qos-specs", "qos_specs", "qos_specs")
    ),
    "cinder.snapshot": _cinder("volume snapshot", "snapshot"),
    "cinder.volume": _cinder("volume", "volume"),
    "cinder.vtype": Kind(
        "volume type",
        Collection(
            "block-storage", "/types", "volume_type", "volume_types", list_params=_PRIVATE_TOO
        ),
        filtered=False,
    ),
    "designate.zone": Kind("zone", Collection("dns", "/zones", None, "zones")),
    "glance.image": Kind("image", Collection("image", "/images", None, "images")),
    "keystone.domain": _keystone("domain"),
    "keystone.group": _keystone("group"),
    "keystone.project": _keystone("project"),
    "keystone.region": _keystone("region", None),
    "keystone.role": _keystone("role"),
    "keystone.service": _keystone("service"),
    "keystone.user": _keystone("user"),
    "manila.security_service": _manila(
        "security service", "/security-services", "security_service"
    ),
    "manila.share": _manila("share", "/shares", "share"),
    "manila.share_network": _manila("share network", "/share-networks", "share_network"),
    "manila.share_snapshot": _manila("share snapshot", "/snapshots", "snapshot"),
    "manila.share_type": Kind(
        "share type",
        Collection(
            MANILA,
            "/types",
            "share_type",
            "share_types",
            _MANILA_API,
            list_params=(("is_public", "all"),),
        ),
        filtered=False,
    ),
    "neutron.address_scope": _neutron("address scope", "/address-scopes", "address_scope"),
    "neutron.floatingip": _neutron(
        "floating IP", "/floatingips", "floatingip", "floating_ip_address"
    ),
    "neutron.network": _neutron("network", "/networks", "network"),
    "neutron.port": _neutron("port", "/ports", "port"),
    "neutron.qos_policy": _neutron("QoS policy", "/qos/policies", "policy"),
    "neutron.router": _neutron("router", "/routers", "router"),
    "neutron.security_group": _neutron("security group", "/security-groups", "security_group"),
    "neutron.segment": _neutron("segment", "/segments", "segment"),
    "neutron.subnet": _neutron("subnet", "/subnets", "subnet"),
    "neutron.subnetpool": _neutron("subnet pool", "/subnetpools", "subnetpool"),
    "nova.flavor": Kind(
        "flavor",
        Collection(
            "compute", "/flavors", "flavor", "flavors", "2.61", "/flavors/detail", _PRIVATE_TOO
        ),
        any_id=True,
        filtered=False,
    ),
    "nova.keypair": Kind(
        "key pair",
        Collection("compute", "/os-keypairs", "keypair", "keypairs", "2.10"),
        name_field=None,
        id_field="name",
        any_id=True,
    ),
    "nova.server": Kind(
        "server", Collection("compute", "/servers", "server", "servers"), filtered=False
    ),
    "octavia.availabilityzone": Kind(
        "availability zone",
        Collection(
            "load-balancer", "/lbaas/availabilityzones", "availability_zone", "availability_zones"
        ),
        id_field="name",
    ),
    "octavia.availabilityzoneprofile": Kind(
        "availability zone profile",
        Collection(
            "load-balancer",
            "/lbaas/availabilityzoneprofiles",
            "availability_zone_profile",
            "availability_zone_profiles",
        ),
    ),
    "octavia.flavor": _octavia("load balancer flavor", "flavor", "flavors"),
    "octavia.flavorprofile": _octavia("flavor profile", "flavorprofile", "flavorprofiles"),
    "octavia.l7policy": _octavia("L7 policy", "l7policy", "l7policies"),
    "octavia.listener": _octavia("listener", "listener", "listeners"),
    "octavia.loadbalancer": _octavia("load balancer", "loadbalancer", "loadbalancers"),
    "octavia.pool": _octavia("pool", "pool", "pools"),
}


def can_resolve(kind: str) -> bool:
    return kind in KINDS


async def refusals(
    cloud: Cloud, names: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], ResourceError]:
    """Those of the kinds and names that match no object or several, each with the reason."""
    refused: dict[tuple[str, str], ResourceError] = {}

    async def look(kind: str, name: str) -> None:
        try:
            await resolve(cloud, kind, name)
        except (NoSuchObject, AmbiguousName) as error:
            refused[kind, name] = error
        except CloudError:
            pass  # the project may use what it may not list

    await asyncio.gather(*(look(kind, name) for kind, name in names if can_resolve(kind)))
    return refused


async def resolve(cloud: Cloud, kind: str, name_or_id: str) -> str:
    """The id of the one object with this id or name."""
    if (KINDS[kind].collection.path, name_or_id) in cloud.known_ids:
        return name_or_id
    return str((await look_up(cloud, kind, name_or_id))[KINDS[kind].id_field])


async def external_network(cloud: Cloud, advice: str = "") -> str:
    """The id of the cloud's one external network, for the types that cannot name one."""
    found = await cloud.search(KINDS["neutron.network"].collection, {"router:external": True})
    if len(found) != 1:
        raise ResourceError(f"Expected 1 external network, found {len(found)}", advice)
    return str(found[0]["id"])


async def look_up(cloud: Cloud, kind: str, name_or_id: str) -> Json:
    """The whole object, as it was when this operation first asked. Do not change it."""
    collection, text = KINDS[kind].collection, str(name_or_id)
    found = await cloud.once(
        collection.service, collection.path, (kind, text), lambda: _look_up(cloud, kind, text)
    )
    cloud.known_ids.add((collection.path, str(found[KINDS[kind].id_field])))
    return found


async def _look_up(cloud: Cloud, kind_name: str, text: str) -> Json:
    kind = KINDS[kind_name]
    found = None
    if text.strip("."):
        # No id has a slash, and Apache answers for the service when a path holds a quoted one.
        if (kind.any_id and "/" not in text) or _UUID.fullmatch(text):
            found = await _by_id(cloud, kind, text)
        found = found or await _by_name(cloud, kind, text)
        if found is None and cloud.identity.kind == "sandbox":
            found = await _stand_in(cloud, kind_name, text)
    if found is None:
        raise NoSuchObject(
            f"The {kind.noun} {text!r} could not be found",
            f"Give the name or id of a {kind.noun} that this project can see.",
        )
    return found


async def _by_id(cloud: Cloud, kind: Kind, id: str) -> Json | None:
    try:
        return await cloud.fetch(kind.collection, id)
    except (BadRequest, Forbidden):  # what some services say to a name in place of an id
        return None


async def _by_name(cloud: Cloud, kind: Kind, name: str) -> Json | None:
    if kind.name_field is None:
        return None
    filters = {}
    if kind.collection.service == "identity" and (parts := IN_DOMAIN.fullmatch(name)):
        name, filters["domain_id"] = parts[1], await resolve(cloud, "keystone.domain", parts[2])
    if kind.filtered:
        filters[kind.name_field] = name
    if kind.collection.service == "network":
        listed = await cloud.search_by(kind.collection, kind.name_field, name)
    else:
        listed = await cloud.search(kind.collection, filters)
    matches = [item for item in listed if item.get(kind.name_field) == name]
    if len(matches) > 1 and kind.noun == "security group":
        # An administrator sees the group `default` of every project.
        own = cloud.identity.project_id
        matches = [item for item in matches if item.get("project_id") == own] or matches
    if len(matches) > 1:
        ids = ", ".join(str(item[kind.id_field]) for item in matches[:5])
        raise AmbiguousName(
            f"More than one {kind.noun} is named {name!r}: {ids}", "Give its id instead."
        )
    return matches[0] if matches else None


async def _stand_in(cloud: Cloud, kind: str, name: str) -> Json | None:
    try:
        reply = await cloud.get("sandbox", path_of("stand-ins", kind, name))
    except NotFound:
        return None
    return await cloud.fetch(KINDS[kind].collection, reply["id"])
