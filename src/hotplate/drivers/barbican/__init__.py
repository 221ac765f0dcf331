"""The `OS::Barbican::` types."""

from hotplate.drivers.barbican import containers
from hotplate.drivers.barbican.order import Order
from hotplate.drivers.barbican.secret import Secret

DRIVERS = {
    "OS::Barbican::CertificateContainer": containers.CertificateContainer(),
    "OS::Barbican::GenericContainer": containers.GenericContainer(),
    "OS::Barbican::Order": Order(),
    "OS::Barbican::RSAContainer": containers.RSAContainer(),
    "OS::Barbican::Secret": Secret(),
}
