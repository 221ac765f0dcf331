"""A small stack with a nested server, a volume and a secret, to act on."""

from tests.support.compute import live_server

MAIN = """
heat_template_version: 2021-04-16
parameters:
  label: {type: string, default: first}
resources:
  password: {type: OS::Heat::RandomString}
  network: {type: OS::Neutron::Net, properties: {name: {get_param: label}}}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 10.9.0.0/24}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties: {rules: [{protocol: tcp, port_range_min: 22, port_range_max: 22}]}
  disk: {type: OS::Cinder::Volume, properties: {size: 1}}
  host:
    type: host.yaml
    depends_on: subnet
    properties: {network: {get_resource: network}, password: {get_attr: [password, value]}}
outputs:
  state: {value: {get_attr: [host, resource.server.show, status]}}
"""

HOST = """
heat_template_version: 2021-04-16
parameters:
  network: {type: string}
  password: {type: string}
resources:
  port: {type: OS::Neutron::Port, properties: {network: {get_param: network}}}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{port: {get_resource: port}}]
      metadata: {password: {get_param: password}}
      user_data_format: RAW
"""


def deploy_host(world, **parameters):
    return world.deploy(MAIN, parameters, files={"host.yaml": HOST})


def server_of(world, address="host/server"):
    return live_server(world, address)


def states(world):
    return {address: row.state for address, row in world.rows().items()}
