"""The five workloads through Heat and through `hotplate serve`, on the lab."""

import os
import re
import shlex
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import openstack.config
import psycopg
import yaml

from benchmarks.speed import bare
from benchmarks.speed.client import STEPS, WORKLOADS, Client
from benchmarks.speed.processes import HOTPLATE, run, serving, usage_of
from benchmarks.speed.report import Figure

TOOLS = Path(__file__).resolve().parents[2] / "tools"
TIMES_FASTER = {"single": 5, "chain": 50, "group": 500, "nested": 200, "cloud": 2}
STORES = ("SQLite", "PostgreSQL")


def _tool(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


class Lab:
    def __init__(self, folder):
        exports = _tool(sys.executable, TOOLS / "lab/lab", "env").splitlines()
        self.variables = dict(shlex.split(line)[1].split("=", 1) for line in exports)
        self._folder, clouds = folder, self.variables["OS_CLIENT_CONFIG_FILE"]
        config = openstack.config.OpenStackConfig(config_files=[clouds])
        self.session = config.get_one("demo").get_session()

    def _passes(self, url, groups, workloads, runs):
        """The medians of each workload, after one small stack has warmed the engine up."""
        client = Client(url, self.session.get_project_id(), self.session.get_token())
        client.lifecycle("single")
        results = {}
        for workload in workloads:
            repeats = {"single": 9, "cloud": min(runs, 3)}.get(workload, runs)
            before = usage_of(groups)
            times = [client.lifecycle(workload) for _ in range(repeats)]
            after = usage_of(groups)
            results[workload] = {step: median(each[step] for each in times) for step in STEPS} | {
                "total": median(sum(each.values()) for each in times),
                "cpu": (after.cpu - before.cpu) / repeats,
                "memory": after.memory,
            }
            print(url, workload, {k: round(v, 3) for k, v in results[workload].items()}, flush=True)
        return results

    def heat(self, workloads):
        status = _tool(sys.executable, TOOLS / "lab/lab", "status")
        groups = {int(pid) for pid in re.findall(r"^heat(?:-engine)? +pid (\d+)", status, re.M)}
        return self._passes(self.variables["LAB_HEAT_URL"], groups, workloads, runs=1)

    def hotplate(self, store, workloads, runs):
        with self._served(store) as (url, group):
            return self._passes(url, {group}, workloads, runs)

    def bare_create(self, runs):
        return median(bare.create_seconds(self.session) for _ in range(min(runs, 3)))

    @contextmanager
    def _served(self, store):
        home = self._folder / uuid.uuid4().hex
        home.mkdir()
        account = {"username": "heat", "password": "secret", "project_name": "service"}
        account |= {"user_domain_id": "default", "project_domain_id": "default"}
        cloud = {"auth": {"auth_url": self.variables["LAB_AUTH_URL"], **account}}
        (home / "clouds.yaml").write_text(yaml.safe_dump({"clouds": {"service": cloud}}))
        (home / "key").write_bytes(os.urandom(32))
        variables = {"OS_CLIENT_CONFIG_FILE": home / "clouds.yaml", "HOTPLATE_HOME": home}
        variables["HOTPLATE_KEY_FILE"] = home / "key"
        with _database(store) as variables["HOTPLATE_DATABASE_URL"]:
            as_text = {name: str(value) for name, value in variables.items()}
            with serving("--os-cloud", "service", **as_text) as server:
                yield server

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
def _database(store):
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
    heat = results.get("Heat", {})
    for store in STORES:
        for workload, ours in results.get(store, {}).items():
            if theirs := heat.get(workload):
                yield from _compared(f"`{workload}` on {store}", workload, ours, theirs)
            if workload == "cloud" and (script := results.get("bare")):
                measure = f"`cloud` on {store}: create, in times of a bare script"
                detail = f"{ours['create']:.1f} s, {script:.1f} s"
                yield Figure(measure, ours["create"] / script, most=1.2, detail=detail)


def _compared(name, workload, ours, theirs):
    def ratio(key, measure, unit, least):
        detail = f"{theirs[key]:.3g} {unit}, {ours[key]:.3g} {unit}"
        return Figure(f"{name}: {measure}", theirs[key] / ours[key], least, detail=detail)

    yield ratio("total", "times faster", "s", TIMES_FASTER[workload])
    if workload == "nested":
        yield ratio("cpu", "times less CPU", "s", 100)
        yield ratio("memory", "times less memory", "MiB", 4)
