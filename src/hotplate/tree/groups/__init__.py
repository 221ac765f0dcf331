"""The types that hold a scope of members: which members, and what their attributes mean."""

from collections.abc import Mapping

from hotplate.tree.groups.autoscaling import AutoScalingGroup, InstanceGroup
from hotplate.tree.groups.chain import ResourceChain
from hotplate.tree.groups.deployment_group import DeploymentGroup
from hotplate.tree.groups.kind import GroupKind
from hotplate.tree.groups.layout import Layout, Resize
from hotplate.tree.groups.resource_group import ResourceGroup

__all__ = [
    "GROUP_KINDS",
    "AutoScalingGroup",
    "DeploymentGroup",
    "GroupKind",
    "InstanceGroup",
    "Layout",
    "Resize",
    "ResourceChain",
    "ResourceGroup",
]

GROUP_KINDS: Mapping[str, GroupKind] = {
    "OS::Heat::ResourceGroup": ResourceGroup(),
    "OS::Heat::ResourceChain": ResourceChain(),
    "OS::Heat::AutoScalingGroup": AutoScalingGroup(),
    "OS::Heat::InstanceGroup": InstanceGroup(),
    "AWS::AutoScaling::AutoScalingGroup": InstanceGroup("metering.AutoScalingGroupName"),
    "OS::Heat::SoftwareDeploymentGroup": DeploymentGroup("OS::Heat::SoftwareDeployment"),
    "OS::Heat::SoftwareDeployments": DeploymentGroup("OS::Heat::SoftwareDeployment"),
    "OS::Heat::StructuredDeploymentGroup": DeploymentGroup("OS::Heat::StructuredDeployment"),
    "OS::Heat::StructuredDeployments": DeploymentGroup("OS::Heat::StructuredDeployment"),
}
