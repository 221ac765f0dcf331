"""How cost grows with the size of a stack and of the store. It needs only the sandbox."""

import asyncio
import time
import uuid
from collections import Counter
from contextlib import chdir
from statistics import median

from benchmarks.speed.client import WORKLOADS, Client
from benchmarks.speed.processes import HOTPLATE, Usage, run, serving
from benchmarks.speed.report import Figure
from hotplate.cloud.transport import CALLS_IN_FLIGHT
from hotplate.sandbox import open_sandbox
from hotplate.store import tables
from tests.support.meter import Meter
from tests.support.world import World

_ADDITIONS = (1, 2, 3)  # each adds one member to the last
_ROUNDS = 3


def large_stacks(folder):
    def steps(count):
        home, template = str(folder / uuid.uuid4().hex), WORKLOADS / "nested.yaml"
        same = ["big", "-t", template, "--sandbox", "-P", f"count={count}"]
        commands = {
            "create": ["up", *same, "--yes"],
            "plan": ["plan", *same],
            "unchanged update": ["up", *same, "--yes"],
            **{n: ["up", *same[:-1], f"count={count + n}", "--yes"] for n in _ADDITIONS},
            "delete": ["down", "big", "--yes"],
        }
        return {name: run(HOTPLATE, *each, HOTPLATE_HOME=home) for name, each in commands.items()}

    rounds = [(steps(1_000), steps(10_000)) for _ in range(_ROUNDS)]
    small, large = map(_medians, zip(*rounds, strict=True))
    added = median(large.pop(n).cpu for n in _ADDITIONS)
    for step, used in large.items():
        name, base = f"`nested` of 10,000 against 1,000, {step}", small[step]
        detail = f"{used.cpu:.1f} s, {base.cpu:.1f} s"
        yield Figure(f"{name}: times the CPU", used.cpu / base.cpu, most=12, detail=detail)
        detail = f"{used.memory:.0f} MiB, {base.memory:.0f} MiB"
        yield Figure(f"{name}: times the memory", used.memory / base.memory, most=12, detail=detail)
    peak = max(used.memory for used in large.values())
    yield Figure("`nested` of 10,000: peak memory in GiB", peak / 1024, most=1)
    create = large["create"]
    detail = f"{added:.1f} s, {create.cpu:.1f} s of CPU"
    share = added / create.cpu
    yield Figure("Adding one to 10,000, as a share of the create", share, most=0.1, detail=detail)


def _medians(rounds):
    return {
        step: Usage(*map(median, zip(*(each[step] for each in rounds), strict=True)))
        for step in rounds[0]
    }


def large_checks(_):
    def seconds(count):
        command = [HOTPLATE, "check", WORKLOADS / "nested.yaml", "-P", f"count={count}"]
        return min(run(*command).cpu for _ in range(5))

    large, small = seconds(10_000), seconds(10)
    detail = f"{large:.2f} s, {small:.2f} s"
    yield Figure("`check` of a group of 10,000 against 10", large / small, most=2, detail=detail)


_STAGE = """
[stages.big]
sandbox = true

[stacks.network]
template = "app0/network.yaml"
parameters.cidr = "10.30.0.0/16"
"""
_READER = """
[stacks.app{number}]
template = "app{number}/app.yaml"
parameters = {{ flavor = "m1.tiny", size = 2 }}
inputs.network.output = "network.network_id"
inputs.subnet.output = "network.subnet_id"
inputs.db_password.env = "DB_PASSWORD"
"""


def large_stages(folder):
    """The example's network alone, against it and 49 of the example's applications."""

    def planning(count):
        (project := folder / f"stage-{count}").mkdir()
        for number in range(count):
            (own := project / f"app{number}").mkdir()
            for file in (WORKLOADS.parents[1] / "examples/shop").glob("*.yaml"):
                # No two texts are equal, so that each must be parsed.
                (own / file.name).write_text(f"# {number}\n{file.read_text()}")
        readers = (_READER.format(number=number) for number in range(1, count))
        (project / "hotplate.toml").write_text(_STAGE + "".join(readers))
        variables = {"HOTPLATE_HOME": str(project / "home"), "DB_PASSWORD": "not a secret"}
        with chdir(project):
            run(HOTPLATE, "up", "--stage", "big", "--yes", **variables)
            plan = HOTPLATE, "plan", "--stage", "big", "--detailed-exitcode"
            return median(run(*plan, **variables).cpu for _ in range(5))

    large, small = planning(50), planning(1)
    measure = "`plan` of a stage of 50 unchanged stacks against one: times the CPU"
    yield Figure(measure, large / small, most=3, detail=f"{large:.2f} s, {small:.2f} s")


def large_stores(folder):
    large, small = _read_seconds(folder, 10_000), _read_seconds(folder, 10)
    for read, seconds in large.items():
        detail = f"{seconds * 1000:.1f} ms, {small[read] * 1000:.1f} ms"
        measure = f"{read}, with 10,000 stacks and a million events against 10 stacks"
        yield Figure(measure, seconds / small[read], most=2, detail=detail)


def _read_seconds(folder, count):
    """One stack is deployed. The others are copies of its record, with 100 events each."""
    world = World(folder / f"store-{count}")
    stack = world.up(WORKLOADS / "single.yaml").stack
    with world.store.database.writing() as connection:
        record = connection.execute(tables.stacks.select()).mappings().one()
        event = {**connection.execute(tables.events.select()).mappings().first(), "id": None}
        for index in range(1, count):
            copy = {"id": str(uuid.uuid4()), "name": f"copy{index}", "created_at": index}
            connection.execute(tables.stacks.insert(), {**record, **copy})
            events = [{**event, "stack_id": copy["id"], "scope_id": copy["id"]}] * 100
            connection.execute(tables.events.insert(), events)
    world.close()
    with serving("--sandbox", HOTPLATE_HOME=str(world.home)) as (url, _):
        client = Client(url, stack.project_id, "any")
        own = f"{client.stacks}/{stack.name}/{stack.id}"
        reads = {
            "Showing a stack": own,
            "Listing its events": f"{own}/events",
            "Listing a page of 10 stacks": f"{client.stacks}?limit=10",
        }
        return {
            read: median(_timed(client, path) for _ in range(99)) for read, path in reads.items()
        }


def _timed(client, path):
    started = time.perf_counter()
    client.call("GET", path)
    return time.perf_counter() - started


def cloud_calls(folder):
    meter = Meter(open_sandbox(folder / "unchanged"))
    world = World(folder / "unchanged", meter)
    world.deploy(WORKLOADS / "cloud.yaml")
    meter.calls.clear()
    world.deploy(WORKLOADS / "cloud.yaml")
    yield Figure("Cloud calls in an unchanged update of `cloud`", len(meter.calls), most=0)


_SERVERS = """
heat_template_version: 2021-04-16
resources:
  servers:
    type: OS::Heat::ResourceGroup
    properties:
      count: 1000
      resource_def:
        type: OS::Nova::Server
        properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}]}
"""


def polling(folder):
    meter = Meter(open_sandbox(folder / "polling", latency=0.05, build_seconds=15))
    World(folder / "polling", meter, sleep=asyncio.sleep).deploy(_SERVERS)
    polls = (at for at, call in meter.calls if call.method == "GET" and "/servers" in call.path)
    busiest = max(Counter(map(int, polls)).values())
    yield Figure("1,000 servers building: polls in the busiest second", busiest, most=19)
    measure = "1,000 servers building: calls in flight to one service"
    yield Figure(measure, meter.most_in_flight, most=CALLS_IN_FLIGHT)


MEASURES = (large_stacks, large_checks, large_stages, large_stores, cloud_calls, polling)
