"""Signals to a scaling policy."""

import asyncio
from itertools import accumulate

import pytest

from hotplate.app import Watchers
from hotplate.app.listener import LocalEndpoint
from hotplate.app.workspace import Workspace
from hotplate.drivers.guests import Adjustment
from hotplate.engine.operations.scale import adjusted
from hotplate.guest.signals import UntimelySignalError
from tests.support.command import hotplate, hotplate_json, up, write
from tests.support.guests import call

GROUP = """
heat_template_version: wallaby
parameters:
  cooldown: {type: number, default: 0}
  release: {type: string, default: one}
  fail: {type: boolean, default: false}
  wait: {type: boolean, default: false}
resources:
  group:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 4
      rolling_updates: {min_in_service: 3, max_batch_size: 1}
      resource:
        type: OS::Nova::Server
        properties:
          image: cirros
          flavor: m1.tiny
          networks: [{network: private}]
          user_data: {get_param: release}
  more:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: group}
      adjustment_type: change_in_capacity
      scaling_adjustment: 2
      cooldown: {get_param: cooldown}
  alarm:
    type: OS::Aodh::EventAlarm
    properties: {alarm_actions: [{get_attr: [more, alarm_url]}]}
  balancer:
    type: OS::Heat::DeployedServer
    metadata: {members: {get_attr: [group, outputs_list, first_address]}}
  other: {type: OS::Heat::TestResource, properties: {fail: {get_param: fail}}}
  hold:
    type: OS::Heat::SoftwareDeployment
    condition: {get_param: wait}
    properties: {server: elsewhere}
outputs:
  size: {value: {get_attr: [group, current_size]}}
"""


def size(stage):
    servers = [each for each in stage.sandbox.objects() if each.kind == "server"]
    assert stage.outputs().values["size"] == len(servers)
    return len(servers)


def test_a_policy_scales_to_the_bound_and_leaves_the_status(stage):
    stage.deploy(GROUP)
    for expected in (3, 4, 4):
        stage.signal("more")
        assert (size(stage), stage.stack().state) == (expected, "CREATE_COMPLETE")
    assert stage.reasons("more")[-1] == "Signal dropped: group is already at its max_size of 4"
    assert stage.metadata("group")["scaling_in_progress"] is False
    assert len(set(stage.metadata("balancer")["members"])) == 4
    assert stage.plan() == {}


@pytest.mark.parametrize(("cooldown", "why"), [(600, "cooldown of 600 s"), (0, "being resized")])
def test_a_signal_that_comes_too_soon_is_dropped_with_an_event(stage, cooldown, why):
    stage.deploy(GROUP, {"cooldown": cooldown})
    (stage.signal if cooldown else stage.post)("more")
    stage.signal("more")
    assert size(stage) == 3
    assert why in stage.reasons("more")[-1]


def test_a_rolling_update_keeps_the_scaled_size_in_service(stage):
    stage.deploy(GROUP)
    stage.signal("more")
    before = {id for address, id in stage.ids().items() if address.startswith("group/")}
    last = stage.events()[-1].id
    stage.deploy(None, {"release": "two"})
    assert size(stage) == 3
    assert before.isdisjoint(stage.ids().values())
    steps = {"CREATE_COMPLETE": 1, "DELETE_IN_PROGRESS": -1}
    members = (each for each in stage.events() if each.id > last and len(each.address) == 2)
    assert min(accumulate((steps.get(each.state, 0) for each in members), initial=3)) == 3


def test_a_signal_waits_for_a_users_operation(stage):
    stage.deploy(GROUP)
    update = stage.start(stage.up, None, {"wait": True})
    stage.waiting("hold")
    stage.signal("more")
    assert size(stage) == 1
    stage.signal("hold")
    assert update.result().succeeded
    assert (size(stage), stage.stack().state) == (3, "UPDATE_COMPLETE")


def test_a_signal_resumes_no_failed_update(stage):
    stage.deploy(GROUP)
    stage.up(None, {"fail": True})
    stage.signal("more")
    assert (size(stage), stage.stack().state) == (1, "UPDATE_FAILED")
    assert stage.reasons("more")[-1] == "Signal dropped: the stack is UPDATE_FAILED"


def test_a_signal_that_nobody_delivered_is_not_lost(stage):
    stage.deploy(GROUP)
    stage.post("more")
    stage.engine.converge(stage.stack().id, stage.transport)
    assert size(stage) == 3


def test_a_suspended_policy_refuses(stage):
    stage.deploy(GROUP)
    stage.act("SUSPEND")
    with pytest.raises(UntimelySignalError, match="during SUSPEND is not supported"):
        stage.signal("more")
    stage.engine.deliver(stage.stack().id, stage.transport)
    assert stage.reasons("more")[-1] == "Cannot signal resource during SUSPEND"


@pytest.mark.parametrize(
    ("size", "percent", "least", "expected"),
    [(10, 25, None, 12), (10, -25, None, 8), (3, 10, None, 4), (3, -10, None, 2), (4, 25, 3, 7)],
)
def test_a_percentage_rounds_as_in_heat(size, percent, least, expected):
    assert adjusted(size, Adjustment("", "percent_change_in_capacity", percent, least)) == expected


def test_an_aodh_alarm_scales_through_its_action(tmp_path):
    up(write(tmp_path, "main.yaml", GROUP, version=None))
    with Workspace.from_environment() as workspace, LocalEndpoint(workspace, pytest.fail) as desk:
        engine, stack = workspace.engine, workspace.engine.stack("demo")
        [alarm] = asyncio.run(engine.cloud(workspace.sandbox).get("alarming", "/alarms"))
        desk.open(stack)
        notice = {"previous": "ok", "current": "alarm", "reason": "load", "severity": "low"}
        assert call("POST", alarm["alarm_actions"][0], notice).status_code == 200
        engine.deliver(stack.id, workspace.sandbox, Watchers(endpoint=desk))
    assert hotplate_json("outputs", "demo") == {"size": 3}
    last = hotplate_json("events", "demo")[-1]
    assert (last["status"], last["reason"]) == (
        "SIGNAL_COMPLETE",
        "alarm state changed from ok to alarm (load)",
    )
    hotplate("signal", "demo", "more")
    assert hotplate_json("outputs", "demo") == {"size": 4}
