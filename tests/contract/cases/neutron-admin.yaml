about: Provider networks, segments, QoS, sharing and quotas, which take an administrator.
account: admin
parity:
  ignore:
  - "*.location"  # added by the SDK through which Heat reads segments
  - net.*segmentation_id  # Neutron's choice
  - quota.show  # null in Heat
resources:
  project: {type: OS::Keystone::Project}
  quota:
    type: OS::Neutron::Quota
    properties: {project: {get_resource: project}, network: 3, port: 7}
  provider:
    type: OS::Neutron::ProviderNet
    properties:
      name: contract-provider
      network_type: vlan
      physical_network: physnet1
      segmentation_id: "3901"
      shared: false
      port_security_enabled: false
      tags: [a]
  segment:
    type: OS::Neutron::Segment
    properties:
      name: contract-segment
      description: A second rack
      network: {get_resource: provider}
      network_type: vlan
      physical_network: physnet1
      segmentation_id: 3902
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: provider}
      segment: {get_resource: segment}
      cidr: 192.0.2.0/24
      enable_dhcp: false
  policy:
    type: OS::Neutron::QoSPolicy
    properties: {name: contract-policy, description: Slow}
  limit:
    type: OS::Neutron::QoSBandwidthLimitRule
    properties: {policy: {get_resource: policy}, max_kbps: 3000, max_burst_kbps: 300}
  marking:
    type: OS::Neutron::QoSDscpMarkingRule
    properties: {policy: {get_resource: policy}, dscp_mark: 16}
  floors: {type: OS::Neutron::QoSPolicy}
  bandwidth:
    type: OS::Neutron::QoSMinimumBandwidthRule
    properties: {policy: {get_resource: floors}, min_kbps: 1000}
  packets:
    type: OS::Neutron::QoSMinimumPacketRateRule
    properties: {policy: {get_resource: floors}, min_kpps: 10, direction: ingress}
  net:
    type: OS::Neutron::Net
    properties: {qos_policy: {get_resource: policy}}
  sharing:
    type: OS::Neutron::RBACPolicy
    properties:
      object_type: qos_policy
      object_id: {get_resource: floors}
      action: access_as_shared
      target_tenant: {get_resource: project}
expect:
  quota: {show: {network: 3, port: 7}}
  provider: {status: ACTIVE, show: {name: contract-provider, shared: false}}
  segment: {show: {description: A second rack, segmentation_id: 3902}}
  subnet: {show: {segment_id: <segment>}}
  policy: {show: {description: Slow, rules: [{id: <limit>}, {id: <marking>}]}}
  limit: {show: {max_kbps: 3000, direction: egress}}
  bandwidth: {show: {min_kbps: 1000}}
  packets: {show: {min_kpps: 10, direction: ingress}}
  net: {qos_policy_id: <policy>, segments: [{network_type: vxlan}]}
  sharing: {show: {target_tenant: <project>}}
tamper:
- {call: PUT network /quotas/<project>, json: {quota: {port: 8}}, drift: {quota: [port]}}
- {call: PUT network /networks/<provider>, json: {network: {name: x}}, drift: {provider: [name]}}
- {call: PUT network /segments/<segment>, json: {segment: {name: x}}, drift: {segment: [name]}}
- {call: PUT network /qos/policies/<policy>, json: {policy: {description: x}}, drift: {policy: [description]}}
- call: PUT network /qos/policies/<policy>/bandwidth_limit_rules/<limit>
  json: {bandwidth_limit_rule: {max_kbps: 1}}
  drift: {limit: [max_kbps]}
- {call: DELETE network /qos/policies/<policy>/dscp_marking_rules/<marking>, drift: {marking: missing}}
- {call: DELETE network /qos/policies/<floors>/minimum_bandwidth_rules/<bandwidth>, drift: {bandwidth: missing}}
- {call: DELETE network /qos/policies/<floors>/minimum_packet_rate_rules/<packets>, drift: {packets: missing}}
- {call: DELETE network /rbac-policies/<sharing>, drift: {sharing: missing}}
updates:
- set:
    quota: {network: 4}
    provider: {name: renamed, admin_state_up: false}
    segment: {description: A third rack}
    policy: {name: renamed}
    limit: {max_kbps: 4000, direction: ingress}
    marking: {dscp_mark: 18}
    bandwidth: {min_kbps: 2000}
    packets: {min_kpps: 20}
    net: {qos_policy: null}
    sharing: {target_tenant: "0123456789abcdef0123456789abcdef"}
  expect:
    quota: {show: {network: 4, port: 7}}
    provider: {show: {name: renamed, admin_state_up: false}}
    segment: {show: {description: A third rack}}
    limit: {show: {max_kbps: 4000, direction: ingress}}
    marking: {show: {dscp_mark: 18}}
    bandwidth: {show: {min_kbps: 2000}}
    packets: {show: {min_kpps: 20}}
    net: {qos_policy_id: null}
    sharing: {show: {target_tenant: "0123456789abcdef0123456789abcdef"}}
