"""What an unfinished update has taken is given up to the resource that needs it next."""

import pytest

from tests.support.compute import ref, server, template
from tests.support.faults import FragileWorld, breaks

PORT = "OS::Neutron::Port", {"network": "private"}
NETWORKS = {
    "port": [{"port": ref("second")}],
    "address": [{"network": "private", "fixed_ip": "10.0.0.99"}],
}


def stack(**servers):
    return template(first=PORT, second=PORT, **servers)


@pytest.mark.parametrize("taker", ["successor", "neighbour"])
@pytest.mark.parametrize("taken", NETWORKS)
def test_a_server_gives_up_the_interface_of_its_unfinished_update(tmp_path, taken, taker):
    world, old, new = FragileWorld(tmp_path), [{"port": ref("first")}], NETWORKS[taken]
    last = {
        "successor": stack(server=server(networks=new, user_data="replaced")),
        "neighbour": stack(server=server(networks=old), other=server(networks=new)),
    }[taker]
    world.deploy(stack(server=server(networks=old)))
    wind_back = world.save()
    world.deploy(last)
    expected = world.picture()
    wind_back()
    for point in breaks(world, "crash after", lambda: world.up(stack(server=server(networks=new)))):
        world.deploy(last)
        assert not world.departures_from(expected), point
