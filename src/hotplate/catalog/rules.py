"""The rules between properties that Heat enforces before it creates a resource."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from hotplate.catalog.config_inputs import defaults_fit_their_types
from hotplate.catalog.conversion import convert, wrong_type
from hotplate.catalog.problems import Problem
from hotplate.catalog.relations import (
    Rule,
    ascending,
    at_least_one,
    at_most_one,
    barred_when,
    conflict,
    either,
    exactly_one,
    inside,
    is_set,
    maps_in,
    missing,
    needed_when,
    needs,
)
from hotplate.catalog.schema import Property
from hotplate.language import types
from hotplate.language.values import Properties, Unknown, has_unknown, show

# What each `type` of an OS::Heat::Value asks of its `value`.
_VALUE_TYPES = {
    "string": Property("string", types.STRING),
    "number": Property("number", types.NUMBER),
    "boolean": Property("boolean", types.BOOLEAN),
    "comma_delimited_list": Property("list", types.LIST),
    "json": Property("map", types.MAP),
}

_DISK_SOURCES = ("volume_id", "snapshot_id", "image")
_ICMP = ("icmp", "icmpv6", "ipv6-icmp")
_AMAZON_FORMATS = ("ami", "ari", "aki")
# Heat also bars the names of the network's other properties.
_NOT_VALUE_SPECS = frozenset(
    {"admin_state_up", "availability_zone_hints", "dhcp_agent_ids", "dns_domain", "name"}
    | {"port_security_enabled", "qos_policy", "shared", "tags", "tenant_id", "value_specs"}
)


def _value_has_its_type(properties: Properties) -> Iterator[Problem]:
    wanted, value = _VALUE_TYPES.get(properties.get("type", "")), properties.get("value")
    if wanted and value is not None and convert(wanted, value) is None:
        yield wrong_type(wanted, value, ("value",))


def _minimums_fit_the_length(properties: Properties) -> Iterator[Problem]:
    needed = sum(
        entry["min"]
        for name in ("character_classes", "character_sequences")
        for _, entry in maps_in(properties.get(name))
        if isinstance(entry["min"], int)
    )
    length = properties["length"]
    if isinstance(length, int) and needed > length:
        message = "length is less than the sum of the minimums of the classes and sequences"
        yield Problem("conflicting-properties", ("length",), message, value=show(length))


def _characters_are_offered(properties: Properties) -> Iterator[Problem]:
    if not properties["character_classes"] and not properties.get("character_sequences"):
        message = "there are no characters to choose from"
        advice = "List a class here, or give character_sequences."
        yield Problem("missing-property", ("character_classes",), message, advice)
    for index, entry in maps_in(properties.get("character_sequences")):
        if entry["sequence"] == "":
            path = ("character_sequences", index, "sequence")
            yield Problem("broken-constraint", path, "a sequence cannot be empty")


def _one_config_for_each_action(properties: Properties) -> Iterator[Problem]:
    taken: set[str] = set()
    for index, config in maps_in(properties["configs"]):
        if isinstance(config["actions"], list):
            actions = {action for action in config["actions"] if isinstance(action, str)}
            if shared := sorted(actions & taken):
                message = "an earlier config already has this action"
                yield Problem("conflicting-properties", ("configs", index), message, "", shared[0])
            taken |= actions


def _server_has_one_boot_disk(properties: Properties) -> Iterator[Problem]:
    old_disks = properties.get("block_device_mapping", [])
    disks = properties.get("block_device_mapping_v2", [])
    if isinstance(old_disks, Unknown) or isinstance(disks, Unknown):
        return
    certain = [
        index
        for index, disk in maps_in(disks)
        if disk.get("boot_index", 0) == 0 and any(is_set(disk.get(key)) for key in _DISK_SOURCES)
    ]
    if len(certain) + is_set(properties.get("image")) > 1:
        yield Problem(
            "conflicting-properties",
            ("block_device_mapping_v2", certain[-1]),
            "the server has more than one disk to boot from",
            "Give each disk that does not boot `boot_index: -1`.",
        )
    may_boot = (
        "image" in properties
        or certain
        or has_unknown([old_disks, disks])
        or any(disk["device_name"] == "vda" for disk in old_disks)
    )
    if not may_boot:
        yield missing(
            "the server has nothing to boot from",
            "Give it an image, or a volume in block_device_mapping_v2.",
        )


def _security_groups_go_on_ports(properties: Properties) -> Iterator[Problem]:
    if is_set(properties.get("security_groups")) and any(
        is_set(network.get("port")) for _, network in maps_in(properties.get("networks"))
    ):
        yield conflict(
            "security_groups",
            "security_groups cannot be given when networks names a port",
            "Set security_groups on the port.",
        )


def _allocated_network_stands_alone(properties: Properties) -> Iterator[Problem]:
    networks = properties.get("networks", [])
    for index, network in maps_in(networks):
        if is_set(network.get("allocate_network")) and (
            len(networks) > 1 or sum(map(is_set, network.values())) > 1
        ):
            path = ("networks", index, "allocate_network")
            message = "allocate_network must be the only thing in networks"
            yield Problem("conflicting-properties", path, message, at_key=True)


def _floating_ip_has_a_port(network: Properties) -> Iterator[Problem]:
    if (
        is_set(network.get("floating_ip"))
        and "network" in network
        and network.keys().isdisjoint(("port", "subnet", "port_extra_properties"))
    ):
        message = "floating_ip needs a port or a subnet, not only a network"
        yield Problem("missing-property", ("floating_ip",), message, at_key=True)


def _volume_has_a_size(properties: Properties) -> Iterator[Problem]:
    if properties.get("backup_id"):
        return
    yield from at_most_one("image", "snapshot_id", "source_volid")(properties)
    sized_by_source = properties.get("snapshot_id") or properties.get("source_volid")
    if "size" not in properties and not sized_by_source:
        yield missing("size is needed, unless a backup, a snapshot or another volume gives it")


def _ipv6_modes_agree(properties: Properties) -> Iterator[Problem]:
    router, address = properties.get("ipv6_ra_mode"), properties.get("ipv6_address_mode")
    if isinstance(router, str) and isinstance(address, str) and router != address:
        yield conflict("ipv6_ra_mode", "ipv6_ra_mode and ipv6_address_mode must be equal")


def _gateway_is_an_address(properties: Properties) -> Iterator[Problem]:
    gateway = properties.get("gateway_ip")
    if isinstance(gateway, str) and gateway not in ("", "~", "auto"):
        from ipaddress import ip_address

        try:
            ip_address(gateway)
        except ValueError:
            message = "gateway_ip must be an IP address"
            advice = "For no gateway, write ''."
            yield Problem("broken-constraint", ("gateway_ip",), message, advice, show(gateway))


def _one_agent_without_ha(properties: Properties) -> Iterator[Problem]:
    agents = properties.get("l3_agent_ids")
    if isinstance(agents, list) and len(agents) > 1 and not properties.get("ha"):
        yield conflict("l3_agent_ids", "only a router with `ha: true` can have several agents")


def _group_is_not_named_default(properties: Properties) -> Iterator[Problem]:
    if properties.get("name") == "default":
        message = "this name is reserved for the project's own security group"
        yield Problem("broken-constraint", ("name",), message, value=show("default"))


def _ports_ascend(properties: Properties) -> Iterator[Problem]:
    # For ICMP the two numbers are a type and a code.
    if isinstance(protocol := properties["protocol"], str) and protocol not in _ICMP:
        yield from ascending("port_range_min", "port_range_max")(properties)


def _value_specs_add_only(properties: Properties) -> Iterator[Problem]:
    if isinstance(specs := properties["value_specs"], dict):
        for name in sorted(_NOT_VALUE_SPECS.intersection(specs)):
            message = f"{name} cannot be set through value_specs"
            advice = "Make it a property of the network."
            path = ("value_specs", name)
            yield Problem("conflicting-properties", path, message, advice, at_key=True)


def _only_networks_are_external(properties: Properties) -> Iterator[Problem]:
    kind = properties["object_type"]
    if properties["action"] == "access_as_external" and isinstance(kind, str) and kind != "network":
        yield conflict("action", "only a network can be shared with access_as_external")


def _amazon_formats_match(properties: Properties) -> Iterator[Problem]:
    container, disk = properties["container_format"], properties["disk_format"]
    if container in _AMAZON_FORMATS and isinstance(disk, str) and disk != container:
        yield conflict(
            "disk_format",
            f"disk_format must equal container_format where that is {either(_AMAZON_FORMATS)}",
        )


_ROLES = (inside("roles", exactly_one("project", "domain")),)

RULES: Mapping[str, Sequence[Rule]] = {
    "AWS::AutoScaling::AutoScalingGroup": (
        ascending("MinSize", "DesiredCapacity", "MaxSize"),
        exactly_one("LaunchConfigurationName", "InstanceId"),
    ),
    "AWS::AutoScaling::LaunchConfiguration": (
        at_least_one("ImageId", "InstanceId"),
        at_least_one("InstanceType", "InstanceId"),
        inside(
            "BlockDeviceMappings", at_least_one("Ebs"), inside("Ebs", at_least_one("SnapshotId"))
        ),
    ),
    "AWS::AutoScaling::ScalingPolicy": (
        barred_when("MinAdjustmentStep", "AdjustmentType", "ChangeInCapacity", "ExactCapacity"),
    ),
    "OS::Cinder::Volume": (_volume_has_a_size,),
    "OS::Designate::Zone": (
        needed_when("email", "type", "PRIMARY"),
        needed_when("primaries", "type", "SECONDARY"),
    ),
    "OS::Glance::WebImage": (
        _amazon_formats_match,
        barred_when("members", "visibility", "public", "private", "community"),
    ),
    "OS::Heat::AutoScalingGroup": (ascending("min_size", "desired_capacity", "max_size"),),
    "OS::Heat::RandomString": (_minimums_fit_the_length, _characters_are_offered),
    "OS::Heat::ScalingPolicy": (
        barred_when(
            "min_adjustment_step", "adjustment_type", "change_in_capacity", "exact_capacity"
        ),
    ),
    "OS::Heat::SoftwareComponent": (_one_config_for_each_action, defaults_fit_their_types),
    "OS::Heat::SoftwareConfig": (defaults_fit_their_types,),
    "OS::Heat::StructuredConfig": (defaults_fit_their_types,),
    "OS::Heat::Value": (_value_has_its_type,),
    "OS::Keystone::Group": _ROLES,
    "OS::Keystone::GroupRoleAssignment": _ROLES,
    "OS::Keystone::User": _ROLES,
    "OS::Keystone::UserRoleAssignment": _ROLES,
    "OS::Neutron::FloatingIP": (needs("fixed_ip_address", "port_id"),),
    "OS::Neutron::Net": (_value_specs_add_only,),
    "OS::Neutron::Port": (at_most_one("fixed_ips", "no_fixed_ips"),),
    "OS::Neutron::ProviderNet": (
        barred_when("segmentation_id", "network_type", "local", "flat"),
        barred_when("physical_network", "network_type", "vxlan", "gre", "geneve", "local"),
    ),
    "OS::Neutron::RBACPolicy": (_only_networks_are_external,),
    "OS::Neutron::Router": (
        at_most_one("distributed", "ha"),
        at_most_one("distributed", "l3_agent_ids"),
        _one_agent_without_ha,
    ),
    "OS::Neutron::RouterInterface": (exactly_one("subnet", "port"),),
    "OS::Neutron::SecurityGroup": (_group_is_not_named_default,),
    "OS::Neutron::SecurityGroupRule": (
        at_most_one("remote_group", "remote_ip_prefix"),
        _ports_ascend,
    ),
    "OS::Neutron::Subnet": (
        exactly_one("cidr", "subnetpool"),
        at_most_one("cidr", "prefixlen"),
        barred_when("ipv6_ra_mode", "ip_version", 4),
        barred_when("ipv6_address_mode", "ip_version", 4),
        _ipv6_modes_agree,
        _gateway_is_an_address,
    ),
    "OS::Neutron::SubnetPool": (ascending("min_prefixlen", "default_prefixlen", "max_prefixlen"),),
    "OS::Nova::Server": (
        at_most_one("block_device_mapping", "block_device_mapping_v2"),
        inside("block_device_mapping", exactly_one("volume_id", "snapshot_id")),
        inside(
            "block_device_mapping_v2",
            at_least_one(*_DISK_SOURCES, "swap_size", "ephemeral_size", "ephemeral_format"),
            at_most_one(*_DISK_SOURCES, "swap_size", "ephemeral_size"),
        ),
        _server_has_one_boot_disk,
        inside(
            "networks",
            at_least_one("network", "port", "subnet", "allocate_network"),
            at_most_one("port", "fixed_ip"),
            _floating_ip_has_a_port,
        ),
        _allocated_network_stands_alone,
        _security_groups_go_on_ports,
    ),
    "OS::Octavia::L7Policy": (
        needed_when("redirect_pool", "action", "REDIRECT_TO_POOL"),
        needed_when("redirect_url", "action", "REDIRECT_TO_URL"),
        barred_when("redirect_pool", "action", "REJECT", "REDIRECT_TO_URL"),
        barred_when("redirect_url", "action", "REJECT", "REDIRECT_TO_POOL"),
    ),
    "OS::Octavia::L7Rule": (needed_when("key", "type", "HEADER", "COOKIE"),),
    "OS::Octavia::Listener": (
        needed_when("default_tls_container_ref", "protocol", "TERMINATED_HTTPS"),
    ),
    "OS::Octavia::Pool": (
        at_least_one("listener", "loadbalancer"),
        inside(
            "session_persistence",
            needed_when("cookie_name", "type", "APP_COOKIE"),
            barred_when("cookie_name", "type", "SOURCE_IP"),
        ),
    ),
}
