about: Each way to put a server on a network, changed in place and handed to a successor.
parity:
  set: {net: {name: null}}  # Heat would remember the id that this name had in the last run
  wait: 5  # Neutron tells Nova of a floating IP in its own time
  ignore: [floating.show]  # null in Heat
resources:
  net: {type: OS::Neutron::Net, properties: {name: contract-nics}}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 192.0.2.0/24}
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      fixed_ips: [{subnet: {get_resource: subnet}, ip_address: 192.0.2.10}]
  floating: {type: OS::Nova::FloatingIP, properties: {pool: public}}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      user_data_format: RAW
      networks:
      - &given {port: {get_resource: port}}
      - {network: {get_resource: net}, fixed_ip: 192.0.2.11}
      - subnet: {get_resource: subnet}
        fixed_ip: 192.0.2.12
        port_extra_properties:
          mac_address: "fa:16:3e:00:00:12"
          allowed_address_pairs: [{ip_address: 192.0.2.99}]
      - &routed {subnet: private-subnet, floating_ip: {get_resource: floating}}
expect:
  server:
    networks: {<net>: [192.0.2.10, 192.0.2.11, 192.0.2.12]}
    addresses:
      private: [{"OS-EXT-IPS:type": floating, port: null}, {"OS-EXT-IPS:type": fixed}]
      contract-nics:
      - {addr: 192.0.2.10, port: <port>, subnets: [{id: <subnet>}]}
      - {addr: 192.0.2.11}
      - {addr: 192.0.2.12, "OS-EXT-IPS-MAC:mac_addr": "fa:16:3e:00:00:12"}
tamper:
- {call: PUT network /floatingips/<floating>, json: {floatingip: {port_id: null}}, drift: {server: [networks]}}
updates:
- set:
    server:
      networks:
      - *routed
      - *given
      - subnet: {get_resource: subnet}
        fixed_ip: 192.0.2.12
        port_extra_properties: {mac_address: "fa:16:3e:00:00:12"}
      - {network: {get_resource: net}, fixed_ip: 192.0.2.13}
  expect:
    server: {networks: {contract-nics: [192.0.2.10, 192.0.2.12, 192.0.2.13]}}
- set:
    server: {user_data: replaces it}
  replaced: [server]
  expect:
    port: {device_id: <server>}
    server:
      networks: {contract-nics: [192.0.2.10, 192.0.2.12, 192.0.2.13]}
      addresses: {private: [{"OS-EXT-IPS:type": floating}, {"OS-EXT-IPS:type": fixed}]}
