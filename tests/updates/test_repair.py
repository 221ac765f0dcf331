"""What drift reports, and how far a repair gets."""

import click
import pytest

from hotplate.app import lifecycle
from hotplate.cli.drift import drift_lines
from tests.contract.harness import call
from tests.support.compute import failure, live_server, live_volume, server, template, volume
from tests.support.world import World

NET = "net: {type: OS::Neutron::Net, depends_on: %s, properties: {name: ours}}"


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def drift(world):
    found = lifecycle.drift(world.engine, world.stack(), world.transport)
    return list(map(click.unstyle, drift_lines(found)))


def change(world, collection, address, **fields):
    call(world.sandbox, f"PUT network /{collection}s/{world.ids()[address]}", {collection: fields})


def act(world, action, address="server"):
    call(world.sandbox, f"POST compute /servers/{world.ids()[address]}/action", {action: None})


def test_a_volume_that_has_grown_is_left_and_the_rest_is_repaired(world):
    world.deploy(template(NET % "volume", volume=volume(name="ours")))
    path = f"block-storage /volumes/{world.ids()['volume']}"
    call(world.sandbox, f"POST {path}/action", {"os-extend": {"new_size": 2}})
    call(world.sandbox, f"PUT {path}", {"volume": {"name": "theirs"}})
    change(world, "network", "net", name="theirs")
    prepared = world.prepare(repairs=True)
    [left] = prepared.plan.unrepaired
    assert left.startswith("size of volume cannot be repaired: a volume cannot shrink")
    assert world.apply(prepared).succeeded
    assert drift(world)[1:] == ["    size: 1 -> 2"]
    assert live_volume(world)["name"] == "ours"


def test_a_repair_that_the_cloud_refuses_holds_up_no_other(world):
    wish = {"network": "private", "fixed_ips": [{"ip_address": "10.0.0.9"}]}
    world.deploy(template(NET % "port", port=("OS::Neutron::Port", wish)))
    change(world, "port", "port", fixed_ips=[{"ip_address": "10.0.0.8"}])
    change(world, "network", "net", name="theirs")
    network_id = call(world.sandbox, f"GET network /ports/{world.ids()['port']}")["port"][
        "network_id"
    ]
    theirs = {"network_id": network_id, "fixed_ips": wish["fixed_ips"]}
    call(world.sandbox, "POST network /ports", {"port": theirs})
    assert "port: " in failure(world.up(repairs=True))
    assert (
        call(world.sandbox, f"GET network /networks/{world.ids()['net']}")["network"]["name"]
        == "ours"
    )


@pytest.mark.parametrize(
    ("action", "status"),
    [
        ("os-stop", "SHUTOFF"),
        ("pause", "PAUSED"),
        ("suspend", "SUSPENDED"),
        ("shelve", "SHELVED_OFFLOADED"),
    ],
)
def test_a_stopped_server_is_drift_that_only_a_repair_undoes(world, action, status):
    world.deploy(template(server=server()))
    ids = world.ids()
    act(world, action)
    assert drift(world)[1:] == [f'    status: "ACTIVE" -> "{status}"']
    assert "status" in failure(world.act("CHECK"))
    world.deploy()
    assert (world.ids(), live_server(world)["status"]) == (ids, status)
    prepared = world.prepare(repairs=True)
    [planned] = prepared.plan.changes
    assert [each[:3] for each in planned.differences] == [("status", status, "ACTIVE")]
    assert world.apply(prepared).succeeded
    assert (world.ids(), live_server(world)["status"]) == (ids, "ACTIVE")
    assert world.act("CHECK").succeeded


def test_a_stopped_instance_is_started_too(world):
    given = {"ImageId": "cirros", "InstanceType": "m1.tiny"}
    world.deploy(template(server=("AWS::EC2::Instance", given)))
    act(world, "os-stop")
    assert drift(world)[1:] == ['    status: "ACTIVE" -> "SHUTOFF"']
    world.deploy(repairs=True)
    assert live_server(world)["status"] == "ACTIVE"


def test_the_servers_of_a_suspended_stack_are_no_drift(world):
    world.deploy(template(server=server()))
    assert world.act("SUSPEND").succeeded
    assert drift(world) == []
    assert world.act("CHECK").succeeded


@pytest.fixture
def rules(world):
    """The ids of a group's rules by their ports, and of its stock rules by their versions."""
    given = [{"protocol": "tcp", "port_range_min": n, "port_range_max": n} for n in (22, 80, 443)]
    world.deploy(template(group=("OS::Neutron::SecurityGroup", {"rules": given})))
    group = call(world.sandbox, f"GET network /security-groups/{world.ids()['group']}")
    listed = group["security_group"]["security_group_rules"]
    return {each["port_range_min"] or each["ethertype"]: each["id"] for each in listed}


def test_an_added_rule_is_one_line(world, rules):
    rule = {"security_group_id": world.ids()["group"], "direction": "ingress", "protocol": "udp"}
    call(world.sandbox, "POST network /security-group-rules", {"security_group_rule": rule})
    assert drift(world)[1:] == [
        "    rules:",
        '      + {"direction": "ingress", "ethertype": "IPv4", "protocol": "udp"}',
    ]


@pytest.mark.parametrize("which", [80, "IPv6"])
def test_a_deleted_rule_is_one_line(world, rules, which):
    call(world.sandbox, f"DELETE network /security-group-rules/{rules[which]}")
    [_, _, line] = drift(world)
    assert line.startswith("      - {") and str(which) in line
    world.deploy(repairs=True)
    assert drift(world) == []
