"""An access key opens the metadata that its user's policy allows, and nothing else."""

from urllib.parse import urlsplit

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from hotplate.drivers.heat.signing import signature
from hotplate.engine.signaling.endpoint import SignalEndpoint
from hotplate.guest.routes import routes
from tests.support.guests import Stage

URL = "http://127.0.0.1:9"
TEMPLATE = """
heat_template_version: 2021-04-16
resources:
  open: {type: OS::Heat::TestResource, metadata: {packages: [httpd]}}
  closed: {type: OS::Heat::TestResource, metadata: {password: hidden}}
  policy: {type: OS::Heat::AccessPolicy, properties: {AllowedResources: [open]}}
  user: {type: AWS::IAM::User, properties: {Policies: [{get_resource: policy}]}}
  key: {type: AWS::IAM::AccessKey, properties: {UserName: {get_resource: user}}}
outputs:
  id: {value: {get_resource: key}}
  secret: {value: {get_attr: [key, SecretAccessKey]}}
"""


@pytest.fixture
def world(tmp_path):
    with Stage(tmp_path) as stage:
        stage.engine.endpoint = SignalEndpoint(URL)
        yield stage


def describe(world, key, resource, stack="demo"):
    params = {
        "Action": "DescribeStackResource",
        "StackName": stack,
        "LogicalResourceId": resource,
        "ContentType": "JSON",
        "AWSAccessKeyId": key["id"],
        "SignatureMethod": "HmacSHA256",
        "SignatureVersion": "2",
    }
    params["Signature"] = signature(key["secret"], "GET", urlsplit(URL).netloc, "/v1/", params)
    return TestClient(Starlette(routes=routes(world.engine))).get("/v1/", params=params)


def test_a_key_opens_what_its_policy_allows(world):
    key = world.deploy(TEMPLATE)
    reply = describe(world, key, "open").json()["DescribeStackResourceResponse"]
    detail = reply["DescribeStackResourceResult"]["StackResourceDetail"]
    assert (detail["LogicalResourceId"], detail["Metadata"]) == ("open", {"packages": ["httpd"]})
    assert describe(world, key, "closed").status_code == 403
    assert describe(world, key, "open", stack="other").status_code == 403
    assert describe(world, key | {"secret": "wrong"}, "open").status_code == 403
    assert world.down().succeeded
    assert describe(world, key, "open").status_code == 403
