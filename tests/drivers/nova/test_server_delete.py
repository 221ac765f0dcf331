"""Deleting servers on a Nova that takes a while, which the sandbox does not."""

from dataclasses import replace

import pytest

from hotplate.cloud.transport import Response
from hotplate.sandbox import open_sandbox
from tests.support.compute import failure, server, template
from tests.support.meter import Meter
from tests.support.world import World

SERVERS = template(a=server(), b=server(), c=server())


class SlowNova(Meter):
    """After a few looks, a server that is being deleted ends in `outcome`, or else is gone."""

    def __init__(self, sandbox, outcome):
        super().__init__(sandbox)
        self.outcome, self._looks_left = outcome, {}

    async def send(self, request):
        if request.service != "compute" or not request.path.startswith("/servers"):
            return await super().send(request)
        if request.method == "DELETE":
            self._looks_left[request.path.rpartition("/")[2]] = 6
            return Response(204)
        if "forceDelete" in (request.json or {}):
            return await super().send(_deletion(request, request.path.split("/")[2]))
        if request.method != "GET":
            return await super().send(request)
        for id in list(self._looks_left):
            self._looks_left[id] -= 1
            if self._looks_left[id] == 0 and not self.outcome:
                await super().send(_deletion(request, id))
        return self._with_outcomes(request, await super().send(request))

    def _with_outcomes(self, request, reply):
        ended = {id for id, left in self._looks_left.items() if left <= 0}

        def shown(each):
            return each | {"status": self.outcome} if each["id"] in ended else each

        if "server" in reply.body:
            return Response(200, {"server": shown(reply.body["server"])})
        if "servers" not in reply.body:
            return reply
        hides = self.outcome == "SOFT_DELETED" or "status" in request.params
        listed = (each for each in reply.body["servers"] if not (hides and each["id"] in ended))
        return Response(200, {"servers": list(map(shown, listed))})


def _deletion(request, id):
    return replace(request, method="DELETE", path=f"/servers/{id}", params={}, json=None)


@pytest.fixture
def world(tmp_path, outcome):
    world = World(tmp_path, SlowNova(open_sandbox(tmp_path), outcome))
    world.deploy(SERVERS)
    world.transport.calls.clear()
    yield world
    world.close()


@pytest.mark.parametrize("outcome", [None])
def test_the_wait_lists_no_whole_servers(world):
    assert world.down().succeeded
    assert "/servers/detail" not in {call.path for _, call in world.transport.calls}


@pytest.mark.parametrize("outcome", ["SOFT_DELETED"])
def test_servers_that_nova_only_hides_are_deleted_for_good(world):
    assert world.down().succeeded
    world.transport.outcome = None  # so that nothing is hidden
    assert world.ask("get", "compute", "/servers")["servers"] == []


@pytest.mark.parametrize("outcome", ["ERROR"])
def test_a_delete_that_nova_gives_up_fails(world):
    assert "ERROR" in failure(world.down())
