# What some templates expect to be there already. In notes.yaml, <name> is the id of one of these.
heat_template_version: "2021-04-16"
resources:
  server:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}]}
  region: {type: OS::Keystone::Region, properties: {id: elsewhere}}
  zone: {type: OS::Designate::Zone, properties: {name: example.org., email: admin@example.org}}
  server_group: {type: OS::Nova::ServerGroup}
  port: {type: OS::Neutron::Port, properties: {network: private}}
  subnet_pool:
    type: OS::Neutron::SubnetPool
    properties: {name: subnet-pool-v6_1, prefixes: ["2001:db8::/48"], default_prefixlen: 64}
  volume: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
  floating_ip: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
  balancer: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: private-subnet}}
  pool:
    type: OS::Octavia::Pool
    properties: {loadbalancer: {get_resource: balancer}, lb_algorithm: ROUND_ROBIN, protocol: HTTP}
