# The same objects as ../../cloud.yaml.
# The benchmark links the installed provider to this address, so that no registry is asked.
terraform {
  required_providers {
    openstack = { source = "localhost/local/openstack" }
  }
}

variable "nodes" { default = 10 }

data "openstack_networking_network_v2" "public" { name = "public" }
data "openstack_images_image_v2" "image" { name = "cirros" }
data "openstack_compute_flavor_v2" "flavor" { name = "m1.tiny" }

resource "openstack_networking_network_v2" "network" { name = "tofu-network" }

resource "openstack_networking_subnet_v2" "subnet" {
  network_id = openstack_networking_network_v2.network.id
  cidr       = "192.0.2.0/24"
}

resource "openstack_networking_router_v2" "router" {
  external_network_id = data.openstack_networking_network_v2.public.id
}

resource "openstack_networking_router_interface_v2" "interface" {
  router_id = openstack_networking_router_v2.router.id
  subnet_id = openstack_networking_subnet_v2.subnet.id
}

resource "openstack_networking_secgroup_v2" "firewall" { name = "tofu-firewall" }

resource "openstack_networking_secgroup_rule_v2" "ssh" {
  security_group_id = openstack_networking_secgroup_v2.firewall.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 22
  port_range_max    = 22
}

resource "openstack_networking_port_v2" "port" {
  count              = var.nodes
  network_id         = openstack_networking_network_v2.network.id
  security_group_ids = [openstack_networking_secgroup_v2.firewall.id]
  depends_on         = [openstack_networking_router_interface_v2.interface]
}

resource "openstack_compute_instance_v2" "server" {
  count     = var.nodes
  name      = "node-${count.index}"
  image_id  = data.openstack_images_image_v2.image.id
  flavor_id = data.openstack_compute_flavor_v2.flavor.id
  network { port = openstack_networking_port_v2.port[count.index].id }
}

resource "openstack_networking_floatingip_v2" "address" {
  count   = var.nodes
  pool    = "public"
  port_id = openstack_networking_port_v2.port[count.index].id
}

output "addresses" { value = openstack_networking_floatingip_v2.address[*].address }
