"""The `AWS::` types."""

from collections.abc import Mapping

from hotplate.drivers.base import Driver
from hotplate.drivers.heat.handles import CfnHandle
from hotplate.drivers.heat.waits import WaitCondition

DRIVERS: Mapping[str, Driver] = {
    "AWS::CloudFormation::WaitCondition": WaitCondition(),
    "AWS::CloudFormation::WaitConditionHandle": CfnHandle(),
}
