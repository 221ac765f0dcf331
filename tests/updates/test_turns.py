"""Replacements go in turns where a quota has no room for all the old and new objects together."""

import json

import pytest

from hotplate.app.review import review
from hotplate.cli.plan_view import plan_lines
from hotplate.sandbox import open_sandbox
from tests.contract.harness import call, template_of
from tests.contract.stacks import Stack
from tests.support.compute import BOOTS, failure, kinds, ref
from tests.support.world import World


def server(data):
    return {"type": "OS::Nova::Server", "properties": BOOTS | {"user_data": data}}


def group(data, count=3):
    properties = {"count": count, "resource_def": server(data)}
    return {"nodes": {"type": "OS::Heat::ResourceGroup", "properties": properties}}


def with_volumes(data):
    resources = {}
    for n in range(3):
        ends = {"instance_uuid": ref(f"server{n}"), "volume_id": ref(f"volume{n}")}
        resources[f"server{n}"] = server(data)
        resources[f"volume{n}"] = {"type": "OS::Cinder::Volume", "properties": {"size": 1}}
        resources[f"attachment{n}"] = {"type": "OS::Cinder::VolumeAttachment", "properties": ends}
    return resources


def renamed(data):
    return {f"{data}{n}": server(data) for n in range(3)}


def text(resources):
    return json.dumps(template_of(resources))


def set_quota(cloud, service="compute", **limits):
    call(cloud, f"PUT {service} /os-quota-sets/sandbox", {"quota_set": limits})


def shown(world, prepared):
    return "\n".join(plan_lines(prepared, review(world.engine, world.transport, prepared)))


def lost(cloud, kind):
    return [each.id for each in cloud.losses() if each.kind == kind]


@pytest.mark.parametrize("stack", [group, with_volumes, renamed])
def test_servers_are_replaced_with_room_for_one_more(tmp_path, stack):
    world = World(tmp_path)
    world.deploy(text(stack("old")))
    set_quota(world.sandbox, cores=4)
    before = kinds(world)
    prepared = world.prepare(text(stack("new")))
    assert "IN TURNS: compute.cores needs up to 6 of 4" in shown(world, prepared)
    assert world.apply(prepared).succeeded
    assert kinds(world) == before
    assert len(lost(world.sandbox, "server")) == 3
    assert lost(world.sandbox, "volume") == []
    assert world.plan(text(stack("new"))) == {}


@pytest.mark.parametrize("resources", [group, with_volumes, renamed])
def test_the_turns_go_on_after_each_crash(tmp_path, resources):
    sandbox = open_sandbox(tmp_path)
    with Stack(sandbox, tmp_path) as stack:
        stack.up(template_of(resources("old")))
        set_quota(sandbox, instances=4)
        stack.wire.fault = "crash"
        stack.up(template_of(resources("new")))
        stack.wire.fault = None
        store = stack.world.store
        events = store.events(store.stacks()[0].id)
        assert [each.reason for each in events if "Quota exceeded" in each.reason] == []
        assert stack.drift() == {}
        assert (len(lost(sandbox, "server")), lost(sandbox, "volume")) == (3, [])
    assert [each.kind for each in sandbox.objects()] == ["compute_quota"]


@pytest.mark.parametrize(
    ("count", "cores", "warning"),
    [(3, 3, "It cannot go in turns"), (5, 4, "The cloud will refuse")],
)
def test_no_server_goes_early_for_an_update_that_cannot_fit(tmp_path, count, cores, warning):
    world = World(tmp_path)
    world.deploy(text(group("old")))
    set_quota(world.sandbox, cores=cores)
    prepared = world.prepare(text(group("new", count)))
    assert warning in shown(world, prepared)
    assert "Quota exceeded" in failure(world.apply(prepared))
    assert lost(world.sandbox, "server") == []


def test_no_server_goes_for_a_successor_that_fails(tmp_path):
    world, broken = World(tmp_path), group("new")
    world.deploy(text(group("old")))
    set_quota(world.sandbox, instances=4)
    flavor = {"name": "huge", "vcpus": 10_000, "ram": 10**8, "disk": 1}
    call(world.sandbox, "POST compute /flavors", {"flavor": flavor})
    broken["nodes"]["properties"]["resource_def"]["properties"]["flavor"] = "huge"
    assert "No valid host" in failure(world.up(text(broken)))
    assert lost(world.sandbox, "server") == []


def test_a_volume_never_goes_early(tmp_path):
    def volumes(prefix):
        definition = {"type": "OS::Cinder::Volume", "properties": {"size": 1}}
        return text({f"{prefix}{n}": definition for n in range(2)})

    world = World(tmp_path)
    world.deploy(volumes("old"))
    set_quota(world.sandbox, "block-storage", volumes=3)
    prepared = world.prepare(volumes("new"))
    assert "MAY GO OVER QUOTA" in shown(world, prepared)
    assert "Quota exceeded" in failure(world.apply(prepared))
    assert lost(world.sandbox, "volume") == []
