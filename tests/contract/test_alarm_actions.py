"""An alarm scales a group. The lab's Aodh evaluates nothing, so the test plays its notifier."""

import socket
import uuid

import pytest
import requests

from hotplate.app import Watchers
from hotplate.app.listener import LocalEndpoint
from hotplate.app.workspace import Workspace
from tests.contract.harness import call
from tests.support.command import hotplate, hotplate_json, ids, write
from tests.support.guests import on_loopback

TEMPLATE = """
resources:
  group:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 3, resource: {type: OS::Nova::ServerGroup}}
  policy:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: group}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
  alarm:
    type: OS::Aodh::PrometheusAlarm
    properties:
      query: node_load1
      comparison_operator: gt
      threshold: 4
      alarm_actions: [{get_attr: [policy, alarm_url]}]
outputs:
  url: {value: {get_attr: [policy, alarm_url]}}
  members: {value: {get_attr: [group, refs]}}
"""


@pytest.fixture
def workspace(lab_extras, tmp_path, monkeypatch):
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", lab_extras["OS_CLIENT_CONFIG_FILE"])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"http://127.0.0.1:{probe.getsockname()[1]}"
    template = write(tmp_path, "main.yaml", TEMPLATE)
    try:
        hotplate("up", "alarmed", "-t", template, "--os-cloud=demo", "--signal-url", url, "--yes")
        with Workspace.from_environment() as workspace:
            yield workspace
    finally:
        hotplate("down", "alarmed", "--yes")


def notify(alarm):
    """With `requests`, as in Aodh, since it quotes a signed URL anew."""
    notice = {key: alarm[key] for key in ("alarm_id", "severity")} | {"alarm_name": alarm["name"]}
    notice |= {"previous": "ok", "current": "alarm", "reason": "load", "reason_data": {"count": 1}}
    headers = {"x-openstack-request-id": f"req-{uuid.uuid4()}"}
    with requests.Session() as session:
        session.trust_env = False
        url = on_loopback(alarm["alarm_actions"][0])
        return session.post(url, json=notice, headers=headers, timeout=60)


def test_the_action_that_aodh_stores_scales_the_group(workspace):
    engine, before = workspace.engine, hotplate_json("outputs", "alarmed")
    stack = engine.stack("alarmed")
    cloud = workspace.cloud(stack)
    alarm = call(cloud, f"GET alarming /alarms/{ids('alarmed')['alarm']}")
    assert alarm["alarm_actions"] == [before["url"]]
    with LocalEndpoint(workspace, pytest.fail) as endpoint:
        endpoint.open(stack)
        assert notify(alarm).status_code == 200
        engine.deliver(stack.id, cloud, Watchers(endpoint=endpoint))
    old, new = hotplate_json("outputs", "alarmed")["members"]
    assert [old] == before["members"]
    assert call(cloud, f"GET compute /os-server-groups/{new}")["server_group"]["id"] == new
    last = hotplate_json("events", "alarmed")[-1]
    assert last["reason"] == "alarm state changed from ok to alarm (load)"
