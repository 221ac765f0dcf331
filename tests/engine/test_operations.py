"""Leases, approval, cancellation, timeouts and the order of work."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

from hotplate.cloud.transport import LostReply, Request
from hotplate.engine.preparing.prepared import RefusedError
from hotplate.engine.runtime.cancellation import Stop
from hotplate.errors import ConflictError
from hotplate.sandbox import open_sandbox
from hotplate.store.database import StoreError
from hotplate.store.lease import LEASE_SECONDS, BusyError, FencedError
from hotplate.store.store import StalePlanError
from hotplate.store.tables import stacks
from tests.support.world import World, bound

UPGRADE = Path(__file__).parent.parent / "data/cases/founding/failed-upgrade"

ENDLESS = """
heat_template_version: 2021-04-16
parameters: {seconds: {type: number, default: -1}}
resources:
  password: {type: OS::Heat::RandomString}
  slow:
    type: OS::Heat::TestResource
    depends_on: password
    properties: {value: {get_param: seconds}, action_wait_secs: {create: {get_param: seconds}}}
"""
NETWORK = """
heat_template_version: 2021-04-16
parameters: {name: {type: string, default: one}}
resources:
  network: {type: OS::Neutron::Net, properties: {name: {get_param: name}}}
outputs: {name: {value: {get_attr: [network, name]}}}
"""


@pytest.fixture
def world(tmp_path):
    return World(tmp_path, sleep=asyncio.sleep)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def endless_create(world, **options):
    with ThreadPoolExecutor() as threads:
        running = threads.submit(world.up, ENDLESS, **options)
        try:
            eventually(lambda: world.store.find("demo") and "slow" in world.ids())
            yield running
        finally:
            world.engine.stop(Stop.CANCELLED)


@pytest.mark.parametrize("way_out", ["new.yaml", "old.yaml", "rollback"])
def test_a_failed_upgrade_goes_forward_or_back_and_keeps_its_password(world, way_out):
    password = world.deploy(UPGRADE / "old.yaml")["password"]
    failed = world.up(UPGRADE / "new.yaml", {"fail": "true"})
    assert failed.stack.state == "UPDATE_FAILED"
    assert (str(failed.failures[0].address), failed.failures[0].span.line) == ("upgrade", 21)
    outcome = world.rollback() if way_out == "rollback" else world.up(UPGRADE / way_out)
    assert outcome.succeeded
    services = "api,db,hypervisor" if way_out == "new.yaml" else "api,db"
    assert world.outputs().values == {"password": password, "enabled_services": services}
    assert world.down().succeeded


def test_a_create_that_rolls_back_leaves_an_empty_stack(world):
    outcome = world.up(UPGRADE / "new.yaml", {"fail": "true"}, roll_back_on_failure=True)
    assert (outcome.stack.state, outcome.succeeded) == ("ROLLBACK_COMPLETE", False)
    assert world.rows() == {}
    assert world.deploy(UPGRADE / "new.yaml")["enabled_services"] == "api,db,hypervisor"


def test_a_sound_stack_rolls_back_to_the_revision_before(world):
    world.deploy(NETWORK)
    with pytest.raises(ConflictError, match="no earlier revision"):
        world.rollback()
    world.deploy(NETWORK, {"name": "two"})
    assert world.rollback().stack.revision == 1
    assert world.outputs().values == {"name": "one"}


def test_a_rollback_leaves_a_volume_grown(world):
    template = """
    heat_template_version: 2021-04-16
    parameters: {size: {type: number}}
    resources:
      volume: {type: OS::Cinder::Volume, properties: {size: {get_param: size}}}
      test:
        type: OS::Heat::TestResource
        depends_on: volume
        properties: {fail: {if: [{equals: [{get_param: size}, 2]}, true, false]}}
    outputs: {size: {value: {get_attr: [volume, show, size]}}}
    """
    world.deploy(template, {"size": 1})
    outcome = world.up(template, {"size": 2}, roll_back_on_failure=True)
    assert outcome.stack.state == "ROLLBACK_COMPLETE", outcome.stack.reason
    assert world.outputs().values == {"size": 2}


def test_a_second_writer_is_refused_and_other_stacks_go_on(world):
    with endless_create(world):
        other = World(world.home)
        with pytest.raises(BusyError, match="is being changed by process"):
            other.up(NETWORK)
        assert other.deploy(NETWORK, name="other") == {"name": "one"}


@pytest.mark.parametrize(
    ("roll_back", "state"), [(False, "CREATE_FAILED"), (True, "ROLLBACK_COMPLETE")]
)
def test_another_process_can_cancel(world, roll_back, state):
    with endless_create(world) as running:
        World(world.home).engine.cancel(world.stack(), roll_back=roll_back)
        assert running.result().stack.state == state
    assert World(world.home).up(ENDLESS, {"seconds": 0}).succeeded


def test_a_newer_operation_supersedes_and_keeps_what_was_made(world):
    with endless_create(world) as running:
        password, other = world.ids()["password"], World(world.home)
        prepared = other.prepare(ENDLESS, {"seconds": 0})
        with other.store.database.writing() as connection:
            other.engine.submit(connection, prepared)
        assert running.result().stack.state == "UPDATE_COMPLETE"
    assert world.ids()["password"] == password
    assert [each.reason for each in world.store.operations(world.stack().id)] == [
        "Superseded",
        "Stack UPDATE completed successfully",
    ]


def test_an_operation_times_out(world):
    outcome = world.up(ENDLESS, timeout=3)
    assert (outcome.stack.state, outcome.stack.reason) == ("CREATE_FAILED", "Timed out")
    assert world.rows()["slow"].reason == "CREATE aborted (timed out)"


def test_a_plan_is_void_once_the_stack_has_changed(world):
    world.deploy(NETWORK)
    stale = world.prepare(NETWORK, {"name": "two"})
    world.deploy(NETWORK, {"name": "three"})
    with pytest.raises(StalePlanError):
        world.apply(stale)
    assert world.outputs().values == {"name": "three"}


def test_nothing_is_destroyed_that_the_approved_plan_did_not_show(world):
    world.deploy(NETWORK)
    before, prepared = world.ids(), world.prepare(NETWORK, replace=["network"])
    unseen = prepared._replace(plan=prepared.plan._replace(destroys=frozenset()))
    assert "the approved plan did not show" in world.apply(unseen).stack.reason
    assert world.ids() == before


def test_a_failed_delete_names_a_foreign_port_and_can_run_again(world):
    world.deploy(NETWORK)
    body = {"port": {"network_id": world.ids()["network"], "name": "stranger"}}
    port = world.sandbox.handle(Request("network", "POST", "/ports", json=body)).body["port"]
    outcome = world.down()
    assert outcome.stack.state == "DELETE_FAILED"
    assert port["id"] in outcome.failures[0].message + outcome.failures[0].advice
    world.sandbox.handle(Request("network", "DELETE", f"/ports/{port['id']}"))
    assert world.down().succeeded
    assert world.sandbox.objects() == []


def test_a_paused_process_withdraws_what_it_made_after_losing_the_lease(tmp_path):
    class Pausing:
        def __getattr__(self, name):
            return getattr(sandbox, name)

        async def send(self, request):
            if request.method == "POST":
                with successor.store.database.writing() as connection:
                    connection.execute(stacks.update().values(lease_until=0, lease_owner=None))
                await asyncio.to_thread(successor.deploy, NETWORK)
            return await sandbox.send(request)

    sandbox, successor = open_sandbox(tmp_path), World(tmp_path)
    with pytest.raises(FencedError):
        World(tmp_path, Pausing()).up(NETWORK)
    assert [each.id for each in sandbox.objects()] == [successor.ids()["network"]]


def test_it_does_so_too_if_it_wakes_to_a_broken_connection(tmp_path):
    class Pausing:
        def __getattr__(self, name):
            return getattr(sandbox, name)

        async def send(self, request):
            if request.method == "POST":
                sa.event.listen(paused.store.database.engine, "begin", refuse)
                with successor.store.database.writing() as connection:
                    connection.execute(stacks.update().values(lease_until=0, lease_owner=None))
                await asyncio.to_thread(successor.deploy, NETWORK)
                await asyncio.sleep(LEASE_SECONDS / 2)
                away.append(time.monotonic() + 1)
            return await sandbox.send(request)

    def refuse(connection):
        if not away or time.monotonic() < away[0]:
            raise StoreError("the server has closed the connection")

    sandbox, successor, away = open_sandbox(tmp_path), World(tmp_path), []
    paused = World(tmp_path, Pausing())
    with pytest.raises(StoreError):
        paused.up(NETWORK)
    assert [each.id for each in sandbox.objects()] == [successor.ids()["network"]]


def test_a_create_that_lands_late_is_adopted_when_its_repeat_is_refused(tmp_path):
    class Delaying:
        def __getattr__(self, name):
            return getattr(sandbox, name)

        async def send(self, request):
            if (request.method, request.path) == ("POST", "/subnets"):
                if not delayed:
                    delayed.append(request)
                    raise LostReply("the connection was reset")
                await sandbox.send(delayed[0])
            return await sandbox.send(request)

    sandbox, delayed = open_sandbox(tmp_path), []
    world = World(tmp_path, Delaying())
    world.deploy(
        """
heat_template_version: wallaby
resources:
  network: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 10.0.0.0/24}
"""
    )
    assert delayed and {each.id for each in sandbox.objects()} == set(world.ids().values())


def test_a_resumed_update_survives_its_forerunners_call_landing_late(tmp_path):
    class Delaying:
        late = None

        def __getattr__(self, name):
            return getattr(sandbox, name)

        async def send(self, request):
            if request.path.endswith("/action") and self.late is None:
                self.late = request
                first.engine.stop(Stop.HANDED_OVER)
                raise asyncio.CancelledError
            if request == self.late:
                await sandbox.send(self.late)
            return await sandbox.send(request)

    template = """
    heat_template_version: 2021-04-16
    parameters: {size: {type: number}}
    resources: {volume: {type: OS::Cinder::Volume, properties: {size: {get_param: size}}}}
    outputs: {size: {value: {get_attr: [volume, show, size]}}}
    """
    sandbox, cloud = open_sandbox(tmp_path), Delaying()
    first = World(tmp_path, cloud)
    first.deploy(template, {"size": 1})
    assert first.up(template, {"size": 2}).stack.state == "UPDATE_IN_PROGRESS"
    assert World(tmp_path, cloud).deploy() == {"size": 2}


def test_an_external_resource_is_used_and_never_deleted(world):
    world.deploy(NETWORK, name="owner")
    network = world.ids("owner")["network"]
    borrower = NETWORK.replace("properties: {name: {get_param: name}}", "external_id: {}")
    assert world.deploy(borrower.replace("{}", network)) == {"name": "one"}
    assert "external_id" in world.up(borrower.replace("{}", "another")).stack.reason
    assert world.down().succeeded
    assert [each.id for each in world.sandbox.objects()] == [network]


def test_a_type_without_a_driver_is_refused_before_anything_is_made(world):
    queue = "  queue: {type: OS::Zaqar::Queue, properties: {name: jobs}}\n"
    with pytest.raises(RefusedError, match="cannot deploy OS::Zaqar::Queue"):
        world.up(NETWORK.replace("outputs:", queue + "outputs:"))
    assert (world.store.stacks(), world.sandbox.objects()) == ([], [])


def test_a_rolling_update_keeps_members_in_service(world):
    template = """
    heat_template_version: 2021-04-16
    parameters: {release: {type: string}}
    resources:
      group:
        type: OS::Heat::ResourceGroup
        update_policy:
          batch_create: {max_batch_size: 2}
          rolling_update: {max_batch_size: 1, min_in_service: 3}
        properties:
          count: 3
          resource_def:
            type: OS::Heat::TestResource
            properties: {value: {get_param: release}, update_replace: true}
    """

    def finished(after):
        events = world.store.events(world.stack().id, after=after)
        done = (each for each in events if len(each.address) == 2 and each.status == "COMPLETE")
        return [f"{each.action} {each.address.name}" for each in done]

    world.deploy(template, {"release": "one"})
    assert finished(0) == ["CREATE 0", "CREATE 1", "CREATE 2"]
    seen = world.events()[-1].id
    world.deploy(template, {"release": "two"})
    renewals = [f"{action} {name}" for name in "210" for action in ("CREATE", "DELETE")]
    assert finished(seen) == ["CREATE 3", *renewals, "DELETE 3"]


def test_a_floating_ip_in_a_nested_stack_waits_for_the_routers_interface(world):
    main = """
    heat_template_version: 2021-04-16
    resources:
      entry: {type: entry.yaml, properties: {network: {get_resource: network}}}
      network: {type: OS::Neutron::Net}
      subnet:
        type: OS::Neutron::Subnet
        properties: {network: {get_resource: network}, cidr: 192.0.2.0/24}
      router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
      late: {type: OS::Heat::Delay, properties: {min_wait: 0.3}}
      link:
        type: OS::Neutron::RouterInterface
        depends_on: late
        properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
    """
    entry = """
    heat_template_version: 2021-04-16
    parameters: {network: {type: string}}
    resources:
      port: {type: OS::Neutron::Port, properties: {network: {get_param: network}}}
      address:
        type: OS::Neutron::FloatingIP
        properties: {floating_network: public, port_id: {get_resource: port}}
    """
    world.deploy(main, files={"entry.yaml": entry})
    before = world.ids()
    # The subnet collides with its own range, so all that stands on it goes first.
    assert world.plan(replace=["subnet"]).items() >= {
        ("entry/port", "replace"),
        ("link", "replace"),
    }
    world.deploy(replace=["subnet"])
    renewed = {address for address, id in world.ids().items() if id != before[address]}
    assert renewed == {"subnet", "link", "entry/port"}
    assert world.down().succeeded
    assert world.sandbox.objects() == []


CHOOSING = """
heat_template_version: 2021-04-16
parameters: {source: {type: string}}
resources:
  user: {type: OS::Heat::Value, properties: {value: VALUE}}
  left: {type: OS::Heat::Value, properties: {value: from the left}}
  right: {type: OS::Heat::Value, properties: {value: from the right}}
outputs: {used: {value: {get_attr: [user, value]}}}
"""
TWO_CHOOSERS = """
heat_template_version: 2021-04-16
resources:
  one: {type: choosing.yaml, properties: {source: left}}
  two: {type: choosing.yaml, properties: {source: right}}
outputs: {used: {value: [{get_attr: [one, used]}, {get_attr: [two, used]}]}}
"""


@pytest.mark.parametrize(
    "value",
    [
        "{get_attr: [{get_param: source}, value]}",
        "{if: [{equals: [{get_param: source}, left]},"
        " {get_attr: [left, value]}, {get_attr: [right, value]}]}",
    ],
)
def test_each_instance_of_a_template_waits_for_what_its_parameters_choose(world, value):
    files = {"choosing.yaml": CHOOSING.replace("VALUE", value)}
    changes = world.prepare(TWO_CHOOSERS, files=files).plan.changes
    after = {str(each.address): list(each.after) for each in changes}
    assert (after["one/user"], after["two/user"]) == (["left"], ["right"])
    assert world.deploy(TWO_CHOOSERS, files=files) == {"used": ["from the left", "from the right"]}


def test_an_update_that_comes_as_a_worker_starts_is_run_with_its_own_values(tmp_path):
    def submit(name):
        prepared = bound(api.prepare(NETWORK, {"name": name}))
        with api.store.database.writing() as connection:
            api.engine.submit(connection, prepared)

    def interrupt(connection, cursor, statement, *_):
        if "FROM operations" in statement and late:
            submit(late.pop())

    api, worker, late = World(tmp_path), World(tmp_path), ["three"]
    api.deploy(NETWORK)
    submit("two")
    sa.event.listen(worker.store.database.engine, "before_cursor_execute", interrupt)
    assert worker.engine.converge(api.stack().id, worker.transport).succeeded
    assert api.outputs().values == {"name": "three"}
