"""The `OS::Nova::` types."""

from hotplate.cloud.transport import Collection
from hotplate.drivers.nova.aggregate import HostAggregate
from hotplate.drivers.nova.flavor import Flavor
from hotplate.drivers.nova.floating import FloatingIP, FloatingIPAssociation
from hotplate.drivers.nova.keypair import KeyPair
from hotplate.drivers.nova.server import Server
from hotplate.drivers.nova.server_group import ServerGroup
from hotplate.drivers.project_quota import ProjectQuota


class Quota(ProjectQuota):
    # At the first microversion, which alone takes all of Heat's limits.
    collection = Collection("compute", "/os-quota-sets", "quota_set", None)


DRIVERS = {
    "OS::Nova::Flavor": Flavor(),
    "OS::Nova::FloatingIP": FloatingIP(),
    "OS::Nova::FloatingIPAssociation": FloatingIPAssociation(),
    "OS::Nova::HostAggregate": HostAggregate(),
    "OS::Nova::KeyPair": KeyPair(),
    "OS::Nova::Quota": Quota(),
    "OS::Nova::Server": Server(),
    "OS::Nova::ServerGroup": ServerGroup(),
}
