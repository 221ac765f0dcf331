"""An import from a Heat that does not abandon. The command's tests use the real Heat."""

import copy
import os
from contextlib import closing, suppress

import pytest

from hotplate.app.importing import give_up_import, import_stack
from hotplate.cloud.transport import Response
from hotplate.errors import ConflictError, HotplateError
from tests.support.command import hotplate, hotplate_json
from tests.support.faults import FAULTS, FragileWorld, Saboteur, breaks
from tests.support.simulated_heat import NODE, SimulatedHeat

SECRETS = {"secrets": ["secret-of-a", "secret-of-b"]}


class User:
    def __init__(self):
        self.given, self.proofs, self.reruns = {}, [], []
        self.meanwhile = lambda: None

    def hidden_values(self, masked, unreadable):
        return {each: self.given[each.name] for each in masked if each.name in self.given}

    def approve(self, proof):
        self.proofs.append(proof)
        self.meanwhile()

    def approve_reruns(self, deployments):
        self.reruns += map(str, deployments)


@pytest.fixture
def world(tmp_path):
    world = FragileWorld(tmp_path)
    world.network = world.ask("post", "network", "/networks", {"network": {"name": "n"}})["network"]
    world.heat, world.user = SimulatedHeat(world.sandbox, world.network["id"]), User()
    Saboteur.__init__(world.transport, world.heat)
    yield world
    world.close()


def take_over(world):
    return import_stack(world.engine, world.transport, "demo", "old", world.user)


def give_up(world):
    return give_up_import(world.engine, world.transport, "demo", "old", world.user)


def may_change(world):
    with suppress(ConflictError):
        if world.store.stacks():
            world.mark("label", False)
            return True
    return False


def interruptions(world, fault):
    """Leaves the world as it is after each call or commit at which an import can break."""
    start = copy.deepcopy(world.heat.state)

    def from_the_start():
        world.heat.state = copy.deepcopy(start)
        take_over(world)

    return breaks(world, fault, from_the_start)


def stop_at(world, method, stack, status=502):
    """Import until this request, which Heat never gets."""
    call, refusal = (method, f"/stacks/{stack}/{stack}-id"), Response(status, {"message": "no"})
    world.heat.before = lambda request: (request.method, request.path) == call and refusal
    with pytest.raises(HotplateError) as stopped:
        take_over(world)
    world.heat.before = lambda request: None
    return stopped.value


def test_an_import_updates_from_the_top_down_and_only_then_deletes(world):
    take_over(world)
    heat = world.heat
    assert heat.writes == ["PATCH old", "PATCH node", "PATCH pool", "DELETE old", "DELETE node"]
    assert (heat.alive(), heat.destroyed, heat.rerun) == ([], [], [])
    assert (world.outputs().values, world.plan()) == (SECRETS, {})
    assert world.rows()["label"].contents.properties["value"] == "swordfish"
    assert all(b"swordfish" not in file.read_bytes() for file in world.home.glob("*.db*"))
    # The stored templates are the user's own, without the edits.
    assert {row.policy for at, row in world.rows().items() if at != "node"} == {"Delete"}


@pytest.mark.parametrize("fault", FAULTS if "HOTPLATE_TEST_HEAT" in os.environ else ["crash after"])
def test_an_import_that_breaks_at_any_call_deletes_nothing_and_can_be_finished(world, fault):
    heat = world.heat
    for point in interruptions(world, fault):
        assert heat.alive() == [] or not may_change(world), point
        if "old" not in heat.alive():
            assert world.outputs().values == SECRETS, point
        take_over(world)
        assert (heat.alive(), heat.destroyed, heat.rerun) == ([], [], []), point
        assert (may_change(world), world.outputs().values) == (True, SECRETS), point


def test_an_import_that_breaks_at_any_call_can_be_given_up_until_the_delete_is_sent(world):
    heat, outcomes = world.heat, set()
    del heat.stacks["pool"]["ids"]["b"], heat.stacks["pool"]["template"]["resources"]["b"]
    templates = copy.deepcopy(heat.templates())
    for point in interruptions(world, "crash after"):
        try:
            give_up(world)
        except ConflictError:
            outcomes.add("too late")
            take_over(world)
        else:
            outcomes.add(f"given up after {len(heat.writes) and 'edits'}")
            assert (heat.templates(), heat.restrictions) == (templates, {}), point
            assert (world.store.stacks(), len(heat.alive())) == ([], 3), point
        assert heat.destroyed == [], point
    assert outcomes == {"given up after 0", "given up after edits", "too late"}


def test_giving_up_names_the_deployments_that_run_again_and_shrinks_no_group(world):
    stop_at(world, "PATCH", "pool")
    assert list(map(str, give_up(world))) == ["pool"]
    assert (world.user.reruns, world.heat.destroyed) == (["node/setup"], [])


def test_giving_up_prints_json_on_request(world, monkeypatch):
    stop_at(world, "PATCH", "pool")
    monkeypatch.setattr("hotplate.cli.takeover._connect", lambda *_: world.transport)
    command = "import", "demo", "--from-heat", "old", "--give-up", "--yes"
    said = hotplate_json(*command, env={"HOTPLATE_HOME": str(world.home)})
    assert said == {"name": "demo", "heat_stack": "old", "without_desired_capacity": ["pool"]}


@pytest.mark.parametrize(("method", "stack"), [("PATCH", "pool"), ("DELETE", "old")])
def test_an_import_that_stops_halfway_says_so_and_does_not_show_as_complete(world, method, stack):
    assert "Run the same command again" in stop_at(world, method, stack).advice
    env = {"HOTPLATE_HOME": str(world.home)}
    assert [each["status"] for each in hotplate_json("list", env=env)] == ["ADOPT_IN_PROGRESS"]
    shown = hotplate("show", "demo", env=env).output
    assert "hotplate import demo --from-heat old" in shown and "complete" not in shown.lower()
    assert take_over(world).state == "ADOPT_COMPLETE"


def test_giving_up_in_another_state_does_not_claim_to_have_undone_the_edits(world, tmp_path):
    stop_at(world, "PATCH", "pool")
    other = FragileWorld(tmp_path / "other")
    with closing(other), pytest.raises(ConflictError, match="an import into another state"):
        give_up_import(other.engine, world.transport, "demo", "old", world.user)


def test_a_finished_import_cannot_be_given_up(world):
    take_over(world)
    with pytest.raises(ConflictError, match="is finished"):
        give_up(world)
    assert may_change(world)


def test_a_delete_that_may_still_arrive_keeps_the_edits_in_place(world):
    stop_at(world, "DELETE", "old")
    with pytest.raises(ConflictError, match="has been asked to delete"):
        give_up(world)


def test_a_delete_that_is_refused_can_be_given_up(world):
    stop_at(world, "DELETE", "old", status=403)
    give_up(world)
    assert (world.heat.restrictions, world.store.stacks()) == ({}, [])


def test_a_heat_that_exports_and_does_not_abandon_is_asked_about_again(world):
    heat = world.heat
    template = {"heat_template_version": "wallaby", "resources": {"a": {"type": "OS::Heat::None"}}}
    heat.hold(template, {"a": "a-id"}, {}, {})
    export = {"id": "old-id", "name": "old", "template": template}
    exported = Response(200, export | {"resources": {"a": {"resource_id": "a-id"}}})
    heat.before = lambda request: request.path.endswith("/export") and exported
    take_over(world)
    assert [proof.retention is None for proof in world.user.proofs] == [True, False]
    assert (heat.writes, heat.destroyed) == (["PATCH old", "DELETE old"], [])


def test_an_update_that_fails_in_heat_stops_the_import_before_any_delete(world):
    def fail(request):
        if world.heat.writes[-1:] == ["PATCH node"]:
            world.heat.stacks["node"]["status"] = "UPDATE_FAILED"

    world.heat.before = fail
    for _ in range(2):
        with pytest.raises(HotplateError, match="node is UPDATE_FAILED"):
            take_over(world)
    assert (len(world.heat.alive()), may_change(world)) == (3, False)


def test_an_update_that_is_refused_leaves_nothing_to_give_up(world):
    stop_at(world, "PATCH", "old", status=403)
    assert world.store.stacks() == []


def test_an_update_by_somebody_else_at_any_read_before_the_delete_destroys_nothing(world):
    """Such an update takes the edits out of the nested stack."""
    heat, start, wind_back = world.heat, copy.deepcopy(world.heat.state), world.save()
    for moment in range(100):
        reads = []

        def meddle(request, moment=moment, reads=reads):
            if heat.writes[-1:] == ["PATCH pool"] and request.method == "GET":
                reads.append(request)
                if len(reads) == moment + 1:
                    heat.update("old", heat.stacks["old"]["template"], "UPDATE_COMPLETE")

        wind_back()
        heat.state, heat.before = copy.deepcopy(start), meddle
        try:
            take_over(world)
        except ConflictError:
            assert len(heat.alive()) == 3, moment
        else:
            break
    assert (moment > 10, len(reads), heat.destroyed) == (True, moment, [])


def test_a_nested_stack_that_outlives_the_root_is_read_again_before_its_delete(world):
    stop_at(world, "DELETE", "node")
    world.heat.update("node", NODE, "UPDATE_COMPLETE")
    with pytest.raises(ConflictError, match="would not retain node/network"):
        take_over(world)
    assert (world.heat.alive(), world.heat.destroyed) == (["node"], [])


def test_a_delete_that_has_failed_is_sent_again(world):
    stop_at(world, "DELETE", "old")
    world.heat.stacks["old"]["status"] = "DELETE_FAILED"
    take_over(world)
    assert (world.heat.alive(), world.heat.destroyed) == ([], [])


def test_a_stack_that_changes_while_the_user_thinks_is_not_touched(world):
    world.user.meanwhile = lambda: world.heat.stacks["pool"]["ids"].update(a="another")
    with pytest.raises(ConflictError, match="has changed since it was read"):
        take_over(world)
    assert world.heat.writes == []


def test_a_user_who_says_no_leaves_nothing_behind(world):
    def refuse():
        raise HotplateError("not approved")

    world.user.meanwhile = refuse
    with pytest.raises(HotplateError, match="not approved"):
        take_over(world)
    assert (world.heat.writes, world.store.stacks()) == ([], [])


def nest_a_scaled_pool(world):
    stacks = world.heat.stacks
    root, node = stacks["old"], stacks["node"]
    del root["template"]["outputs"]
    node["template"]["resources"]["pool"] = root["template"]["resources"].pop("pool")
    node["ids"]["pool"] = root["ids"].pop("pool")
    world.heat.files["node.yaml"] = str(node["template"])


def compute_the_pools_properties(world):
    pool = world.heat.stacks["old"]["template"]["resources"]["pool"]
    pool["properties"] = {"map_merge": [pool["properties"]]}


HAZARDS = {
    "node is UPDATE_FAILED": lambda w: w.heat.stacks["node"].update(status="UPDATE_FAILED"),
    "old is SUSPEND_COMPLETE": lambda w: w.heat.stacks["old"].update(status="SUSPEND_COMPLETE"),
    "pool/a is CHECK_FAILED": lambda w: w.heat.stacks["pool"]["states"].update(a="CHECK_FAILED"),
    "delete the snapshot weekly": lambda w: w.heat.snapshots.append({"name": "weekly", "id": "1"}),
    "has the hook pre-update": lambda w: w.heat.restrictions.update(label={"hooks": "pre-update"}),
    "node/network must not be updated": lambda w: w.heat.restrictions.update(
        node={"network": {"restricted_actions": "update"}}
    ),
    "node/network: it no longer exists": lambda w: w.ask(
        "delete", "network", f"/networks/{w.network['id']}"
    ),
    "hidden parameter word": lambda w: w.heat.recorded.clear(),
    "value of label holds another secret": lambda w: w.user.given.update(word="marlin"),
    "node/pool has 2 members": nest_a_scaled_pool,
    "definition of pool cannot be edited": compute_the_pools_properties,
}


@pytest.mark.parametrize("message", HAZARDS)
def test_in_any_doubt_heat_is_not_touched(world, message):
    HAZARDS[message](world)
    with pytest.raises(HotplateError, match=message):
        take_over(world)
    assert (world.heat.writes, world.store.stacks()) == ([], [])


@pytest.mark.parametrize("source", ["the user", "an environment file"])
def test_a_hidden_value_that_no_event_shows_is_taken_with_a_warning(world, source):
    world.heat.recorded.clear()
    if source == "the user":
        world.user.given["word"] = "marlin"
    else:
        world.heat.files["env.yaml"] = "parameters: {word: marlin}"
    stack = take_over(world)
    assert world.user.proofs[0].retention.unconfirmed == ["word"]
    assert world.rows()["label"].contents.properties["value"] == "marlin"
    assert "env.yaml" not in world.store.bundle(stack.id, stack.revision).files
