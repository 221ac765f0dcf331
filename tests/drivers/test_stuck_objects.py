"""States that real services reach and a healthy lab does not. No wait outlasts its reason."""

import pytest

from hotplate.cloud.transport import Response
from hotplate.drivers.base import Loss
from tests.support.compute import (
    failure,
    kinds,
    live_server,
    live_volume,
    ref,
    server,
    template,
    volume,
)
from tests.support.quirks import quirky_world
from tests.support.virtual_time import now

LINK = "OS::Cinder::VolumeAttachment", {"instance_uuid": ref("server"), "volume_id": ref("volume")}
ATTACHED = template(server=server(), volume=volume(), link=LINK)
APART = template(server=server(), volume=volume())


@pytest.fixture
def world(tmp_path):
    with quirky_world(tmp_path) as world:
        yield world


def log_task(world, action, fails_at):
    """Have Nova's log show the action as under way, and as failed from the given second on."""

    def events(request):
        ended = {"finish_time": "2030-01-01T00:02:40", "result": "Error", "details": "It is busy"}
        event = {"event": f"compute_{action}"} | (ended if now() >= fails_at else {})
        return Response(200, {"instanceAction": {"events": [event]}})

    entry = {"action": action, "request_id": "req-1", "start_time": "2030-01-01T00:00:00.000000"}
    world.transport.on("actions$", lambda request: Response(200, {"instanceActions": [entry]}))
    world.transport.on("actions/req-1$", events)


def act(world, action):
    world.ask("post", "compute", f"/servers/{world.ids()['server']}/action", {action: None})


def test_a_shelved_servers_volume_is_changed_detached_and_attached(world):
    world.deploy(ATTACHED)
    act(world, "shelve")
    world.deploy(template(server=server(), volume=volume(description="new"), link=LINK))
    assert [live_volume(world)[key] for key in ("status", "description")] == ["reserved", "new"]
    world.deploy(APART)
    assert live_volume(world)["status"] == "available"
    world.deploy(ATTACHED)
    act(world, "unshelve")
    assert live_volume(world)["status"] == "in-use"
    act(world, "shelve")
    assert world.down().succeeded
    assert kinds(world) == []


def test_a_volume_that_awaits_a_transfer_is_at_rest(world):
    world.deploy(template(volume=volume()))
    reset = {"os-reset_status": {"status": "awaiting-transfer"}}
    world.ask("post", "block-storage", f"/volumes/{world.ids()['volume']}/action", reset)
    world.deploy(template(volume=volume(description="new")))
    assert "awaiting-transfer" in failure(world.down())
    assert world.transport.last_call_at < 5


@pytest.mark.parametrize("shared", [False, True])
def test_a_detach_that_reverts_ends_with_novas_reason(shared, world):
    world.deploy(ATTACHED)
    world.transport.swallow("DELETE compute .*/os-volume_attachments/")
    world.transport.patch("GET block-storage /volumes/", multiattach=shared)
    log_task(world, "detach_volume", fails_at=160 if shared else 0)
    reason = failure(world.up(APART))
    assert "did not detach" in reason and "Nova said: It is busy (req-1)" in reason
    assert world.transport.last_call_at < 170


@pytest.mark.parametrize(
    ("fails_at", "said", "seconds"),
    [(160, "did not detach from server", 160), (9999, "to finish detach_interface", 615)],
)
def test_a_guest_that_keeps_its_interface(fails_at, said, seconds, world):
    world.deploy(template(server=server()))
    world.transport.swallow("DELETE compute .*/os-interface/")
    log_task(world, "detach_interface", fails_at)
    unplugged = template(server=server(networks=[{"allocate_network": "none"}]))
    assert said in failure(world.up(unplugged))
    assert world.transport.last_call_at == pytest.approx(seconds, abs=10)
    world.transport.quirks.clear()
    world.deploy(unplugged)
    assert live_server(world)["addresses"] == {}


def test_an_attach_waits_while_the_volume_is_busy_with_another_server(world):
    busy = "Invalid volume: status must be available or in-use to reserve, but it is reserved"
    refusals = [Response(400, {"badRequest": {"message": busy}})]
    world.transport.on(
        "POST .*/os-volume_attachments", lambda _: refusals.pop() if refusals else None
    )
    world.deploy(ATTACHED)
    assert not refusals and live_volume(world)["status"] == "in-use"


def test_a_delete_that_nova_drops_fails(world):
    world.deploy(template(server=server()))
    world.transport.swallow("DELETE compute /servers/")
    assert "Nova did not delete the server: it is ACTIVE" in failure(world.down())
    assert world.transport.last_call_at < 90


def test_a_resize_that_cannot_be_confirmed_fails_with_the_refusal(world):
    locked = Response(409, {"conflictingRequest": {"message": "Instance is locked"}})
    world.deploy(template(server=server()))
    world.transport.on("/action$", lambda call: locked if "confirmResize" in call.json else None)
    log_task(world, "resize", fails_at=0)
    assert "Instance is locked" in failure(world.up(template(server=server(flavor="m1.small"))))


def test_a_failed_volume_quotes_cinders_message(world):
    def messages(request):
        message = {"resource_uuid": request.params["resource_uuid"], "created_at": "2030"}
        return Response(200, {"messages": [message | {"user_message": "No backend was found"}]})

    world.transport.patch("GET block-storage /volumes/", status="error")
    world.transport.on("GET block-storage /messages", messages)
    reason = failure(world.up(template(volume=volume())))
    assert reason.endswith("Went to status error. Cinder said: No backend was found")


def on_volume(text, **disk):
    given = {"user_data": text, "user_data_update_policy": "REBUILD"}
    return server(image=None, block_device_mapping_v2=[disk], **given)


def test_a_rebuild_overwrites_the_servers_own_boot_volume_as_a_stored_loss(world):
    versions, disk = [], {"image": "cirros", "volume_size": 1}
    world.transport.on("/action$", lambda request: versions.append(request.microversion))
    world.deploy(template(server=on_volume("one", **disk)))
    prepared = world.prepare(template(server=on_volume("two", **disk)))
    assert [each.loss for each in prepared.plan.changes] == [Loss.STORED]
    assert world.apply(prepared).succeeded
    assert versions == ["2.93"]


def test_a_rebuild_never_overwrites_a_boot_volume_that_was_given(world):
    root = volume(image="cirros")
    world.deploy(template(root=root, server=on_volume("one", volume_id=ref("root"))))
    prepared = world.prepare(template(root=root, server=on_volume("two", volume_id=ref("root"))))
    assert [each.code for each in prepared.warnings if each.severity == "error"] == ["will-fail"]
    assert "REPLACE or IGNORE" in failure(world.apply(prepared))
    assert world.sandbox.losses() == []


BALANCER = "OS::Octavia::LoadBalancer", {"vip_subnet": "private-subnet"}


def listener(port, balancer=None):
    given = {"loadbalancer": balancer or ref("balancer"), "protocol": "TCP", "protocol_port": port}
    return "OS::Octavia::Listener", given


def break_balancer(world):
    refusal = Response(409, {"faultstring": "Load Balancer is immutable and cannot be updated."})
    world.transport.on("(POST|PUT|DELETE) load-balancer /lbaas/listeners", lambda _: refusal)
    world.transport.patch("GET load-balancer /lbaas/loadbalancers", provisioning_status="ERROR")


def test_a_broken_balancer_goes_with_its_parts(world):
    world.deploy(template(balancer=BALANCER, a=listener(80), b=listener(81)))
    break_balancer(world)
    assert "is in ERROR" in failure(world.up(template(balancer=BALANCER, a=listener(80))))
    assert world.down().succeeded
    assert kinds(world) == []


def test_a_broken_balancer_shows_the_parts_of_others_that_it_takes_along(world):
    world.deploy(template(balancer=BALANCER, a=listener(80)))
    world.deploy(template(b=listener(81, world.ids()["balancer"])), name="other")
    break_balancer(world)
    changes = world.prepare(template()).plan.changes
    taken = [casualty.id for change in changes for casualty in change.casualties]
    assert taken == [world.ids("other")["b"]]


def test_all_who_queue_for_a_balancer_that_stays_pending_give_up_together(world):
    world.deploy(template(balancer=BALANCER))
    world.transport.patch("GET .*/loadbalancers", provisioning_status="PENDING_UPDATE")
    outcome = world.up(template(balancer=BALANCER, a=listener(80), b=listener(81), c=listener(82)))
    assert ["it is PENDING_UPDATE" in each.message for each in outcome.failures] == [True] * 3
    assert world.transport.last_call_at < 3620


def test_a_purge_keeps_the_slashes_of_names(world):
    world.deploy(template(box=("OS::Swift::Container", {"name": "box", "PurgeOnDelete": True})))
    for name in ("dir/a", "dir/b/", "c"):
        world.ask("put", "object-store", f"/box/{name}")
    world.transport.on("%2F", lambda request: Response(404))
    assert world.down().succeeded
    assert kinds(world) == []


def test_a_purge_that_gets_nowhere_ends(world):
    world.deploy(template(box=("OS::Swift::Container", {"name": "box", "PurgeOnDelete": True})))
    world.ask("put", "object-store", "/box/a")
    world.transport.swallow("DELETE object-store /box/a")
    assert "waiting for Swift to see that container 'box' is empty" in failure(world.down())


def test_a_name_with_a_slash_is_never_put_into_a_path(world):
    flavor = {"name": "gpu/large", "ram": 64, "vcpus": 1, "disk": 1}
    world.ask("post", "compute", "/flavors", {"flavor": flavor})
    world.deploy(template(server=server(flavor="gpu/large")))
    assert not [call for call in world.transport.calls if "%2F" in call]
