"""The comparison with Heat sets every property of the types that real templates use most."""

import pytest

from hotplate.catalog import resource_type
from tests.parity.comparing import CASES

COMMON = [
    "AWS::EC2::Instance",
    "AWS::EC2::SecurityGroup",
    "OS::Aodh::Alarm",
    "OS::Cinder::Volume",
    "OS::Cinder::VolumeAttachment",
    "OS::Heat::CloudConfig",
    "OS::Heat::MultipartMime",
    "OS::Heat::RandomString",
    "OS::Heat::ResourceGroup",
    "OS::Heat::SoftwareConfig",
    "OS::Heat::StructuredConfig",
    "OS::Neutron::FloatingIP",
    "OS::Neutron::FloatingIPAssociation",
    "OS::Neutron::Net",
    "OS::Neutron::Port",
    "OS::Neutron::Router",
    "OS::Neutron::RouterGateway",
    "OS::Neutron::RouterInterface",
    "OS::Neutron::SecurityGroup",
    "OS::Neutron::SecurityGroupRule",
    "OS::Neutron::Subnet",
    "OS::Nova::FloatingIP",
    "OS::Nova::FloatingIPAssociation",
    "OS::Nova::KeyPair",
    "OS::Nova::Server",
    "OS::Nova::ServerGroup",
    "OS::Octavia::HealthMonitor",
    "OS::Octavia::Listener",
    "OS::Octavia::LoadBalancer",
    "OS::Octavia::Pool",
    "OS::Octavia::PoolMember",
]

NOT_SET = {
    "OS::Aodh::Alarm": dict.fromkeys(
        ["alarm_queues", "insufficient_data_queues", "ok_queues"], "refused by name"
    ),
    "OS::Cinder::Volume": {"backup_id": "the lab has no backup service"},
    "OS::Neutron::Net": {
        "availability_zone_hints": "the lab has no Neutron agents, and so no zones",
        "dhcp_agent_ids": "refused by name",
    },
    "OS::Neutron::Port": {"propagate_uplink_status": "the lab lacks the extension"},
    "OS::Neutron::Router": {
        "availability_zone_hints": "the lab has no Neutron agents, and so no zones",
        "l3_agent_ids": "refused by name",
    },
    "OS::Nova::Server": {
        "personality": "Heat cannot send it to a current Nova",
        "reservation_id": "refused by name",
    },
}


@pytest.mark.parametrize("name", COMMON)
def test_each_property_is_set_or_excused(name):
    offered = {
        key
        for key, each in resource_type(name).properties.items()
        if each.implemented and each.support.status != "HIDDEN"
    }
    given = {
        key
        for case in CASES.values()
        for resource in case["resources"].values()
        if resource["type"] == name
        for key in resource.get("properties", ())
    }
    assert offered - given == set(NOT_SET.get(name, ()))
