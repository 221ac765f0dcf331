"""Waits and deployments that name no transport, in a stack whose signals go through Swift."""

import json
import os
import shutil
import socket
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from hotplate import Hotplate
from hotplate.cloud.transport import Response
from hotplate.state.records import Settings
from tests.guest.test_agent import free_url
from tests.support import guests
from tests.support.command import ROOT, hotplate, hotplate_json, until, write
from tests.support.guests import Stage, collect, inputs_of, on_loopback, report, running, value
from tests.support.world import bundle_of

WAIT = """
    heat_template_version: wallaby
    parameters: {count: {type: number, default: 1}, attribute: {type: string, default: curl_cli}}
    resources:
      handle: {type: OS::Heat::WaitConditionHandle}
      curl:
        type: OS::Heat::Value
        properties: {value: {get_attr: [handle, {get_param: attribute}]}}
      ready:
        type: OS::Heat::WaitCondition
        properties: {handle: {get_resource: handle}, count: {get_param: count}, timeout: 300}
    outputs:
      data: {value: {get_attr: [ready, data]}}
"""
DEPLOYMENT = """
    resources:
      server:
        type: OS::Nova::Server
        properties:
          image: cirros
          flavor: m1.tiny
          networks: [{allocate_network: none}]
          user_data_format: SOFTWARE_CONFIG
      agent: {type: OS::Heat::Value, properties: {value: {get_attr: [server, os_collect_config]}}}
      config:
        type: OS::Heat::SoftwareConfig
        properties: {group: script, config: install, outputs: [{name: installed}]}
      install:
        type: OS::Heat::SoftwareDeploymentGroup
        properties: {servers: {one: {get_resource: server}}, config: {get_resource: config}}
    outputs:
      installed: {value: {get_attr: [install, installed]}}
"""
POLICY = """
    resources:
      group:
        type: OS::Heat::AutoScalingGroup
        properties: {min_size: 0, max_size: 1, resource: {type: OS::Heat::None}}
      grow:
        type: OS::Heat::ScalingPolicy
        properties:
          auto_scaling_group_id: {get_resource: group}
          adjustment_type: change_in_capacity
          scaling_adjustment: 1
"""
SWIFT = ("--sandbox", "--signals", "swift")
THROUGH_SWIFT = Settings(signals="swift")


def notify(curl_cli, arguments="", hostname="web"):
    """Run a handle's command as a server's script would."""
    on_loopback(curl_cli.split("'")[3])
    script = f"hostname() {{ echo {hostname}; }}; {curl_cli} --fail {arguments}"
    environment = {"PATH": os.environ["PATH"]}
    subprocess.run(["sh", "-c", script], env=environment, check=True, capture_output=True)


@pytest.fixture
def on_lab(lab_extras, request):
    """A stack's name, and the environment of its commands. The stack is deleted afterwards."""
    name = f"swift-{uuid.uuid4().hex[:8]}"
    env = {"OS_CLIENT_CONFIG_FILE": lab_extras["OS_CLIENT_CONFIG_FILE"], "OS_CLOUD": "demo"}
    yield name, env
    if hotplate_json("list"):
        hotplate("down", name, "--yes", env=env)


def listens(process):
    """Whether a process has a listening TCP socket."""
    tables = (Path(f"/proc/net/{name}") for name in ("tcp", "tcp6"))
    rows = (line.split() for table in tables if table.exists() for line in table.open())
    listening = {f"socket:[{row[9]}]" for row in rows if row[3] == "0A"}
    return any(
        os.path.realpath(each).rpartition("/")[2] in listening
        for each in Path(f"/proc/{process.pid}/fd").iterdir()
    )


def move_to_another_home(tmp_path, monkeypatch):
    """Only the state goes along, as it would through a shared store."""
    home, other = Path(os.environ["HOTPLATE_HOME"]), tmp_path / "other-home"
    other.mkdir()
    for file in (*home.glob("state.db*"), home / "key"):
        shutil.move(file, other)
    monkeypatch.setenv("HOTPLATE_HOME", str(other))


def test_a_wait_completes_with_no_port_and_across_two_runs(tmp_path, on_lab, monkeypatch):
    name, env = on_lab
    template = ROOT / "tests/data/cases/founding/wait-condition-data/main.yaml"
    with running("up", name, "-t", template, env=env) as command:
        guests.waiting("ready", name)
        server = until(lambda: (row := guests.row("server", name)) and row.physical_id and row, 300)
        assert not listens(command.process)
    # No command runs now. The script is the founding case's own, and calls only the lab's Swift.
    command_line = server.contents.properties["user_data"].splitlines()[1]
    notify(command_line)
    move_to_another_home(tmp_path, monkeypatch)
    outputs = hotplate_json("up", name, "-t", template, "--yes", env=env)["outputs"]
    assert outputs["by_text"] == "sum-42"


def test_a_deployment_completes_with_no_port_and_across_two_runs(tmp_path, on_lab, monkeypatch):
    name, env = on_lab
    template = write(tmp_path, "main.yaml", DEPLOYMENT)
    with running("up", name, "-t", template, env=env) as command:
        agent = value("agent", name)
        guests.waiting("install/one", name)
        assert not listens(command.process)
    [config] = collect(tmp_path, agent, "request")
    assert inputs_of(config)["deploy_action"] == "CREATE"
    assert report(config, installed="1.0").is_success
    move_to_another_home(tmp_path, monkeypatch)
    outputs = hotplate_json("up", name, "-t", template, "--yes", env=env)["outputs"]
    assert outputs == {"installed": {"one": "1.0"}}


def test_servers_that_call_at_once_are_all_counted(tmp_path, on_lab):
    name, env = on_lab
    with running("up", name, "-t", write(tmp_path, "t.yaml", WAIT), "-Pcount=10", env=env) as run:
        curl = value("curl", name)
        with ThreadPoolExecutor(8) as servers:
            list(servers.map(lambda number: notify(curl, hostname=f"web-{number}"), range(8)))
        for data in "again", "and again":
            notify(curl, f"""--data-binary '{{"data": "{data}"}}'""", hostname="web-0")
        received = json.loads(run.finish()["outputs"]["data"])
    assert sorted(map(str, received.values())) == [*["None"] * 8, "again", "and again"]


def test_the_library_uses_swift_on_a_cloud_that_has_it(tmp_path, on_lab, monkeypatch):
    name, env = on_lab
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", env["OS_CLIENT_CONFIG_FILE"])
    with Hotplate.on_cloud("demo") as client, ThreadPoolExecutor() as beside:
        made = beside.submit(client.up, name, write(tmp_path, "main.yaml", WAIT))
        notify(value("curl", name))
        assert made.result().status == "CREATE_COMPLETE"


def test_a_stack_keeps_its_choice_and_leaves_nothing_in_swift(tmp_path):
    template = write(tmp_path, "main.yaml", WAIT)
    with running("up", "demo", "-t", template, *SWIFT) as command:
        notify(value("curl"), """--data-binary '{"data": 7}'""")
        assert json.loads(command.finish()["outputs"]["data"]) == {"1": 7}
    assert hotplate_json("plan", "demo", "-t", template)["changes"] == []
    switched = hotplate_json("plan", "demo", "--existing", "--signals", "direct")["changes"]
    assert {each["address"]: each["action"] for each in switched}["handle"] == "replace"
    hotplate("down", "demo", "--yes")
    assert hotplate_json("sandbox", "list") == []


@pytest.mark.parametrize("attribute", ["endpoint", "token"])
def test_a_script_that_builds_its_own_call_is_refused(tmp_path, attribute):
    inputs = "-t", write(tmp_path, "main.yaml", WAIT), f"-Pattribute={attribute}", *SWIFT
    found = hotplate_json("plan", "demo", *inputs, status=1)["diagnostics"]
    [refusal] = [each for each in found if each["severity"] == "error"]
    assert (refusal["code"], refusal["line"]) == ("unserved-transport", 8)
    assert "curl_cli" in refusal["help"] and "--signal-url" in refusal["help"]


def test_an_alarms_url_is_refused(tmp_path, on_lab):
    name, env = on_lab
    template = write(tmp_path, "main.yaml", POLICY)
    [refusal] = hotplate_json("plan", name, "-t", template, env=env, status=1)["diagnostics"]
    assert refusal["code"] == "unserved-transport" and "--signal-url" in refusal["help"]


class OtherSwift:
    """The sandbox, with another /info, and a Swift that takes signatures of one length."""

    def __init__(self, sandbox, info, length):
        self._sandbox, self._info, self._length = sandbox, info, length

    def __getattr__(self, name):
        return getattr(self._sandbox, name)

    async def send(self, request):
        if request.path.endswith("/info"):
            return Response(200, self._info) if self._info else Response(403)
        if len(request.params.get("temp_url_sig", "0" * self._length)) != self._length:
            return Response(401)
        if "x-versions-location" in request.headers and self._info == CEPH:
            return Response(412)
        return await self._sandbox.send(request)


CEPH = {"tempurl": {"methods": ["GET", "PUT"]}}
STRICT = {"tempurl": {"allowed_digests": ["sha512"]}, "versioned_writes": {}}


@pytest.mark.parametrize(("info", "length"), [(CEPH, 40), (STRICT, 128), (None, 40), (None, 64)])
def test_a_url_is_signed_as_the_service_wants_it(tmp_path, info, length):
    with Stage(tmp_path) as stage:
        sandbox = stage.transport
        stage.transport = OtherSwift(sandbox, info, length)
        made = stage.start(stage.deploy, bundle_of(WAIT, {"count": 2}), settings=THROUGH_SWIFT)
        stage.waiting("ready")
        url = urlsplit(stage.rows()["handle"].contents.private["signal_url"])
        assert len(parse_qs(url.query)["temp_url_sig"][0]) == length
        path = "/" + "/".join(url.path.split("/")[-2:])
        for number in 1, 2:  # with no versions, the second overwrites the first
            stage.ask("put", "object-store", path, {"data": number})
            until(lambda: len(stage.metadata("handle")) == number)  # noqa: B023
        assert json.loads(made.result()["data"]) == {"1": 1, "2": 2}


def test_a_swift_with_no_temporary_urls_is_refused_in_the_plan(tmp_path):
    with Stage(tmp_path) as stage:
        stage.transport = OtherSwift(stage.transport, {"swift": {}}, 64)
        with pytest.raises(Exception, match="has switched them off"):
            stage.prepare(bundle_of(WAIT), settings=THROUGH_SWIFT)


def test_another_machine_says_at_once_that_it_cannot_listen(tmp_path, on_lab, monkeypatch):
    name, env = on_lab
    template, url = write(tmp_path, "main.yaml", WAIT), free_url()
    with running("up", name, "-t", template, "--signal-url", url, env=env):
        guests.waiting("ready", name)
    monkeypatch.setattr(socket, "gethostname", lambda: "another")
    said = hotplate("up", name, "-t", template, "--yes", env=env, status=1).output
    assert f"cannot listen at {url}" in said


MACHINE = """
    heat_template_version: wallaby
    parameters: {word: {type: string}}
    resources:
      machine: {type: OS::Heat::DeployedServer}
      tell:
        type: OS::Heat::SoftwareDeployment
        properties:
          server: {get_resource: machine}
          input_values: {word: {get_param: word}}
          signal_transport: NO_SIGNAL
    outputs:
      agent: {value: {get_attr: [machine, os_collect_config]}}
"""


def test_an_agent_that_polls_swift_is_told_there_to_poll_directly(tmp_path):
    template = write(tmp_path, "main.yaml", MACHINE)

    def deploy(signals, word):
        inputs = "-t", template, "--sandbox", "--signals", signals, f"-Pword={word}"
        return hotplate_json("up", "demo", *inputs, "--yes")["outputs"]["agent"]

    url = deploy("swift", "earlier")["request"]["metadata_url"]
    direct = deploy("direct", "later")
    with Stage(Path(os.environ["HOTPLATE_HOME"])) as stage:
        path = "/" + "/".join(urlsplit(url).path.split("/")[-2:])
        polled = json.loads(stage.ask("get", "object-store", path))
    assert polled["os-collect-config"] == direct
    assert direct["collectors"] == ["cfn", "local"]
    assert [inputs_of(each)["word"] for each in polled["deployments"]] == ["earlier"]
    assert deploy("swift", "again")["request"]["metadata_url"] == url
    deploy("direct", "last")
    hotplate("down", "demo", "--yes")
    assert hotplate_json("sandbox", "list") == []


def test_a_rollback_takes_the_choice_back_for_good(tmp_path):
    inputs = "-t", write(tmp_path, "main.yaml", MACHINE), "-Pword=one", "--sandbox", "--yes"
    for signals in "swift", "direct":
        hotplate("up", "demo", *inputs, "--signals", signals)
    hotplate("rollback", "demo", "--yes")
    assert hotplate_json("plan", "demo", "--existing")["changes"] == []
