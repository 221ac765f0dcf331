"""The `OS::Heat::` types that need no cloud. Groups and chains are scopes, and have no driver."""

from collections.abc import Mapping

from hotplate.drivers.base import Driver
from hotplate.drivers.heat.agents import DeployedServer
from hotplate.drivers.heat.configs import CloudConfig, Config, MultipartMime
from hotplate.drivers.heat.delay import Delay
from hotplate.drivers.heat.deployments import Deployment
from hotplate.drivers.heat.handles import Handle, SwiftHandle, UpdateHandle
from hotplate.drivers.heat.random_string import RandomString
from hotplate.drivers.heat.scaling_policy import ScalingPolicy
from hotplate.drivers.heat.testing import TestResource
from hotplate.drivers.heat.values import Named, Placeholder, StoredValue
from hotplate.drivers.heat.waits import SwiftSignal, WaitCondition

DRIVERS: Mapping[str, Driver] = {
    "OS::Heat::AccessPolicy": Named(),
    "OS::Heat::CloudConfig": CloudConfig("OS::Heat::CloudConfig"),
    "OS::Heat::Delay": Delay(),
    "OS::Heat::DeployedServer": DeployedServer(),
    "OS::Heat::MultipartMime": MultipartMime("OS::Heat::MultipartMime"),
    "OS::Heat::None": Placeholder(),
    "OS::Heat::RandomString": RandomString(),
    "OS::Heat::ScalingPolicy": ScalingPolicy(),
    "OS::Heat::SoftwareComponent": Config("OS::Heat::SoftwareComponent"),
    "OS::Heat::SoftwareConfig": Config("OS::Heat::SoftwareConfig"),
    "OS::Heat::SoftwareDeployment": Deployment(),
    "OS::Heat::StructuredConfig": Config("OS::Heat::StructuredConfig"),
    "OS::Heat::StructuredDeployment": Deployment(),
    "OS::Heat::SwiftSignal": SwiftSignal(),
    "OS::Heat::SwiftSignalHandle": SwiftHandle(),
    "OS::Heat::TestResource": TestResource("OS::Heat::TestResource"),
    "OS::Heat::UpdateWaitConditionHandle": UpdateHandle(),
    "OS::Heat::Value": StoredValue("OS::Heat::Value"),
    "OS::Heat::WaitCondition": WaitCondition(),
    "OS::Heat::WaitConditionHandle": Handle(),
}
