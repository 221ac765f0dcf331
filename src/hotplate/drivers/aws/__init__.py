"""The `AWS::` types."""

from collections.abc import Mapping

from hotplate.drivers.aws import addresses, firewall, iam, instance, scaling, storage, vpc
from hotplate.drivers.base import Driver
from hotplate.drivers.heat.handles import CfnHandle
from hotplate.drivers.heat.values import Named
from hotplate.drivers.heat.waits import WaitCondition

DRIVERS: Mapping[str, Driver] = {
    "AWS::AutoScaling::LaunchConfiguration": scaling.LaunchConfiguration(),
    "AWS::AutoScaling::ScalingPolicy": scaling.ScalingPolicy(),
    "AWS::CloudFormation::WaitCondition": WaitCondition(),
    "AWS::CloudFormation::WaitConditionHandle": CfnHandle(),
    "AWS::EC2::EIP": addresses.EIP(),
    "AWS::EC2::EIPAssociation": addresses.EIPAssociation(),
    "AWS::EC2::Instance": instance.Instance(),
    "AWS::EC2::InternetGateway": Named(),
    "AWS::EC2::NetworkInterface": vpc.NetworkInterface(),
    "AWS::EC2::RouteTable": vpc.RouteTable(),
    "AWS::EC2::SecurityGroup": firewall.SecurityGroup(),
    "AWS::EC2::Subnet": vpc.Subnet(),
    "AWS::EC2::SubnetRouteTableAssociation": vpc.SubnetRouteTableAssociation(),
    "AWS::EC2::VPC": vpc.VPC(),
    "AWS::EC2::VPCGatewayAttachment": vpc.VPCGatewayAttachment(),
    "AWS::EC2::Volume": storage.Volume(),
    "AWS::EC2::VolumeAttachment": storage.VolumeAttachment(),
    "AWS::IAM::AccessKey": iam.AccessKey(),
    "AWS::IAM::User": Named(),
    "AWS::S3::Bucket": storage.Bucket(),
}
