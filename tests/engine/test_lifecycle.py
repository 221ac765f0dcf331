"""Suspend, resume, check, and the mark of an unhealthy resource."""

import pytest

from hotplate.errors import InProgressError, NotFoundError, SuspendedError
from hotplate.state.records import CHECK, RESUME, SUSPEND
from tests.support.faults import FragileWorld, breaks
from tests.support.hosts import deploy_host, server_of, states

FAILING = """
heat_template_version: 2021-04-16
parameters: {fail: {type: boolean, default: true}}
resources:
  first: {type: OS::Heat::TestResource, properties: {fail: {get_param: fail}}}
  second: {type: OS::Heat::TestResource, depends_on: first}
"""


@pytest.fixture
def world(tmp_path):
    world = FragileWorld(tmp_path)
    deploy_host(world)
    yield world
    world.close()


def completed(world, action):
    done = (each for each in world.events() if each.state == f"{action}_COMPLETE")
    return [str(each.address) for each in done]


def test_suspend_and_resume_reach_a_nested_server_and_keep_everything(world):
    ids = world.ids()
    assert world.act(SUSPEND).stack.state == "SUSPEND_COMPLETE"
    assert world.outputs().values == {"state": "SUSPENDED"}
    assert set(states(world).values()) == {"SUSPEND_COMPLETE"}
    with pytest.raises(SuspendedError):
        world.plan()
    assert world.act(RESUME).stack.state == "RESUME_COMPLETE"
    assert world.outputs().values == {"state": "ACTIVE"}
    assert world.plan() == {}
    world.deploy()
    assert world.ids() == ids


def test_dependents_are_suspended_first_and_resumed_last(world):
    world.act(SUSPEND)
    world.act(RESUME)
    down, up = completed(world, SUSPEND), completed(world, RESUME)
    chain = ["network", "subnet", "host/port", "host/server"]
    assert [each for each in up if each in chain] == chain
    assert [each for each in down if each in chain] == chain[::-1]


def test_a_check_leaves_a_suspended_stack_suspended(world):
    world.act(SUSPEND)
    outcome = world.act(CHECK)
    assert (outcome.succeeded, outcome.stack.state) == (True, "SUSPEND_COMPLETE")


@pytest.mark.parametrize("fault", ["crash after", "error"])
def test_a_broken_suspend_can_be_finished_or_undone(world, fault):
    ids = world.ids()
    for point in breaks(world, fault, lambda: world.act(SUSPEND)):
        if point % 2:
            assert world.act(SUSPEND).succeeded
            assert server_of(world)["status"] == "SUSPENDED"
        assert world.act(RESUME).succeeded
        assert (server_of(world)["status"], world.plan(), world.ids()) == ("ACTIVE", {}, ids)


def test_a_check_finds_what_is_gone_and_the_next_update_replaces_it(world):
    assert world.act(CHECK).stack.state == "CHECK_COMPLETE"
    assert world.plan() == {}
    world.ask("delete", "compute", f"/servers/{world.ids()['host/server']}")
    stack = world.act(CHECK).stack
    assert stack.state == "CHECK_FAILED"
    assert "host/server: it no longer exists" in stack.reason
    failed = {address for address, state in states(world).items() if state != "CHECK_COMPLETE"}
    assert failed == {"host", "host/server"}
    assert world.plan() == {"host": "update", "host/server": "replace"}
    world.deploy()
    assert world.act(CHECK).succeeded


def test_drift_fails_a_check_and_replaces_nothing(world):
    world.ask("put", "network", f"/networks/{world.ids()['network']}", {"network": {"name": "x"}})
    assert world.act(CHECK).stack.reason.endswith("changed outside the stack: name")
    assert world.plan()["network"] == "update"


def test_no_tour_hides_a_failed_create(world):
    world.up(FAILING, name="other")
    assert not world.act(CHECK, "other").succeeded
    assert world.act(SUSPEND, "other").succeeded and world.act(RESUME, "other").succeeded
    world.mark("first", name="other")
    world.mark("first", False, name="other")
    rows = world.rows("other")
    assert (rows["first"].state, rows["second"].state) == ("CREATE_FAILED", "INIT_COMPLETE")
    world.deploy(None, {"fail": False}, name="other")


def test_a_tour_does_not_supersede_an_unfinished_update(world):
    with world.store.database.writing() as connection:
        world.engine.submit(connection, world.prepare(None, {"label": "second"}))
    with pytest.raises(InProgressError, match="UPDATE"):
        world.act(SUSPEND)


def test_a_rollback_never_goes_to_a_revision_that_was_only_checked(world):
    world.deploy(FAILING, {"fail": False}, name="other")
    world.up(None, {"fail": True}, name="other")
    world.act(RESUME, "other")
    world.deploy(None, {"fail": "no"}, name="other")
    assert world.rollback(name="other").stack.revision == 1


def test_the_mark_outlasts_a_suspend_and_can_be_taken_back(world):
    world.mark("host/server")
    world.mark("disk")
    world.act(SUSPEND)
    world.act(RESUME)
    world.mark("disk", False)
    assert states(world)["host/server"] == "CHECK_FAILED"
    assert states(world)["disk"] == "CHECK_COMPLETE"
    assert world.plan() == {"host": "update", "host/server": "replace"}
    with pytest.raises(NotFoundError):
        world.mark("host/sever")
