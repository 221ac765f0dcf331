about: A trunk on a subnet whose range comes from a pool.
resources:
  scope:
    type: OS::Neutron::AddressScope
    properties: {name: contract-scope}
  pool:
    type: OS::Neutron::SubnetPool
    properties:
      name: contract-pool
      address_scope: {get_resource: scope}
      prefixes: [192.0.2.0/25]
      min_prefixlen: 25
      default_prefixlen: 26
      max_prefixlen: 28
      default_quota: 128
      tags: [a]
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, subnetpool: {get_resource: pool}, prefixlen: 27}
  parent: &port
    type: OS::Neutron::Port
    depends_on: subnet
    properties: {network: {get_resource: net}}
  red: *port
  blue: *port
  trunk:
    type: OS::Neutron::Trunk
    properties:
      name: contract-trunk
      description: Carries VLANs
      admin_state_up: true
      port: {get_resource: parent}
      sub_ports: [{port: {get_resource: red}, segmentation_type: vlan, segmentation_id: 101}]
expect:
  scope: {show: {name: contract-scope, ip_version: 4}}
  pool: {show: {address_scope_id: <scope>, prefixes: [192.0.2.0/25], tags: [a]}}
  subnet: {cidr: 192.0.2.0/27, gateway_ip: 192.0.2.1}
  trunk: {port_id: <parent>, show: {description: Carries VLANs, sub_ports: [{port_id: <red>}]}}
tamper:
- {call: PUT network /address-scopes/<scope>, json: {address_scope: {name: x}}, drift: {scope: [name]}}
- {call: PUT network /subnetpools/<pool>, json: {subnetpool: {default_quota: 64}}, drift: {pool: [default_quota]}}
- {call: PUT network /trunks/<trunk>/remove_subports, json: {sub_ports: [{port_id: <red>}]}, drift: {trunk: [sub_ports]}}
updates:
- set:
    scope: {name: renamed}
    pool: {prefixes: [192.0.2.0/25, 192.0.2.128/25], default_prefixlen: 27}
    trunk:
      description: Carries one
      sub_ports: [{port: {get_resource: blue}, segmentation_type: vlan, segmentation_id: 101}]
  expect:
    scope: {show: {name: renamed}}
    pool: {show: {prefixes: [192.0.2.0/24]}}
    trunk: {show: {description: Carries one, sub_ports: [{port_id: <blue>, segmentation_id: 101}]}}
