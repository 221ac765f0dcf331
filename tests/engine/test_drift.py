import asyncio

import pytest

from hotplate.engine.reading.drift import find_drift
from hotplate.masking import MASK
from tests.support.hosts import deploy_host, server_of
from tests.support.world import World


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    deploy_host(world)
    yield world
    world.close()


def drift(world):
    reader = world.engine.reader(world.stack(), world.transport)
    return {
        str(each.row.address): {d.name: d.new for d in each.differences} or each.kind
        for each in asyncio.run(find_drift(reader))
    }


def test_changed_properties_are_found_and_repaired_in_place(world):
    ids, metadata = world.ids(), server_of(world)["metadata"]
    assert drift(world) == {}
    rule = {"security_group_id": ids["firewall"], "direction": "ingress", "protocol": "udp"}
    world.ask("post", "network", "/security-group-rules", {"security_group_rule": rule})
    world.ask("put", "network", f"/networks/{ids['network']}", {"network": {"name": "mine"}})
    more = {"metadata": {**metadata, "a": "b"}}
    world.ask("put", "compute", f"/servers/{ids['host/server']}/metadata", more)
    found = drift(world)
    assert list(found.pop("firewall")) == ["rules"]
    assert found == {"host/server": {"metadata": MASK}, "network": {"name": "mine"}}
    assert world.plan() == {}
    world.deploy(repairs=True)
    assert (drift(world), world.ids(), server_of(world)["metadata"]) == ({}, ids, metadata)


@pytest.mark.parametrize(
    "lost",
    [
        {"host/server": ("compute", "servers")},
        {"host/port": ("network", "ports")},
        {
            "host/server": ("compute", "servers"),
            "host/port": ("network", "ports"),
            "network": ("network", "networks"),
            "disk": ("block-storage", "volumes"),
        },
    ],
    ids=["server", "port", "nearly all"],
)
def test_what_was_deleted_is_made_again(world, lost):
    ids, count = world.ids(), len(world.sandbox.objects())
    for address, (service, collection) in lost.items():
        world.ask("delete", service, f"/{collection}/{ids[address]}")
    assert dict.fromkeys(lost, "missing").items() <= drift(world).items()
    assert world.deploy(repairs=True) == {"state": "ACTIVE"}
    assert (drift(world), len(world.sandbox.objects())) == ({}, count)
    assert world.ids()["password"] == ids["password"]
