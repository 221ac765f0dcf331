"""An ML2 mechanism that binds every port and wires nothing."""

from neutron.services.trunk.drivers import base as trunk
from neutron_lib.api.definitions import portbindings
from neutron_lib.plugins.ml2 import api
from neutron_lib.services.qos import base as qos

VIF = portbindings.VIF_TYPE_OVS  # a type Nova knows; no switch is involved


class Trunks(trunk.DriverBase):
    is_loaded = True


class Qos(qos.DriverBase):
    def is_rule_supported(self, rule):
        return True


class Mechanism(api.MechanismDriver):
    connectivity = portbindings.CONNECTIVITY_L2

    def initialize(self):
        # The trunk and QoS plug-ins need a back end; these two register themselves.
        self.trunks = Trunks("lab", (VIF,), ("vlan",), can_trunk_bound_port=True)
        self.qos = Qos("lab", [VIF], [portbindings.VNIC_NORMAL], supported_rules={})

    def bind_port(self, context):
        context.set_binding(
            context.segments_to_bind[0][api.ID],
            VIF,
            {portbindings.CAP_PORT_FILTER: True},
            status="ACTIVE",
        )
