"""Kills the real command in mid-work, and runs it again."""

import asyncio
import os
import shutil
import signal
import time
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from hotplate.cloud.client import Cloud
from hotplate.cloud.openstack import open_cloud
from hotplate.sandbox import open_sandbox
from tests.support.clouds import fresh_project
from tests.support.command import hotplate, hotplate_json, spawn

WORKLOAD = Path(__file__).parents[2] / "benchmarks/workloads/cloud.yaml"
SANDBOX_KILLS = int(os.environ.get("HOTPLATE_TEST_KILLS", "3"))  # `make soak` asks for more
LAB_KILLS = SANDBOX_KILLS // 5 or 3

COLLECTIONS = {
    "OS::Neutron::FloatingIP": ("network", "/floatingips", "floatingips"),
    "OS::Neutron::Net": ("network", "/networks", "networks"),
    "OS::Neutron::Port": ("network", "/ports", "ports"),
    "OS::Neutron::Router": ("network", "/routers", "routers"),
    "OS::Neutron::SecurityGroup": ("network", "/security-groups", "security_groups"),
    "OS::Neutron::Subnet": ("network", "/subnets", "subnets"),
    "OS::Nova::Server": ("compute", "/servers", "servers"),
}


def census(transport):
    """The ids of the project's objects, but for those that the cloud makes by itself."""

    async def listed():
        cloud = Cloud(transport)
        return [each for where in COLLECTIONS.values() for each in await cloud.list(*where)]

    return Counter(
        each["id"]
        for each in asyncio.run(listed())
        if each.get("name") != "default" and not each.get("device_owner", "").startswith("network:")
    )


def kill_in_mid_work(command, random, events):
    """Whether the kill came in time. On a busy machine, the command may end first."""
    with spawn(*command) as process:
        remaining = random.randrange(1, events)
        for line in process.stderr:
            remaining -= "_IN_PROGRESS" in line or "_COMPLETE" in line
            if not remaining:
                break
        time.sleep(random.uniform(0, 0.05))
        process.kill()
        assert process.wait() in (0, -signal.SIGKILL), process.stderr.read()
        return process.returncode != 0


def survive(kills, transport, cloud, servers, after_kill=lambda: None):
    random, at_first = Random(kills), census(transport)
    up = ["up", "demo", "-t", WORKLOAD, "--yes", *cloud]
    grown = ["-P", f"count={servers}", "-P", "flavor=m1.small"]
    steps = [[*up, "-P", f"count={servers - 1}"], [*up, *grown], ["down", "demo", "--yes"]]
    while kills > 0:
        for command in steps:
            kills -= kill_in_mid_work(command, random, events=servers * 4)
            after_kill()
            if command[0] == "up" or hotplate_json("list"):
                hotplate(*command)
            rows = hotplate_json("resources", "demo") if command[0] == "up" else []
            owned = Counter(row["id"] for row in rows if row["type"] in COLLECTIONS)
            assert census(transport) == at_first + owned
        assert hotplate_json("list") == []


def test_kills_on_the_sandbox_leak_and_duplicate_nothing(monkeypatch):
    monkeypatch.setenv("HOTPLATE_SANDBOX_LATENCY", "0.06")
    sandbox = open_sandbox(Path(os.environ["HOTPLATE_HOME"]))
    survive(SANDBOX_KILLS, sandbox, ["--sandbox"], servers=10)


def test_kills_on_a_bucket_need_nothing_from_the_runner(state_in_bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("HOTPLATE_SANDBOX_LATENCY", "0.06")
    home, sandbox = Path(os.environ["HOTPLATE_HOME"]), open_sandbox(tmp_path / "cloud")

    def replace_runner():
        """The sandbox's file is the cloud, which outlives a runner."""
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        (home / "sandbox.db").symlink_to(tmp_path / "cloud/sandbox.db")

    replace_runner()
    survive(SANDBOX_KILLS, sandbox, ["--sandbox"], servers=10, after_kill=replace_runner)


@pytest.fixture
def own_project(lab, monkeypatch):
    """A project that no other test makes anything in, given as an openrc would give it."""
    with fresh_project(lab, "kills") as openrc:
        for key, value in openrc.items():
            monkeypatch.setenv(key, value)
        yield open_cloud(None)


def test_kills_on_the_lab_leak_and_duplicate_nothing(own_project):
    survive(LAB_KILLS, own_project, [], servers=4)
