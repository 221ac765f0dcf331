"""A caller of the API who has only the reader role changes nothing, and reads no secret."""

import pytest

from hotplate.masking import MASK
from tests.server.api.test_security import Tokens
from tests.support.command import until
from tests.support.serving import Api, serving

TEMPLATE = """
heat_template_version: wallaby
parameters:
  password: {type: string, hidden: true, default: HIDDEN42}
resources:
  install:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: elsewhere
      signal_transport: NO_SIGNAL
      input_values: {password: {get_param: password}}
  pool:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 3, desired_capacity: 3, resource: {type: OS::Heat::None}}
  shrink:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: pool}
      adjustment_type: change_in_capacity
      scaling_adjustment: -1
"""


@pytest.fixture
def callers(tmp_path):
    """A member, a reader, and the URL of the member's stack."""
    with serving(tmp_path, authority=Tokens) as service:
        member = Api(service.config.url, "shop", "owner|shop|member,reader")
        yield (
            member,
            Api(service.config.url, "shop", "auditor|shop|reader"),
            member.create(TEMPLATE),
        )


def test_a_reader_cannot_signal(callers):
    member, reader, url = callers

    def size():
        return member.get(f"{url}/resources/pool")["resource"]["attributes"]["current_size"]

    reader.call("POST", f"{url}/resources/shrink/signal", expect=403)
    assert size() == 3
    member.call("POST", f"{url}/resources/shrink/signal", expect=200)
    until(lambda: size() == 2)


def test_the_inputs_of_a_deployment_are_masked_for_a_reader(callers):
    for caller, shown in zip(callers, ["HIDDEN42", MASK], strict=False):
        (deployment,) = caller.get("/software_deployments")["software_deployments"]
        assert deployment["input_values"] == {"password": shown}


def test_the_template_of_a_snapshot_is_masked_for_a_reader(callers):
    member, reader, url = callers
    member.call("POST", f"{url}/snapshots", {}, expect=200)
    member.wait(url, "SNAPSHOT_COMPLETE")
    for caller, shown in ((member, "HIDDEN42"), (reader, MASK)):
        (snapshot,) = caller.get(f"{url}/snapshots")["snapshots"]
        assert snapshot["data"]["template"]["parameters"]["password"]["default"] == shown
