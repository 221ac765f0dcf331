"""What takes a process of its own: terminals, signals, pipes, start-up and completion."""

import os
import pty
import re
import signal
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path

import pytest

from hotplate.cli import COMMANDS
from tests.support.command import EXAMPLE, hotplate, hotplate_json, spawn, until, up, write

HELD = "resource_registry: {resources: {gate: {hooks: pre-create}}}"
GATED = """
    resources:
      network: {type: OS::Neutron::Net}
      gate: {type: OS::Heat::RandomString, depends_on: network}
"""


@pytest.fixture
def held(tmp_path):
    """An `up` that waits at a hook, after it has made a network."""
    inputs = [
        "-t",
        write(tmp_path, "main.yaml", GATED),
        "-e",
        write(tmp_path, "e.yaml", HELD, None),
    ]
    with spawn("up", "demo", *inputs, "--sandbox", "--yes") as process:
        try:
            assert any("paused until Hook" in line for line in process.stderr)
            yield process
        finally:
            process.kill()


def on_a_terminal(*args, typed):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": "", "LINES": ""}
    with spawn(*args, env=env, **streams) as process, os.fdopen(ours, "r+b", buffering=0) as screen:
        os.close(theirs)
        screen.write(typed.encode())
        output = b""
        with suppress(OSError):  # how Linux says that the other end is closed
            while chunk := screen.read(65536):
                output += chunk
    return process.returncode, output.decode()


def test_on_a_terminal_it_asks_and_a_no_changes_nothing():
    status, output = on_a_terminal("up", "demo", "-t", EXAMPLE, "--sandbox", typed="n\n")
    assert status == 1 and "Create stack demo? [y/N]" in output and "\x1b[32m" in output
    assert hotplate_json("list") == []


def test_the_live_tree_of_a_large_group_fits_the_terminal(tmp_path):
    text = """
        resources:
          "[red]crowd":
            type: OS::Heat::ResourceGroup
            properties: {count: 2000, resource_def: {type: OS::Heat::None}}
    """
    template = write(tmp_path, "main.yaml", text)
    status, output = on_a_terminal("up", "demo", "-t", template, "--sandbox", typed="y\n")
    last_frame = re.sub(r"\x1b\[[\d?;]*[a-zA-Z]", "", output.rpartition("\x1b[2K")[2])
    assert status == 0 and last_frame.count("\n") < 24
    assert re.search(r"\[red\]crowd +CREATE_COMPLETE +[\d.]+s +2,000/2,000", last_frame)


def test_show_lists_what_is_awaited_and_a_second_command_is_refused(held):
    shown = hotplate_json("show", "demo")
    [wait] = shown["waiting"]
    assert wait["address"] == "gate" and "pre-create" in wait["for"] and not shown["interrupted"]
    assert f"gate waits for {wait['for']}, since {wait['since']}" in hotplate("show", "demo").stdout
    assert f"process {held.pid}" in hotplate("down", "demo", "--yes", status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_cleanly(held, number):
    held.send_signal(number)
    output, errors = held.communicate()
    assert held.returncode == 1 and output.startswith("demo: CREATE_FAILED")
    assert "was cancelled" in errors and "Traceback" not in errors
    hotplate("down", "demo", "--yes")
    assert hotplate_json("sandbox", "list") == []


def test_a_second_interrupt_does_not_wait_for_the_call_in_flight(tmp_path):
    template = write(tmp_path, "main.yaml", GATED)
    slow = {"HOTPLATE_SANDBOX_LATENCY": "10"}
    with spawn("up", "demo", "-t", template, "--sandbox", "--yes", env=slow) as process:
        until(lambda: hotplate_json("sandbox", "list"))  # made, and not yet answered
        process.send_signal(signal.SIGINT)
        next(line for line in process.stderr if "Ctrl-C again" in line)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert up(template)["status"] == "CREATE_COMPLETE"
    assert len(hotplate_json("sandbox", "list")) == 1


@pytest.mark.parametrize("alive", [True, False])
@pytest.mark.parametrize("options", [[], ["--rollback"]])
def test_cancel_ends_the_operation_of_a_living_or_a_dead_process(held, alive, options):
    if not alive:
        held.kill()
        held.wait()
        assert "No process is at work" in hotplate("show", "demo").stderr
    report = hotplate_json("cancel", "demo", *options)
    assert report["status"] == ("ROLLBACK_COMPLETE" if options else "CREATE_FAILED")
    assert "waiting" not in report and held.wait() != 0
    assert len(hotplate_json("sandbox", "list")) == (0 if options else 1)
    assert "nothing to cancel" in hotplate("cancel", "demo", status=1).stderr


def test_an_operation_outlives_its_reader():
    reader, writer = os.pipe()
    os.close(reader)
    with spawn("up", "demo", "-t", EXAMPLE, "--sandbox", "--yes", stdout=writer, stderr=writer):
        pass
    assert hotplate_json("show", "demo")["status"] == "CREATE_COMPLETE"
    with spawn("events", "demo", stdout=writer) as process:
        assert process.stderr.read() == ""
    os.close(writer)


@pytest.mark.parametrize("arguments", [["--help"], ["check", EXAMPLE]])
def test_nothing_slow_is_imported_for(arguments):
    process = spawn(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"\| +(\w+)$", process.communicate()[1], re.MULTILINE))
    assert process.returncode == 0 and "click" in imported
    assert not imported & {"rich", "asyncio", "sqlalchemy", "openstack", "keystoneauth1"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    assert hotplate(command, "--help").stdout.startswith(f"Usage: hotplate {command}")


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("hotplate sca", ["scale"]),
        ("hotplate show ", ["demo"]),
        ("hotplate types OS::Nova::ServerG", ["ServerGroup"]),
        ("hotplate up demo --replace web/1/s", ["web/1/server", "web/1/setup"]),
    ],
)
def test_bash_completes(line, offered):
    up(EXAMPLE)
    script = hotplate("completion", "bash").stdout
    script += 'COMP_LINE=$1 COMP_POINT=${#1}; _hotplate "$0"; echo "${COMPREPLY[@]}"'
    program = Path(sys.executable).with_name("hotplate")
    output = subprocess.check_output(["bash", "-c", script, program, line], text=True)
    assert sorted(output.split()) == offered
