about: The properties of Octavia's common types that the contract leaves unset.
account: admin
parity:
  ignore:
  - "*.location"  # added by the SDK through which Heat reads segments
  - "*segmentation_id"  # Neutron's choice
  - bundle.decrypted_payload  # Heat never answers if a payload is not text
  - zone.availability_zone_profile_id  # null in Heat
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 192.0.2.0/24}
  profile:
    type: OS::Octavia::FlavorProfile
    properties: {provider_name: amphora, flavor_data: '{"loadbalancer_topology": "SINGLE"}'}
  flavor: {type: OS::Octavia::Flavor, properties: {flavor_profile: {get_resource: profile}}}
  zone_profile:
    type: OS::Octavia::AvailabilityZoneProfile
    properties: {provider_name: amphora, availability_zone_data: "{}"}
  zone:
    type: OS::Octavia::AvailabilityZone
    properties: {name: parity-zone, availability_zone_profile: {get_resource: zone_profile}}
  bundle:
    type: OS::Barbican::Secret
    properties:
      name: parity-bundle
      payload: <pkcs12>
      payload_content_type: application/octet-stream
      payload_content_encoding: base64
  balancer:
    type: OS::Octavia::LoadBalancer
    properties:
      vip_subnet: {get_resource: subnet}
      admin_state_up: false
      flavor: {get_resource: flavor}
      availability_zone: {get_resource: zone}
      tenant_id: <admin>
  pool:
    type: OS::Octavia::Pool
    properties:
      name: parity-pool
      description: Speaks TLS
      loadbalancer: {get_resource: balancer}
      protocol: HTTP
      lb_algorithm: SOURCE_IP
      admin_state_up: false
      tls_enabled: true
      session_persistence: {type: HTTP_COOKIE}
  listener:
    type: OS::Octavia::Listener
    properties:
      description: Ends TLS
      loadbalancer: {get_resource: balancer}
      default_pool: {get_resource: pool}
      protocol: TERMINATED_HTTPS
      protocol_port: 443
      admin_state_up: false
      default_tls_container_ref: {get_resource: bundle}
      sni_container_refs: [{get_resource: bundle}]
      tenant_id: <admin>
  member:
    type: OS::Octavia::PoolMember
    depends_on: monitor  # its operating_status tells which of them came first
    properties:
      pool: {get_resource: pool}
      address: 192.0.2.10
      protocol_port: 8443
      monitor_address: 192.0.2.11
      weight: 0
      admin_state_up: false
  monitor:
    type: OS::Octavia::HealthMonitor
    properties:
      pool: {get_resource: pool}
      type: HTTPS
      delay: 5
      timeout: 3
      max_retries: 2
      http_method: HEAD
      expected_codes: 200-204
      admin_state_up: false
      tenant_id: <admin>
