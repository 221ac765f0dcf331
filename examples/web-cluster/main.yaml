heat_template_version: wallaby

description: >
  A group of web servers on a network of their own, routed to the outside. Each has a floating IP
  and a volume for its content.

parameters:
  count:
    type: number
    description: How many web servers to run.
    default: 3
    constraints:
      - range: {min: 1, max: 50}
  image:
    type: string
    description: An image with cloud-init and apt, such as Debian's. A rehearsal can use any.
    default: cirros
    constraints:
      - custom_constraint: glance.image
  flavor:
    type: string
    default: m1.small
    constraints:
      - custom_constraint: nova.flavor
  public_network:
    type: string
    description: The external network that holds the gateway and the floating IPs.
    default: public
    constraints:
      - custom_constraint: neutron.network
  cidr:
    type: string
    description: The address range of the servers' own network.
    default: 10.20.0.0/24
    constraints:
      - custom_constraint: net_cidr
  volume_size:
    type: number
    description: The size of each server's content volume, in GiB.
    default: 1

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

  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      description: HTTP from anywhere, and SSH from inside the cluster's network.
      rules:
        - {protocol: tcp, port_range_min: 80, port_range_max: 80, remote_ip_prefix: 0.0.0.0/0}
        - protocol: tcp
          port_range_min: 22
          port_range_max: 22
          remote_ip_prefix: {get_param: cidr}

  web:
    type: OS::Heat::ResourceGroup
    # The servers install packages as they boot, and a floating IP needs a route.
    depends_on: uplink
    update_policy:
      rolling_update: {max_batch_size: 1}
    properties:
      count: {get_param: count}
      resource_def:
        type: web-server.yaml
        properties:
          name:
            list_join: ["-", [{get_param: "OS::stack_name"}, web, "%index%"]]
          image: {get_param: image}
          flavor: {get_param: flavor}
          network: {get_resource: network}
          subnet: {get_resource: subnet}
          firewall: {get_resource: firewall}
          public_network: {get_param: public_network}
          volume_size: {get_param: volume_size}

outputs:
  urls:
    description: Where each server answers.
    value: {get_attr: [web, url]}
  private_addresses:
    description: Each server's address on the cluster's network, by its number.
    value: {get_attr: [web, attributes, private_address]}
  gateway:
    description: The router's address on the cluster's network.
    value: {get_attr: [subnet, gateway_ip]}
