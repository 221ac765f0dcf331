"""Neutron's objects. A field that starts with `_` is ours, and stays out of replies."""

from hotplate.sandbox.tables import Table

_HOLDER = ("_addresses", "_subnets")

NETWORK = Table("network", ("description", "qos_policy_id"))
SUBNET = Table("subnet", ("network_id", "description", "segment_id", "subnetpool_id"))
SEGMENT = Table("segment", ("network_id", "description"))
SUBNET_POOL = Table("subnetpool", ("address_scope_id",))
ADDRESS_SCOPE = Table("address_scope")
PORT = Table(
    "port",
    (
        *_HOLDER,
        "network_id",
        "device_id",
        "description",
        "security_groups",
        "mac_address",
        "qos_policy_id",
        "_routed",  # the subnets of a router's interface
    ),
)
ROUTER = Table("router", (*_HOLDER, "description", "external_gateway_info.network_id"))
FLOATING_IP = Table(
    "floatingip", (*_HOLDER, "port_id", "router_id", "description", "floating_ip_address")
)
PORT_FORWARDING = Table("port_forwarding", ("_parent", "internal_port_id"))
SECURITY_GROUP = Table("security_group", ("description",))
RULE = Table("security_group_rule", ("security_group_id", "remote_group_id", "description", "_key"))
TRUNK = Table("trunk", ("port_id", "sub_ports.port_id"))
QOS_POLICY = Table("qos_policy")
QOS_RULE = Table("qos_rule", ("_parent",))
RBAC_POLICY = Table("rbac_policy", ("object_id",))
VPN_SERVICE = Table("vpnservice", ("router_id",))
QUOTA = Table("network_quota")

ADDRESS_HOLDERS = (PORT, ROUTER, FLOATING_IP)
COUNTED = (
    NETWORK,
    SUBNET,
    SUBNET_POOL,
    PORT,
    ROUTER,
    FLOATING_IP,
    SECURITY_GROUP,
    RULE,
    TRUNK,
    RBAC_POLICY,
)
