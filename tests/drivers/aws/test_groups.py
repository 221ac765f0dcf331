"""Groups of instances, their launch configurations and their policies."""

import json

import pytest

from hotplate.engine.preparing.prepared import RefusedError
from tests.support.guests import Stage


def template(
    kind="AWS::AutoScaling::AutoScalingGroup", flavor="m1.tiny", rolling=None, **properties
):
    sizes = {"MinSize": 2, "MaxSize": 4} if kind.startswith("AWS") else {"Size": 2}
    named = {"AvailabilityZones": ["nova"], "LaunchConfigurationName": {"Ref": "config"}}
    resources = {
        "config": {
            "Type": "AWS::AutoScaling::LaunchConfiguration",
            "Metadata": {"role": "web"},
            "Properties": {"ImageId": "cirros", "InstanceType": flavor},
        },
        "group": {
            "Type": kind,
            "Properties": named | sizes | properties,
            "UpdatePolicy": {"AutoScalingRollingUpdate": rolling} if rolling else {},
        },
    }
    if kind.startswith("AWS"):
        resources["grow"] = {
            "Type": "AWS::AutoScaling::ScalingPolicy",
            "Properties": {
                "AutoScalingGroupName": {"Ref": "group"},
                "AdjustmentType": "ChangeInCapacity",
                "ScalingAdjustment": "1",
            },
        }
    outputs = {"ips": {"Value": {"Fn::GetAtt": ["group", "InstanceList"]}}}
    version = {"AWSTemplateFormatVersion": "2010-09-09"}
    return json.dumps(version | {"Resources": resources, "Outputs": outputs})


@pytest.fixture
def world(tmp_path):
    with Stage(tmp_path) as stage:
        yield stage


def servers(world):
    rows = (row for row in world.rows().values() if row.canonical_type == "AWS::EC2::Instance")
    return [world.ask("get", "compute", f"/servers/{row.physical_id}")["server"] for row in rows]


def flavors(world):
    return sorted(server["flavor"]["original_name"] for server in servers(world))


def test_an_instance_group_launches_tagged_instances(world):
    text = template("OS::Heat::InstanceGroup", Tags=[{"Key": "team", "Value": "a"}])
    assert len({*world.deploy(text)["ips"].split(",")}) == 2
    tags = {"team": "a", "metering.groupname": world.ids()["group"]}
    assert [server["metadata"] for server in servers(world)] == [tags, tags]
    member = next(address for address in world.rows() if address.startswith("group/"))
    assert world.metadata(member) == {"role": "web"}
    assert world.plan(text) == {}
    assert world.down().succeeded
    assert world.sandbox.objects() == []


def test_a_policy_resizes_its_group(world):
    world.deploy(template())
    world.signal("grow")
    assert len(world.outputs().values["ips"].split(",")) == 3
    assert world.plan(template()) == {}


def test_without_a_policy_only_new_members_get_a_new_configuration(world):
    world.deploy(template())
    world.deploy(template(flavor="m1.small", MinSize=3))
    assert flavors(world) == ["m1.small", "m1.tiny", "m1.tiny"]
    assert world.plan(template(flavor="m1.small", MinSize=3)) == {}


def test_a_rolling_update_renews_every_member(world):
    rolling = {"MaxBatchSize": "1", "MinInstancesInService": "2", "PauseTime": "PT1S"}
    world.deploy(template(rolling=rolling))
    world.deploy(template(flavor="m1.small", rolling=rolling))
    assert flavors(world) == ["m1.small", "m1.small"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"LaunchConfigurationName": "config"}, "must refer to"),
        ({"rolling": {"PauseTime": "PT2H"}}, "at most an hour"),
        ({"VPCZoneIdentifier": ["a", "b"]}, "one subnet"),
    ],
)
def test_mistakes_are_refused(world, options, words):
    with pytest.raises(RefusedError, match=words):
        world.prepare(template(**options))
