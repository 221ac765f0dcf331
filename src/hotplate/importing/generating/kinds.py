"""The types that a generated template uses, and the words for them."""

from __future__ import annotations

from typing import NamedTuple

NETWORK = "OS::Neutron::Net"
SUBNET = "OS::Neutron::Subnet"
ROUTER = "OS::Neutron::Router"
INTERFACE = "OS::Neutron::RouterInterface"
ROUTES = "OS::Neutron::ExtraRouteSet"
SECURITY_GROUP = "OS::Neutron::SecurityGroup"
RULE = "OS::Neutron::SecurityGroupRule"
PORT = "OS::Neutron::Port"
FLOATING_IP = "OS::Neutron::FloatingIP"
KEY_PAIR = "OS::Nova::KeyPair"
SERVER_GROUP = "OS::Nova::ServerGroup"
VOLUME = "OS::Cinder::Volume"
SERVER = "OS::Nova::Server"
ATTACHMENT = "OS::Cinder::VolumeAttachment"
BALANCER = "OS::Octavia::LoadBalancer"
POOL = "OS::Octavia::Pool"
MEMBER = "OS::Octavia::PoolMember"
MONITOR = "OS::Octavia::HealthMonitor"
LISTENER = "OS::Octavia::Listener"
L7_POLICY = "OS::Octavia::L7Policy"
L7_RULE = "OS::Octavia::L7Rule"
ZONE = "OS::Designate::Zone"
RECORD_SET = "OS::Designate::RecordSet"


class Words(NamedTuple):
    noun: str  # in a message
    endings: str  # a resource's name gets the first, unless it has one of them as a word


# In the order of the template.
WORDS = {
    NETWORK: Words("network", "network net"),
    SUBNET: Words("subnet", "subnet"),
    ROUTER: Words("router", "router"),
    INTERFACE: Words("router interface", "interface"),
    ROUTES: Words("routes of router", "routes"),
    SECURITY_GROUP: Words("security group", "security_group sg secgroup"),
    RULE: Words("security group rule", "rule"),
    PORT: Words("port", "port"),
    FLOATING_IP: Words("floating IP", "floating_ip"),
    KEY_PAIR: Words("key pair", "key keypair"),
    SERVER_GROUP: Words("server group", "server_group group"),
    VOLUME: Words("volume", "volume vol"),
    SERVER: Words("server", "server vm"),
    ATTACHMENT: Words("attachment of volume", "attachment"),
    BALANCER: Words("load balancer", "balancer lb"),
    POOL: Words("pool", "pool"),
    MEMBER: Words("pool member", "member"),
    MONITOR: Words("health monitor", "monitor"),
    LISTENER: Words("listener", "listener"),
    L7_POLICY: Words("L7 policy", "policy"),
    L7_RULE: Words("L7 rule", "rule"),
    ZONE: Words("zone", "zone"),
    RECORD_SET: Words("record set", "record"),
}
