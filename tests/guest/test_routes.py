"""Guests that call `hotplate up` over HTTP."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from keystoneclient.contrib.ec2.utils import Ec2Signer

from tests.support import guests
from tests.support.command import hotplate, hotplate_json, until, write
from tests.support.guests import call, curl_parts, running, value, waiting

WAIT = """
    parameters:
      count: {type: number, default: 1}
    resources:
      handle: {type: OS::Heat::WaitConditionHandle}
      curl: {type: OS::Heat::Value, properties: {value: {get_attr: [handle, curl_cli]}}}
      ready:
        type: OS::Heat::WaitCondition
        properties: {handle: {get_resource: handle}, count: {get_param: count}, timeout: 120}
    outputs:
      data: {value: {get_attr: [ready, data]}}
"""
NEIGHBOURS = """
    resources:
      handle: {type: OS::Heat::WaitConditionHandle}
      other: {type: OS::Heat::WaitConditionHandle}
      cfn: {type: AWS::CloudFormation::WaitConditionHandle}
      cfn_other: {type: AWS::CloudFormation::WaitConditionHandle}
      server: {type: OS::Heat::DeployedServer, metadata: {role: web}}
      server_other: {type: OS::Heat::DeployedServer}
      given:
        type: OS::Heat::Value
        properties:
          value:
            handle: {get_attr: [handle, curl_cli]}
            other: {get_attr: [other, curl_cli]}
            cfn: {get_resource: cfn}
            cfn_other: {get_resource: cfn_other}
            server: {get_attr: [server, os_collect_config, cfn]}
      ready:
        type: AWS::CloudFormation::WaitCondition
        properties: {Handle: {get_resource: cfn}, Timeout: 120}
    outputs:
      data: {value: {get_attr: [ready, Data]}}
"""
CFN_SIGNAL = {"Status": "SUCCESS", "Reason": "up", "UniqueId": "web", "Data": "fine"}


def up(folder, text, *args):
    return running("up", "demo", "-t", write(folder, "main.yaml", text), "--sandbox", *args)


def reasons():
    return [event["reason"] for event in hotplate_json("events", "demo")]


def test_200_signals_at_once_all_count(tmp_path):
    with up(tmp_path, WAIT, "-P", "count=200") as command, ThreadPoolExecutor(200) as threads:
        url, headers = curl_parts(value("curl"))
        host, port, path = urlsplit(url).hostname, urlsplit(url).port, urlsplit(url).path
        connections = [socket.create_connection((host, port), 60) for _ in range(200)]

        def send(number):
            body = json.dumps({"data": number})
            lines = [f"POST {path} HTTP/1.1", "Host: x", f"Content-Length: {len(body)}"]
            lines += [f"X-Auth-Token: {headers['X-Auth-Token']}", "", body]
            with connections[number] as connection:
                connection.sendall("\r\n".join(lines).encode())
                return connection.recv(12)

        assert set(threads.map(send, range(200))) == {b"HTTP/1.1 200"}
        data = json.loads(command.finish()["outputs"]["data"])
    assert sorted(data.values()) == list(range(200))


def test_an_acknowledged_signal_survives_kill_and_its_url_stays(tmp_path):
    with up(tmp_path, WAIT, "-P", "count=2") as command:
        url, headers = curl_parts(value("curl"))
        waiting("ready")
        reply = call("POST", url, {"id": "before", "data": 1}, headers=headers)
        command.process.kill()
        assert reply.status_code == 200
    with running("up", "demo", "--existing") as command:
        until(lambda: "Waiting for 2 signals" in command.stderr)
        assert call("POST", url, {"id": "after", "data": 2}, headers=headers).status_code == 200
        assert command.finish()["outputs"] == {"data": '{"before": 1, "after": 2}'}


def signed(settings, verb, url, **params):
    """With Keystone's signer, which os-collect-config uses."""
    params |= {"AWSAccessKeyId": settings["access_key_id"], "SignatureVersion": "2"}
    parts = urlsplit(url)
    path = parts.path.replace("%3A", ":")
    request = {"params": params, "verb": verb, "host": parts.netloc, "path": path}
    params["Signature"] = Ec2Signer(settings["secret_access_key"]).generate(request)
    return call(verb, url, CFN_SIGNAL if verb == "PUT" else None, params=params)


def test_a_secret_opens_one_resource_and_nothing_else(tmp_path):
    with up(tmp_path, NEIGHBOURS) as command:
        given = value("given")
        (url, headers), (other_url, _) = curl_parts(given["handle"]), curl_parts(given["other"])
        (cfn_url, _, query), server = given["cfn"].partition("?"), given["server"]
        cfn_other = given["cfn_other"].partition("?")[0]
        root, describe = server["metadata_url"], {"Action": "DescribeStackResource"}

        def metadata_of(name):
            return signed(server, "GET", root, StackName="demo", LogicalResourceId=name, **describe)

        asked = {"StackName": "demo", "LogicalResourceId": "server", **describe}
        refused = [
            call("POST", url),
            call("POST", url, headers={"X-Auth-Token": headers["X-Auth-Token"][:-1] + "x"}),
            call("POST", other_url, headers=headers),
            call("PUT", cfn_url, CFN_SIGNAL, headers=headers),
            call("GET", root, params=asked, headers=headers),
            call("PUT", f"{cfn_other}?{query}", CFN_SIGNAL),
            call("POST", given["cfn"], CFN_SIGNAL),
            signed(server, "PUT", cfn_url),
            metadata_of("server_other"),
            metadata_of("handle"),
        ]
        assert [reply.status_code for reply in refused] == [403] * len(refused)
        assert '"role": "web"' in metadata_of("server").text
        assert call("PUT", given["cfn"], CFN_SIGNAL).status_code == 200
        assert command.finish()["outputs"] == {"data": '{"web": "fine"}'}
    assert [guests.metadata(name) for name in ("handle", "other", "cfn_other")] == [{}, {}, {}]
    assert "Call refused: it names another resource" in reasons()
    told = command.stderr + json.dumps(reasons())
    assert headers["X-Auth-Token"] not in told and query.rpartition("=")[2] not in told


def test_malformed_calls_are_refused_and_become_events(tmp_path):
    bodies = {
        b'{"status": SUCCESS}': "is not JSON",
        b'{"data": NaN}': "NaN is not a JSON number",
        b"\xff": "is not JSON",
        b"[" * 100_000: "nested too deeply",
        b'{"data": ' + b"[" * 600 + b"]" * 600 + b"}": "nested too deeply",
        b'["SUCCESS"]': "a signal is a JSON object",
        b'{"Status": "SUCCESS"}': "no key 'Status'",
        b'{"status": "OK"}': "status must be SUCCESS or FAILURE",
    }
    with up(tmp_path, WAIT) as command:
        url, headers = curl_parts(value("curl"))
        until(lambda: waiting("ready").called is False)
        assert hotplate_json("show", "demo")["waiting"][0]["called"] is False
        for body, complaint in bodies.items():
            reply = call("POST", url, body, headers=headers)
            assert (reply.status_code, complaint in reply.text) == (400, True), reply.text
        assert call("POST", url, b" " * 2**23 + b"{}", headers=headers).status_code == 413
        crowded = b'{"data": [' + b"{}," * 2**18 + b"{}]}"
        assert call("POST", url, crowded, headers=headers).status_code == 413
        until(lambda: waiting("ready").called)
        [shown] = hotplate_json("show", "demo")["waiting"]
        assert (shown["address"], shown["for"], shown["url"]) == ("ready", "a signal", url)
        assert shown["called"] is True
        odd = b'{"reason": "\\u0000\\ud800", "data": 123456789012345678901234567890}'
        assert call("POST", url, odd, headers=headers).status_code == 200
        assert command.finish()["outputs"] == {"data": '{"1": 123456789012345678901234567890}'}
    for complaint in bodies.values():
        assert any(complaint in reason for reason in reasons())


def test_a_signal_by_hand_is_kept_while_no_process_is_at_work(tmp_path):
    with up(tmp_path, WAIT, "-P", "count=3"):
        waiting("ready")
    assert "--existing" in hotplate("signal", "demo", "ready", "--data", '{"data": "x"}').stderr
    with running("up", "demo", "--existing") as command:
        until(lambda: "`hotplate signal demo ready`" in command.stderr)
        hotplate("signal", "demo", "ready")
        assert json.loads(command.finish()["outputs"]["data"]) == {"1": "x", "2": None, "3": None}
    assert "waits for no signal" in hotplate("signal", "demo", "curl", status=1).stderr
    assert "Did you mean ready?" in hotplate("signal", "demo", "redy", status=1).stderr
    assert "not JSON" in hotplate("signal", "demo", "handle", "--data", "{", status=2).stderr
    hotplate("signal", "demo", "handle", "--data", '{"id": 1, "data": "late"}')
    assert json.loads(hotplate_json("outputs", "demo")["data"])["1"] == "late"


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("127.0.0.1:8999", "must be http or https"),
        ("http://127.0.0.1:port", "is not a URL"),
        ("http://127.0.0.1:8999/'; id", "must be http or https"),
        ("https://127.0.0.1:8999", "--signal-listen"),
    ],
)
def test_an_unusable_signal_url_is_a_wrong_call(tmp_path, url, complaint):
    template = write(tmp_path, "main.yaml", WAIT)
    result = hotplate("up", "demo", "-t", template, "--sandbox", "--signal-url", url, status=2)
    assert complaint in result.stderr


def test_a_port_in_use_is_refused_before_anything_is_made(tmp_path):
    template = write(tmp_path, "main.yaml", WAIT)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        url = f"http://127.0.0.1:{taken.getsockname()[1]}"
        result = hotplate(
            "up", "demo", "-t", template, "--sandbox", "-y", "--signal-url", url, status=1
        )
    assert "already in use" in result.stderr
    assert hotplate_json("list") == []
