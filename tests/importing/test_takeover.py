"""Who owns a stack at each moment of an import. The command's tests use the real Heat."""

import copy
from contextlib import suppress

import pytest
import yaml

from hotplate.app import deploy
from hotplate.engine.preparing.identity import new_stack
from hotplate.errors import ConflictError, HotplateError, UsageError
from hotplate.importing.heat_export import bundle_of, entries_of
from hotplate.importing.takeover import Takeover
from hotplate.state.records import SUSPEND
from tests.support.faults import FragileWorld, Saboteur, breaks
from tests.support.heat import SandboxWithHeat

TEMPLATE = """
heat_template_version: 2021-04-16
resources:
  network: {type: OS::Neutron::Net}
  pool:
    type: OS::Heat::AutoScalingGroup
    properties:
      {min_size: 1, max_size: 5, desired_capacity: 1, resource: {type: OS::Heat::RandomString}}
outputs:
  secrets: {value: {get_attr: [pool, outputs_list, value]}}
"""


def secret(value):
    return {"resource_id": f"id-{value[0]}", "resource_data": {"value": value}}


@pytest.fixture
def world(tmp_path):
    world = FragileWorld(tmp_path)
    made = world.ask("post", "network", "/networks", {"network": {"name": "old-network-abc"}})
    pool = {"id": "pool-id", "name": "old-pool", "resources": {"a": secret("first-secret")}}
    export = {
        "id": "heats-id",
        "name": "old",
        "action": "CREATE",
        "template": yaml.safe_load(TEMPLATE.replace("2021-04-16", "wallaby")),
        "resources": {"network": {"resource_id": made["network"]["id"]}, "pool": pool},
    }
    world.heat = SandboxWithHeat(world.sandbox, export)
    Saboteur.__init__(world.transport, world.heat)
    yield world
    world.close()


def begin(world):
    return Takeover(world.engine, world.transport, "demo", "old")


def take_over(world):
    if not (takeover := begin(world)).is_done:
        takeover.prepare()
        takeover.finish()


def may_change(world):
    with suppress(ConflictError):
        if world.store.stacks():
            world.mark("network", False)
            return True
    return False


@pytest.mark.parametrize("fault", ["crash after", "lost reply"])
def test_a_broken_import_never_has_two_owners_or_none_and_can_be_finished(world, fault):
    def from_the_start():
        world.heat.state = world.heat.nested_state = "CREATE_COMPLETE"
        take_over(world)

    for point in breaks(world, fault, from_the_start):
        let_go = world.heat.state == world.heat.nested_state == "DELETE_COMPLETE"
        assert let_go or not may_change(world), point
        if world.heat.state != "CREATE_COMPLETE":
            assert world.outputs().values == {"secrets": ["first-secret"]}, point
        take_over(world)
        assert (world.heat.state, may_change(world), world.plan()) == ("DELETE_COMPLETE", True, {})


def test_an_import_keeps_ids_and_names_and_stores_no_secret_in_the_clear(world):
    take_over(world)
    rows = world.rows()
    assert (world.stack().id, rows["pool"].physical_id) == ("heats-id", "pool-id")
    assert (rows["network"].name, rows["pool"].name) == ("old-network-abc", "old-pool")
    assert not any(row.newcomer for row in rows.values())
    assert all(b"first-secret" not in file.read_bytes() for file in world.home.glob("*.db*"))
    assert world.down().succeeded
    assert world.sandbox.objects() == []


def test_no_change_is_allowed_until_heat_has_let_go(world):
    begin(world).prepare()
    for change in (world.up, world.down, lambda: world.act(SUSPEND), lambda: world.mark("pool")):
        with pytest.raises(ConflictError, match="being imported"):
            change()
    begin(world).give_up()
    assert (world.store.stacks(), world.heat.state) == ([], "CREATE_COMPLETE")


def test_an_import_waits_until_heat_has_taken_the_stack_off_its_lists(world):
    world.heat.looks_until_unlisted = 10
    take_over(world)
    assert (world.heat.looks_until_unlisted, may_change(world)) == (0, True)


def test_an_abandoned_stack_that_heat_lists_for_ever_does_not_hang_the_import(world):
    world.heat.looks_until_unlisted = float("inf")
    take_over(world)
    assert may_change(world)


def test_a_nested_stack_that_heat_fails_to_abandon_is_asked_for_again(world):
    world.heat.nested_failures = [500, 200]
    take_over(world)
    assert (world.heat.nested_state, may_change(world)) == ("DELETE_COMPLETE", True)


def test_a_nested_stack_that_heat_never_abandons_keeps_the_import_unfinished(world):
    world.heat.nested_failures = [200] * 100
    with pytest.raises(HotplateError, match="has not abandoned old-pool"):
        take_over(world)
    assert not may_change(world)


def test_a_group_that_scales_at_the_last_moment_is_taken_as_it_then_is(world):
    world.heat.last_change = copy.deepcopy(world.heat.export)
    world.heat.last_change["resources"]["pool"]["resources"]["b"] = secret("second-secret")
    take_over(world)
    assert world.outputs().values == {"secrets": ["first-secret", "second-secret"]}
    assert world.plan() == {}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda h: h.refusals.update(export=(400, "Stack Abandon is not supported.")), "export"),
        (lambda h: h.refusals.update(abandon=(403, "You are not authorized")), "not authorized"),
        (lambda h: setattr(h, "state", "UPDATE_FAILED"), "is UPDATE_FAILED"),
        (lambda h: h.export["resources"].pop("network"), "network: Resource ID was not provided"),
        (lambda h: h.export["resources"].update(more=secret("x")), "no template defines"),
        (lambda h: h.export["resources"]["pool"]["resources"].clear(), "plan .* is not empty"),
    ],
    ids=["export off", "abandon refused", "failed", "missing", "surplus", "unlike its template"],
)
def test_an_import_that_cannot_be_made_leaves_the_stack_to_heat(world, spoil, message):
    spoil(world.heat)
    with pytest.raises(HotplateError, match=message):
        take_over(world)
    assert world.store.stacks() == []
    assert not world.heat.state.startswith("DELETE")


def test_data_from_a_caller_is_adopted_under_new_stack_ids(world):
    data, stack = world.heat.export, new_stack("demo", world.transport.identity)
    adoption = world.engine, stack, world.transport, bundle_of(data), entries_of(data)
    assert world.apply(deploy.prepare_adoption(*adoption)).stack.state == "ADOPT_COMPLETE"
    assert world.ids()["pool"] != "pool-id"
    for malformed in ([], {"resources": [1]}, {"resources": {"a": {"resource_data": "x"}}}):
        with pytest.raises(UsageError):
            entries_of(malformed)
