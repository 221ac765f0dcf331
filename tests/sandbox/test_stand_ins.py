"""A template that was written for another cloud deploys, whatever it takes for granted there."""

import pytest

from tests.support.compute import BOOTS, failure, ref, server, template, volume
from tests.support.world import World

ID = "11111111-2222-4333-8444-555555555555"
NETWORK = {
    "net": ("OS::Neutron::Net", {}),
    "subnet": ("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.77.0.0/24"}),
    "port": ("OS::Neutron::Port", {"network": ref("net")}),
}


def routed(outside):
    return NETWORK | {
        "router": ("OS::Neutron::Router", {"external_gateway_info": {"network": outside}}),
        "way": ("OS::Neutron::RouterInterface", {"router": ref("router"), "subnet": ref("subnet")}),
    }


def floating(outside):
    return "OS::Neutron::FloatingIP", {"floating_network": outside, "port_id": ref("port")}


def association(floating_ip):
    properties = {"floatingip_id": floating_ip, "port_id": ref("port")}
    return "OS::Neutron::FloatingIPAssociation", properties


def pooled(version):
    properties = {"network": ref("net"), "subnetpool": "theirs", "ip_version": version}
    return {"net": NETWORK["net"], "it": ("OS::Neutron::Subnet", properties)}


def record(zone):
    properties = {"zone": zone, "name": "www.example.org.", "type": "A", "records": ["192.0.2.1"]}
    return {"it": ("OS::Designate::RecordSet", properties)}


def boots_from(**disk):
    properties = {name: BOOTS[name] for name in ("flavor", "networks")}
    return {"it": ("OS::Nova::Server", properties | {"block_device_mapping_v2": [disk]})}


CASES = {
    "outside by name, then by id": routed("ext-net") | {"it": floating(ID)},
    "outside by id, then by name": routed(ID) | {"it": floating("ext-net")},
    "outside by id, and public": routed("public") | {"it": floating(ID)},
    "floating IP by id": routed("ext-net") | {"it": association(ID)},
    "floating IP by address": routed(ID) | {"it": association("203.0.113.9")},
    "router": NETWORK
    | {
        "way": ("OS::Neutron::RouterInterface", {"router": "theirs", "subnet": ref("subnet")}),
        "it": floating("ext-net"),
    },
    "port": {"it": server(networks=[{"port": ID}])},
    "IPv4 subnet pool": pooled(4),
    "IPv6 subnet pool": pooled(6),
    "QoS policy": {"it": ("OS::Neutron::Net", {"qos_policy": "gold"})},
    "server group": {"it": server(scheduler_hints={"group": ID})},
    "server": {
        "disk": volume(),
        "it": ("OS::Cinder::VolumeAttachment", {"instance_uuid": ID, "volume_id": ref("disk")}),
    },
    "volume": boots_from(volume_id=ID),
    "snapshot": boots_from(snapshot_id="golden", volume_size=9, delete_on_termination=True),
    "backup": {"it": ("OS::Cinder::Volume", {"backup_id": ID})},
    "zone by name": record("example.org."),
    "zone by id": record(ID),
    "load balancer": {
        "it": ("OS::Octavia::Listener", {"loadbalancer": ID, "protocol": "TCP", "protocol_port": 1})
    },
    "listener": {
        "it": (
            "OS::Octavia::Pool",
            {"listener": ID, "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"},
        )
    },
    "pool": {
        "it": ("OS::Octavia::PoolMember", {"pool": ID, "address": "10.0.0.9", "protocol_port": 80})
    },
}


@pytest.mark.parametrize("case", CASES)
def test_it_deploys_and_leaves_nothing(tmp_path, case):
    world = World(tmp_path)
    world.deploy(template(**CASES[case]))
    assert any("accepted unknown" in note for note in world.sandbox.take_notes())
    assert world.down().succeeded
    assert world.sandbox.objects() == []


def test_two_external_networks_with_different_names_are_two(tmp_path):
    outcome = World(tmp_path).up(template(**routed("ext-net"), it=floating("other-net")))
    assert "is not reachable" in failure(outcome)
