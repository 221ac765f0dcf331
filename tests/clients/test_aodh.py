"""Measures in Gnocchi make Aodh's evaluator scale a group, through `hotplate serve`."""

import time
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from tests.contract.harness import call
from tests.support.clouds import lab_cloud
from tests.support.command import until
from tests.support.serving import as_user, serving_the_lab

# One alarm calls with a trust, as public clouds' samples do, and the other a signed URL.
TEMPLATE = """
heat_template_version: wallaby
resources:
  group:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 2
      resource:
        type: OS::Nova::Server
        properties:
          flavor: m1.tiny
          image: cirros
          networks: [{network: private}]
          metadata: {metering.server_group: {get_param: OS::stack_id}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      <<: &policy
        auto_scaling_group_id: {get_resource: group}
        adjustment_type: change_in_capacity
      scaling_adjustment: 1
  shrink:
    type: OS::Heat::ScalingPolicy
    properties: {<<: *policy, scaling_adjustment: -1}
  busy:
    type: OS::Aodh::GnocchiAggregationByResourcesAlarm
    properties:
      <<: &alarm
        resource_type: instance
        metric: load
        aggregation_method: mean
        granularity: 1
        evaluation_periods: 5
        query:
          str_replace:
            template: '{"=": {"server_group": "STACK"}}'
            params: {STACK: {get_param: OS::stack_id}}
      comparison_operator: gt
      threshold: 80
      alarm_actions: [{list_join: ["", [trust+, {get_attr: [grow, signal_url]}]]}]
  idle:
    type: OS::Aodh::GnocchiAggregationByResourcesAlarm
    properties:
      <<: *alarm
      comparison_operator: lt
      threshold: 20
      alarm_actions: [{get_attr: [shrink, alarm_url]}]
outputs:
  servers: {value: {get_attr: [group, refs]}}
"""


class Ceilometer:
    """Reports each server's load to Gnocchi, under the group that its metadata names."""

    def __init__(self, cloud):
        self._cloud, self._metrics = cloud, {}

    def _metric_of(self, server_id):
        if server_id not in self._metrics:
            server = call(self._cloud, f"GET compute /servers/{server_id}")["server"]
            resource = {
                "id": server_id,
                "server_group": server["metadata"]["metering.server_group"],
                "metrics": {"load": {"archive_policy_name": "high"}},  # a point for each second
            }
            made = call(self._cloud, "POST metric /v1/resource/instance", resource)
            self._metrics[server_id] = made["metrics"]["load"]
        return self._metrics[server_id]

    def report(self, server_id, load):
        """For the seconds around now, so that the evaluator finds its whole window filled."""
        times = (datetime.now(UTC) + timedelta(seconds=offset) for offset in range(-8, 8))
        measures = [{"timestamp": each.isoformat(), "value": load} for each in times]
        call(self._cloud, f"POST metric /v1/metric/{self._metric_of(server_id)}/measures", measures)

    def close(self):
        for server_id in self._metrics:
            call(self._cloud, f"DELETE metric /v1/resource/generic/{server_id}")


@pytest.fixture
def ceilometer(lab_addons):
    agent = Ceilometer(lab_cloud(lab_addons))
    yield agent
    agent.close()


@pytest.fixture
def api(lab_addons, tmp_path):
    with serving_the_lab(lab_addons, tmp_path) as service:
        yield as_user(service, lab_cloud(lab_addons).session)


@pytest.fixture
def stack(api):
    url = api.create(TEMPLATE, f"autoscaled-{uuid.uuid4().hex[:8]}")
    yield url
    api.delete(url)


def test_load_scales_a_group_out_and_in_again(api, stack, ceilometer):
    [first] = api.outputs(stack)["servers"]

    def under(load, servers):
        """The group's servers once they are others than these."""

        def changed():
            for server in servers:
                ceilometer.report(server, load)
            time.sleep(2)
            now = api.outputs(stack)["servers"]
            return now != servers and now

        return until(changed, 180)

    old, new = under(95, [first])
    assert old == first
    assert under(5, [old, new]) == [new]
    for policy in ("grow", "shrink"):
        events = api.get(f"{stack}/resources/{policy}/events")["events"]
        reasons = [each["resource_status_reason"] for each in events]
        assert any("due to 5 samples outside threshold" in reason for reason in reasons), reasons
