"""Software deployments, through the engine."""

import email
import json
from base64 import b64decode
from urllib.parse import unquote

import pytest

from hotplate.cloud.transport import Request
from hotplate.errors import NotFoundError
from hotplate.store.software import ConfigInUseError, Software
from tests.support.guests import Stage, inputs_of

SERVER = """
heat_template_version: wallaby
parameters:
  release: {type: string, default: one}
  cluster: {type: string, default: a}
  user_data: {type: string, default: ""}
  password: {type: string, hidden: true, default: hunter2-hunter2}
resources:
  server:
    type: OS::Nova::Server
    metadata: {role: web}
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{network: private}]
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_param: user_data}
"""
DEPLOYMENT = (
    SERVER
    + """
  config:
    type: OS::Heat::StructuredConfig
    properties:
      group: puppet
      config: {package: {version: {get_input: release}}, when: [{get_input: deploy_action}]}
      inputs:
        - {name: release}
        - {name: port, type: Number, default: 80}
        - {name: cluster, replace_on_change: true}
      outputs: [{name: installed}, {name: trouble, error_output: true}]
  install:
    type: OS::Heat::StructuredDeployment
    properties:
      server: {get_resource: server}
      config: {get_resource: config}
      input_values:
        release: {get_param: release}
        cluster: {get_param: cluster}
        password: {get_param: password}
outputs:
  installed: {value: {get_attr: [install, installed]}}
"""
)
COMPONENT = (
    SERVER
    + """
  config:
    type: OS::Heat::SoftwareComponent
    properties:
      configs:
        - {actions: [SUSPEND, RESUME], tool: script, config: pause}
        - {actions: [DELETE], tool: script, config: leave}
  install:
    type: OS::Heat::SoftwareDeployment
    properties: {server: {get_resource: server}, config: {get_resource: config}}
"""
)
ELSEWHERE = """
heat_template_version: wallaby
parameters: {server: {type: string}, config: {type: string}}
resources:
  install:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_param: server}
      config: {get_param: config}
      signal_transport: NO_SIGNAL
"""


def answer(stage, operation, **details):
    """The config that the server is given, and the outcome once it has answered."""
    stage.waiting("install")
    config = stage.metadata("server")["deployments"][-1]
    stage.signal("install", details)
    return config, operation.result()


def records(stage):
    return Software(stage.store).deployments(stage.stack().project_id)


def test_a_structured_config_gets_its_inputs(stage):
    config, _ = answer(stage, stage.start(stage.up, DEPLOYMENT), installed=1, undeclared=2)
    assert config["config"] == {"package": {"version": "one"}, "when": ["CREATE"]}
    inputs = inputs_of(config)
    assert (inputs["port"], inputs["deploy_server_id"]) == (80, stage.ids()["server"])
    assert inputs["deploy_stack_id"] == f"demo/{stage.stack().id}"
    [record] = records(stage)
    assert (record["status"], record["status_reason"]) == ("COMPLETE", "Outputs received")
    assert "undeclared" not in record["output_values"]
    assert stage.outputs().values == {"installed": 1}


def test_deployments_on_postgresql(tmp_path, postgres_url):
    with Stage(tmp_path, database_url=postgres_url) as stage:
        first, _ = answer(stage, stage.start(stage.up, DEPLOYMENT))
        second, _ = answer(stage, stage.start(stage.up, None, {"release": "two"}), installed="2")
        assert first["id"] != second["id"]
        assert [each["id"] for each in Software(stage.store).configs(None)] == [second["id"]]
        assert stage.outputs().values == {"installed": "2"}
        assert stage.down().succeeded
        assert Software(stage.store).deployments(None) == []


def test_an_input_can_ask_for_a_new_deployment(stage):
    answer(stage, stage.start(stage.up, DEPLOYMENT))
    assert stage.plan(None, {"release": "two"}) == {"install": "update"}
    assert stage.plan(None, {"cluster": "b"}) == {"install": "replace"}
    config, _ = answer(stage, stage.start(stage.up, None, {"cluster": "b"}))
    assert inputs_of(config)["deploy_action"] == "CREATE"
    assert [each["id"] for each in records(stage)] == [stage.ids()["install"]]


def test_a_failure_quotes_stderr_without_secrets(stage):
    stderr = "\x1b[31mlogin hunter2-hunter2 refused"
    operation = stage.start(stage.up, DEPLOYMENT)
    _, outcome = answer(stage, operation, trouble="no repo", deploy_stderr=stderr)
    assert outcome.stack.reason.endswith(
        "Deployment to server failed: trouble : no repo\n"
        "Its standard error ends:\nlogin ****** refused"
    )
    assert answer(stage, stage.start(stage.up))[1].succeeded


def test_a_cancelled_deployment_is_not_run_twice(stage):
    operation = stage.start(stage.up, DEPLOYMENT)
    stage.waiting("install")
    [given] = stage.metadata("server")["deployments"]
    stage.engine.cancel(stage.stack())
    operation.result()
    assert [each["status_reason"] for each in records(stage)] == ["Deployment cancelled."]
    stage.signal("install", {"installed": "late"})
    assert stage.deploy() == {"installed": "late"}
    assert stage.metadata("server")["deployments"] == [given]


def test_the_operations_timeout_quotes_the_console(stage):
    stage.deploy(SERVER)
    console = f"/servers/{stage.ids()['server']}/guest/console"
    stage.sandbox.handle(Request("compute", "POST", console, json={"text": "no agent\n"}))
    assert stage.up(DEPLOYMENT, timeout=4).stack.reason == "Timed out"
    quoted = "CREATE run from server\nThe console log of server ends:\nno agent"
    assert any(each.endswith(quoted) for each in stage.reasons("install"))
    assert [each["status"] for each in records(stage)] == ["FAILED"]


def test_a_component_runs_for_its_own_actions(stage):
    stage.deploy(COMPONENT)
    assert stage.metadata("server")["deployments"] == []
    for action in ("SUSPEND", "RESUME"):
        config, outcome = answer(stage, stage.start(stage.act, action))
        assert (inputs_of(config)["deploy_action"], config["group"]) == (action, "component")
        assert outcome.succeeded
    assert not answer(stage, stage.start(stage.down), deploy_status_code=1)[1].succeeded
    assert answer(stage, stage.start(stage.down))[1].succeeded
    assert Software(stage.store).configs(None) == []


def test_a_delete_does_not_wait_for_a_server_that_is_gone(stage):
    stage.deploy(COMPONENT)
    stage.sandbox.handle(Request("compute", "DELETE", f"/servers/{stage.ids()['server']}"))
    assert stage.down().succeeded


def test_one_stack_deploys_the_apis_config_onto_anothers_server(stage):
    stage.deploy(SERVER)
    software, project = Software(stage.store), stage.stack().project_id
    config = software.add_config(project, {"name": "b", "group": "script", "config": "true"})
    server = stage.ids()["server"]
    stage.deploy(ELSEWHERE, {"server": server, "config": config["id"]}, name="other")
    foreign = software.add_config("another project", {"name": "a"})
    software.add_deployment("another project", {"server_id": server, "config_id": foreign["id"]})
    assert [each["config"] for each in stage.metadata("server")["deployments"]] == ["true"]
    with pytest.raises(NotFoundError):
        software.config(project, foreign["id"])
    with pytest.raises(ConfigInUseError):
        software.delete_config("another project", foreign["id"])
    stage.down("other")
    assert stage.metadata("server")["deployments"] == []


def user_data(stage):
    reply = stage.sandbox.handle(
        Request("compute", "GET", f"/servers/{stage.ids()['server']}/guest")
    )
    return b64decode(reply.body["guest"]["user_data"]).decode()


def test_user_data_tells_the_agent_where_to_poll(stage):
    stage.deploy(SERVER, {"user_data": "#!/bin/sh\ntrue"})
    parts = {p.get_filename(): p for p in email.message_from_string(user_data(stage)).get_payload()}
    assert parts[None].get_payload() == "#!/bin/sh\ntrue"
    given = json.loads(parts["cfn-init-data"].get_payload())
    assert given == stage.metadata("server")
    assert (given["role"], given["os-collect-config"]["cfn"]["path"]) == ("web", "server.Metadata")


def test_an_ignition_config_gets_the_same_as_a_file(stage):
    stage.deploy(SERVER, {"user_data": '{"ignition": {"version": "3.0.0"}}'})
    file, _ = json.loads(user_data(stage))["storage"]["files"]
    assert file["path"] == "/var/lib/heat-cfntools/cfn-init-data"
    source = unquote(file["contents"]["source"].removeprefix("data:,"))
    assert json.loads(source) == stage.metadata("server")
