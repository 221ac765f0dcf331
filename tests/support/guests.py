"""Plays the part of a server, against an operation that runs beside the test."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from hotplate.address import Address
from hotplate.app.workspace import Workspace
from hotplate.engine.runtime.cancellation import Stop
from hotplate.guest.metadata import metadata_of
from hotplate.guest.signals import signal
from tests.support.command import spawn, until
from tests.support.world import World

_PATIENCE = 300  # seconds, for a lab that shares its cores


def on_loopback(url):
    assert urlsplit(url).hostname == "127.0.0.1", url
    return url


def call(method, url, body=None, **options):
    content = body if isinstance(body, bytes | None) else json.dumps(body)
    return httpx.request(
        method, on_loopback(url), content=content, trust_env=False, timeout=60, **options
    )


def curl_parts(curl_cli):
    """The URL and the headers in a handle's command."""
    words = shlex.split(curl_cli)
    given = (words[index + 1] for index, word in enumerate(words) if word == "-H")
    return words[-1], dict(header.split(": ") for header in given)


def row(address, name="demo"):
    """The current row at an address, if there is one yet."""
    with Workspace.from_environment() as workspace:
        stack = workspace.store.find(name)
        rows = workspace.store.rows(stack.id) if stack else []
        return next((each for each in rows if each.current and str(each.address) == address), None)


def value(address, name="demo"):
    """What an `OS::Heat::Value` holds, which can be read before the stack has outputs."""
    made = until(lambda: (found := row(address, name)) and found.physical_id and found, _PATIENCE)
    return made.contents.properties["value"]


def metadata(address, name="demo"):
    with Workspace.from_environment() as workspace:
        return metadata_of(workspace.store, workspace.engine.stack(name), row(address, name))


def waiting(address, name="demo"):
    return until(lambda: (found := row(address, name)) and found.waiting, _PATIENCE)


class Running:
    def __init__(self, process, log):
        self.process, self._log = process, log

    @property
    def stderr(self):
        return self._log.read_text()

    def finish(self, status=0):
        """Its JSON."""
        stdout = self.process.communicate(timeout=_PATIENCE)[0]
        assert self.process.returncode == status, self.stderr
        return json.loads(stdout)


@contextmanager
def running(*args, env=None):
    """A command with `--yes --format json`, killed if it outlives the block."""
    home = Path(os.environ["HOTPLATE_HOME"])
    home.mkdir(parents=True, exist_ok=True)
    with (
        (log := home / "stderr").open("w") as stderr,
        spawn(*args, "--yes", "--format", "json", env=env, stderr=stderr) as process,
    ):
        try:
            yield Running(process, log)
        finally:
            process.kill()


def collect(folder, settings, collector):
    """The deployments that the real agent fetches with a server's `os_collect_config`.

    It gets that one collector: among its defaults is one that calls a metadata address.
    """
    own = settings[collector]
    on_loopback(own["metadata_url"])
    lines = ["[DEFAULT]", f"collectors = {collector}", f"[{collector}]"]
    lines += (f"{key} = {text}" for key, text in own.items())
    (config := folder / "os-collect-config.conf").write_text("\n".join(lines))
    agent = Path(sys.executable).with_name("os-collect-config")
    done = subprocess.run(
        [agent, "--config-file", config, "--print", collector],
        env={"HOME": str(folder)},
        capture_output=True,
        check=True,
        timeout=120,
    )
    return json.loads(done.stdout)[collector]["deployments"]


def inputs_of(config):
    return {each["name"]: each["value"] for each in config["inputs"]}


def report(config, **outputs):
    """Signal a deployment's result as heat-config-notify does."""
    inputs = inputs_of(config)
    body = {"deploy_stdout": "", "deploy_stderr": "", "deploy_status_code": 0, **outputs}
    return call(inputs["deploy_signal_verb"], inputs["deploy_signal_id"], body)


class Stage(World):
    """A world whose operations can run beside the test, which signals them."""

    def __enter__(self):
        self._threads = ThreadPoolExecutor()
        return self

    def __exit__(self, *_):
        self.engine.stop(Stop.CANCELLED)
        self._threads.shutdown()
        self.close()

    def start(self, operation, *args, **options):
        return self._threads.submit(operation, *args, **options)

    def waiting(self, address):
        def found():
            stack = self.store.find("demo")
            rows = self.store.rows_at(stack.id, Address.parse(address)) if stack else []
            return next((each for each in rows if each.waiting), None)

        return until(found)

    def post(self, address, details=None):
        """The signal is stored, and nobody is told to act on it."""
        rows = self.store.rows_at(self.stack().id, Address.parse(address))
        target = max(rows, key=lambda each: (bool(each.waiting), each.current))
        signal(self.engine, self.stack(), target, details)

    def signal(self, address, details=None):
        stack = self.stack()
        self.post(address, details)
        self.engine.deliver(stack.id, self.transport)

    def metadata(self, address):
        return metadata_of(self.store, self.stack(), self.rows()[address])

    def reasons(self, address):
        return [each.reason for each in self.events() if str(each.address) == address]
