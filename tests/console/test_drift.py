"""The drift view, on a cloud that answers, refuses, fails or hangs."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hotplate.cloud.transport import Response, Unreachable
from hotplate.console import records
from hotplate.store.lease import Lease
from tests.support.console import Visitor

NETWORK = """\
heat_template_version: wallaby
resources:
  net: {type: OS::Neutron::Net, properties: {name: before}}
"""


@pytest.fixture(autouse=True)
def deployed(world, workspace):
    world.deploy(NETWORK)
    vars(workspace).update(engine=world.engine, sandbox=world.sandbox)  # its retries do not sleep


def test_it_is_read_from_the_cloud(world, view):
    assert view("drift") == []
    world.ask("put", "network", f"/networks/{world.ids()['net']}", {"network": {"name": "after"}})
    [drift] = view("drift")
    assert drift["differences"] == [{"name": "name", "old": "before", "new": "after"}]


@pytest.mark.parametrize("status", [401, 403, 429, 500, 503, None])
def test_a_cloud_that_refuses_or_fails_is_an_error_and_no_drift(world, view, monkeypatch, status):
    async def send(request):
        if status is None:
            raise Unreachable("out of order")
        return Response(status, {"error": {"message": "out of order"}})

    with monkeypatch.context() as patch:
        patch.setattr(world.sandbox, "send", send)
        message = view("drift", status=503)["message"]
    assert "net" in message and "out of order" in message
    assert view("drift") == []


def test_a_cloud_that_hangs_holds_up_no_other_view(world, workspace, view, monkeypatch):
    called = threading.Event()

    async def send(request):
        called.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(world.sandbox, "send", send)
    monkeypatch.setattr(records, "DRIFT_SECONDS", 1)
    other = Visitor(workspace)
    with ThreadPoolExecutor() as pool:
        looking = pool.submit(view, "drift", status=503)
        assert called.wait(60)
        assert other.get("/api/stacks", headers=other.session).json()[0]["name"] == "demo"
        assert "has not answered" in looking.result()["message"]


def test_an_operation_under_way_is_not_taken_for_drift(world, view):
    with Lease(world.store.database, world.stack().id) as lease:
        with world.store.database.writing() as connection:
            lease.take(connection)
        assert "is being changed" in view("drift", status=503)["message"]
