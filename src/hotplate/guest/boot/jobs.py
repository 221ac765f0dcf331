"""The scripts in a server's user data and in a deployment's config."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

import yaml

from hotplate.drivers.heat import mime
from hotplate.drivers.nova.user_data import RUNNER_NAME
from hotplate.guest.boot.inside import OUTPUTS
from hotplate.guest.boot.machine import Job
from hotplate.language.values import Properties, Value


def boot_jobs(user_data: str) -> Iterator[Job | str]:
    """What cloud-init would run. Text says what is left out."""
    parts = list(mime.parts_of(user_data)) or [mime.Part(user_data)]
    files = {
        f"/var/lib/heat-cfntools/{PurePosixPath(part.filename).name}": part.text
        for part in parts
        if part.subtype == "x-cfninitdata"
    }
    for part in parts:
        if part.filename == RUNNER_NAME:
            continue  # it holds the output back until the end, so cfn-userdata is run directly
        if part.text.startswith("#!"):
            yield Job(part.text, files)
        elif part.text.startswith("#cloud-config"):
            yield from _cloud_config_jobs(part.text)


def _cloud_config_jobs(text: str) -> Iterator[Job | str]:
    try:
        config = dict(yaml.safe_load(text) or {})
        plain = (each for each in config.pop("write_files", ()) if "encoding" not in each)
        files = {str(each["path"]): str(each.get("content", "")) for each in plain}
        commands = [*config.pop("bootcmd", ()), *config.pop("runcmd", ())]
        lines = [each if isinstance(each, str) else shlex.join(map(str, each)) for each in commands]
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        yield "The cloud-config is malformed"
        return
    if config:
        yield f"Not rehearsed from the cloud-config: {', '.join(map(str, config))}"
    if files or lines:
        yield Job("\n".join(["#!/bin/sh", *lines, ""]), files)


def deployment_job(config: Properties, action: str) -> Job | None:
    """The job that an image's `script` hook would run. None if the config is for another tool."""
    tool, script = config["group"], config["config"]
    if tool == "component" and isinstance(script, dict):
        chosen = next(each for each in script["configs"] if action in each["actions"])
        tool, script = chosen["tool"], chosen["config"] or ""
    if tool != "script" or not isinstance(script, str):
        return None
    environment = {each["name"]: _as_text(each["value"]) for each in config["inputs"]}
    outputs = [each["name"] for each in config["outputs"]]
    return Job(script, {}, environment | {"heat_outputs_path": OUTPUTS}, outputs, merged=False)


def _as_text(value: Value) -> str:
    return (
        json.dumps(value) if isinstance(value, dict | list) else str("" if value is None else value)
    )
