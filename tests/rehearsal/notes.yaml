# By path in the corpus. `parameters` are values that cannot be guessed. `stops` is a part of the
# error with which a template must stop, and `why` says, from reading it, what is wrong with it.
# `needs` names a resource of surroundings.yaml that the template takes for granted.
# `keeps` lists the kinds of object that the template asks to outlive it.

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
heat-templates/openshift-origin/centos65/highly-available/invalid/oso_ha.yaml:
  stops: "lb_pool_vip: The port ''"
  why: It ties a floating IP to the port of an OS::Neutron::Pool, which is retired and has none.
magnum-1.1.0/kubernetes/kubecluster.yaml:
  stops: needs the property 'api_private_address'
  why: Its masters need the address of an OS::Neutron::Pool, which is retired and has none.
magnum-1.1.0/kubernetes/kubemaster-fedora-ironic.yaml:
  stops: there is no parameter 'fixed_subnet'
  why: It reads the parameter fixed_subnet, and does not declare it.
nectar/server_with_dns_record.yaml:
  parameters: {zone: <zone>}
nectar/server_with_existing_volume.yaml:
  stops: The volume '1' could not be found
  why: It declares volume_id as a number, so no volume's id can be given.
onap-demo/heat/vVG/base_vvg.yaml:
  parameters: {nova_instance: <server>}
openshift-on-openstack/bastion.yaml:
  parameters: {port: <port>}
openshift-on-openstack/loadbalancer_neutron.yaml:
  stops: port_id is required, but it is null
  why: It ties a floating IP to the port of an OS::Neutron::Pool, which is retired and has none.
openshift-on-openstack/openshift.yaml:
  stops: port_id is required, but it is null
  why: By default it nests loadbalancer_neutron.yaml, which stops.
syseleven/kickstart/kickstart-ipv6.yaml:
  needs: subnet_pool
  stops: must have a gateway IP
  why: It asks for a subnet with no gateway, then plugs it into a router, which Neutron refuses.
syseleven/single-server-from-snapshot/snapshot_volume_example.yaml:
  parameters: {snapshot: <snapshot>}
  keeps: [volume]  # its boot disk has delete_on_termination false
syseleven/single-server-with-existing-floating-ip/example.yaml:
  parameters: {floating_ip: <floating_ip>, public_network: public}
