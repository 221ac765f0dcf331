about: Routes, a gateway and an interface that are resources of their own, and a forwarded port.
parity:
  ignore: [forward.show]  # null in Heat
before:
  Rocky: {resources.forward: null, expect.forward: null, tamper.1: null, updates.0.set.forward: null, updates.0.expect.forward: null}
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 192.0.2.0/24}
  router: {type: OS::Neutron::Router}
  gateway:
    type: OS::Neutron::RouterGateway
    properties: {router_id: {get_resource: router}, network: public}
  leg:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      fixed_ips: [{subnet: {get_resource: subnet}, ip_address: 192.0.2.1}]
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, port: {get_resource: leg}}
  route:
    type: OS::Neutron::ExtraRoute
    depends_on: interface
    properties: {router_id: {get_resource: router}, destination: 203.0.113.0/26, nexthop: 192.0.2.7}
  routes:
    type: OS::Neutron::ExtraRouteSet
    depends_on: route
    properties:
      router: {get_resource: router}
      routes:
      - {destination: 203.0.113.64/26, nexthop: 192.0.2.7}
      - {destination: 203.0.113.128/26, nexthop: 192.0.2.7}
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      fixed_ips: [{subnet: {get_resource: subnet}, ip_address: 192.0.2.10}]
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public}
  forward:
    type: OS::Neutron::FloatingIPPortForward
    depends_on: [interface, gateway]
    properties:
      floating_ip: {get_resource: address}
      external_port: 2222
      internal_port: {get_resource: port}
      internal_ip_address: 192.0.2.10
      internal_port_number: 22
      protocol: tcp
expect:
  router:
    external_gateway_info: {enable_snat: true}
    show:
      routes:
      - {destination: 203.0.113.0/26}
      - {destination: 203.0.113.64/26}
      - {destination: 203.0.113.128/26}
  leg: {show: {device_id: <router>}}
  forward: {show: {external_port: 2222, internal_port: 22, internal_port_id: <port>}}
tamper:
- call: PUT network /routers/<router>
  json: {router: {routes: [{destination: 203.0.113.64/26, nexthop: 192.0.2.7}]}}
  drift: {route: missing, routes: [routes]}
- call: PUT network /floatingips/<address>/port_forwardings/<forward>
  json: {port_forwarding: {internal_port: 23}}
  drift: {forward: [internal_port_number]}
updates:
- set:
    route: {nexthop: 192.0.2.8}
    routes: {routes: [{destination: 203.0.113.192/26, nexthop: 192.0.2.7}]}
    forward: {external_port: 2223}
  replaced: [route]
  expect:
    router:
      show:
        routes: [{destination: 203.0.113.0/26, nexthop: 192.0.2.8}, {destination: 203.0.113.192/26}]
    forward: {show: {external_port: 2223}}
