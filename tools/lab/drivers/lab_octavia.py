"""Amphorae that are never booted, yet hold real Neutron ports."""

from types import SimpleNamespace

from octavia.common import clients
from octavia.compute.drivers.noop_driver import driver


class Compute(driver.NoopComputeDriver):
    # The network driver finds an amphora's ports by device_id, which is Nova's to set.
    def attach_network_or_port(self, compute_id, network_id=None, ip_address=None, port_id=None):
        port = self._set_device(port_id, compute_id)
        return SimpleNamespace(port_id=port.id, net_id=port.network_id, fixed_ips=port.fixed_ips)

    def detach_port(self, compute_id, port_id):
        self._set_device(port_id, "")

    def _set_device(self, port_id, device_id):
        neutron = clients.NeutronAuth.get_neutron_client().network
        return neutron.update_port(port_id, device_id=device_id)
