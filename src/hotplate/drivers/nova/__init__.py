"""The `OS::Nova::` types."""

from hotplate.drivers.nova.keypair import KeyPair
from hotplate.drivers.nova.server import Server
from hotplate.drivers.nova.server_group import ServerGroup

DRIVERS = {
    "OS::Nova::KeyPair": KeyPair(),
    "OS::Nova::Server": Server(),
    "OS::Nova::ServerGroup": ServerGroup(),
}
