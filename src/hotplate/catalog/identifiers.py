"""Which properties name cloud objects, and what kind of object each type's reference names.

A kind is spelled like Heat's custom constraint for it, as in `neutron.subnet`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from hotplate.catalog.schema import Property, PropertyPath, ResourceType, Schema
from hotplate.language.types import STRING, Type, id_of
from hotplate.language.values import Properties, Value

# The types whose reference is the id of each kind of object, without their `OS::`.
_MAKERS = {
    "barbican.container": (
        "Barbican::CertificateContainer Barbican::GenericContainer Barbican::RSAContainer"
    ),
    "barbican.secret": "Barbican::Secret",
    "cinder.qos_specs": "Cinder::QoSSpecs",
    "cinder.volume": "Cinder::Volume AWS::EC2::Volume",
    "cinder.vtype": "Cinder::VolumeType",
    "designate.recordset": "Designate::RecordSet",
    "designate.zone": "Designate::Zone",
    "glance.image": "Glance::WebImage",
    "heat.scaling_group": "Heat::AutoScalingGroup AWS::AutoScaling::AutoScalingGroup",
    "heat.software_config": (
        "Heat::CloudConfig Heat::MultipartMime Heat::SoftwareComponent Heat::SoftwareConfig"
        " Heat::StructuredConfig"
    ),
    "heat.software_deployment": "Heat::SoftwareDeployment Heat::StructuredDeployment",
    "heat.stack": (
        "Heat::ResourceChain Heat::ResourceGroup Heat::SoftwareDeploymentGroup Heat::Stack"
        " Heat::StructuredDeploymentGroup"
    ),
    "heat.wait_handle": (
        "Heat::UpdateWaitConditionHandle Heat::WaitConditionHandle"
        " AWS::CloudFormation::WaitConditionHandle"
    ),
    "ironic.port": "Ironic::Port",
    "keystone.domain": "Keystone::Domain",
    "keystone.group": "Keystone::Group",
    "keystone.project": "Keystone::Project",
    "keystone.region": "Keystone::Region",
    "keystone.role": "Keystone::Role",
    "keystone.service": "Keystone::Service",
    "keystone.user": "Keystone::User",
    "magnum.cluster_template": "Magnum::BayModel Magnum::ClusterTemplate",
    "manila.share_network": "Manila::ShareNetwork",
    "manila.share_type": "Manila::ShareType",
    "mistral.workflow": "Mistral::Workflow",
    "neutron.address_scope": "Neutron::AddressScope",
    "neutron.floatingip": "Neutron::FloatingIP Nova::FloatingIP",
    "neutron.flow_classifier": "Neutron::FlowClassifier",
    "neutron.network": "Neutron::Net Neutron::ProviderNet AWS::EC2::VPC",
    "neutron.port": "Neutron::Port AWS::EC2::NetworkInterface",
    "neutron.port_pair": "Neutron::PortPair",
    "neutron.port_pair_group": "Neutron::PortPairGroup",
    "neutron.qos_policy": "Neutron::QoSPolicy",
    "neutron.router": "Neutron::Router AWS::EC2::RouteTable",
    "neutron.router_interface": "Neutron::RouterInterface",
    "neutron.security_group": "Neutron::SecurityGroup AWS::EC2::SecurityGroup",
    "neutron.security_group_rule": "Neutron::SecurityGroupRule",
    "neutron.segment": "Neutron::Segment",
    "neutron.subnet": "Neutron::Subnet AWS::EC2::Subnet",
    "neutron.subnetpool": "Neutron::SubnetPool",
    "neutron.taas.tap_flow": "Neutron::TaaS::TapFlow",
    "neutron.taas.tap_service": "Neutron::TaaS::TapService",
    "neutron.trunk": "Neutron::Trunk",
    "nova.flavor": "Nova::Flavor",
    "nova.keypair": "Nova::KeyPair",
    "nova.server": "Nova::Server Heat::DeployedServer AWS::EC2::Instance",
    "nova.server_group": "Nova::ServerGroup",
    "octavia.availabilityzone": "Octavia::AvailabilityZone",
    "octavia.availabilityzoneprofile": "Octavia::AvailabilityZoneProfile",
    "octavia.flavor": "Octavia::Flavor",
    "octavia.flavorprofile": "Octavia::FlavorProfile",
    "octavia.healthmonitor": "Octavia::HealthMonitor",
    "octavia.l7policy": "Octavia::L7Policy",
    "octavia.listener": "Octavia::Listener",
    "octavia.loadbalancer": "Octavia::LoadBalancer",
    "octavia.member": "Octavia::PoolMember",
    "octavia.pool": "Octavia::Pool",
    "zaqar.queue": "Zaqar::Queue",
}

NOVA_SERVERS = ("OS::Nova::Server", "AWS::EC2::Instance")

_DEPLOYMENT = {"config": "heat.software_config", "server": "nova.server"}
_DEPLOYMENT_GROUP = {"config": "heat.software_config", "servers": "nova.server"}
_QOS_RULE = {"policy": "neutron.qos_policy"}

# The properties that name an object although no constraint or translation rule says so.
_UNDECLARED = {
    "AWS::AutoScaling::ScalingPolicy": {"AutoScalingGroupName": "heat.scaling_group"},
    "AWS::CloudFormation::WaitCondition": {"Handle": "heat.wait_handle"},
    "OS::Cinder::VolumeAttachment": {"instance_uuid": "nova.server"},
    "OS::Heat::ScalingPolicy": {"auto_scaling_group_id": "heat.scaling_group"},
    "OS::Heat::SoftwareDeployment": _DEPLOYMENT,
    "OS::Heat::SoftwareDeploymentGroup": _DEPLOYMENT_GROUP,
    "OS::Heat::SoftwareDeployments": _DEPLOYMENT_GROUP,
    "OS::Heat::StructuredDeployment": _DEPLOYMENT,
    "OS::Heat::StructuredDeploymentGroup": _DEPLOYMENT_GROUP,
    "OS::Heat::StructuredDeployments": _DEPLOYMENT_GROUP,
    "OS::Heat::WaitCondition": {"handle": "heat.wait_handle"},
    "OS::Neutron::FloatingIPAssociation": {"floatingip_id": "neutron.floatingip"},
    "OS::Neutron::FloatingIPPortForward": {"floating_ip": "neutron.floatingip"},
    "OS::Neutron::Port": {"security_groups": "neutron.security_group"},
    "OS::Neutron::QoSBandwidthLimitRule": _QOS_RULE,
    "OS::Neutron::QoSDscpMarkingRule": _QOS_RULE,
    "OS::Neutron::QoSMinimumBandwidthRule": _QOS_RULE,
    "OS::Neutron::QoSMinimumPacketRateRule": _QOS_RULE,
    "OS::Nova::FloatingIPAssociation": {"floating_ip": "neutron.floatingip"},
    "OS::Nova::Server": {
        "networks.floating_ip": "neutron.floatingip",
        "security_groups": "neutron.security_group",
    },
}

_RESOLVED_ENTITIES = ("network", "port", "router", "security_group", "subnet", "subnetpool")


def reference_of(type_name: str) -> Type:
    """What `get_resource` gives for a resource of this type."""
    short = type_name.removeprefix("OS::")
    kind = next((kind for kind, makers in _MAKERS.items() if short in makers.split()), None)
    return id_of(kind) if kind else STRING


def kinds_named_by(type_name: str, raw: Mapping[str, Any]) -> dict[tuple[str, ...], str]:
    """The kind of object that each property names, by its path without list indexes."""
    kinds = {
        tuple(rule["path"]): f"neutron.{rule['entity']}"
        for rule in raw.get("translation", ())
        if rule.get("entity") in _RESOLVED_ENTITIES
    }
    for name, entry in raw["properties"].items():
        kinds.update(_constrained(entry, (name,)))
    for path, kind in _UNDECLARED.get(type_name, {}).items():
        kinds[tuple(path.split("."))] = kind
    return kinds


def _constrained(
    raw: Mapping[str, Any], at: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], str]]:
    for constraint in raw.get("constraints", ()):
        # Only the constraints that look something up start with the name of a service.
        if "." in (kind := constraint.get("custom_constraint", "")):
            yield at, kind
    for name, entry in raw.get("schema", {}).items():
        yield from _constrained(entry, (*at, name))
    if "items" in raw:
        yield from _constrained(raw["items"], at)


def named_objects(
    kind: ResourceType, properties: Properties
) -> Iterator[tuple[str, Value, PropertyPath]]:
    """Each value in checked properties that names a cloud object: its kind, itself, its path.

    The value may be an `Unknown`, even one that stands for a whole list of names.
    """
    return _named_in_map(kind.properties, properties, ())


def _named_in_map(
    schema: Schema, values: Properties, at: PropertyPath
) -> Iterator[tuple[str, Value, PropertyPath]]:
    for name, value in values.items():
        prop = schema.get(name)
        if prop is not None and (prop.id_of or prop.schema or prop.items):
            yield from _named_in(prop, value, (*at, name))


def _named_in(
    prop: Property, value: Value, at: PropertyPath
) -> Iterator[tuple[str, Value, PropertyPath]]:
    if prop.id_of:
        members: list[tuple[PropertyPath, Value]] = [(at, value)]
        if isinstance(value, list):
            members = [((*at, index), item) for index, item in enumerate(value)]
        elif isinstance(value, dict):
            members = [((*at, key), item) for key, item in value.items()]
        yield from ((prop.id_of, item, path) for path, item in members if item)
    elif prop.schema and isinstance(value, dict):
        yield from _named_in_map(prop.schema, value, at)
    elif prop.items and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _named_in(prop.items, item, (*at, index))
