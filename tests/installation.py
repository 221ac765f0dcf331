"""Installs hotplate outside the checkout, and deploys with that copy.

It fetches packages and takes a while, so only `make test-install` runs it.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import EXAMPLE, ROOT
from tests.support.public_templates import PUBLIC_TEMPLATES

UV = Path(sys.executable).with_name("uv")


def run(*command, folder):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.check_output(command, cwd=folder, env=env, text=True)


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """A function that runs the installed command, with no extras and no development tools."""
    folder = tmp_path_factory.mktemp(request.param)
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        run(UV, "build", "--wheel", "--out-dir", folder, ROOT, folder=folder)
        [source] = folder.glob("*.whl")
    run(UV, "venv", "--python", sys.executable, "venv", folder=folder)
    run(UV, "pip", "install", "--python", "venv", source, folder=folder)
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
