# What some templates expect to be there already. In notes.yaml, <name> is the id of one of these.
heat_template_version: "2021-04-16"
resources:
  server:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}]}
  region: {type: OS::Keystone::Region, properties: {id: elsewhere}}
  zone: {type: OS::Designate::Zone, properties: {name: example.org., email: admin@example.org}}
  volume: {type: OS::Cinder::Volume, properties: {size: 1}}
  floating_ip: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
  balancer: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: private-subnet}}
  pool:
    type: OS::Octavia::Pool
    properties: {loadbalancer: {get_resource: balancer}, lb_algorithm: ROUND_ROBIN, protocol: HTTP}
