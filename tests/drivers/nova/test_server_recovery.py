"""Breaks the longest changes at every cloud call and store write in turn."""

from tests.support.compute import ref, server, template, volume
from tests.support.faults import breaks

OWN_PORT = {"subnet": "private-subnet", "fixed_ip": "10.0.9.9", "floating_ip": ref("address")}


def stack(**changes):
    return template(
        address=("OS::Neutron::FloatingIP", {"floating_network": "public"}),
        server=server(**{"name": "web", "networks": [OWN_PORT]} | changes),
    )


def attached(server_name, **changes):
    link = {"instance_uuid": ref(server_name), "volume_id": ref("volume")}
    return template(
        one=server(),
        two=server(),
        volume=volume(name="data", **changes),
        link=("OS::Cinder::VolumeAttachment", link),
    )


def assert_recovers(world, before, after):
    """After each break: onwards, back where there is a way back, and down."""
    if before:
        world.deploy(before)
    start, wind_back = before and world.picture(), world.save()
    world.deploy(after)
    goal = world.picture()
    wind_back()
    for point in breaks(world, "crash after", lambda: world.up(after)):
        as_broken = world.save()
        world.deploy(after)
        assert world.departures_from(goal) == [], point
        as_broken()
        if before:
            world.deploy(before)
            assert world.departures_from(start) == [], point
            as_broken()
        assert not world.store.stacks() or world.down().succeeded
        assert world.sandbox.objects() == [], point


def test_creating(world):
    assert_recovers(world, None, stack())


def test_replugging_resizing_and_rebuilding(world):
    networks = [{"network": "private"}, OWN_PORT | {"fixed_ip": "10.0.9.10"}]
    after = stack(networks=networks, flavor="m1.small", image="cirros-next")
    assert_recovers(world, stack(), after)


def test_handing_an_address_to_a_successor(world):
    assert_recovers(world, stack(), stack(user_data="new"))


def test_moving_a_volume_that_must_detach_to_change(world):
    assert_recovers(world, attached("one"), attached("two", read_only=True))
