about: The properties of Neutron's common types that the contract leaves unset.
account: admin
parity:
  ignore:
  - "*.location"  # added by the SDK through which Heat reads segments
  - "*segmentation_id"  # Neutron's choice
resources:
  policy: {type: OS::Neutron::QoSPolicy, properties: {shared: true}}
  net:
    type: OS::Neutron::Net
    properties:
      name: parity-net
      admin_state_up: false
      shared: true
      tenant_id: <demo>
      dns_domain: example.test.
      qos_policy: {get_resource: policy}
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: net}
      cidr: 192.0.2.0/24
      tenant_id: <demo>
      value_specs: {description: From the specs}
  six:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: net}
      cidr: 2001:db8:1::/64
      ip_version: 6
      ipv6_address_mode: dhcpv6-stateful
      ipv6_ra_mode: dhcpv6-stateful
  router:
    type: OS::Neutron::Router
    properties:
      admin_state_up: false
      ha: false
      tenant_id: <demo>
      value_specs: {description: From the specs}
      external_gateway_info:
        network: public
        enable_snat: false
        external_fixed_ips: [{subnet: public-subnet, ip_address: 198.18.250.1}]
  spread: {type: OS::Neutron::Router, properties: {distributed: true}}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  port:
    type: OS::Neutron::Port
    depends_on: [subnet, six]
    properties:
      network: {get_resource: net}
      admin_state_up: false
      binding:vnic_type: direct
      device_id: an-appliance
      device_owner: parity:appliance
      qos_policy: {get_resource: policy}
      fixed_ips: [{ip_address: 192.0.2.10}, {ip_address: 192.0.2.11}, {ip_address: "2001:db8:1::10"}]
      allowed_address_pairs: [{ip_address: 192.0.2.128/25, mac_address: "fa:16:3e:00:00:99"}]
      value_specs: {description: From the specs, extra_dhcp_opts: [{opt_name: mtu, opt_value: "1300"}]}
  address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: public
      floating_ip_address: 198.18.250.2
      dns_name: web
      dns_domain: example.test.
      value_specs: {description: From the specs}
  association:
    type: OS::Neutron::FloatingIPAssociation
    depends_on: interface
    properties:
      floatingip_id: {get_resource: address}
      port_id: {get_resource: port}
      fixed_ip_address: 192.0.2.11
  peers: {type: OS::Neutron::SecurityGroup, properties: {stateful: false}}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
      - {direction: egress, protocol: "47", remote_ip_prefix: 203.0.113.0/24}
      - {protocol: icmp, port_range_min: 8, port_range_max: 0}
      - {protocol: tcp, remote_mode: remote_group_id, remote_group_id: {get_resource: peers}}
  rule:
    type: OS::Neutron::SecurityGroupRule
    properties:
      security_group: {get_resource: peers}
      direction: egress
      ethertype: IPv6
      protocol: udp
      remote_ip_prefix: 2001:db8::/32
