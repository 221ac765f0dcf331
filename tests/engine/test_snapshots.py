from collections import Counter

import pytest

from hotplate.app import deploy, lifecycle
from hotplate.errors import ConflictError, NotFoundError
from hotplate.state.records import CHECK
from hotplate.store.snapshots import find_snapshot, parts_of, snapshots_of
from tests.support.faults import FragileWorld, breaks
from tests.support.hosts import deploy_host, server_of


@pytest.fixture
def world(tmp_path):
    world = FragileWorld(tmp_path)
    deploy_host(world)
    yield world
    world.close()


def take(world, name="nightly"):
    return world.apply(lifecycle.prepare_snapshot(world.engine, world.stack(), name))


def found(world, name="nightly"):
    return find_snapshot(world.store, world.stack(), name)


def restoring(world):
    return deploy.prepare_restore(world.engine, world.stack(), world.transport, found(world))


def saved(world):
    kinds = Counter(each.kind for each in world.sandbox.objects())
    return kinds["image"], sum(count for kind, count in kinds.items() if "backup" in kind)


def test_a_restore_brings_back_the_revision_and_the_contents(world):
    ids = world.ids()
    assert take(world).stack.state == "SNAPSHOT_COMPLETE"
    parts = {part.address: part.data for part in parts_of(world.store, world.stack().id)}
    deploy_host(world, label="second")
    prepared = restoring(world)
    losing = {str(each.address) for each in prepared.plan.changes if each.loses_data}
    assert losing == {"disk", "host/server"}
    assert world.apply(prepared).stack.state == "RESTORE_COMPLETE"
    assert server_of(world)["image"]["id"] == parts["host/server"]["snapshot_image_id"]
    assert world.rows()["network"].contents.properties["name"] == "first"
    assert (world.ids(), world.plan(), world.plan(repairs=True)) == (ids, {}, {})
    assert world.act(CHECK).succeeded


def test_one_snapshot_can_be_restored_twice(world):
    take(world)
    world.apply(restoring(world))
    sent, send = [], world.transport.send
    world.transport.send = lambda request: sent.append(request) or send(request)
    assert world.apply(restoring(world)).succeeded
    assert {"rebuild", "restore"} <= {key for request in sent for key in request.json or ()}


def test_a_restore_makes_a_lost_server_anew_from_its_image(world):
    take(world)
    world.mark("host/server")
    assert world.apply(restoring(world)).succeeded
    [part] = (p for p in parts_of(world.store, world.stack().id) if p.address == "host/server")
    assert server_of(world)["image"]["id"] == part.data["snapshot_image_id"]
    assert world.plan(repairs=True) == {}


def test_snapshots_go_one_by_one_or_with_their_stack(world):
    take(world)
    take(world, "weekly")
    assert saved(world) == (2, 2)
    outcome = world.apply(
        lifecycle.prepare_snapshot_deletion(world.engine, world.stack(), found(world))
    )
    assert (outcome.stack.state, saved(world)) == ("SNAPSHOT_COMPLETE", (1, 1))
    assert [each.name for each in snapshots_of(world.store, world.stack().id)] == ["weekly"]
    with pytest.raises(NotFoundError):
        found(world)
    assert world.down().succeeded
    assert world.sandbox.objects() == []


def test_an_image_that_is_never_uploaded_fails_the_snapshot_and_holds_up_no_delete(world):
    send = world.transport.send

    async def never_uploading(request):
        response = await send(request)
        if request.service == "image" and request.method == "GET":
            for image in response.body.get("images", [response.body]):
                image["status"] = "queued"
        return response

    world.transport.send = never_uploading
    assert "could not save an image" in take(world).stack.reason
    assert world.down().succeeded
    assert world.sandbox.objects() == []


@pytest.mark.parametrize("fault", ["crash after", "error"])
def test_a_broken_snapshot_leaks_nothing(world, fault):
    for point in breaks(world, fault, lambda: take(world)):
        if point % 2 and world.engine.unfinished(world.stack()):
            with pytest.raises(ConflictError):
                restoring(world)
            assert take(world).succeeded
            assert saved(world) == (1, 1)
        assert world.down().succeeded
        assert world.sandbox.objects() == [], point
