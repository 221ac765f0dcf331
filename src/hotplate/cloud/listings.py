"""The collections whose listings show objects as their own reads do, and how to ask for each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

from hotplate.cloud.transport import Collection, Json


class Listing(NamedTuple):
    """How a service lists one collection."""

    # What a listed object must have to stand in for a read, whatever the template's properties.
    fields: tuple[str, ...] = ()
    # The query for some ids. Without one, the listing is cut short by a `limit`.
    by_ids: Callable[[Sequence[str]], Json] | None = None
    id_of: Callable[[Json], str] = itemgetter("id")  # as it stands in the object's path
    wraps_each: bool = False  # a listed object is wrapped like one that is read
    fewest: int = 2  # objects that make a listing worth its cost


def _neutron(*fields: str) -> Listing:
    return Listing(fields, lambda ids: {"id": ids})


def _barbican(reference: str) -> Listing:
    return Listing(("status",), id_of=lambda item: item[reference].rpartition("/")[2])


_OCTAVIA = Listing(("provisioning_status",))  # it takes one value for each filter
_DIRECTORY = Listing(fewest=20)  # older Keystones ignore `limit`, and these can be very long
_SERVER = (
    *("status", "name", "metadata", "tags", "flavor", "image", "addresses"),
    *("OS-EXT-STS:task_state", "os-extended-volumes:volumes_attached"),
)

# By service, and by the key around a list. Swift's listing of containers lacks their headers.
_LISTINGS: dict[str, dict[str | None, Listing]] = {
    "alarming": {
        None: Listing(
            ("alarm_actions", "ok_actions", "insufficient_data_actions"),
            id_of=itemgetter("alarm_id"),
        )
    },
    "block-storage": {
        "qos_specs": Listing(("consumer", "specs")),
        "volume_types": Listing(("is_public", "extra_specs", "qos_specs_id")),
        "volumes": Listing(("status", "metadata", "volume_type")),
    },
    "compute": {
        "aggregates": Listing(("hosts", "metadata"), id_of=lambda item: str(item["id"])),
        "flavors": Listing(("name", "swap", "os-flavor-access:is_public")),
        "keypairs": Listing(("public_key",), id_of=itemgetter("name"), wraps_each=True),
        "server_groups": Listing(),
        "servers": Listing(_SERVER),  # only an administrator may filter by id, and only by one
    },
    "dns": dict.fromkeys(("zones", "recordsets"), Listing(("status",))),
    "identity": {
        **dict.fromkeys(("users", "groups", "projects"), _DIRECTORY),
        **dict.fromkeys(("domains", "roles", "regions", "services", "endpoints"), Listing()),
    },
    "image": {
        "images": Listing(
            ("status", "visibility"), lambda ids: {"id": f"in:{','.join(ids)}", "limit": len(ids)}
        )
    },
    "key-manager": {
        "containers": _barbican("container_ref"),
        "orders": _barbican("order_ref"),
        "secrets": _barbican("secret_ref"),
    },
    "load-balancer": {
        **dict.fromkeys(("loadbalancers", "listeners", "pools", "members"), _OCTAVIA),
        **dict.fromkeys(("healthmonitors", "l7policies", "rules"), _OCTAVIA),
        **dict.fromkeys(("flavors", "flavorprofiles", "availability_zone_profiles"), Listing()),
        "availability_zones": Listing(id_of=itemgetter("name")),
    },
    "network": {
        "floatingips": _neutron("status", "port_id", "fixed_ip_address", "tags"),
        "networks": _neutron("status", "tags"),
        "ports": _neutron(
            "status", "network_id", "mac_address", "fixed_ips", "device_owner", "tags"
        ),
        "routers": _neutron("status", "external_gateway_info", "routes", "tags"),
        "security_groups": _neutron("name", "security_group_rules"),
        "subnets": _neutron("network_id", "dns_nameservers", "tags"),
        "trunks": _neutron("status", "sub_ports", "tags"),
        **dict.fromkeys(("subnetpools", "policies"), _neutron("tags")),
        **dict.fromkeys(("vpnservices", "ipsec_site_connections"), _neutron("status")),
        **dict.fromkeys(
            (
                *("address_scopes", "segments", "rbac_policies", "ikepolicies", "ipsecpolicies"),
                *("security_group_rules", "port_forwardings", "dscp_marking_rules"),
                *("bandwidth_limit_rules", "minimum_bandwidth_rules", "minimum_packet_rate_rules"),
            ),
            _neutron(),
        ),
    },
    "shared-file-system": {
        "security_services": Listing(),
        "share_networks": Listing(),
        "share_types": Listing(("extra_specs",)),
        "shares": Listing(("status", "metadata")),
    },
}


def listing_of(collection: Collection) -> Listing | None:
    """None for a collection whose objects must be read one by one."""
    return _LISTINGS.get(collection.service, {}).get(collection.plural)
