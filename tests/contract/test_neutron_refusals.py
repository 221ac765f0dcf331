"""The sandbox refuses what Neutron refuses, with the same status."""

import yaml

from hotplate.cloud.transport import CloudError
from tests.contract.harness import call, template_of, with_ids
from tests.contract.stacks import Stack

RESOURCES = yaml.safe_load("""
net: {type: OS::Neutron::Net}
subnet:
  type: OS::Neutron::Subnet
  properties: {network: {get_resource: net}, cidr: 192.0.2.0/24}
tiny:
  type: OS::Neutron::Subnet
  properties: {network: {get_resource: net}, cidr: 203.0.113.0/30}
router:
  type: OS::Neutron::Router
  properties: {external_gateway_info: {network: public}}
interface:
  type: OS::Neutron::RouterInterface
  properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
group: {type: OS::Neutron::SecurityGroup}
port:
  type: OS::Neutron::Port
  properties:
    network: {get_resource: net}
    mac_address: fa:16:3e:00:00:10
    fixed_ips: [{subnet: {get_resource: subnet}, ip_address: 192.0.2.10}]
    security_groups: [{get_resource: group}]
unrouted:
  type: OS::Neutron::Port
  properties: {network: {get_resource: net}, fixed_ips: [{subnet: {get_resource: tiny}}]}
address:
  type: OS::Neutron::FloatingIP
  properties: {floating_network: public, port_id: {get_resource: port}}
spare:
  type: OS::Neutron::FloatingIP
  properties: {floating_network: public}
""")

# For each reason: the status, the call and its body.
REFUSALS = yaml.safe_load("""
a network in use: [409, DELETE network /networks/<net>]
a subnet in use: [409, DELETE network /subnets/<tiny>]
a router in use: [409, DELETE network /routers/<router>]
a group in use: [409, DELETE network /security-groups/<group>]
an overlapping range:
  [400, POST network /subnets, subnet: {network_id: <net>, ip_version: 4, cidr: 192.0.2.0/25}]
a range of the other version:
  [400, POST network /subnets, subnet: {network_id: <net>, ip_version: 6, cidr: 10.9.0.0/24}]
a pool outside the range:
  [400, PUT network /subnets/<tiny>, subnet: {allocation_pools: [{start: 10.9.0.1, end: 10.9.0.9}]}]
a gateway inside the pool: [409, PUT network /subnets/<tiny>, subnet: {gateway_ip: 203.0.113.2}]
a gateway that a router holds: [409, PUT network /subnets/<subnet>, subnet: {gateway_ip: null}]
a new range: [400, PUT network /subnets/<tiny>, subnet: {cidr: 203.0.113.0/24}]
a taken address:
  [409, POST network /ports, port: {network_id: <net>, fixed_ips: [ip_address: 192.0.2.10]}]
an address outside every subnet:
  [400, POST network /ports, port: {network_id: <net>, fixed_ips: [ip_address: 10.9.0.1]}]
a full subnet: [409, POST network /ports, port: {network_id: <net>, fixed_ips: [subnet_id: <tiny>]}]
a taken MAC address:
  [409, POST network /ports, port: {network_id: <net>, mac_address: "fa:16:3e:00:00:10"}]
groups without port security: [409, PUT network /ports/<port>, port: {port_security_enabled: false}]
an address that a floating IP needs: [400, PUT network /ports/<port>, port: {fixed_ips: []}]
an address that would stay under a floating IP, and is not named:
  [400, PUT network /ports/<port>, port: {fixed_ips: [subnet_id: <subnet>]}]
a floating IP without a route:
  [404, PUT network /floatingips/<spare>, floatingip: {port_id: <unrouted>}]
a second floating IP: [409, PUT network /floatingips/<spare>, floatingip: {port_id: <port>}]
a floating IP from inside:
  [400, POST network /floatingips, floatingip: {floating_network_id: <net>}]
a new DNS name: [400, PUT network /floatingips/<spare>, floatingip: {dns_name: web}]
a second interface: [400, PUT network /routers/<router>/add_router_interface, subnet_id: <subnet>]
an interface that a floating IP needs:
  [409, PUT network /routers/<router>/remove_router_interface, subnet_id: <subnet>]
an interface that is not there:
  [404, PUT network /routers/<router>/remove_router_interface, subnet_id: <tiny>]
a gateway that a floating IP needs:
  [409, PUT network /routers/<router>, router: {external_gateway_info: {}}]
a next hop out of reach:
- 400
- PUT network /routers/<router>
- router: {routes: [{destination: 10.9.0.0/24, nexthop: 10.8.0.1}]}
an identical rule:
- 409
- POST network /security-group-rules
- security_group_rule: {security_group_id: <group>, direction: egress, remote_ip_prefix: 0.0.0.0/0}
ports without a protocol:
- 400
- POST network /security-group-rules
- security_group_rule:
    {security_group_id: <group>, direction: ingress, port_range_min: 1, port_range_max: 2}
a prefix of the other version:
- 400
- POST network /security-group-rules
- security_group_rule: {security_group_id: <group>, direction: ingress, remote_ip_prefix: "::/0"}
""")


def status_of(cloud, line, body=None):
    try:
        call(cloud, line, body)
    except CloudError as error:
        return error.status
    return "accepted"


def test_refusals(cloud, tmp_path):
    with Stack(cloud, tmp_path) as stack:
        stack.up(template_of(RESOURCES))
        refusals = with_ids(REFUSALS, stack.ids())
        statuses = {reason: status_of(cloud, *row[1:]) for reason, row in refusals.items()}
        assert statuses == {reason: row[0] for reason, row in refusals.items()}
