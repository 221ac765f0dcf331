"""Runs the `hotplate` command, in this process or as a process of its own."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from click.testing import CliRunner

from hotplate import cli

ROOT = Path(__file__).parents[2]
FOUNDING = ROOT / "tests/data/cases/founding"
EXAMPLE = ROOT / "examples/web-cluster/main.yaml"


def hotplate(*args, status=0, env=None):
    """The result has `stdout` and `stderr`. With `status=None`, any exit status passes."""
    # A fault in hotplate must not pass for a refusal.
    result = CliRunner().invoke(cli.hotplate, list(map(str, args)), env=env, catch_exceptions=False)
    assert "This is a fault in hotplate" not in result.output, result.output
    assert status in (None, result.exit_code), result.output
    return result


def hotplate_json(*args, **options):
    return json.loads(hotplate(*args, "--format", "json", **options).stdout)


def spawn(*args, env=None, **options):
    """A `Popen` whose streams are pipes of text, unless `options` say otherwise."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [sys.executable, "-m", "hotplate", *map(str, args)]
    return subprocess.Popen(command, env=os.environ | (env or {}), text=True, **pipes | options)


def until(probe, seconds=60):
    """The first result of `probe` that is true."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return result


def write(folder, name, text, version="wallaby"):
    """A file whose text is dedented. It is a template unless `version` is None."""
    head = f"heat_template_version: {version}\n" if version else ""
    (folder / name).write_text(head + textwrap.dedent(text).lstrip("\n"))
    return folder / name


def up(template, *args, name="demo", **options):
    """`up --yes` on the sandbox. Gives its JSON."""
    return hotplate_json("up", name, "-t", template, "--sandbox", "--yes", *args, **options)


def ids(name="demo"):
    return {each["address"]: each["id"] for each in hotplate_json("resources", name)}
