import asyncio
import uuid
from collections import Counter
from types import SimpleNamespace

from hotplate.address import Address
from hotplate.catalog import check_properties, resource_type
from hotplate.cloud.client import Cloud
from hotplate.drivers import driver_for
from hotplate.drivers.base import Resource
from hotplate.sandbox import open_sandbox
from tests.support.compute import server
from tests.support.virtual_time import now, run_in_virtual_time

COUNT = 100


class Counting:
    def __init__(self, sandbox):
        self._sandbox = sandbox
        self.identity = sandbox.identity
        self.polls, self.look_ups, self.writes = Counter(), 0, 0
        self.whole_lists = []  # when each was asked for
        self.whole_reads = []

    async def send(self, request):
        if request.method != "GET":
            self.writes += 1
        elif request.path.startswith("/servers"):
            self.polls[int(now())] += 1
            if request.path == "/servers/detail":
                self.whole_lists.append(now())
            elif request.path != "/servers":
                self.whole_reads.append(now())
        else:
            self.look_ups += 1
        return await self._sandbox.send(request)


def build_servers(tmp_path, count):
    """Gives the calls that it took. Each server is built in 10 seconds."""
    name, given = server()
    kind, driver = resource_type(name), driver_for(name)
    properties = check_properties(kind, given).properties
    sandbox = open_sandbox(tmp_path, build_seconds=10, clock=now)
    wire = Counting(sandbox)

    async def build(host, number):
        await asyncio.sleep(number / COUNT)
        resource = Resource(host, kind, Address(), None, str(uuid.uuid4()), str(number), properties)
        for step in (driver.prepare, driver.create, driver.complete):
            await step(resource)
        return resource.attributes["first_address"]

    async def build_all():
        host = SimpleNamespace(cloud=Cloud(wire), outgoing=lambda type: ())
        return await asyncio.gather(*(build(host, number) for number in range(count)))

    assert len(set(run_in_virtual_time(build_all()))) == wire.writes == count
    sandbox.close()
    return wire


def test_building_servers_take_one_write_each_and_share_their_reads(tmp_path):
    wire = build_servers(tmp_path, COUNT)
    assert max(wire.polls.values()) < 20
    assert min(wire.whole_lists) >= 10
    assert wire.look_ups < 10


def test_a_lone_server_is_read_whole_only_once_it_is_built(tmp_path):
    wire = build_servers(tmp_path, 1)
    [read_at] = wire.whole_lists + wire.whole_reads
    assert 10 <= read_at < 11
