about: Octavia's flavors, zones and quotas.
account: admin
extras: true
parity: false  # Heat crashes on an OS::Octavia::Quota, and then cannot delete it
resources:
  project: {type: OS::Keystone::Project}
  quota:
    type: OS::Octavia::Quota
    properties: {project: {get_resource: project}, loadbalancer: 2, healthmonitor: 3}
  profile:
    type: OS::Octavia::FlavorProfile
    properties:
      name: contract-profile
      provider_name: amphora
      flavor_data: '{"loadbalancer_topology": "SINGLE"}'
  flavor:
    type: OS::Octavia::Flavor
    properties: {flavor_profile: {get_resource: profile}, description: One amphora}
  zone_profile:
    type: OS::Octavia::AvailabilityZoneProfile
    properties: {provider_name: amphora, availability_zone_data: "{}"}
  zone:
    type: OS::Octavia::AvailabilityZone
    properties: {name: contract-zone, availability_zone_profile: {get_resource: zone_profile}}
expect:
  quota: {show: {loadbalancer: 2, healthmonitor: 3}}
  profile: {show: {name: contract-profile, provider_name: amphora}}
  flavor: {flavor_profile_id: <profile>, show: {description: One amphora, enabled: true}}
  zone: {availability_zone_profile_id: <zone_profile>, show: {name: <zone>}}
tamper:
- {call: PUT load-balancer /lbaas/quotas/<project>, json: {quota: {loadbalancer: 9}}, drift: {quota: [loadbalancer]}}
- {call: PUT load-balancer /lbaas/flavorprofiles/<profile>, json: {flavorprofile: {name: x}}, drift: {profile: [name]}}
- {call: PUT load-balancer /lbaas/flavors/<flavor>, json: {flavor: {enabled: false}}, drift: {flavor: [enabled]}}
- {call: DELETE load-balancer /lbaas/availabilityzones/<zone>, drift: {zone: missing}}
updates:
- set:
    quota: {pool: 4}
    profile: {name: renamed}
    flavor: {enabled: false}
    zone_profile: {name: contract-zone-profile}
    zone: {description: The first hall}
  expect:
    quota: {show: {loadbalancer: 2, pool: 4}}
    profile: {show: {name: renamed}}
    flavor: {show: {enabled: false}}
    zone_profile: {show: {name: contract-zone-profile}}
    zone: {show: {description: The first hall}}
