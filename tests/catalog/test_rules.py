import pytest
import yaml

from hotplate.address import Address
from hotplate.catalog import check_properties, resource_type
from hotplate.catalog.problems import spell
from hotplate.language.types import STRING
from hotplate.language.values import Unknown

# For each type: properties, then the code's first word and the path of the one problem, if any.
CASES = yaml.safe_load("""
Nova::Server:
  - [{flavor: f}, missing]
  - [{flavor: f, block_device_mapping: [{device_name: vda, volume_id: v}]}, null]
  - [{flavor: f, block_device_mapping: [{device_name: vdb, volume_id: v}]}, missing]
  - [{flavor: f, block_device_mapping_v2: [{volume_id: v}]}, null]
  - [{flavor: f, block_device_mapping_v2: [{volume_id: v, boot_index: -1}]}, missing]
  - [{flavor: f, image: i, block_device_mapping_v2: [{volume_id: v, boot_index: -1}]}, null]
  - - {flavor: f, image: i, block_device_mapping_v2: [{volume_id: v}]}
    - conflicting block_device_mapping_v2[0]
  - - {flavor: f, block_device_mapping_v2: [{volume_id: v, snapshot_id: s}]}
    - conflicting block_device_mapping_v2[0].snapshot_id
  - [{flavor: f, image: i, networks: [{network: n, subnet: s, port: p}]}, null]
  - [{flavor: f, image: i, networks: [{tag: t}]}, "missing networks[0]"]
  - - {flavor: f, image: i, networks: [{port: p, fixed_ip: 10.0.0.1}]}
    - conflicting networks[0].fixed_ip
  - - {flavor: f, image: i, networks: [{network: n, floating_ip: a}]}
    - missing networks[0].floating_ip
  - - {flavor: f, image: i, networks: [{network: n}, {allocate_network: auto}]}
    - conflicting networks[1].allocate_network
  - - {flavor: f, image: i, networks: [{port: p}], security_groups: [g]}
    - conflicting security_groups
Cinder::Volume:
  - [{}, missing]
  - [{image: i}, missing]
  - [{snapshot_id: s}, null]
  - [{backup_id: b}, null]
  - [{size: 1, imageRef: i, source_volid: v}, conflicting source_volid]
Neutron::Subnet:
  - [{network: n}, missing]
  - [{network: n, cidr: 10.0.0.0/24, subnetpool: p}, conflicting subnetpool]
  - [{network: n, cidr: 10.0.0.0/24, subnetpool: "", gateway_ip: ""}, null]
  - [{network: n, cidr: 10.0.0.0/24, prefixlen: 24}, conflicting prefixlen]
  - [{network: n, cidr: 10.0.0.0/24, gateway_ip: 10.0.0}, broken gateway_ip]
  - [{network: n, cidr: 10.0.0.0/24, ipv6_ra_mode: slaac}, conflicting ipv6_ra_mode]
  - - {network: n, subnetpool: p, ip_version: 6, ipv6_ra_mode: slaac,
       ipv6_address_mode: dhcpv6-stateful}
    - conflicting ipv6_ra_mode
Neutron::RouterInterface:
  - [{router: r}, missing]
  - [{router: r, subnet: s, port: p}, conflicting port]
Neutron::Router:
  - [{ha: true, distributed: true}, conflicting ha]
  - [{ha: false, distributed: true}, null]
  - [{l3_agent_ids: [a, b]}, conflicting l3_agent_ids]
Neutron::Net:
  - [{value_specs: {shared: true, mtu: 1400}}, conflicting value_specs.shared]
Neutron::FloatingIP:
  - [{floating_network: n, fixed_ip_address: 10.0.0.1}, missing fixed_ip_address]
Neutron::SecurityGroup:
  - [{name: default}, broken name]
Neutron::SecurityGroupRule:
  - [{security_group: g, port_range_min: 8, port_range_max: 0}, conflicting port_range_min]
  - [{security_group: g, port_range_min: 8, port_range_max: 0, protocol: icmp}, null]
Heat::RandomString:
  - [{length: 3, character_sequences: [{sequence: ab, min: 2}]}, null]
  - [{length: 2, character_sequences: [{sequence: ab, min: 2}]}, conflicting length]
  - [{character_classes: []}, missing character_classes]
  - [{character_sequences: [{sequence: ""}]}, "broken character_sequences[0].sequence"]
Heat::Value:
  - [{type: number, value: "2.50"}, null]
  - [{type: number, value: five}, wrong value]
  - [{type: comma_delimited_list, value: "a,b"}, wrong value]
  - [{type: json, value: [1]}, wrong value]
Heat::AutoScalingGroup:
  - [{resource: {}, min_size: 1, max_size: 3, desired_capacity: 4}, conflicting desired_capacity]
  - [{resource: {}, min_size: 4, max_size: 3}, conflicting min_size]
Heat::SoftwareComponent:
  - [{configs: [{tool: a}, {tool: b, actions: [UPDATE]}]}, "conflicting configs[1]"]
Heat::SoftwareConfig:
  - [{inputs: [{name: n, type: Number, default: five}]}, "wrong inputs[0].default"]
Octavia::Pool:
  - - {lb_algorithm: ROUND_ROBIN, protocol: HTTP, listener: l,
       session_persistence: {type: APP_COOKIE}}
    - missing session_persistence
Octavia::L7Policy:
  - [{listener: l, action: REJECT, redirect_url: u}, conflicting redirect_url]
Designate::Zone:
  - [{name: a.}, missing]
""")


def summary(type_name, properties):
    problems = check_properties(resource_type(f"OS::{type_name}"), properties).problems
    return [f"{each.code.partition('-')[0]} {spell(each.path)}".strip() for each in problems]


@pytest.mark.parametrize(
    ("type_name", "properties", "expected"),
    [(name, *case) for name, cases in CASES.items() for case in cases],
)
def test_rules_between_properties(type_name, properties, expected):
    assert summary(type_name, properties) == ([expected] if expected else [])


def test_an_unknown_may_be_empty_unless_it_is_a_reference():
    given = {"router": "r", "subnet": "s"}
    maybe, surely = Unknown(STRING), Unknown(STRING, origin=Address(("port",)))
    assert summary("Neutron::RouterInterface", {**given, "port": maybe}) == []
    assert summary("Neutron::RouterInterface", {**given, "port": surely}) == ["conflicting port"]
