"""hotplate's command line beside OpenTofu's, on the same work. `make opentofu` installs that."""

import os
import shutil
import tempfile
import uuid
from contextlib import ExitStack, closing
from functools import wraps
from pathlib import Path
from statistics import median
from unittest import mock

from benchmarks.speed.client import WORKLOADS
from benchmarks.speed.processes import HOTPLATE, run
from benchmarks.speed.report import Figure, Skipped
from benchmarks.speed.versus import Lab
from hotplate.app import lifecycle
from hotplate.cloud.openstack import open_cloud
from tests.support.meter import Meter
from tests.support.world import World

PREFIX = Path(os.environ.get("OPENTOFU") or Path(tempfile.gettempdir(), "hotplate-opentofu"))
_TOFU = "bin/tofu"
_PROVIDER = "plugins/*/*/openstack"
_MEMBERS = 5000
_MOST_GROUP_RUNS = 3  # OpenTofu takes a quarter of a minute for each
_DRIFT_CALLS = 8  # seven collections, and the name of the public network


class OpenTofu:
    """One working directory. Each step returns what its command used."""

    def __init__(self, folder, workload, nodes, **variables):
        self._folder = folder / uuid.uuid4().hex
        shutil.copytree(WORKLOADS / "opentofu" / workload, self._folder)
        (settings := self._folder / "tofurc").touch()
        self._variables = variables | {
            "TF_CLI_CONFIG_FILE": str(settings),
            "TF_INPUT": "0",
            "TF_VAR_nodes": str(nodes),
        }
        # With a folder of plugins, OpenTofu looks nowhere else.
        plugins = self._folder / "plugins"
        (plugins / "localhost/local").mkdir(parents=True)
        if provider := next(PREFIX.glob(_PROVIDER), None):
            link = plugins / "localhost/local/openstack"
            shutil.copytree(provider, link, copy_function=os.symlink)
        self._run("init", f"-plugin-dir={plugins}")

    def _run(self, *arguments):
        return run(PREFIX / _TOFU, f"-chdir={self._folder}", *arguments, **self._variables)

    def create(self):
        return self._run("apply", "-auto-approve")

    def plan(self):
        return self._run("plan", "-refresh=false")

    def drift(self):
        return self._run("plan", "-refresh-only")

    def outputs(self):
        return self._run("output", "-json")

    def delete(self):
        return self._run("destroy", "-auto-approve")


class Hotplate:
    """One stack in a home of its own, with the same steps."""

    def __init__(self, folder, workload, count, *options, **variables):
        self.name = f"bench-{uuid.uuid4().hex[:8]}"
        self.home = folder / self.name
        self._source = ["-t", WORKLOADS / f"{workload}.yaml", "-P", f"count={count}", *options]
        self._variables = variables | {"HOTPLATE_HOME": str(self.home), "HOTPLATE_DATABASE_URL": ""}

    def _run(self, command, *arguments):
        return run(HOTPLATE, command, self.name, *arguments, **self._variables)

    def create(self):
        return self._run("up", *self._source, "--yes")

    def plan(self):
        return self._run("plan", *self._source)

    def drift(self):
        return self._run("drift")

    def outputs(self):
        return self._run("outputs")

    def delete(self):
        return self._run("down", "--yes")


def _compared(subject, step, pairs, least=0):
    """The figure for one step, which OpenTofu and hotplate of each pair take in turns."""
    samples = []
    for pair in pairs:
        samples.append([getattr(tool, step)() for tool in pair])
        times = (f"{used.wall:.2f} s ({used.cpu:.2f} s of CPU)" for used in samples[-1])
        print(f"{subject} {step}, OpenTofu and hotplate:", *times, flush=True)
    theirs, ours = (median(used.wall for used in tool) for tool in zip(*samples, strict=True))
    measure = f"{subject}, {step}: times faster than OpenTofu"
    return Figure(measure, theirs / ours, least, detail=f"{theirs:.2f} s, {ours:.2f} s")


def _needing(subject, *files):
    """Has a part say that it is skipped, where one of these files is not installed."""

    def decorate(measure):
        @wraps(measure)
        def measure_or_skip(folder, runs):
            if missing := [file for file in files if not any(PREFIX.glob(file))]:
                reason = f"{PREFIX} has no `{missing[0]}`; `make opentofu` installs it"
                return [Skipped(f"{subject}, beside OpenTofu", reason)]
            return measure(folder, runs)

        return measure_or_skip

    return decorate


def _groups(folder, count):
    return OpenTofu(folder, "local", count), Hotplate(folder, "group", count, "--sandbox")


@_needing("`group` of 5,000", _TOFU)
def large_group(folder, runs):
    pairs = [_groups(folder, _MEMBERS) for _ in range(min(runs, _MOST_GROUP_RUNS))]
    yield _compared(f"`group` of {_MEMBERS:,}", "create", pairs, least=6)


@_needing("`group` of 1 and of 1,000", _TOFU)
def small_groups(folder, runs):
    for count in (1, 1000):
        pairs = [_groups(folder, count) for _ in range(min(runs, _MOST_GROUP_RUNS))]
        for step in ("create", "plan", "drift", "outputs", "delete"):
            yield _compared(f"`group` of {count:,}", step, pairs)


@_needing("`cloud`", _TOFU, _PROVIDER)
def cloud(folder, runs):
    """Each tool creates and deletes its objects once, and repeats only the steps that read."""
    lab = Lab(folder).variables
    login = {key: lab[key] for key in ("OS_CLOUD", "OS_CLIENT_CONFIG_FILE")}
    pair = OpenTofu(folder, "cloud", 10, **login), Hotplate(folder, "cloud", 10, **login)
    with ExitStack() as after_a_failure:
        for tool in pair:
            after_a_failure.callback(tool.delete)
        yield _compared("`cloud`", "create", [pair])
        yield _compared("`cloud`", "plan", [pair] * runs)
        yield _compared("`cloud`", "drift", [pair] * runs, least=2)
        yield Figure("`cloud`, drift: calls", _drift_calls(pair[1], login), most=_DRIFT_CALLS)
        yield _compared("`cloud`", "outputs", [pair] * runs)
        yield _compared("`cloud`", "delete", [pair])
        after_a_failure.pop_all()


def _drift_calls(stack, login):
    """Without those of the login."""
    with mock.patch.dict(os.environ, login):
        meter = Meter(open_cloud(None))
    with closing(World(stack.home, meter)) as world:
        lifecycle.drift(world.engine, world.stack(stack.name), meter)
    return len(meter.calls)


MEASURES = {"opentofu-group": large_group, "opentofu-small": small_groups, "opentofu-cloud": cloud}
