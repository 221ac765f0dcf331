"""Breaks operations at every store write and cloud call in turn, and recovers in every way."""

import os
from contextlib import closing

import pytest

from hotplate.store.store import Store
from tests.support.faults import FAULTS, FragileWorld, breaks
from tests.support.trees import random_update

# `make soak` runs many more.
SEEDS = [int(seed) for seed in os.environ.get("HOTPLATE_TEST_SEEDS", "1").split()]
NETWORK = """
heat_template_version: wallaby
resources:
  network: {type: OS::Neutron::Net}
  port: {type: OS::Neutron::Port, properties: {network: {get_resource: network}}}
"""
STORES = ["sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)]
# Each of its commits is two calls to a server, so the default run has only one test on it.
if os.environ.get("HOTPLATE_TEST_RECOVER_BUCKET"):
    STORES.append(pytest.param("bucket", marks=pytest.mark.s3))


@pytest.fixture(params=STORES)
def world(request, tmp_path):
    url = None
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres_url")
    elif request.param == "bucket":
        url = request.getfixturevalue("bucket").url
    world = FragileWorld(tmp_path, url)
    yield world
    world.close()


def undisturbed(world, bundle):
    wind_back = world.save()
    world.deploy(bundle)
    picture, data = world.picture(), world.data()
    wind_back()
    return picture, data


def assert_equals(world, picture, point):
    departures = world.departures_from(picture)
    assert not departures, point


def assert_down_leaves_nothing(world, point):
    if world.store.stacks():
        outcome = world.down()
        assert outcome.succeeded, (point, outcome.stack.reason)
    assert world.sandbox.objects() == [], point


def check_create(world, fault, bundle):
    expected, _ = undisturbed(world, bundle)
    for point in breaks(world, fault, lambda: world.up(bundle)):
        as_broken = world.save()
        assert_down_leaves_nothing(world, point)
        as_broken()
        world.deploy(bundle)
        assert_equals(world, expected, point)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_broken_create_can_be_finished_or_deleted(world, seed, fault):
    check_create(world, fault, random_update(seed)[0])


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_broken_update_can_be_finished_rolled_back_or_deleted(world, seed, fault):
    before, after = random_update(seed)
    world.deploy(before)
    last_good, data = world.picture(), world.data()
    expected, data_after = undisturbed(world, after)
    lasting = data.items() & data_after.items()
    for point in breaks(world, fault, lambda: world.up(after)):
        as_broken = world.save()
        rows = world.store.rows(world.stack().id)
        spared = {row.physical_id for row in rows if row.intent != "DELETE"}
        world.deploy(after)
        assert_equals(world, expected, point)
        assert lasting <= world.data().items(), point

        as_broken()
        assert (outcome := world.rollback(1)).succeeded, (point, outcome.stack.reason)
        assert_equals(world, last_good, point)
        assert {*data.values()} & spared <= {*world.data().values()}, point

        as_broken()
        assert_down_leaves_nothing(world, point)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_broken_delete_can_be_finished_or_undone(world, seed, fault):
    bundle = random_update(seed)[1]
    world.deploy(bundle)
    expected = world.picture()
    for point in breaks(world, fault, world.down):
        as_broken = world.save()
        assert_down_leaves_nothing(world, point)
        as_broken()
        world.deploy(bundle)
        assert_equals(world, expected, point)


def test_a_fresh_runner_finishes_or_deletes_a_broken_create_on_a_bucket(tmp_path, bucket):
    with closing(FragileWorld(tmp_path, bucket.url)) as world:
        check_create(world, "crash after", NETWORK)


class ForgetfulStore(Store):
    """It records a resource only once the cloud has answered."""

    def commit(self, connection, lease, changes):
        for serial, row in list(changes.rows.items()):
            if row.intent == "CREATE" and row.physical_id is None:
                del changes.rows[serial]
        super().commit(connection, lease, changes)


def test_without_intents_a_crash_leaks(tmp_path):
    world = FragileWorld(tmp_path)
    world.engine.store = ForgetfulStore(world.store.database, world.store.vault)
    with pytest.raises(AssertionError, match="SandboxObject"):
        check_create(world, "crash after", random_update(1)[0])
