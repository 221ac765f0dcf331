"""The five workloads through Heat and through `hotplate serve`, on the lab."""

import os
import re
import shlex
import subprocess
import sys
import uuid
from contextlib import contextmanager
from functools import partial
from operator import itemgetter
from pathlib import Path
from statistics import mean, median
from urllib.parse import urlsplit

import openstack.config
import psycopg
import yaml

from benchmarks.speed import bare
from benchmarks.speed.client import WORKLOADS, Client
from benchmarks.speed.processes import HOTPLATE, run, serving, stolen_seconds, usage_of
from benchmarks.speed.report import Figure

TOOLS = Path(__file__).resolve().parents[2] / "tools"
TIMES_FASTER = {"single": 5, "chain": 50, "group": 500, "nested": 200}
# The lab's own CPU bounds `cloud`, so that is held against a bare script, and not against Heat.
NAMES = (*TIMES_FASTER, "cloud")
SLOW_ON_HEAT = ("chain", "group", "nested")
NOISY = ("single", "cloud")
HEAT, BARE, STORES = "Heat", "bare script", ("SQLite", "PostgreSQL")


def _tool(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


class Engine:
    """An orchestration API and the process groups behind it, warmed up by one small stack."""

    def __init__(self, url, groups, session):
        self._url, self._groups, self._session = url, groups, session
        self.run("single")

    def run(self, workload):
        client = Client(self._url, self._session.get_project_id(), self._session.get_token())
        before = usage_of(self._groups)
        times = client.lifecycle(workload)
        after = usage_of(self._groups)
        used = {"cpu": after.cpu - before.cpu, "memory": after.memory}
        return times | {"total": sum(times.values())} | used


def in_turns(workload, engines, runs, session):
    """Each engine's figures. They take turns, so that a slow spell of the machine hits all."""
    turns = {name: partial(engine.run, workload) for name, engine in engines.items()}
    if workload == "cloud" and engines.keys() - {HEAT}:  # only hotplate is held against it
        turns[BARE] = partial(bare.seconds, session)
    samples = {name: [] for name in turns}
    for number in range(2 * runs - 1 if workload in NOISY else runs):
        for name, turn in turns.items():
            if name != HEAT or number == 0 or workload not in SLOW_ON_HEAT:
                before = stolen_seconds()
                samples[name].append(turn() | {"stolen": stolen_seconds() - before})
                rounded = {key: f"{value:.3g}" for key, value in samples[name][-1].items()}
                print(workload, name, *map("=".join, rounded.items()), flush=True)
    return {name: _summary(each) for name, each in samples.items()}


def _summary(samples):
    # CPU is counted in ticks of 10 ms, too coarse for a median. Memory is what is held at the end.
    summaries = {"cpu": mean, "memory": itemgetter(-1)}
    return {key: summaries.get(key, median)([each[key] for each in samples]) for key in samples[0]}


class Lab:
    def __init__(self, folder):
        exports = _tool(sys.executable, TOOLS / "lab/lab", "env").splitlines()
        self.variables = dict(shlex.split(line)[1].split("=", 1) for line in exports)
        self._folder, clouds = folder, self.variables["OS_CLIENT_CONFIG_FILE"]
        config = openstack.config.OpenStackConfig(config_files=[clouds])
        self.session = config.get_one("demo").get_session()

    def heat(self):
        status = _tool(sys.executable, TOOLS / "lab/lab", "status")
        groups = {int(pid) for pid in re.findall(r"^heat(?:-engine)? +pid (\d+)", status, re.M)}
        return Engine(self.variables["LAB_HEAT_URL"], groups, self.session)

    @contextmanager
    def hotplate(self, store):
        home = self._folder / uuid.uuid4().hex
        home.mkdir()
        account = {"username": "heat", "password": "secret", "project_name": "service"}
        account |= {"user_domain_id": "default", "project_domain_id": "default"}
        cloud = {"auth": {"auth_url": self.variables["LAB_AUTH_URL"], **account}}
        (home / "clouds.yaml").write_text(yaml.safe_dump({"clouds": {"service": cloud}}))
        (home / "key").write_bytes(os.urandom(32))
        variables = {"OS_CLIENT_CONFIG_FILE": home / "clouds.yaml", "HOTPLATE_HOME": home}
        variables["HOTPLATE_KEY_FILE"] = home / "key"
        with fresh_database(store) as variables["HOTPLATE_DATABASE_URL"]:
            as_text = {name: str(value) for name, value in variables.items()}
            with serving("--os-cloud", "service", **as_text) as (url, group):
                yield Engine(url, {group}, self.session)

    def command_line(self):
        path, home = self.variables["PATH"].partition(":")[0], str(self._folder / "command-line")
        login = {key: self.variables[key] for key in ("OS_CLOUD", "OS_CLIENT_CONFIG_FILE")}
        login["OS_ORCHESTRATION_ENDPOINT_OVERRIDE"] = (
            f"{self.variables['LAB_HEAT_URL']}/v1/{self.session.get_project_id()}"
        )
        theirs = median(run(f"{path}/openstack", "stack", "list", **login).wall for _ in range(5))
        up = ["-t", WORKLOADS / "single.yaml", "--sandbox", "--yes"]
        commands = {
            "`up` of `single`": [["up", f"stack{index}", *up] for index in range(5)],
            "`list`": [["list"]] * 5,
        }
        for name, runs in commands.items():
            ours = median(run(HOTPLATE, *each, HOTPLATE_HOME=home).wall for each in runs)
            measure = f"{name}, as a share of `openstack stack list`"
            yield Figure(measure, ours / theirs, most=1, detail=f"{ours:.2f} s, {theirs:.2f} s")


@contextmanager
def fresh_database(store):
    if store == "SQLite":
        yield ""
        return
    server, name = _tool(TOOLS / "postgres", "start").strip(), f"bench_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            if admin.execute("SHOW fsync").fetchone() != ("on",):
                raise RuntimeError("PostgreSQL runs without fsync, so its commits are not durable")
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def figures(results):
    heat = results.get(HEAT, {})
    for store in STORES:
        for workload, ours in results.get(store, {}).items():
            if workload in TIMES_FASTER and (theirs := heat.get(workload)):
                yield from _compared(f"`{workload}` on {store}", workload, ours, theirs)
            if workload == "cloud":
                script = results[BARE][workload]["create"]
                measure = f"`cloud` on {store}: create, in times of a bare script"
                detail = f"{ours['create']:.1f} s, {script:.1f} s"
                yield Figure(measure, ours["create"] / script, most=1.1, detail=detail)


def _compared(name, workload, ours, theirs):
    def ratio(key, measure, unit, least):
        detail = f"{theirs[key]:.3g} {unit}, {ours[key]:.3g} {unit}"
        return Figure(f"{name}: {measure}", theirs[key] / ours[key], least, detail=detail)

    yield ratio("total", "times faster", "s", TIMES_FASTER[workload])
    if workload == "nested":
        yield ratio("cpu", "times less CPU", "s", 100)
        yield ratio("memory", "times less memory", "MiB", 4)
