about: A routed network with a port, a security group and floating IPs.
resources:
  net:
    type: OS::Neutron::Net
    properties:
      name: contract-net
      dns_domain: example.test.
      port_security_enabled: true
      tags: [a, b]
      value_specs: {mtu: 1400}
  subnet:
    type: OS::Neutron::Subnet
    properties:
      name: contract-subnet
      network: {get_resource: net}
      cidr: 192.0.2.0/24
      gateway_ip: 192.0.2.254
      allocation_pools: [{start: 192.0.2.100, end: 192.0.2.200}]
      dns_nameservers: [192.0.2.54, 192.0.2.53]
      host_routes: [{destination: 203.0.113.0/24, nexthop: 192.0.2.9}]
      tags: [a]
  isolated:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: net}
      cidr: 2001:DB8::/64
      ip_version: 6
      gateway_ip: ""
      enable_dhcp: false
  router:
    type: OS::Neutron::Router
    properties:
      name: contract-router
      external_gateway_info: {network: public}
      tags: [a]
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      name: contract-firewall
      description: Lets SSH in
      stateful: true
      rules:
      - {protocol: tcp, port_range_min: 22, port_range_max: 22, description: ssh}
      - {protocol: udp, port_range_min: 1, port_range_max: 65535, remote_ip_prefix: 192.0.2.7/32}
      - {protocol: icmp, ethertype: IPv6, remote_ip_prefix: "::/0"}
      - {remote_mode: remote_group_id}
  rule:
    type: OS::Neutron::SecurityGroupRule
    properties:
      security_group: {get_resource: firewall}
      description: web
      port_range_min: 80
      port_range_max: 80
      remote_group: {get_resource: firewall}
  port:
    type: OS::Neutron::Port
    properties:
      name: contract-port
      network: {get_resource: net}
      fixed_ips: [{subnet: {get_resource: subnet}, ip_address: 192.0.2.10}]
      mac_address: fa:16:3e:00:00:10
      allowed_address_pairs: [{ip_address: 192.0.2.99}]
      security_groups: [{get_resource: firewall}]
      dns_name: web
      tags: [a]
  other_port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      fixed_ips: [{subnet: {get_resource: subnet}, ip_address: 192.0.2.11}]
  bare_port:
    type: OS::Neutron::Port
    properties: {network: {get_resource: net}, no_fixed_ips: true, port_security_enabled: false}
  address:
    type: OS::Neutron::FloatingIP
    depends_on: interface
    properties:
      floating_network: public
      floating_subnet: public-subnet
      port_id: {get_resource: port}
      fixed_ip_address: 192.0.2.10
  loose_address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public}
  association:
    type: OS::Neutron::FloatingIPAssociation
    depends_on: interface
    properties:
      floatingip_id: {get_resource: loose_address}
      port_id: {get_resource: other_port}
expect:
  net: {name: contract-net, mtu: 1400, status: ACTIVE, show: {tags: [a, b]}}
  subnet:
    cidr: 192.0.2.0/24
    network_id: <net>
    gateway_ip: 192.0.2.254
    allocation_pools: [{start: 192.0.2.100, end: 192.0.2.200}]
  isolated: {cidr: "2001:db8::/64", gateway_ip: null, enable_dhcp: false}
  router: {name: contract-router, external_gateway_info: {enable_snat: true}}
  firewall:
    show:
      description: Lets SSH in
      security_group_rules:
      - {direction: egress, ethertype: IPv4}
      - {direction: egress, ethertype: IPv6}
      - {protocol: tcp, port_range_min: 22, description: ssh}
      - {protocol: udp, port_range_min: null, remote_ip_prefix: 192.0.2.7/32}
      - {ethertype: IPv6, direction: ingress}
      - {protocol: null, remote_group_id: <firewall>}
      - {id: <rule>}
  rule: {show: {port_range_max: 80, description: web}}
  port:
    fixed_ips: [{subnet_id: <subnet>, ip_address: 192.0.2.10}]
    allowed_address_pairs: [{ip_address: 192.0.2.99, mac_address: "fa:16:3e:00:00:10"}]
    security_groups: [<firewall>]
    subnets: [{id: <subnet>}]
    network: {id: <net>}
  bare_port: {fixed_ips: [], security_groups: []}
  address: {port_id: <port>, fixed_ip_address: 192.0.2.10, router_id: <router>}
  loose_address: {show: {port_id: <other_port>}}
tamper:
- {call: PUT network /networks/<net>, json: {network: {name: other, mtu: 1300}}, drift: {net: [name, value_specs]}}
- {call: PUT network /routers/<router>/tags, json: {tags: [z]}, drift: {router: [tags]}}
- call: PUT network /subnets/<subnet>
  json: {subnet: {dns_nameservers: [192.0.2.53, 192.0.2.54], enable_dhcp: false}}
  drift: {subnet: [dns_nameservers, enable_dhcp]}
- call: POST network /security-group-rules
  json: {security_group_rule: {security_group_id: <firewall>, direction: ingress, protocol: gre}}
  drift: {firewall: [rules]}
- {call: PUT network /ports/<port>, json: {port: {security_groups: []}}, drift: {port: [security_groups]}}
- {call: PUT network /ports/<other_port>, json: {port: {device_id: a-server}}, drift: {}}
- {call: PUT network /floatingips/<address>, json: {floatingip: {port_id: null}}, drift: {address: [fixed_ip_address, port_id]}}
- {call: PUT network /floatingips/<loose_address>, json: {floatingip: {port_id: null}}, drift: {association: missing}}
- {call: DELETE network /ports/<bare_port>, drift: {bare_port: missing}}
updates:
- set:
    net: {name: null, tags: null, value_specs: {mtu: 1350}}
    subnet: {dns_nameservers: null, host_routes: null, name: renamed}
    router: {admin_state_up: false}
    firewall: {description: Lets DNS out, rules: [{direction: egress, protocol: udp}]}
    rule: {port_range_max: 81}
    port: {allowed_address_pairs: null, security_groups: null, dns_name: null}
    bare_port:
      no_fixed_ips: false
      fixed_ips: [{ip_address: 192.0.2.12}]
      port_security_enabled: true
    address: {port_id: null, fixed_ip_address: null}
    association: {port_id: {get_resource: bare_port}}
  replaced: [rule]
  expect:
    net: {mtu: 1350, show: {tags: []}}
    subnet: {name: renamed, dns_nameservers: [], host_routes: []}
    router: {admin_state_up: false}
    firewall:
      show:
        description: Lets DNS out
        security_group_rules: [{direction: egress, protocol: udp}, {port_range_max: 81}]
    port: {allowed_address_pairs: [], show: {dns_name: ""}}
    bare_port: {fixed_ips: [{ip_address: 192.0.2.12}], port_security_enabled: true}
    address: {port_id: null}
    loose_address: {show: {port_id: <bare_port>}}
