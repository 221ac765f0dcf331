"""`up --sandbox --boot`."""

import shutil
import socket

import pytest

from tests.support.command import FOUNDING, hotplate, hotplate_json, up, write
from tests.support.needs import need

SERVER = """
    parameters:
      script: {type: string}
      format: {type: string, default: RAW}
      timeout: {type: number, default: 60}
      waits: {type: boolean, default: true}
    resources:
      handle: {type: OS::Heat::WaitConditionHandle}
      ready:
        type: OS::Heat::WaitCondition
        condition: {get_param: waits}
        properties: {handle: {get_resource: handle}, timeout: {get_param: timeout}}
      server:
        type: OS::Nova::Server
        properties:
          image: cirros
          flavor: m1.tiny
          networks: [{network: private}]
          user_data_format: {get_param: format}
          user_data:
            str_replace:
              params: {NOTIFY: {get_attr: [handle, curl_cli]}}
              template: {get_param: script}
    outputs:
      data: {value: {get_attr: [ready, data, 1]}, condition: {get_param: waits}}
"""
DEPLOYMENTS = """
    parameters:
      release: {type: string, default: one}
    resources:
      server:
        type: OS::Nova::Server
        properties:
          image: cirros
          flavor: m1.tiny
          networks: [{network: private}]
          user_data_format: SOFTWARE_CONFIG
          software_config_transport: POLL_SERVER_HEAT
          user_data: "#!/bin/sh\\necho booted > /etc/state"
      config:
        type: OS::Heat::SoftwareConfig
        properties:
          group: script
          inputs: [{name: release}]
          outputs: [{name: state}]
          config: |
            #!/bin/sh
            [ "$release" != bad ] || { echo "no release $release" >&2; exit 3; }
            printf '%s %s' "$(cat /etc/state)" "$deploy_action" > "$heat_outputs_path.state"
            echo "installed $release"
      install:
        type: OS::Heat::SoftwareDeployment
        properties:
          server: {get_resource: server}
          config: {get_resource: config}
          input_values: {release: {get_param: release}}
          actions: [CREATE, UPDATE, DELETE]
    outputs:
      state: {value: {get_attr: [install, state]}}
      stdout: {value: {get_attr: [install, deploy_stdout]}}
"""


@pytest.fixture(autouse=True)
def _tools():
    need(shutil.which("bwrap") and shutil.which("curl"), "bubblewrap and curl are not installed")


def boot(folder, script, *args, **options):
    template = write(folder, "main.yaml", SERVER)
    return up(template, "--boot", "-P", f"script={script}", *args, **options)


def test_the_founding_case_picks_a_signal_by_its_id():
    outputs = up(FOUNDING / "wait-condition-data/main.yaml", "--boot")["outputs"]
    assert outputs == {"whole": '{"1": "sum-42"}', "by_text": "sum-42", "by_number": "sum-42"}


@pytest.mark.parametrize(
    ("format", "script"),
    [
        ("HEAT_CFNTOOLS", """#!/bin/sh\nNOTIFY -d '{"data": "ran"}'"""),
        ("SOFTWARE_CONFIG", """#!/bin/sh\n(sleep 0.3; NOTIFY -d '{"data": "ran"}') &"""),
        (
            "RAW",
            '#cloud-config\nwrite_files: [{path: /srv/body, content: \'{"data": "ran"}\'}]\n'
            "runcmd:\n- |\n  NOTIFY -d @/srv/body",
        ),
    ],
)
def test_each_format_of_user_data_runs(tmp_path, format, script):
    assert boot(tmp_path, script, "-P", f"format={format}")["outputs"] == {"data": "ran"}


def test_a_script_sees_none_of_this_machine(tmp_path):
    (private := tmp_path / "private").write_text("mine")
    with socket.create_server(("127.0.0.1", 0)) as service:
        checks = {
            "read": f"cat {private}",
            "wrote": "touch /usr/bin/left-behind",
            "called": f"curl -m 1 http://127.0.0.1:{service.getsockname()[1]}/; [ $? != 7 ]",
            "inherited": 'test -n "$HOTPLATE_HOME"',
            "swelled": "python3 -c 'bytearray(400 * 2**20)'",
            "filled": "head -c 400M /dev/zero > /tmp/big; status=$?; rm /tmp/big; exit $status",
            "ran": "touch /etc/own",
        }
        lines = [f"if ({command}); then did=${{did}}{name}; fi" for name, command in checks.items()]
        script = "\n".join(["#!/bin/sh", *lines, 'NOTIFY -d "{\\"data\\": \\"$did\\"}"'])
        env = {"HOTPLATE_LIMIT_BOOT_BYTES": str(300 * 2**20)}
        assert boot(tmp_path, script, env=env)["outputs"] == {"data": "ran"}


def test_a_timeout_quotes_the_console_without_the_secret(tmp_path):
    script = '#!/bin/sh\necho "about to run NOTIFY"\necho "no space left" >&2\nsleep 600'
    env = {"HOTPLATE_LIMIT_BOOT_SECONDS": "3"}
    boot(tmp_path, script, "-P", "waits=false", env=env)
    reason = boot(tmp_path, script, "-P", "timeout=1", status=1)["reason"]
    assert "0 of 1 received\nThe console log of server ends:" in reason
    assert "no space left\n[hotplate] The server was stopped after 3 s" in reason
    assert ".******'" in reason


def test_without_boot_no_script_runs(tmp_path):
    template = write(tmp_path, "main.yaml", SERVER)
    arguments = "-P", "script=#!/bin/sh\nNOTIFY", "-P", "timeout=3"
    assert "The console log of server is empty" in up(template, *arguments, status=1)["reason"]
    events = [each["reason"] for each in hotplate_json("events", "demo")]
    assert any("from server" in each and "`hotplate signal demo ready`" in each for each in events)
    hotplate("up", "demo", "--existing", "-P", "timeout=60", "--boot", "--yes")


def test_without_bubblewrap_nothing_is_made(tmp_path):
    arguments = "-t", FOUNDING / "wait-condition-data/main.yaml", "--boot", "--sandbox", "-y"
    result = hotplate("up", "demo", *arguments, env={"PATH": str(tmp_path)}, status=1)
    assert "--boot needs bubblewrap" in result.stderr
    assert hotplate_json("list") == []


def test_script_deployments_run_after_the_user_data(tmp_path):
    template = write(tmp_path, "main.yaml", DEPLOYMENTS)
    assert up(template, "--boot")["outputs"] == {
        "state": "booted CREATE",
        "stdout": "installed one\n",
    }
    reason = up(template, "--boot", "-P", "release=bad", status=1)["reason"]
    assert "non-zero status code: 3\nIts standard error ends:\nno release bad" in reason
    assert "Signal: deployment" in hotplate("down", "demo", "--boot", "--yes").stderr
