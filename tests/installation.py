"""Installs hotplate outside the checkout, and deploys with that copy.

It fetches packages and takes a while, so only `make test-install` runs it.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.support.command import EXAMPLE, ROOT
from tests.support.public_templates import PUBLIC_TEMPLATES

UV = Path(sys.executable).with_name("uv")


def run(*command, folder):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.check_output(command, cwd=folder, env=env, text=True)


def install(source, folder):
    run(UV, "venv", "--python", sys.executable, "venv", folder=folder)
    run(UV, "pip", "install", "--python", "venv", source, folder=folder)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(UV, "build", "--wheel", "--out-dir", folder, ROOT, folder=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, wheel, tmp_path_factory):
    """A function that runs the installed command, with no extras and no development tools."""
    folder = tmp_path_factory.mktemp(request.param)
    install(wheel if request.param == "wheel" else f"git+{ROOT.as_uri()}", folder)
    return lambda *args, program="hotplate": run(
        folder / "venv/bin" / program, *args, folder=folder
    )


def deploy_and_delete(installed, template, parameters=()):
    command = ["up", "demo", "-t", template, *parameters, "--sandbox", "--yes", "--format", "json"]
    assert all(json.loads(installed(*command))["outputs"].values())
    assert "_meta" in json.loads(installed("--list", program="hotplate-inventory"))
    installed("down", "demo", "--yes")
    assert json.loads(installed("sandbox", "list", "--format", "json")) == []


def test_the_example_deploys(installed):
    assert "no-driver" in installed("explain", "no-driver")  # its pages are files of the package
    deploy_and_delete(installed, EXAMPLE)


@pytest.mark.parametrize("template", PUBLIC_TEMPLATES)
def test_a_public_template_deploys(installed, template, corpus):
    parameters = [f"-P{each.format(key='key')}" for each in PUBLIC_TEMPLATES[template]]
    deploy_and_delete(installed, corpus / "heat-templates/hot" / template, parameters)


def serves(start):
    with start("serve", "--sandbox", "--port", "0") as server:
        try:
            said = server.stderr.readline()
            if url := re.search(r"http://[\d.:]+", said):
                return urlopen(f"{url[0]}/healthz").status == 200
            return said + server.stderr.read()
        finally:
            server.terminate()


def edits(start):
    request = json.dumps(
        {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}
    )
    reply, said = start("lsp").communicate(f"Content-Length: {len(request)}\r\n\r\n{request}")
    return "completionProvider" in reply or said


def runs_playbooks(start):
    case = ROOT / "tests/data/cases/founding/scale-out"
    start("up", "demo", "-t", case / "main.yaml", "--sandbox", "--yes").communicate()
    playbook = ["--playbook", case / "scaleup.yml", "--yes", "--", "--list-hosts"]
    said = "".join(start("scale", "demo", "nodes", "3", *playbook).communicate())
    return "hosts (1)" in said or said


def reaches_for_postgresql(start):
    """With the driver, it gets as far as a socket that is not there."""
    url = f"postgresql:///state?host={os.environ['HOTPLATE_HOME']}"
    said = start("list", HOTPLATE_DATABASE_URL=url).communicate()[1]
    return "cannot use the database" in said or said


@pytest.mark.parametrize(
    ("extra", "works"),
    [
        ("server", serves),
        ("editor", edits),
        ("ansible", runs_playbooks),
        ("postgresql", reaches_for_postgresql),
    ],
)
def test_a_missing_extra_gives_the_command_that_installs_it(wheel, tmp_path, extra, works):
    """`works` gives True, or else what hotplate said."""

    def start(*args, **variables):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        env = {"HOTPLATE_HOME": os.environ["HOTPLATE_HOME"], "PATH": "/nowhere", "LANG": "C.UTF-8"}
        return subprocess.Popen(
            [tmp_path / "venv/bin/hotplate", *args], env=env | variables, text=True, **pipes
        )

    install(wheel, tmp_path)
    advice = re.search(rf"Install it with: uv (.*\[{extra}\].*)", works(start))
    run(UV, *shlex.split(advice[1]), folder=tmp_path)
    assert works(start) is True
