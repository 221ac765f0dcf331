"""A saved plan is held to its creates and updates while it runs, and not only before."""

import json

import pytest

from hotplate.store.store import StalePlanError
from tests.support import saving
from tests.support.trees import VERSION, define, ref
from tests.support.world import World

LAN = define("OS::Neutron::Net", name="lan")
SUBNETS = {"get_attr": ["lan", "show", "subnets"]}  # it is read from the cloud each time


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    world.close()


def template(**resources):
    return json.dumps({**VERSION, "resources": {"lan": LAN, **resources}})


def copies(count):
    member = {"type": "OS::Neutron::Net"}
    return define("OS::Heat::ResourceGroup", count=count, resource_def=member)


def yaql(expression, data):
    return {"yaql": {"expression": expression, "data": data}}


def add_subnet(world):
    body = {"network_id": world.ids()["lan"], "cidr": "192.0.2.0/24", "ip_version": 4}
    world.ask("post", "network", "/subnets", {"subnet": body})


def reader(**more):
    return define(
        "OS::Neutron::Router", name=yaql("str(coalesce($.data, []).len())", SUBNETS), **more
    )


@pytest.mark.parametrize(
    ("old", "new", "objection"),
    [
        ({"r": reader()}, {"r": reader()}, "r would be updated"),
        ({"r": reader()}, {"r": reader(admin_state_up=False)}, "r would get a change of name"),
        ({}, {"r": reader()}, "r would get another value of name"),
        ({}, {"g": copies(yaql("coalesce($.data, []).len()", SUBNETS))}, "g/0 would be created"),
    ],
)
def test_what_was_not_shown_is_not_done(world, old, new, objection):
    world.deploy(template(**old))
    file = saving.save(world, world.prepare(template(**new)))
    prepared = saving.prepare(world, file)
    add_subnet(world)
    with pytest.raises(StalePlanError, match=objection):
        saving.prepare(world, file)

    before = world.ask("get", "network", "/routers"), world.ask("get", "network", "/networks")
    # As a worker would carry it on, with nothing but the store to go by.
    with world.store.database.writing() as connection:
        world.engine.submit(connection, prepared)
    outcome = world.engine.converge(prepared.stack.id, world.transport)
    assert objection in outcome.stack.reason
    assert (
        world.ask("get", "network", "/routers"),
        world.ask("get", "network", "/networks"),
    ) == before


def test_what_was_shown_as_not_known_yet_may_turn_out_to_be_anything(world):
    word = define("OS::Heat::RandomString", length=3)
    group = copies(yaql("coalesce($.data, []).len()", {"get_attr": ["word", "value"]}))
    port = define("OS::Neutron::Port", network=ref("lan"), value_specs={"description": ref("lan")})
    file = saving.save(world, world.prepare(template(word=word, group=group, port=port)))
    assert saving.apply(world, file).succeeded
    assert {"group/2", "port"} <= world.ids().keys()
