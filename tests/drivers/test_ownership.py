"""An object that merely has the same name is never taken for ours, and so never deleted."""

import pytest

from tests.support.compute import server, template, volume
from tests.support.faults import breaks

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
TWINS = [
    server(name="twin"),
    volume(name="twin"),
    ("OS::Nova::KeyPair", {"name": "twin", "public_key": KEY}),
    ("OS::Nova::ServerGroup", {"name": "twin"}),
    ("OS::Nova::Flavor", {"name": "twin", "flavorid": "twin", "ram": 1, "vcpus": 1}),
    ("OS::Keystone::Project", {"name": "twin"}),
    (
        "OS::Keystone::UserRoleAssignment",
        {"user": "sandbox", "roles": [{"role": "admin", "project": "sandbox"}]},
    ),
    ("OS::Swift::Container", {"name": "twin"}),
    ("OS::Barbican::Secret", {"name": "twin", "payload": "same"}),
]


@pytest.mark.parametrize("twin", TWINS, ids=lambda twin: twin[0])
def test_whatever_breaks_the_twin_stays(world, twin):
    source = template(it=twin)
    world.deploy(source, name="theirs")
    theirs = world.sandbox.objects()
    for point in breaks(world, "crash after", lambda: world.up(source)):
        world.up(source)
        assert world.down().succeeded
        assert world.sandbox.objects() == theirs, point
