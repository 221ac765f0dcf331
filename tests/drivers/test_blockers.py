"""A delete that is refused names the object of somebody else's that is in the way."""

import pytest

from tests.support.compute import failure, template, volume

PROFILE = {"provider_name": "amphora", "flavor_data": "{}"}
# What the stack has, and the call that makes the other object from its id.
CASES = {
    "snapshot": (
        volume(),
        lambda id: ("block-storage", "/snapshots", {"snapshot": {"volume_id": id}}),
    ),
    "volume": (
        ("OS::Cinder::VolumeType", {"name": "fast"}),
        lambda id: ("block-storage", "/volumes", {"volume": {"size": 1, "volume_type": id}}),
    ),
    "listener": (
        ("OS::Octavia::LoadBalancer", {"vip_subnet": "private-subnet"}),
        lambda id: (
            "load-balancer",
            "/lbaas/listeners",
            {"listener": {"loadbalancer_id": id, "protocol": "TCP", "protocol_port": 80}},
        ),
    ),
    "flavor": (
        ("OS::Octavia::FlavorProfile", PROFILE),
        lambda id: ("load-balancer", "/lbaas/flavors", {"flavor": {"flavor_profile_id": id}}),
    ),
    "project": (
        ("OS::Keystone::Project", {}),
        lambda id: ("identity", "/projects", {"project": {"parent_id": id}}),
    ),
    "network": (
        ("OS::Neutron::QoSPolicy", {}),
        lambda id: ("network", "/networks", {"network": {"qos_policy_id": id}}),
    ),
    "subnetpool": (
        ("OS::Neutron::AddressScope", {}),
        lambda id: (
            "network",
            "/subnetpools",
            {"subnetpool": {"address_scope_id": id, "prefixes": ["10.9.0.0/16"]}},
        ),
    ),
}


@pytest.mark.parametrize("key", CASES)
def test_the_blocker_is_named(key, world):
    resource, call = CASES[key]
    world.deploy(template(it=resource))
    service, path, body = call(world.ids()["it"])
    made = world.ask("post", service, path, {key: body[key] | {"name": "theirs"}})[key]
    assert f"{made['id']} ('theirs')" in failure(world.down())


def test_a_container_names_its_objects(world):
    world.deploy(template(box=("OS::Swift::Container", {"name": "box"})))
    for name in "abcdefg":
        world.ask("put", "object-store", f"/box/{name}")
    assert "it holds 'a', 'b', 'c', 'd', 'e' and 2 more" in failure(world.down())
