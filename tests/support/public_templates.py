"""The public templates of the corpus, as tests load them."""

_SERVER = ["key_name={key}", "image=cirros", "flavor=m1.tiny"]

PUBLIC_TEMPLATES = {
    "servers_in_new_neutron_net.yaml": [
        *_SERVER,
        "public_net=public",
        "private_net_name={key}-net",
        "private_net_cidr=192.0.2.0/24",
        "private_net_gateway=192.0.2.1",
        "private_net_pool_start=192.0.2.10",
        "private_net_pool_end=192.0.2.99",
    ],
    "vm_with_cinder.yaml": _SERVER,
    "resource_group/resource_group.yaml": [],
}
