"""Resources that are given by `external_id` alone, though drivers find them by their properties."""

from contextlib import closing

import pytest

from hotplate.app import lifecycle
from tests.support.compute import ref
from tests.support.world import World
from tests.updates.checks import text

OWNER = {
    "net": {"type": "OS::Neutron::Net"},
    "subnet": {
        "type": "OS::Neutron::Subnet",
        "properties": {"network": ref("net"), "cidr": "10.7.0.0/24"},
    },
    "router": {"type": "OS::Neutron::Router"},
    "interface": {
        "type": "OS::Neutron::RouterInterface",
        "properties": {"router": ref("router"), "subnet": ref("subnet")},
    },
    "gateway": {
        "type": "OS::Neutron::RouterGateway",
        "properties": {"router_id": ref("router"), "network": "public"},
    },
}


@pytest.fixture
def world(tmp_path):
    with closing(World(tmp_path)) as world:
        yield world


def external(type, id):
    return text({"theirs": {"type": type, "external_id": id}})


@pytest.mark.parametrize("name", ["interface", "gateway"])
def test_a_link_is_found_by_an_id_that_names_its_ends(world, name):
    world.deploy(text(OWNER))
    type, id = OWNER[name]["type"], world.ids()[name]
    world.deploy(external(type, id), name="user")
    assert lifecycle.drift(world.engine, world.stack("user"), world.transport) == []
    assert world.down("user").succeeded
    assert lifecycle.drift(world.engine, world.stack("demo"), world.transport) == []
    assert "does not exist" in world.up(external(type, id + "0"), name="other").stack.reason


@pytest.mark.parametrize(
    "type",
    [
        "AWS::EC2::VolumeAttachment",
        "OS::Designate::RecordSet",
        "OS::Neutron::FloatingIPAssociation",
        "OS::Neutron::RouterInterface",
        "OS::Nova::Quota",
        "OS::Octavia::PoolMember",
    ],
)
def test_what_its_id_cannot_find_asks_for_its_properties(world, type):
    assert "cannot be found by its id alone" in world.up(external(type, "x")).stack.reason
    assert world.down().succeeded
