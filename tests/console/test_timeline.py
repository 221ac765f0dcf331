"""The timeline, whose critical path follows what each step really waited for."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from hotplate.app import lifecycle
from hotplate.engine.runtime.cancellation import Stop
from hotplate.store import tables
from tests.support.command import until, up
from tests.support.world import World


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path / "home", sleep=asyncio.sleep)
    yield world
    world.close()


def template(**resources):
    return json.dumps({"heat_template_version": "wallaby", "resources": resources})


def step(seconds=0, *after, **properties):
    properties["wait_secs"] = seconds
    return {"type": "OS::Heat::TestResource", "properties": properties, "depends_on": after}


def path(timeline):
    return [f"{bar['address']} {bar['what']}" for bar in timeline["bars"] if bar["critical"]]


def deploy_until_waiting(world, pool, address, text, **options):
    running = pool.submit(world.up, text, **options)

    def waiting():
        row = world.store.find("demo") and world.rows().get(address)
        return row and row.waiting and row

    return running, until(waiting)


def test_the_path_leads_into_nested_stacks(world, view):
    inner = template(brief=step(), first=step(0.2), second=step(0, "first"))
    nested = {"type": "inner.yaml", "depends_on": ["quick", "slow"]}
    main = template(slow=step(0.4), quick=step(), aside=step(0, "quick"), nested=nested)
    world.deploy(main, files={"inner.yaml": inner})
    timeline = view("timeline")
    assert path(timeline) == [
        f"{each} create" for each in ("slow", "nested", "nested/first", "nested/second")
    ]
    assert timeline["count"] == 7
    assert all(0 <= bar["start"] <= bar["end"] <= timeline["length"] for bar in timeline["bars"])


def test_a_signal_is_no_step(world, view, tmp_path):
    server = {"image": "cirros", "flavor": "m1.tiny", "user_data_format": "SOFTWARE_CONFIG"}
    server |= {"networks": [{"network": "private"}], "software_config_transport": "POLL_SERVER_CFN"}
    deployment = {each: {"get_resource": each} for each in ("server", "config")}
    main = template(
        server={"type": "OS::Nova::Server", "properties": server},
        config={
            "type": "OS::Heat::SoftwareConfig",
            "properties": {"group": "script", "config": "true"},
        },
        deployment={"type": "OS::Heat::SoftwareDeployment", "properties": deployment},
        last=step(0, "deployment"),
    )
    (tmp_path / "main.yaml").write_text(main)
    up(tmp_path / "main.yaml", "--boot", env={"HOTPLATE_HOME": str(world.home)})
    assert "SIGNAL_IN_PROGRESS" in {event.state for event in world.events()}
    timeline = view("timeline")
    assert path(timeline)[-2:] == ["deployment create", "last create"]
    assert [bar["condition"] for bar in timeline["bars"]] == ["complete"] * 4


@pytest.mark.parametrize("hook", ["pre-create", "post-create"])
def test_time_at_a_hook_is_a_step_and_no_bystander_is_blamed(world, view, hook):
    main = template(gate=step(), after=step(0, "gate"), bystander=step(0.2))
    files = {"env.yaml": f"resource_registry: {{resources: {{gate: {{hooks: {hook}}}}}}}"}
    with ThreadPoolExecutor() as pool:
        running, row = deploy_until_waiting(
            world, pool, "gate", main, files=files, environments=["env.yaml"]
        )
        try:
            until(lambda: world.rows()["bystander"].state == "CREATE_COMPLETE")
            held = view("timeline")
        finally:
            lifecycle.signal(world.engine, world.stack(), row, None)
        assert running.result().succeeded
    assert [bar["what"] for bar in held["bars"] if bar["condition"] == "waiting"] == [
        f"{hook} hook"
    ]
    at_gate = [f"gate {hook} hook", "gate create"][:: 1 if hook == "pre-create" else -1]
    assert path(view("timeline")) == [*at_gate, "after create"]


def test_a_delete_and_an_old_operation_keep_their_dependencies(world, view):
    world.deploy(template(base=step(), top=step(0.3, "base"), bystander=step(0.15)))
    world.deploy(template())
    assert path(view("timeline", operation=1)) == ["base create", "top create"]
    assert path(view("timeline", operation=2)) == ["top delete", "base delete"]


def test_the_path_passes_through_what_stays_as_it_is(world, view):
    def chain(value):
        last = step(0, "same", value=value)
        return template(first=step(0.1, value=value), same=step(0, "first"), last=last)

    world.deploy(chain("old"))
    world.deploy(chain("new"))
    assert path(view("timeline")) == ["first update", "last update"]


def test_each_batch_follows_the_one_before(world, view):
    group = {
        "type": "OS::Heat::ResourceGroup",
        "properties": {"count": 3, "resource_def": {"type": "OS::Heat::TestResource"}},
        "update_policy": {"batch_create": {"max_batch_size": 1, "pause_time": 0.1}},
    }
    world.deploy(template(group=group, bystander=step(0.05)))
    assert path(view("timeline")) == [f"group{each} create" for each in ("", "/0", "/1", "/2")]


def test_the_path_of_a_failure_ends_at_the_failure(world, view):
    files = {"env.yaml": "resource_registry: {resources: {held: {hooks: pre-create}}}"}
    main = template(held=step(), first=step(0.1), broken=step(0, "first", fail=True))
    world.up(main, files=files, environments=["env.yaml"])
    timeline = view("timeline")
    assert path(timeline) == ["first create", "broken create"]
    assert [bar["condition"] for bar in timeline["bars"] if bar["is_hook"]] == ["stopped"]


def test_the_steps_of_a_dead_process_do_not_grow(world, view):
    with ThreadPoolExecutor() as pool:
        pool.submit(world.engine.apply, world.prepare(template(slow=step(60))), world.transport)
        until(lambda: world.store.find("demo") and len(world.events()) > 1)
        world.engine.stop(Stop.HANDED_OVER)
    timeline = view("timeline")
    assert [bar["condition"] for bar in timeline["bars"]] == ["stopped"]
    assert view("timeline") == timeline


def test_no_path_is_guessed_for_the_events_of_an_older_release(world, view):
    world.deploy(template(first=step(), second=step(0, "first")))
    with world.store.database.writing() as connection:
        connection.execute(tables.events.update().values(follows=None))
    timeline = view("timeline")
    assert (timeline["has_path"], timeline["count"], path(timeline)) == (False, 2, [])
