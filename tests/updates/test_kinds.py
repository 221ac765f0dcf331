"""Ordinary changes that the cloud refuses if they are sent as they stand."""

import asyncio
import json
import uuid
from contextlib import closing
from dataclasses import replace

import pytest
import yaml

from hotplate.app.approval import approved
from hotplate.cloud.transport import Response
from hotplate.engine.preparing.prepared import RefusedError
from hotplate.sandbox import open_sandbox
from tests.contract.harness import Wire, call, updated
from tests.support.clouds import lab_cloud
from tests.support.compute import ref
from tests.support.world import World
from tests.updates.checks import at_rest, check_rollback, check_with_crashes, fresh, text

ROUTED = yaml.safe_load("""
net: {type: OS::Neutron::Net}
subnet:
  type: OS::Neutron::Subnet
  properties: {network: {get_resource: net}, cidr: 10.7.0.0/24}
router:
  type: OS::Neutron::Router
  properties: {external_gateway_info: {network: public}}
interface:
  type: OS::Neutron::RouterInterface
  properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
fip:
  type: OS::Neutron::FloatingIP
  properties: {floating_network: public, port_id: {get_resource: port}}
""")


def resource(type, /, **properties):
    return {"type": f"OS::{type}", "properties": properties}


def port(*addresses, **properties):
    fixed_ips = [{"subnet": ref("subnet"), "ip_address": f"10.7.0.{n}"} for n in addresses]
    return resource("Neutron::Port", network=ref("net"), fixed_ips=fixed_ips, **properties)


def subnet(cidr, **properties):
    return resource("Neutron::Subnet", network=ref("net"), cidr=cidr, **properties)


def server(*networks):
    return resource("Nova::Server", image="cirros", flavor="m1.tiny", networks=list(networks))


def record(type, value):
    given = {"name": "www.site.example.", "type": type, "records": [value]}
    zone = resource("Designate::Zone", name="site.example.", email="admin@site.example")
    return {"zone": zone, "www": resource("Designate::RecordSet", zone=ref("zone"), **given)}


def without(resources, *names):
    return {name: each for name, each in resources.items() if name not in names}


def edit(resources, **changes):
    return resources, updated(resources, changes)


def by_port(address):
    return ROUTED | {
        "leg": port(address),
        "interface": resource("Neutron::RouterInterface", router=ref("router"), port=ref("leg")),
    }


SSH = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
ON_SUBNET = {"subnet": ref("subnet")}
ROUTE = resource(
    "Neutron::ExtraRoute", router_id=ref("router"), destination="192.0.2.0/24", nexthop="10.7.0.9"
)
UNROUTED = without(ROUTED, "router", "interface", "fip")
RING = ROUTED | {"port": port(10), "b": port(11), "c": port(12)}

PAIRS = {
    "ports pass their addresses round": (
        RING,
        RING | {"port": port(11), "b": port(12), "c": port(10)},
    ),
    "an address goes from a port that no longer names one to a new port": (
        ROUTED | {"port": port(10)},
        ROUTED | {"b": port(10)},
    ),
    "a new address under a floating IP": (ROUTED | {"port": port(10)}, ROUTED | {"port": port(11)}),
    "a second subnet under a floating IP": edit(
        updated(ROUTED, {"port": {"fixed_ips": [ON_SUBNET]}})
        | {"six": subnet("fd77::/64", ip_version=6)},
        port={"fixed_ips": [ON_SUBNET, {"subnet": ref("six")}]},
    ),
    "a new range under a port and a server that name no subnet": edit(
        ROUTED | {"server": server({"network": ref("net")})}, subnet={"cidr": "10.8.0.0/24"}
    ),
    "a new server on a network that loses a subnet": (
        UNROUTED,
        UNROUTED | {"subnet": subnet("10.8.0.0/24"), "server": server({"network": ref("net")})},
    ),
    "a new gateway under a router": edit(
        ROUTED | {"route": ROUTE}, subnet={"gateway_ip": "10.7.0.7"}
    ),
    "a subnet goes back to its defaults": (
        UNROUTED
        | {
            "subnet": subnet(
                "10.7.0.0/24",
                gateway_ip="10.7.0.200",
                allocation_pools=[{"start": "10.7.0.10", "end": "10.7.0.99"}],
            )
        },
        UNROUTED,
    ),
    "a router loses its gateway with its floating IP": (
        ROUTED,
        without(ROUTED, "fip") | {"router": resource("Neutron::Router")},
    ),
    "an IPv6 subnet gets a router": (
        without(ROUTED, "interface", "fip", "port") | {"subnet": subnet("fd77::/64", ip_version=6)},
        without(ROUTED, "fip", "port") | {"subnet": subnet("fd77::/64", ip_version=6)},
    ),
    "a port moves while its subnet changes routers, and its floating IP goes": (
        ROUTED,
        updated(without(ROUTED, "fip"), {"interface": {"router": ref("other")}})
        | {"other": ROUTED["router"], "port": port(10)},
    ),
    "subnets merge": (
        ROUTED | {"other": subnet("10.7.1.0/24"), "port": port(10)},
        ROUTED | {"subnet": subnet("10.7.0.0/23"), "port": port(10)},
    ),
    "port security is turned off": edit(UNROUTED, port={"port_security_enabled": False}),
    "port security is turned off on a server's own port": (
        UNROUTED | {"server": server(ON_SUBNET)},
        UNROUTED
        | {
            "server": server(
                ON_SUBNET | {"port_extra_properties": {"port_security_enabled": False}}
            )
        },
    ),
    "a record follows a server whose port moves": edit(
        UNROUTED
        | {"port": port(10), "server": server({"port": ref("port")})}
        | record("A", {"get_attr": ["server", "first_address"]}),
        port=port(11)["properties"],
    ),
    "a record becomes a CNAME": (record("A", "192.0.2.1"), record("CNAME", "other.example.")),
    "a rule moves into its group, without its description": (
        {
            "group": resource("Neutron::SecurityGroup"),
            "rule": resource(
                "Neutron::SecurityGroupRule", security_group=ref("group"), description="ssh", **SSH
            ),
        },
        {"group": resource("Neutron::SecurityGroup", rules=[SSH])},
    ),
    "a router's own port gets a new address": (by_port(1), by_port(2)),
    "a router's own port goes to another router": (
        by_port(1),
        updated(without(by_port(1), "router"), {"interface": {"router": ref("other")}})
        | {"other": ROUTED["router"]},
    ),
    "a router's own port stays without the interface": (
        by_port(2),
        without(by_port(2), "interface", "fip"),
    ),
    "an interface is given a port": (ROUTED, by_port(2)),
    "an interface is given a port at the gateway": (
        ROUTED | {"route": ROUTE},
        by_port(1) | {"route": ROUTE},
    ),
}


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    assert world.down().succeeded
    assert world.sandbox.objects() == []


@pytest.mark.parametrize("kind", PAIRS)
def test_it_completes_and_so_does_the_way_back(tmp_path, world, kind):
    before, after = PAIRS[kind]
    world.deploy(text(before))
    for number, resources in enumerate((after, before)):
        world.deploy(text(resources))
        assert at_rest(world, resources) == fresh(tmp_path / str(number), resources)


def test_a_record_follows_a_server_on_the_lab(tmp_path, lab_extras):
    """There, Nova learns of a port's new address late."""
    name = f"kind-{uuid.uuid4().hex[:8]}"
    pair = json.dumps(PAIRS["a record follows a server whose port moves"])
    before, after = json.loads(pair.replace("site.", f"{name}."))
    with closing(World(tmp_path, lab_cloud(lab_extras))) as world:
        try:
            world.deploy(text(before), name=name)
            world.deploy(text(after), name=name)
            assert at_rest(world, after, name) == fresh(tmp_path, after)
        finally:
            assert world.down(name).succeeded


RISKY = [
    kind for kind in PAIRS if any(word in kind for word in ("address", "gateway", "rule", "given"))
]


@pytest.mark.parametrize("kind", RISKY)
@pytest.mark.parametrize("check", [check_with_crashes, check_rollback])
def test_it_survives_crashes_and_a_rollback(tmp_path, kind, check):
    check(tmp_path, *PAIRS[kind])


def floating_ip(world):
    return call(world.sandbox, f"GET network /floatingips/{world.ids()['fip']}")["floatingip"]


def test_the_plan_shows_what_is_detached(world):
    before, after = PAIRS["a new gateway under a router"]
    world.deploy(text(before))
    changes = {str(each.address): each for each in world.prepare(text(after)).plan.changes}
    assert {each.action for each in changes.values()} == {"update"}
    assert sorted(changes) == ["fip", "interface", "route", "subnet"]
    assert "it is detached while subnet changes" in changes["fip"].reason
    assert changes["fip"].differences == []


def test_the_plan_shows_what_is_detached_to_free_the_gateway(world):
    before, after = PAIRS["an interface is given a port at the gateway"]
    world.deploy(text(before))
    reasons = {str(each.address): each.reason for each in world.prepare(text(after)).plan.changes}
    assert "it is detached while interface changes" in reasons["fip"]
    assert "it is detached while interface changes" in reasons["route"]


@pytest.mark.parametrize(
    ("kind", "address", "reason"),
    [
        ("subnets merge", "port", "it depends on subnet, which must go before"),
        ("a router's own port gets a new address", "leg", "a router's port can neither move"),
    ],
)
def test_the_plan_says_why_it_replaces_what_nobody_asked_it_to(world, kind, address, reason):
    before, after = PAIRS[kind]
    world.deploy(text(before))
    changes = {str(each.address): each for each in world.prepare(text(after)).plan.changes}
    assert changes[address].action == "replace"
    assert changes[address].reason.startswith(reason)


def test_a_floating_ip_is_left_alone_while_its_address_stays(world):
    before, after = PAIRS["a second subnet under a floating IP"]
    world.deploy(text(before))
    bound = floating_ip(world)
    assert world.plan(text(after)) == {"port": "update"}
    world.deploy(text(after))
    assert floating_ip(world) == bound


def test_a_floating_ip_is_put_back_if_it_was_not_the_cause(world):
    world.deploy(text(ROUTED | {"port": port(10)}))
    theirs = {"network_id": world.ids()["net"], "fixed_ips": [{"ip_address": "10.7.0.11"}]}
    id = call(world.sandbox, "POST network /ports", {"port": theirs})["port"]["id"]
    assert "already allocated" in world.up(text(ROUTED | {"port": port(11)})).stack.reason
    assert floating_ip(world)["fixed_ip_address"] == "10.7.0.10"
    call(world.sandbox, f"DELETE network /ports/{id}")


def test_a_floating_ip_of_somebody_else_is_never_detached(world):
    resources = without(ROUTED, "fip")
    world.deploy(text(resources | {"port": port(10)}))
    public = call(world.sandbox, "GET network /networks", params={"name": "public"})["networks"][0]
    theirs = {"floating_network_id": public["id"], "port_id": world.ids()["port"]}
    made = call(world.sandbox, "POST network /floatingips", {"floatingip": theirs})["floatingip"]
    [failure] = world.up(text(resources | {"port": port(11)})).failures
    assert made["id"] in failure.advice
    assert call(world.sandbox, f"GET network /floatingips/{made['id']}")["floatingip"] == made
    call(world.sandbox, f"DELETE network /floatingips/{made['id']}")


def test_a_port_gets_its_networks_new_security_once_it_needs_that(tmp_path, world):
    world.deploy(text(updated(UNROUTED, {"net": {"port_security_enabled": False}})))
    after = updated(UNROUTED, {"port": {"security_groups": ["default"]}})
    world.deploy(text(after))
    assert at_rest(world, after) == fresh(tmp_path, after)


def test_members_of_a_group_exchange_addresses_under_floating_ips(world):
    member = {
        "heat_template_version": "2021-04-16",
        "parameters": {name: {"type": "string"} for name in ("net", "index")}
        | {"addresses": {"type": "comma_delimited_list"}},
        "resources": {
            "port": resource(
                "Neutron::Port",
                network={"get_param": "net"},
                fixed_ips=[{"ip_address": {"get_param": ["addresses", {"get_param": "index"}]}}],
            ),
            "fip": ROUTED["fip"],
        },
    }

    def deploy(*addresses):
        given = {"net": ref("net"), "index": "%index%", "addresses": list(addresses)}
        definition = {"type": "member.yaml", "properties": given}
        group = resource("Heat::ResourceGroup", count=2, resource_def=definition)
        resources = without(ROUTED, "port", "fip") | {"group": group}
        world.deploy(text(resources), files={"member.yaml": yaml.safe_dump(member)})
        paths = (f"GET network /floatingips/{world.ids()[f'group/{n}/fip']}" for n in range(2))
        return [call(world.sandbox, path)["floatingip"]["fixed_ip_address"] for path in paths]

    assert deploy("10.7.0.10", "10.7.0.11") == ["10.7.0.10", "10.7.0.11"]
    assert deploy("10.7.0.11", "10.7.0.10") == ["10.7.0.11", "10.7.0.10"]


class Overlaps(Wire):
    """Notes how many calls that add an interface are under way as each begins."""

    under_way, seen = 0, ()

    async def send(self, request):
        if not request.path.endswith("/add_router_interface"):
            return await super().send(request)
        self.seen, self.under_way = (*self.seen, self.under_way), self.under_way + 1
        await asyncio.sleep(0.2)
        self.under_way -= 1
        return await super().send(request)


def test_a_router_gets_its_interfaces_one_at_a_time(tmp_path):
    resources, wire = without(ROUTED, "port", "fip"), Overlaps(open_sandbox(tmp_path))
    for name in ("fd60", "fd61"):
        ends = {"router": ref("router"), "subnet": ref(name)}
        resources[name] = subnet(f"{name}::/64", ip_version=6)
        resources[f"{name}_interface"] = resource("Neutron::RouterInterface", **ends)
    World(tmp_path, wire).deploy(text(resources))
    assert wire.seen == (0, 0, 0)


class KeepsPluggedPorts(Wire):
    """As the lab's Neutron does, it lets no user delete a port that a server has."""

    async def send(self, request):
        if (request.method, request.path.split("/")[1]) == ("DELETE", "ports"):
            shown = await self.inner.send(replace(request, method="GET"))
            if shown.body.get("port", {}).get("device_owner", "").startswith("compute:"):
                return Response(403, {"error": {"message": "delete_port is disallowed by policy"}})
        return await super().send(request)


def test_a_server_lets_go_of_a_port_that_must_go_first(tmp_path):
    world = World(tmp_path, KeepsPluggedPorts(open_sandbox(tmp_path)))
    resources = ROUTED | {"server": server({"port": ref("port")})}
    before, after = edit(resources, subnet={"cidr": "10.7.0.0/23"})
    world.deploy(text(before))
    id = world.ids()["server"]
    world.deploy(text(after))
    assert world.ids()["server"] == id
    assert at_rest(world, after) == fresh(tmp_path, after)


def test_trunks_exchange_their_subports(world):
    def trunks(*subports):
        resources = UNROUTED | {name: port() for name in ("p0", "p1", "a", "b")}
        for n, name in enumerate(subports):
            tagged = {"port": ref(name), "segmentation_type": "vlan", "segmentation_id": 7}
            resources[f"trunk{n}"] = resource(
                "Neutron::Trunk", port=ref(f"p{n}"), sub_ports=[tagged]
            )
        return resources

    world.deploy(text(trunks("a", "b")))
    world.deploy(text(trunks("b", "a")))
    trunk = call(world.sandbox, f"GET network /trunks/{world.ids()['trunk0']}")["trunk"]
    assert [each["port_id"] for each in trunk["sub_ports"]] == [world.ids()["b"]]
    at_rest(world, trunks("b", "a"))


def test_a_role_moves_to_another_assignment_and_the_rest_is_never_revoked(world):
    def assigned(**roles):
        resources = {name: resource("Keystone::Role") for name in ("stays", "moves")}
        resources["user"] = resource("Keystone::User", domain="default")
        for name, given in roles.items():
            entries = [{"role": ref(role), "domain": "default"} for role in given]
            resources[name] = resource(
                "Keystone::UserRoleAssignment", user=ref("user"), roles=entries
            )
        return resources

    world.deploy(text(assigned(first=["stays", "moves"])))
    after = assigned(first=["stays"], second=["moves"])
    world.deploy(text(after))
    at_rest(world, after)
    assert [each for each in world.sandbox.losses() if world.ids()["stays"] in each.id] == []


def test_the_plan_refuses_to_make_a_group_stateless_while_it_is_in_use(world):
    resources = UNROUTED | {"group": resource("Neutron::SecurityGroup")}
    world.deploy(text(resources))
    world.deploy(text(updated(resources, {"group": {"stateful": False}})))
    used = updated(resources, {"port": {"security_groups": [ref("group")]}})
    world.deploy(text(used))
    with pytest.raises(RefusedError, match="while ports use it"):
        approved(world.prepare(text(updated(used, {"group": {"stateful": False}}))))
