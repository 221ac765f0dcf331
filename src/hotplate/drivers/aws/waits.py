"""CloudFormation's wait conditions, which work as Heat's own do."""

from hotplate.drivers.heat import handles, waits


class WaitCondition(waits.WaitCondition, type="AWS::CloudFormation::WaitCondition"):
    """It differs from Heat's only in the case of its names."""


class Handle(handles.CfnHandle, type="AWS::CloudFormation::WaitConditionHandle"):
    """Its reference is its URL."""
