"""Three workers are killed and paused, and PostgreSQL is crashed, while stacks are in flight.

`make test` strikes once in each way. `make chaos` strikes at random while 200 stacks are
created, updated and deleted.
"""

import itertools
import os
import random
import signal
import socket
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from hotplate.sandbox import open_sandbox
from hotplate.store.invariants import violations
from hotplate.store.opening import open_store
from hotplate.store.tables import events, operations, resources, stacks
from tests.support.command import ROOT, until
from tests.support.fleet import Fleet
from tests.support.needs import need
from tests.support.serving import Api

FULL_SIZE = int(os.environ.get("HOTPLATE_TEST_CHAOS", 0))
STACKS, LATENCY = (FULL_SIZE, 6) if FULL_SIZE else (12, 0.8)
MOST_WAVES = 6
PROJECT = "chaos"


def template(generation):
    """The next generation replaces the port, and renames the network in place."""
    network = {"get_resource": "network"}
    address = {"subnet": {"get_resource": "subnet"}, "ip_address": f"10.0.0.{10 + generation}"}
    described = {
        "network": ("OS::Neutron::Net", {"name": f"generation-{generation}"}),
        "subnet": ("OS::Neutron::Subnet", {"network": network, "cidr": "10.0.0.0/24"}),
        f"port{generation}": ("OS::Neutron::Port", {"network": network, "fixed_ips": [address]}),
        "group": ("OS::Neutron::SecurityGroup", {}),
        "volume": ("OS::Cinder::Volume", {"size": generation}),
    }
    listed = {
        name: {"type": type, "properties": given} for name, (type, given) in described.items()
    }
    return {"heat_template_version": "wallaby", "resources": listed}


@pytest.fixture
def postgres():
    """Runs a verb of tools/postgres, on a server that nobody else uses."""
    need(FULL_SIZE or os.environ.get("HOTPLATE_TEST_POSTGRES"), "PostgreSQL is not at hand")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        env = os.environ | {"POSTGRES_PORT": str(probe.getsockname()[1])}

    def run(verb):
        return subprocess.check_output([ROOT / "tools/postgres", verb], env=env, text=True).strip()

    yield run
    run("stop")


class Chaos:
    def __init__(self, fleet, store, postgres):
        self.fleet, self.store, self.postgres = fleet, store, postgres
        self.random = random.Random(int(os.environ.get("HOTPLATE_TEST_CHAOS_SEED", 0)))
        self.workers = [self.start_worker() for _ in range(3)]
        servers = [fleet.start("serve", "work_jobs = false") for _ in range(3 if FULL_SIZE else 1)]
        self.apis = [Api(each.url, PROJECT) for each in servers]
        assert all(worker.url for worker in self.workers)
        self.pauses, self.accepted = {}, Counter()
        self.strikes, self.standstills, self.most_in_flight = Counter(), [], 0

    def start_worker(self):
        return self.fleet.start("worker", latency=LATENCY)

    def ask(self, query):
        with self.store.database.reading() as connection:
            return list(connection.scalars(query))

    def in_flight(self):
        query = sa.select(operations.c.stack_id).where(operations.c.status == "IN_PROGRESS")
        count = len(self.ask(query))
        self.most_in_flight = max(self.most_in_flight, count)
        return count

    def held_by(self, worker):
        unfinished = sa.select(operations.c.stack_id).where(operations.c.status == "IN_PROGRESS")
        held = stacks.c.lease_owner.like(f"% {worker.pid} %")
        return self.ask(sa.select(stacks.c.id).where(held, stacks.c.id.in_(unfinished)))

    def victim(self):
        """A worker that holds stacks, and is not the only one awake."""
        asleep = {worker for worker, timer in self.pauses.items() if timer.is_alive()}
        awake = [each for each in self.workers if each not in asleep]
        busy = [each for each in awake if self.held_by(each)]
        return self.random.choice(busy) if busy and len(awake) > 1 else None

    def submit(self, request, subjects):
        """The workers are held meanwhile, so that all the stacks are in flight together."""
        for worker in self.workers:
            self.fleet.pause(worker)
        with ThreadPoolExecutor(6) as callers:
            replies = list(callers.map(request, itertools.cycle(self.apis), subjects))
        for worker in self.workers:
            worker.process.send_signal(signal.SIGCONT)
        self.accepted[request.__name__.upper()] += len(replies)
        until(lambda: any(map(self.held_by, self.workers)) or not self.in_flight(), 180)
        return replies

    def kill(self):
        if (worker := self.victim()) is None:
            return False
        worker.end(signal.SIGKILL)
        killed_at, held = time.time(), self.held_by(worker)
        self.workers[self.workers.index(worker)] = self.start_worker()
        first_events = (
            sa.select(sa.func.min(events.c.time))
            .where(events.c.stack_id.in_(held), events.c.time > killed_at)
            .group_by(events.c.stack_id)
        )
        until(lambda: len(self.ask(first_events)) == len(held) or not self.in_flight(), 180)
        self.standstills += (moved_at - killed_at for moved_at in self.ask(first_events))
        return bool(held)

    def pause(self):
        if (worker := self.victim()) is None:
            return False
        self.fleet.pause(worker)
        seconds = self.random.uniform(4, 20) if FULL_SIZE else 13  # a lease lasts 8
        timer = threading.Timer(seconds, worker.process.send_signal, [signal.SIGCONT])
        self.pauses[worker] = timer
        timer.start()
        return True

    def crash(self):
        self.postgres("crash")
        return True

    def strike(self, faults):
        for fault in faults:
            time.sleep(self.random.uniform(1, 6) if FULL_SIZE else 0.3)
            if not self.in_flight():
                return
            self.strikes[fault.__name__] += fault()

    @property
    def faults(self):
        return [self.pause, self.crash, self.kill]

    def yet_to_strike(self):
        return [fault for fault in self.faults if not self.strikes[fault.__name__]]

    def at_random(self, count):
        rounds = (self.random.sample(self.faults, len(self.faults)) for _ in range(count))
        return itertools.chain.from_iterable(rounds)

    def summary(self):
        return (
            f"{dict(self.strikes)}, with up to {self.most_in_flight} stacks in flight. "
            f"{len(self.standstills)} lost their worker, and moved again after "
            f"{min(self.standstills, default=0):.1f} to {max(self.standstills, default=0):.1f} s."
        )

    def settle(self, action):
        until(lambda: not self.in_flight(), 600)
        print(f"\n{action} has ended. So far: {self.summary()}")  # noqa: T201
        for timer in self.pauses.values():
            timer.join()
        ended = sa.select(operations.c.status + " " + operations.c.reason)
        assert Counter(self.ask(ended.where(operations.c.action == action))) == {
            f"COMPLETE Stack {action} completed successfully": self.accepted[action]
        }


def assert_cloud_matches(chaos, objects_each):
    """Once no worker has a job running: one that was paused may have a late create to take back."""

    def is_idle(worker):
        metrics = Api(worker.url).call("GET", f"{worker.url}/metrics").text
        return "\nhotplate_jobs_running 0.0\n" in metrics

    for worker in chaos.workers:
        until(lambda worker=worker: is_idle(worker), 180)
    recorded = chaos.ask(sa.select(resources.c.physical_id))
    sandbox = open_sandbox(chaos.fleet.home, project_id=PROJECT)
    objects = sandbox.objects()
    sandbox.close()
    count = chaos.accepted["CREATE"]
    rules = [each for each in objects if each.kind == "security_group_rule"]
    assert len(rules) == (2 * count if objects_each else 0)  # each group comes with two
    objects = [each for each in objects if each.kind != "security_group_rule"]
    assert [each for each in objects if each.id not in recorded] == []
    assert len(objects) == len(recorded) == count * objects_each
    assert [fault for each in chaos.store.stacks() for fault in violations(chaos.store, each)] == []


def test_no_operation_is_lost_and_no_object_is_duplicated(tmp_path, postgres):
    url = postgres("start")
    with Fleet(tmp_path, url) as fleet:
        store = open_store(tmp_path, url, fleet.key_file)
        chaos = Chaos(fleet, store, postgres)

        def create(api, number):
            body = {"stack_name": f"stack{number}", "template": template(1)}
            reply = api.call("POST", "/stacks", body, expect=201)
            return reply.headers["location"].removeprefix(api.url)

        def update(api, stack):
            api.call("PUT", stack, {"template": template(2)}, expect=202)

        def delete(api, stack):
            api.call("DELETE", stack, expect=204)

        # A fault that finds no work under way has not struck, and gets another wave of stacks.
        paths = []
        while chaos.yet_to_strike():
            assert len(paths) < MOST_WAVES * STACKS, chaos.summary()
            paths += chaos.submit(create, range(len(paths), len(paths) + STACKS))
            chaos.strike(chaos.at_random(2) if FULL_SIZE else chaos.yet_to_strike())
            chaos.settle("CREATE")
            assert_cloud_matches(chaos, 5)
        if FULL_SIZE:
            for action, request, objects_each in ("UPDATE", update, 5), ("DELETE", delete, 0):
                chaos.submit(request, paths)
                chaos.strike(chaos.at_random(2))
                chaos.settle(action)
                assert_cloud_matches(chaos, objects_each)
        store.close()

    assert [each for one in fleet.members for each in one.records if each["level"] == "error"] == []
    if FULL_SIZE:
        assert max(chaos.standstills) < 15
