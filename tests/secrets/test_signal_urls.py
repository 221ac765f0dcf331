"""Secrets are not served to guests over plain HTTP, unless the user says so."""

import socket

import pytest

from tests.support.command import hotplate, hotplate_json, write

# Only written into the stack: the listener is on loopback, and no guest runs.
PLAIN = "http://192.0.2.1:8000"
TEMPLATE = """
parameters:
  password: {type: string, hidden: HIDDEN, default: hunter2}
resources:
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{network: private}]
      user_data_format: SOFTWARE_CONFIG
  install:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: server}
      signal_transport: NO_SIGNAL
      input_values: {password: {get_param: password}}
"""


@pytest.fixture
def deploy(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        listen = f"127.0.0.1:{probe.getsockname()[1]}"

    def run(url, *args, hidden="true", status=0):
        main = write(tmp_path, "main.yaml", TEMPLATE.replace("HIDDEN", hidden))
        where = ["--signal-url", url, "--signal-listen", listen]
        return hotplate("up", "demo", "-t", main, "--sandbox", "-y", *where, *args, status=status)

    return run


def test_plain_http_is_refused(deploy):
    refusal = deploy(PLAIN, status=1).stderr
    assert "insecure-signal-url" in refusal and "--signal-insecure" in refusal
    assert hotplate_json("sandbox", "list") == []


def test_the_choice_is_remembered_for_that_url(deploy):
    deploy(PLAIN, "--signal-insecure")
    assert "UPDATE_COMPLETE" in deploy(PLAIN, "-Ppassword=another").stdout
    assert "insecure-signal-url" in deploy("http://192.0.2.2:8000", status=1).stderr


@pytest.mark.parametrize("url", ["http://127.0.0.1:8000", "https://192.0.2.1"])
def test_loopback_and_https_need_no_option(deploy, url):
    assert "CREATE_COMPLETE" in deploy(url).stdout


def test_a_stack_that_serves_no_secret_needs_no_option(deploy):
    assert "CREATE_COMPLETE" in deploy(PLAIN, hidden="false").stdout
