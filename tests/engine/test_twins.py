"""A create that got no answer is sent again, and the first lands after all."""

import pytest

from hotplate.app import lifecycle
from hotplate.cloud.transport import Response
from tests.support.compute import kinds, ref, server, template, volume
from tests.support.quirks import quirky_world
from tests.support.virtual_time import now

BOOT_DISK = [{"image": "cirros", "volume_size": 1, "delete_on_termination": True}]
CASES = {
    "volume": ("POST block-storage /volumes$", volume()),
    "named volume": ("POST block-storage /volumes$", volume(name="data", description="Ours")),
    "server": ("POST compute /servers$", server(networks=[{"allocate_network": "none"}])),
    "named server": ("POST compute /servers$", server(name="web")),
    "server on a volume": (
        "POST compute /servers$",
        server(image=None, block_device_mapping_v2=BOOT_DISK),
    ),
    "network": ("POST network /networks$", ("OS::Neutron::Net", {"name": "ours"})),
    "floating IP": (
        "POST network /floatingips$",
        ("OS::Neutron::FloatingIP", {"floating_network": "public"}),
    ),
    "balancer": (
        "POST load-balancer /lbaas/loadbalancers$",
        ("OS::Octavia::LoadBalancer", {"vip_subnet": "private-subnet"}),
    ),
    "AWS volume": (
        "POST block-storage /volumes$",
        ("AWS::EC2::Volume", {"AvailabilityZone": "nova", "Size": 1}),
    ),
}


@pytest.fixture
def world(tmp_path):
    with quirky_world(tmp_path) as world:
        yield world


def drift(world):
    return lifecycle.drift(world.engine, world.stack(), world.transport)


@pytest.mark.parametrize("name", CASES)
def test_drift_reports_a_twin_and_the_next_operation_deletes_it(name, world):
    call, resource = CASES[name]
    land = world.transport.delay(call)
    world.deploy(template(it=resource))
    ours = world.sandbox.objects()
    assert drift(world) == []

    assert land().status < 300
    [found] = drift(world)
    assert {*found.twins} <= {each.id for each in world.sandbox.objects() if each not in ours}
    assert found.twins[0] in found.summary

    world.deploy()
    assert world.sandbox.objects() == ours
    world.transport.calls.clear()
    world.deploy()
    assert world.transport.calls == []  # the doubt is over


@pytest.mark.parametrize("name", CASES)
def test_down_deletes_a_twin(name, world):
    call, resource = CASES[name]
    land = world.transport.delay(call)
    world.deploy(template(it=resource))
    land()
    assert world.down().succeeded
    assert kinds(world) == []


def test_a_twin_that_lands_during_the_operation_is_gone_at_its_end(world):
    land = world.transport.delay("POST block-storage /volumes$")
    world.transport.on("POST compute /servers$", lambda request: land() and None)
    world.deploy(template(data=volume(), web=server(metadata={"after": ref("data")})))
    assert kinds(world).count("volume") == 1


@pytest.mark.parametrize("answered_again", [True, False])
def test_down_waits_for_a_create_that_was_lost_a_moment_ago(answered_again, world):
    land = world.transport.delay("POST block-storage /volumes$")
    if not answered_again:
        world.transport.on("POST block-storage /volumes$", lambda request: Response(403))
    assert world.up(template(it=volume())).succeeded == answered_again
    late = [land]

    def land_after_a_while(request):
        if late and now() > 30:
            late.pop()()

    world.transport.on("GET", land_after_a_while)
    assert world.down().succeeded
    assert not late
    assert kinds(world) == []


def test_a_twins_own_volumes_go_with_it_whatever_the_mapping_says(world):
    land = world.transport.delay("POST compute /servers$")
    disk = {"image": "cirros", "volume_size": 1}
    world.deploy(template(it=server(image=None, block_device_mapping_v2=[disk])))
    ours = world.sandbox.objects()
    land()
    world.deploy()
    assert world.sandbox.objects() == ours


def test_a_twin_that_cannot_go_stays_on_record(world):
    land = world.transport.delay("POST block-storage /volumes$")
    world.deploy(template(it=volume()))
    twin = land().body["volume"]["id"]
    world.ask("post", "block-storage", "/snapshots", {"snapshot": {"volume_id": twin}})
    world.deploy()
    assert any("A second object of it may remain" in each.reason for each in world.events())
    assert drift(world)[0].twins == [twin]
    assert not world.down().succeeded


def test_what_only_looks_the_same_is_no_twin(world):
    world.transport.delay("POST block-storage /volumes$")
    world.transport.delay("POST compute /os-server-groups$")
    world.deploy(template(it=volume(), group=("OS::Nova::ServerGroup", {"name": "apart"})))
    ids, row = world.ids(), world.rows()["it"]
    group = {"server_group": {"name": "apart", "policy": "anti-affinity"}}
    world.ask("post", "compute", "/os-server-groups", group)
    restored = {"size": 1, "name": row.name, "metadata": {"src_backup_id": ids["it"]}}
    world.ask("post", "block-storage", "/volumes", {"volume": restored})
    assert world.down().succeeded
    assert kinds(world) == ["server_group", "volume"]
