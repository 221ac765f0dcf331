"""Wait conditions and their handles, through the engine."""

import json

import pytest

from hotplate.guest.signals import UnsupportedSignalError

WAIT = """
heat_template_version: wallaby
parameters:
  count: {type: number, default: 1}
  timeout: {type: number, default: 60}
  transport: {type: string, default: TOKEN_SIGNAL}
resources:
  handle:
    type: OS::Heat::WaitConditionHandle
    properties: {signal_transport: {get_param: transport}}
  ready:
    type: OS::Heat::WaitCondition
    properties:
      handle: {get_resource: handle}
      count: {get_param: count}
      timeout: {get_param: timeout}
outputs:
  data: {value: {get_attr: [ready, data]}}
  signal: {value: {get_attr: [handle, signal]}}
"""
EACH_UPDATE = """
heat_template_version: wallaby
resources:
  handle: {type: OS::Heat::UpdateWaitConditionHandle}
  ready:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, timeout: 60}
outputs:
  data: {value: {get_attr: [ready, data]}}
"""


def run(stage, *signals, template=None, **parameters):
    operation = stage.start(stage.up, template, parameters)
    stage.waiting("ready")
    for details in signals:
        stage.signal("handle", details)
    return operation.result()


def test_a_failure_fails_the_wait_and_a_second_try_waits_anew(stage):
    failure = {"id": "b", "status": "FAILURE", "reason": "no disk"}
    outcome = run(stage, {"id": "a", "data": 1}, failure, template=WAIT, count=2)
    assert outcome.stack.reason.endswith("ready: WaitConditionFailure: no disk")
    assert stage.metadata("handle")["b"] == {"status": "FAILURE", "reason": "no disk", "data": None}
    assert run(stage, {"id": "c", "data": 3}).succeeded
    assert stage.outputs().values["data"] == '{"a": 1, "c": 3}'


def test_a_timeout_says_what_did_come(stage):
    assert stage.up(WAIT, {"count": 2, "timeout": 1}).stack.reason.endswith("0 of 2 received")
    stage.signal("handle", {"reason": "first is up"})
    outcome = stage.up()
    assert outcome.stack.reason.endswith("WaitConditionTimeout: 1 of 2 received - first is up")


def test_a_larger_count_waits_for_the_rest(stage):
    run(stage, {"id": 2, "data": "a"}, template=WAIT)
    assert stage.plan() == {}
    assert run(stage, {"data": "b"}, count=2).succeeded
    assert stage.outputs().values["data"] == '{"2": "a", "3": "b"}'


def test_an_update_handle_waits_in_every_update(stage):
    for turn in ("first", "second"):
        details = {"Status": "SUCCESS", "Reason": "", "UniqueId": turn, "Data": "x"}
        assert run(stage, details, template=EACH_UPDATE).succeeded
        assert stage.outputs().values["data"] == json.dumps({turn: "x"})


@pytest.mark.parametrize(
    ("transport", "keys"),
    [
        ("CFN_SIGNAL", {"alarm_url"}),
        ("TEMP_URL_SIGNAL", {"alarm_url"}),
        ("HEAT_SIGNAL", {"alarm_url", "auth_url", "user_id", "password", "project_id"}),
        ("ZAQAR_SIGNAL", {"queue_id", "auth_url", "username", "domain_id"}),
    ],
)
def test_the_sandbox_rehearses_every_transport(stage, transport, keys):
    assert run(stage, None, template=WAIT, transport=transport).succeeded
    assert json.loads(stage.outputs().values["signal"]).keys() >= keys
    assert stage.down().succeeded
    assert stage.sandbox.objects() == []


def test_no_signal_does_not_wait(stage):
    outputs = stage.deploy(WAIT, {"transport": "NO_SIGNAL", "count": 2})
    assert outputs == {"data": '{"1": null, "2": null}', "signal": "{}"}
    with pytest.raises(UnsupportedSignalError):
        stage.signal("ready")
