"""The real guest agent and the real transports, on the sandbox and on the lab."""

import json
import socket
import uuid
from typing import NamedTuple

import pytest

from tests.support import guests
from tests.support.command import hotplate, hotplate_json, until, write
from tests.support.guests import call, collect, curl_parts, inputs_of, report, running, value

DEPLOYMENT = """
    parameters:
      release: {type: string, default: one}
      polling: {type: string, default: POLL_SERVER_CFN}
      signalling: {type: string, default: CFN_SIGNAL}
    resources:
      server:
        type: OS::Nova::Server
        properties:
          image: cirros
          flavor: m1.tiny
          networks: [{network: private}]
          user_data_format: SOFTWARE_CONFIG
          software_config_transport: {get_param: polling}
      agent: {type: OS::Heat::Value, properties: {value: {get_attr: [server, os_collect_config]}}}
      config:
        type: OS::Heat::SoftwareConfig
        properties:
          group: script
          config: "install <é> & $release"
          inputs: [{name: release}]
          outputs: [{name: installed}]
      install:
        type: OS::Heat::SoftwareDeployment
        properties:
          server: {get_resource: server}
          config: {get_resource: config}
          input_values: {release: {get_param: release}}
          actions: [CREATE, UPDATE, DELETE]
          signal_transport: {get_param: signalling}
    outputs:
      installed: {value: {get_attr: [install, installed]}}
"""
MOVING_AGENT = """
    parameters:
      container: {type: string}
      held: {type: boolean, default: false}
    resources:
      server:
        type: OS::Heat::DeployedServer
        properties:
          software_config_transport: POLL_TEMP_URL
          deployment_swift_data: {container: {get_param: container}}
      url:
        type: OS::Heat::Value
        properties: {value: {get_attr: [server, os_collect_config, request, metadata_url]}}
      config: {type: OS::Heat::SoftwareConfig, properties: {config: "true"}}
      pause:
        type: OS::Heat::SoftwareDeployment
        condition: {get_param: held}
        depends_on: url
        properties:
          server: {get_resource: server}
          config: {get_resource: config}
          signal_transport: TEMP_URL_SIGNAL
"""
SWIFT_SIGNAL = """
    resources:
      handle: {type: OS::Heat::SwiftSignalHandle}
      curl: {type: OS::Heat::Value, properties: {value: {get_attr: [handle, curl_cli]}}}
      ready:
        type: OS::Heat::SwiftSignal
        properties: {handle: {get_resource: handle}, count: 4, timeout: 120}
    outputs:
      data: {value: {get_attr: [ready, data]}}
      picked: {value: {get_attr: [ready, data, web]}}
"""


class Target(NamedTuple):
    name: str
    flags: list
    env: dict

    def up(self, *args):
        return running("up", self.name, *self.flags, *args, env=self.env)


@pytest.fixture(params=["sandbox", pytest.param("lab", marks=pytest.mark.lab_extras)])
def target(request):
    name = f"guests-{uuid.uuid4().hex[:8]}"
    if request.param == "sandbox":
        yield Target(name, ["--sandbox"], {})
        assert hotplate_json("sandbox", "list") == []
        return
    env = {"OS_CLIENT_CONFIG_FILE": request.getfixturevalue("lab")["OS_CLIENT_CONFIG_FILE"]}
    yield Target(name, ["--os-cloud", "demo"], env)
    if hotplate_json("list"):  # the test has failed
        with running("down", name, env=env) as command:
            until(lambda: hotplate("signal", name, "install", status=None) and _ended(command))


def _ended(command):
    return command.process.poll() is not None


def free_url():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"http://127.0.0.1:{probe.getsockname()[1]}"


@pytest.mark.parametrize("collector", ["cfn", "request"])
def test_a_deployment_runs_through_os_collect_config(tmp_path, target, collector):
    template, name = write(tmp_path, "main.yaml", DEPLOYMENT), target.name
    through_swift = ["-P", "polling=POLL_TEMP_URL", "-P", "signalling=TEMP_URL_SIGNAL"]
    transport = ["--signal-url", free_url()] if collector == "cfn" else through_swift

    def serve(action):
        assert guests.waiting("install", name).server == "server"
        [config] = collect(tmp_path, agent, collector)
        inputs = inputs_of(config)
        assert (config["group"], config["config"]) == ("script", "install <é> & $release")
        assert (inputs["deploy_action"], inputs["release"]) == (action, "one")
        assert report(config, installed="1.0").is_success

    with target.up("-t", template, *transport) as command:
        agent = value("agent", name)
        serve("CREATE")
        assert command.finish()["outputs"] == {"installed": "1.0"}
    with running("down", name, env=target.env) as command:
        serve("DELETE")
        assert command.finish()["status"] == "DELETE_COMPLETE"


def test_an_agent_learns_at_its_old_object_that_it_is_to_poll_another(tmp_path, target):
    name, template = target.name, write(tmp_path, "main.yaml", MOVING_AGENT)
    with target.up("-t", template, "-P", f"container={name}-a") as command:
        command.finish()
    old = value("url", name)
    with target.up("--existing", "-P", f"container={name}-b", "-P", "held=true") as command:
        guests.waiting("pause", name)  # the sandbox's Swift answers only while a command runs
        told = call("GET", old).json()["os-collect-config"]["request"]["metadata_url"]
        assert old != told == value("url", name)
        assert call("GET", told).is_success
        hotplate("signal", name, "pause", env=target.env)
        command.finish()
    hotplate("down", name, "--yes", env=target.env)


def test_a_swift_signal_counts_every_put(tmp_path, target):
    with target.up("-t", write(tmp_path, "main.yaml", SWIFT_SIGNAL)) as command:
        url, _ = curl_parts(value("curl", target.name))
        assert call("PUT", url.replace("temp_url_sig=", "temp_url_sig=0")).status_code == 401
        for body in (
            None,
            None,
            b"{oops",
            {"id": "web", "data": 1},
            {"id": "web", "data": 2},
            None,
        ):
            assert call("PUT", url, body).status_code == 201
        outputs = command.finish()["outputs"]
    assert json.loads(outputs["data"]) == {"1": None, "2": None, "web": 2, "4": None}
    assert outputs["picked"] == 2
    assert "Signal refused: the signal is not JSON" in command.stderr
    hotplate("down", target.name, "--yes", env=target.env)


@pytest.mark.parametrize(
    ("parameter", "complaint"),
    [
        ("polling=POLL_SERVER_CFN", "--signal-url"),
        ("polling=POLL_SERVER_HEAT", "stack domain"),
        ("signalling=ZAQAR_SIGNAL", "Zaqar"),
    ],
)
def test_a_transport_that_cannot_be_served_is_refused_beforehand(
    tmp_path, lab, parameter, complaint
):
    env = {"OS_CLIENT_CONFIG_FILE": lab["OS_CLIENT_CONFIG_FILE"]}
    request = ["demo", "-t", write(tmp_path, "main.yaml", DEPLOYMENT), "--os-cloud", "demo"]
    found = hotplate_json("up", *request, "-P", parameter, "--yes", env=env, status=1)
    [refusal] = [
        each for each in found["diagnostics"] if parameter.partition("=")[2] in each["message"]
    ]
    assert complaint in refusal["message"] + refusal["help"]
    assert refusal["line"] in (14, 30)
    assert hotplate_json("list") == []
    assert complaint in hotplate("plan", *request, "-P", parameter, env=env, status=1).output
