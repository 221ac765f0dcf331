"""The drivers of the OS::Neutron types."""

from hotplate.drivers.base import Driver
from hotplate.drivers.neutron import (
    floating,
    interface,
    networks,
    policies,
    port,
    routers,
    routes,
    security,
    subnets,
    trunk,
)

DRIVERS: dict[str, Driver] = {
    "OS::Neutron::AddressScope": subnets.AddressScope(),
    "OS::Neutron::ExtraRoute": routes.ExtraRoute(),
    "OS::Neutron::ExtraRouteSet": routes.ExtraRouteSet(),
    "OS::Neutron::FloatingIP": floating.FloatingIP(),
    "OS::Neutron::FloatingIPAssociation": floating.Association(),
    "OS::Neutron::FloatingIPPortForward": floating.PortForward(),
    "OS::Neutron::Net": networks.Net(),
    "OS::Neutron::Port": port.Port(),
    "OS::Neutron::ProviderNet": networks.ProviderNet(),
    "OS::Neutron::QoSBandwidthLimitRule": policies.BandwidthLimitRule(),
    "OS::Neutron::QoSDscpMarkingRule": policies.DscpMarkingRule(),
    "OS::Neutron::QoSMinimumBandwidthRule": policies.MinimumBandwidthRule(),
    "OS::Neutron::QoSMinimumPacketRateRule": policies.MinimumPacketRateRule(),
    "OS::Neutron::QoSPolicy": policies.QoSPolicy(),
    "OS::Neutron::Quota": policies.Quota(),
    "OS::Neutron::RBACPolicy": policies.RBACPolicy(),
    "OS::Neutron::Router": routers.Router(),
    "OS::Neutron::RouterGateway": routers.RouterGateway(),
    "OS::Neutron::RouterInterface": interface.RouterInterface(),
    "OS::Neutron::SecurityGroup": security.SecurityGroup(),
    "OS::Neutron::SecurityGroupRule": security.SecurityGroupRule(),
    "OS::Neutron::Segment": networks.Segment(),
    "OS::Neutron::Subnet": subnets.Subnet(),
    "OS::Neutron::SubnetPool": subnets.SubnetPool(),
    "OS::Neutron::Trunk": trunk.Trunk(),
}
