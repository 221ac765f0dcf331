"""How an old row and its successor share what only one of them can hold."""

import json

import pytest
import yaml

from tests.contract.harness import call, template_of, updated
from tests.support.world import World

ROUTED = yaml.safe_load("""
net: {type: OS::Neutron::Net}
subnet:
  type: OS::Neutron::Subnet
  properties: {network: {get_resource: net}, cidr: 192.0.2.0/24}
router:
  type: OS::Neutron::Router
  properties: {external_gateway_info: {network: public}}
interface:
  type: OS::Neutron::RouterInterface
  properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
routes:
  type: OS::Neutron::ExtraRouteSet
  depends_on: interface
  properties:
    router: {get_resource: router}
    routes: [{destination: 203.0.113.0/24, nexthop: 192.0.2.10}]
group: {type: OS::Neutron::SecurityGroup}
rule:
  type: OS::Neutron::SecurityGroupRule
  properties: {security_group: {get_resource: group}, protocol: gre}
port:
  type: OS::Neutron::Port
  properties:
    network: {get_resource: net}
    fixed_ips: [{subnet: {get_resource: subnet}, ip_address: 192.0.2.10}]
address:
  type: OS::Neutron::FloatingIP
  properties: {floating_network: public, floating_ip_address: 198.18.0.77}
association:
  type: OS::Neutron::FloatingIPAssociation
  properties: {floatingip_id: {get_resource: address}, port_id: {get_resource: port}}
""")


def text(resources):
    return json.dumps(template_of(resources))


def without(resources, *names):
    return {name: each for name, each in resources.items() if name not in names}


def failing_after(resources, *names):
    last = {"type": "OS::Heat::TestResource", "depends_on": names, "properties": {"fail": True}}
    return resources | {"last": last}


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    assert world.down().succeeded
    assert world.sandbox.objects() == []


def show(world, collection, name):
    return call(world.sandbox, f"GET network /{collection}s/{world.ids()[name]}").popitem()[1]


def protocols(world):
    rules = show(world, "security-group", "group")["security_group_rules"]
    return sorted(rule["protocol"] for rule in rules if rule["protocol"])


def assert_wired(world):
    address = show(world, "floatingip", "address")
    assert (address["floating_ip_address"], address["fixed_ip_address"]) == (
        "198.18.0.77",
        "192.0.2.10",
    )
    assert (address["port_id"], address["router_id"]) == (
        world.ids()["port"],
        world.ids()["router"],
    )
    assert len(show(world, "router", "router")["routes"]) == 1
    assert protocols(world) == ["gre"]


@pytest.mark.parametrize("name", ROUTED)
def test_any_part_can_be_replaced(world, name):
    world.deploy(text(ROUTED))
    before = len(world.sandbox.objects())
    world.deploy(text(ROUTED), replace=[name])
    assert_wired(world)
    assert len(world.sandbox.objects()) == before


@pytest.mark.parametrize("name", ROUTED)
def test_a_replacement_can_be_rolled_back(world, name):
    world.deploy(text(ROUTED))
    assert "last" in world.up(text(failing_after(ROUTED, *ROUTED)), replace=[name]).stack.reason
    outcome = world.rollback()
    assert outcome.succeeded, outcome.stack.reason
    assert_wired(world)


@pytest.mark.parametrize("name", ["interface", "routes", "rule", "association"])
def test_a_renamed_tie_survives_the_delete_of_its_old_row(world, name):
    world.deploy(text(ROUTED))
    world.deploy(
        text(ROUTED)
        .replace(f'"{name}"', '"renamed"', 1)
        .replace(f'on": "{name}"', 'on": "renamed"')
    )
    assert "renamed" in world.ids()
    assert_wired(world)


def test_a_subnet_can_grow_over_its_own_range(world):
    world.deploy(text(ROUTED))
    world.deploy(text(updated(ROUTED, {"subnet": {"cidr": "192.0.2.0/23"}})))
    assert show(world, "subnet", "subnet")["cidr"] == "192.0.2.0/23"
    assert_wired(world)


def test_an_association_can_move_into_its_floating_ip_and_out_again(world):
    inline = updated(
        without(ROUTED, "association"), {"address": {"port_id": {"get_resource": "port"}}}
    )
    for resources in (ROUTED, inline, ROUTED):
        world.deploy(text(resources))
        assert_wired(world)


def test_a_rule_can_move_into_its_group_and_out_again(world):
    inline = updated(without(ROUTED, "rule"), {"group": {"rules": [{"protocol": "gre"}]}})
    for resources in (ROUTED, inline, ROUTED):
        world.deploy(text(resources))
        assert_wired(world)


def test_new_rules_of_a_group_leave_those_of_other_resources(world):
    world.deploy(text(ROUTED))
    world.deploy(text(updated(ROUTED, {"group": {"rules": [{"protocol": "udp"}]}})))
    assert protocols(world) == ["gre", "udp"]


@pytest.mark.parametrize("blocked", ["subnet", "group"])
def test_a_failed_delete_names_the_port_that_is_not_ours(world, blocked):
    world.deploy(text(ROUTED))
    fields = {"network_id": world.ids()["net"]}
    if blocked == "group":
        fields |= {"fixed_ips": [], "security_groups": [world.ids()["group"]]}
    port = call(world.sandbox, "POST network /ports", {"port": {"name": "theirs", **fields}})[
        "port"
    ]
    outcome = world.down()
    assert not outcome.succeeded
    assert f"still used by port {port['id']} ('theirs'" in outcome.stack.reason
    call(world.sandbox, f"DELETE network /ports/{port['id']}")


def test_an_interface_that_somebody_else_made_is_left_alone(world):
    theirs = {"router": "router1", "subnet": "private-subnet"}
    outcome = world.up(text({"it": {"type": "OS::Neutron::RouterInterface", "properties": theirs}}))
    assert "already has this interface" in outcome.stack.reason
    world.deploy(text({}))
    assert call(world.sandbox, "GET network /ports")["ports"]
