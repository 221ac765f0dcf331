heat_template_version: wallaby

description: A network with one subnet, routed to the outside.

parameters:
  cidr:
    type: string
    constraints:
      - custom_constraint: net_cidr
  public_network:
    type: string
    default: public

resources:
  network:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: {get_param: cidr}

  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info:
        network: {get_param: public_network}

  uplink:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}

outputs:
  network_id:
    value: {get_resource: network}
  subnet_id:
    value: {get_resource: subnet}
