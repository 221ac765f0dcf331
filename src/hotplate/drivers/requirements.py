"""What each type and property needs of a cloud, beyond what all have since Queens.

The plan refuses what the cloud lacks, and the manual's table of features is made from this.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hotplate.catalog.relations import maps_in
from hotplate.cloud.features import OLDEST_RELEASE, Feature
from hotplate.language.values import Properties, Value, has_unknown


def _nova(what: str, release: str, version: str) -> Feature:
    return Feature(what, "compute", release, version)


def _octavia(what: str, release: str, version: str) -> Feature:
    return Feature(what, "load-balancer", release, version)


def _neutron(what: str, alias: str, release: str = OLDEST_RELEASE) -> Feature:
    return Feature(what, "network", release, extension=alias)


GROUP_RULES = _nova("a server group with `rules`", "Rocky", "2.64")
TYPED_DISKS = _nova("a block device's `volume_type`", "Stein", "2.67")
NIC_TAGS = _nova("changing the `tag` of a server's interface", "Stein", "2.70")
ATTACHING_TO_DELETE = _nova("attaching a volume with `delete_on_termination`", "Train", "2.79")
SPARING_VOLUMES = _nova(
    "keeping a boot volume with `delete_on_termination` when its server goes", "Ussuri", "2.85"
)
KEY_NAMES = _nova("a key pair's name with `.` or `@`", "Zed", "2.92")
REIMAGING = _nova("rebuilding a server that boots from a volume", "Zed", "2.93")

_ROUTERS = _neutron("a router or a floating IP", "router")
_GROUPS = _neutron("a security group", "security-group")
_QOS = _neutron("a QoS policy", "qos")
_SEGMENTS = _neutron("a segment", "segment")
_POOLS = _neutron("a subnet pool", "subnet_allocation")
_DNS = _neutron("`dns_name` or `dns_domain`", "dns-integration")
_PORT_SECURITY = _neutron("`port_security_enabled`", "port-security")
_TAGS = _neutron("a Neutron object with `tags`", "standard-attr-tag")
_FLAVORS = _octavia("a load balancer flavor", "Stein", "2.6")
_ZONES = _octavia("a load balancer's availability zone", "Ussuri", "2.14")
_UDP = _octavia("balancing UDP", "Rocky", "2.1")


class Transition(NamedTuple):
    """A resource's properties before and after a step. Those after it may hold `Unknown`."""

    new: Properties
    old: Properties | None = None  # None for a resource that is new
    replaces: bool = False

    @property
    def is_in_place(self) -> bool:
        return self.old is not None and not self.replaces

    def changes(self, name: str) -> bool:
        return self.old is None or self.replaces or self.old.get(name) != self.new.get(name)


class Requirement(NamedTuple):
    feature: Feature
    property: str = ""  # that calls for it; none where the type itself does
    applies: Callable[[Transition], bool] = lambda step: not step.is_in_place


def _given(feature: Feature, name: str, test: Callable[[Value], object] = bool) -> Requirement:
    """For a property that is sent with a value which passes the test."""

    def applies(step: Transition) -> bool:
        value = step.new.get(name)
        return value is not None and step.changes(name) and bool(test(value))

    return Requirement(feature, name, applies)


def _set(feature: Feature, name: str) -> Requirement:
    """For a property that the service knows only with the feature, even as false."""
    return _given(feature, name, lambda value: True)


def _equal(feature: Feature, name: str, wanted: Value) -> Requirement:
    return _given(feature, name, lambda value: value == wanted)


def _entries(properties: Properties | None, name: str) -> list[Properties]:
    return [entry for _, entry in maps_in((properties or {}).get(name))]


def boot_disk(properties: Properties) -> Properties | None:
    """The entry of a server's block device mapping for the volume that it boots from."""
    for disk in _entries(properties, "block_device_mapping"):
        if str(disk.get("device_name")).removeprefix("/dev/") == "vda":
            return disk
    for disk in _entries(properties, "block_device_mapping_v2"):
        is_volume = any(map(disk.get, ("volume_id", "snapshot_id", "image", "backup_id")))
        if is_volume and disk.get("boot_index", 0) == 0:
            return disk
    return None


def rebuilds_on_volume(step: Transition) -> bool:
    rebuilds = step.is_in_place and step.new.get("user_data_update_policy") == "REBUILD"
    return rebuilds and step.changes("user_data") and boot_disk(step.new) is not None


def _hands_over_boot_volume(step: Transition) -> bool:
    disk = boot_disk(step.old or {}) or {}
    if not (step.replaces and disk.get("volume_id") and disk.get("delete_on_termination")):
        return False
    names = "block_device_mapping", "block_device_mapping_v2"
    wanted = (each.get("volume_id") for name in names for each in _entries(step.new, name))
    return disk["volume_id"] in wanted


def _retags(step: Transition) -> bool:
    old, new = _entries(step.old, "networks"), _entries(step.new, "networks")
    dropped = [each | {"tag": None} for each in old if each not in new]
    added = (each | {"tag": None} for each in new if each not in old and not has_unknown(each))
    return step.is_in_place and any(each in dropped for each in added)


def _has_typed_disk(mapping: Value) -> bool:
    return any(disk.get("volume_type") for _, disk in maps_in(mapping))


_NETWORK = [
    _given(_DNS, "dns_domain"),
    _set(_PORT_SECURITY, "port_security_enabled"),
    _given(_TAGS, "tags"),
    _given(
        _neutron("a network's availability zone hints", "network_availability_zone"),
        "availability_zone_hints",
    ),
]

REQUIREMENTS: Mapping[str, Sequence[Requirement]] = {
    "OS::Glance::WebImage": [
        Requirement(Feature("a web image", "image", extension="web-download"))
    ],
    "OS::Neutron::AddressScope": [Requirement(_neutron("an address scope", "address-scope"))],
    "OS::Neutron::ExtraRoute": [Requirement(_neutron("a static route", "extraroute"))],
    "OS::Neutron::ExtraRouteSet": [Requirement(_neutron("a static route", "extraroute"))],
    "OS::Neutron::FloatingIP": [
        Requirement(_ROUTERS),
        _given(_DNS, "dns_name"),
        _given(_DNS, "dns_domain"),
    ],
    "OS::Neutron::FloatingIPPortForward": [
        Requirement(_neutron("port forwarding", "floating-ip-port-forwarding", "Rocky"))
    ],
    "OS::Neutron::Net": [*_NETWORK, _given(_QOS, "qos_policy")],
    "OS::Neutron::Port": [
        _given(_DNS, "dns_name"),
        _set(_PORT_SECURITY, "port_security_enabled"),
        _given(_QOS, "qos_policy"),
        _given(_TAGS, "tags"),
        _given(
            _neutron("an allowed address pair", "allowed-address-pairs"), "allowed_address_pairs"
        ),
        _set(
            _neutron("`propagate_uplink_status`", "uplink-status-propagation", "Stein"),
            "propagate_uplink_status",
        ),
    ],
    "OS::Neutron::ProviderNet": [
        Requirement(_neutron("a provider network", "provider")),
        *_NETWORK,
    ],
    "OS::Neutron::QoSBandwidthLimitRule": [Requirement(_QOS)],
    "OS::Neutron::QoSDscpMarkingRule": [Requirement(_QOS)],
    "OS::Neutron::QoSMinimumBandwidthRule": [
        Requirement(_QOS),
        _equal(
            _neutron("a minimum bandwidth for ingress", "qos-bw-minimum-ingress", "Stein"),
            "direction",
            "ingress",
        ),
    ],
    "OS::Neutron::QoSMinimumPacketRateRule": [
        Requirement(_neutron("a minimum packet rate", "qos-pps-minimum", "Yoga"))
    ],
    "OS::Neutron::QoSPolicy": [Requirement(_QOS)],
    "OS::Neutron::RBACPolicy": [Requirement(_neutron("an RBAC policy", "rbac-policies"))],
    "OS::Neutron::Router": [
        Requirement(_ROUTERS),
        _given(_TAGS, "tags"),
        _set(_neutron("a router's `distributed`", "dvr"), "distributed"),
        _set(_neutron("a router's `ha`", "l3-ha"), "ha"),
        _given(
            _neutron("a router's availability zone hints", "router_availability_zone"),
            "availability_zone_hints",
        ),
    ],
    "OS::Neutron::SecurityGroup": [
        Requirement(_GROUPS),
        _equal(
            _neutron("a stateless security group", "stateful-security-group", "Ussuri"),
            "stateful",
            False,
        ),
    ],
    "OS::Neutron::Segment": [Requirement(_SEGMENTS)],
    "OS::Neutron::Subnet": [
        _given(_SEGMENTS, "segment"),
        _given(_POOLS, "subnetpool"),
        _given(_TAGS, "tags"),
    ],
    "OS::Neutron::SubnetPool": [Requirement(_POOLS), _given(_TAGS, "tags")],
    "OS::Neutron::Trunk": [Requirement(_neutron("a trunk", "trunk"))],
    **{
        f"OS::Neutron::{name}": [Requirement(_neutron("a VPN", "vpnaas"))]
        for name in ("IKEPolicy", "IPsecPolicy", "IPsecSiteConnection", "VPNService")
    },
    "OS::Nova::KeyPair": [
        _given(KEY_NAMES, "name", lambda name: isinstance(name, str) and {"@", "."} & set(name))
    ],
    "OS::Nova::Server": [
        _given(TYPED_DISKS, "block_device_mapping_v2", _has_typed_disk),
        Requirement(NIC_TAGS, "networks", _retags),
        Requirement(SPARING_VOLUMES, "", _hands_over_boot_volume),
        Requirement(REIMAGING, "user_data", rebuilds_on_volume),
    ],
    "OS::Nova::ServerGroup": [_given(GROUP_RULES, "rules")],
    "OS::Octavia::AvailabilityZone": [Requirement(_ZONES)],
    "OS::Octavia::AvailabilityZoneProfile": [Requirement(_ZONES)],
    "OS::Octavia::Flavor": [Requirement(_FLAVORS)],
    "OS::Octavia::FlavorProfile": [Requirement(_FLAVORS)],
    "OS::Octavia::HealthMonitor": [_equal(_UDP, "type", "UDP-CONNECT")],
    "OS::Octavia::Listener": [
        _equal(_UDP, "protocol", "UDP"),
        _given(_octavia("a listener's `allowed_cidrs`", "Train", "2.12"), "allowed_cidrs"),
    ],
    "OS::Octavia::LoadBalancer": [_given(_FLAVORS, "flavor"), _given(_ZONES, "availability_zone")],
    "OS::Octavia::Pool": [
        _equal(_UDP, "protocol", "UDP"),
        _given(_octavia("a pool's `tls_enabled`", "Stein", "2.8"), "tls_enabled"),
        _equal(
            _octavia("the algorithm SOURCE_IP_PORT", "Train", "2.13"),
            "lb_algorithm",
            "SOURCE_IP_PORT",
        ),
    ],
    "OS::Octavia::PoolMember": [_given(_octavia("a pool member's `tags`", "Stein", "2.5"), "tags")],
}

# By the middle part of a type's name.
_SERVICES = {
    "Aodh": "alarming",
    "Barbican": "key-manager",
    "Cinder": "block-storage",
    "Designate": "dns",
    "Glance": "image",
    "Manila": "shared-file-system",
    "Neutron": "network",
    "Nova": "compute",
    "Octavia": "load-balancer",
    "Swift": "object-store",
}


def requirements_of(type_name: str, step: Transition) -> Iterator[Requirement]:
    """What the cloud must have for this step, starting with the type's own service."""
    if not step.is_in_place and (service := _SERVICES.get(type_name.split("::")[1])):
        yield Requirement(Feature(type_name, service))
    yield from (each for each in REQUIREMENTS.get(type_name, ()) if each.applies(step))


def unused_features(type_name: str, properties: Properties) -> set[str]:
    """The properties that ask for nothing, and that an older service would refuse as unknown."""
    gated = (each for each in REQUIREMENTS.get(type_name, ()) if each.property in properties)
    empty = (each for each in gated if not properties[each.property])
    return {each.property for each in empty if not each.applies(Transition(properties))}
