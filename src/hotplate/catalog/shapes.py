"""What attributes really hold, where Heat declares less than that or something else.

A map that a cloud's extensions can add to is left open. A member that may be null has the type
that it has otherwise.
"""

from __future__ import annotations

from collections.abc import Mapping

from hotplate.language.types import (
    ANY,
    BOOLEAN,
    MAP,
    NUMBER,
    STRING,
    Type,
    id_of,
    list_of,
    map_of,
    record,
)


def _open(**keys: Type) -> Type:
    return Type("map", item=ANY, keys=keys)


def _closed(**keys: Type) -> Type:
    return record(keys)


def _json_text(of: Type) -> Type:
    return Type("string", json=of)


def _links(kind: str) -> Type:
    return list_of(_closed(id=id_of(kind)))


_STRINGS = list_of(STRING)
_NETWORK_ID = id_of("neutron.network")
_SUBNET_ID = id_of("neutron.subnet")
_PORT_ID = id_of("neutron.port")
_QOS_POLICY_ID = id_of("neutron.qos_policy")
_FIXED_IPS = list_of(_closed(ip_address=STRING, subnet_id=_SUBNET_ID))
_SEGMENTS = list_of(
    _open(
        id=id_of("neutron.segment"),
        name=STRING,
        network_id=_NETWORK_ID,
        network_type=STRING,
        physical_network=STRING,
        segmentation_id=NUMBER,
    )
)

_NETWORK = {
    "admin_state_up": BOOLEAN,
    "mtu": NUMBER,
    "name": STRING,
    "qos_policy_id": _QOS_POLICY_ID,
    "subnets": list_of(_SUBNET_ID),
}
_SUBNET = {
    "allocation_pools": list_of(_closed(start=STRING, end=STRING)),
    "cidr": STRING,
    "dns_nameservers": _STRINGS,
    "enable_dhcp": BOOLEAN,
    "gateway_ip": STRING,
    "host_routes": list_of(_closed(destination=STRING, nexthop=STRING)),
    "ip_version": NUMBER,
    "name": STRING,
    "network_id": _NETWORK_ID,
}
_PORT = {
    "admin_state_up": BOOLEAN,
    "allowed_address_pairs": list_of(_open(ip_address=STRING, mac_address=STRING)),
    "dns_assignment": list_of(_closed(fqdn=STRING, hostname=STRING, ip_address=STRING)),
    "fixed_ips": _FIXED_IPS,
    "mac_address": STRING,
    "network_id": _NETWORK_ID,
    "qos_policy_id": _QOS_POLICY_ID,
    "security_groups": list_of(id_of("neutron.security_group")),
}
_ROUTER = {
    "admin_state_up": BOOLEAN,
    "external_gateway_info": _open(
        enable_snat=BOOLEAN, external_fixed_ips=_FIXED_IPS, network_id=_NETWORK_ID
    ),
}
_FLOATING_IP = {
    "fixed_ip_address": STRING,
    "floating_ip_address": STRING,
    "floating_network_id": _NETWORK_ID,
    "port_id": _PORT_ID,
    "router_id": id_of("neutron.router"),
}
_WHOLE_NETWORK = _open(id=_NETWORK_ID, **_NETWORK)
_WHOLE_SUBNET = _open(id=_SUBNET_ID, **_SUBNET)
_NET = {"segments": _SEGMENTS, "subnets": _NETWORK["subnets"], "show": _WHOLE_NETWORK}

# Nova's own keys, then those that Heat adds from Neutron.
_SERVER_ADDRESS = record(
    {
        "addr": STRING,
        "version": ANY,  # Heat wraps the number in a list
        "OS-EXT-IPS:type": STRING,
        "OS-EXT-IPS-MAC:mac_addr": STRING,
        "port": _PORT_ID,
        "subnets": list_of(_WHOLE_SUBNET),
        "network": _WHOLE_NETWORK,
    }
)

# A guest's signal may send any JSON for these, and usually sends a number as the status code.
_DEPLOYMENT = {"deploy_status_code": ANY}
_DEPLOYMENT_GROUP = {"deploy_stdouts": map_of(STRING), "deploy_stderrs": map_of(STRING)}
_SIGNALS = _json_text(MAP)

SHAPES: Mapping[str, Mapping[str, Type]] = {
    "AWS::CloudFormation::WaitCondition": {"Data": _SIGNALS},
    "OS::Cinder::Volume": {
        "attachments_list": list_of(
            _open(
                attachment_id=STRING,
                device=STRING,
                server_id=id_of("nova.server"),
                volume_id=id_of("cinder.volume"),
            )
        ),
        "metadata": _json_text(map_of(STRING)),
        "metadata_values": map_of(STRING),
        "multiattach": STRING,  # Heat turns it into text, like the volume's other fields
    },
    "OS::Designate::Zone": {"serial": NUMBER},
    "OS::Heat::AutoScalingGroup": {"refs": _STRINGS, "refs_map": map_of(STRING)},
    "OS::Heat::ResourceGroup": {"removed_rsrc_list": _STRINGS},
    "OS::Heat::SoftwareDeployment": _DEPLOYMENT,
    "OS::Heat::SoftwareDeploymentGroup": _DEPLOYMENT_GROUP,
    "OS::Heat::SoftwareDeployments": _DEPLOYMENT_GROUP,
    "OS::Heat::StructuredConfig": {"config": MAP},
    "OS::Heat::StructuredDeployment": _DEPLOYMENT,
    "OS::Heat::StructuredDeploymentGroup": _DEPLOYMENT_GROUP,
    "OS::Heat::StructuredDeployments": _DEPLOYMENT_GROUP,
    "OS::Heat::SwiftSignal": {"data": _SIGNALS},
    "OS::Heat::TestResource": {"output": STRING},
    "OS::Heat::WaitCondition": {"data": _SIGNALS},
    "OS::Heat::WaitConditionHandle": {"signal": _json_text(MAP)},
    "OS::Neutron::FloatingIP": {
        **_FLOATING_IP,
        "show": _open(id=id_of("neutron.floatingip"), **_FLOATING_IP),
    },
    "OS::Neutron::Net": {**_NETWORK, **_NET},
    "OS::Neutron::Port": {
        **_PORT,
        "network": _WHOLE_NETWORK,
        "subnets": list_of(_WHOLE_SUBNET),
        "show": _open(id=_PORT_ID, **_PORT),
    },
    "OS::Neutron::ProviderNet": _NET,
    "OS::Neutron::QoSPolicy": {"rules": list_of(MAP)},
    "OS::Neutron::Router": {**_ROUTER, "show": _open(id=id_of("neutron.router"), **_ROUTER)},
    "OS::Neutron::Subnet": {**_SUBNET, "show": _WHOLE_SUBNET},
    "OS::Neutron::Trunk": {"port_id": _PORT_ID},
    "OS::Nova::Server": {
        # Both are keyed by each network's name, and again by its id.
        "addresses": map_of(list_of(_SERVER_ADDRESS)),
        "networks": map_of(_STRINGS),
        "console_urls": map_of(STRING),
        "first_address": STRING,
        "tags": _STRINGS,
        "show": _open(id=id_of("nova.server"), name=STRING, status=STRING),
    },
    "OS::Octavia::HealthMonitor": {"pools": _links("octavia.pool")},
    "OS::Octavia::Listener": {
        "default_pool_id": id_of("octavia.pool"),
        "loadbalancers": _links("octavia.loadbalancer"),
    },
    "OS::Octavia::LoadBalancer": {
        "flavor_id": id_of("octavia.flavor"),
        "pools": _links("octavia.pool"),
        "vip_port_id": _PORT_ID,
        "vip_subnet_id": _SUBNET_ID,
    },
    "OS::Octavia::Pool": {
        "healthmonitor_id": id_of("octavia.healthmonitor"),
        "listeners": _links("octavia.listener"),
        "members": _links("octavia.member"),
    },
}
