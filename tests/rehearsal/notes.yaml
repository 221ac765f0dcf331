# By path in the corpus. `parameters` are values that cannot be guessed. `stops` is a part of the
# error with which a template must stop, and `why` says, from reading it, what is wrong with it.

heat-templates/hot/barbican/container_generic.yaml:
  stops: expiration must be a future time
  why: Its nested secret expires in 2017 by default, and the root passes no other date.
heat-templates/hot/barbican/order.yaml:
  parameters: {expiration: "2999-01-01T00:00:00"}
heat-templates/hot/barbican/secret.yaml:
  parameters: {expiration: "2999-01-01T00:00:00"}
heat-templates/hot/external_resource.yaml:
  parameters: {external_server_id: <server>}
heat-templates/hot/keystone/keystone_service_endpoint.yaml:
  parameters: {region: <region>}
heat-templates/hot/resource_group/random.yaml:
  parameters: {lengths: "8,16"}
heat-templates/hot/servers_in_new_neutron_net.yaml:
  parameters:
    private_net_cidr: 172.20.0.0/24
    private_net_gateway: 172.20.0.1
    private_net_pool_start: 172.20.0.10
    private_net_pool_end: 172.20.0.99
heat-templates/hot/software-config/example-templates/example-chef-template.yaml:
  stops: config must be a map
  why: It gives a StructuredConfig a list as its config, where the type takes only a map.
