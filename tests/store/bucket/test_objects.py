"""What lies in the bucket, and what happens when somebody changes that."""

import os
import shutil

import msgpack
import pytest

from hotplate.store.bucket.database import CHECKPOINT_COMMITS
from hotplate.store.database import DamagedStoreError
from tests.store.bucket.writing import NETWORK, received, send
from tests.support.command import hotplate, hotplate_json, up, write


@pytest.fixture
def log(bucket, runner):
    """A runner, and the names of a checkpoint's commit, the checkpoint, and three more commits."""
    world = runner()
    stack_id = world.up(NETWORK).stack.id
    world.store.database.compact()
    send(world, stack_id, 1, 2, 3)
    return world, bucket.names()


def test_nothing_in_the_bucket_or_the_home_is_in_the_clear(bucket, runner):
    world = runner()
    world.deploy(NETWORK, {"name": "plain-value"}, name="plain-stack")
    words = ["plain-", "OS::Neutron", "stacks", world.ids("plain-stack")["network"]]
    stored = [bucket.get(name) + name.encode() for name in bucket.names()]
    world.store.database.compact()
    stored += [bucket.get(name) + name.encode() for name in bucket.names()]
    world.close()
    stored += [path.read_bytes() for path in world.home.rglob("*") if path.is_file()]
    assert [word for word in words for data in stored if word.encode() in data] == []


def test_a_change_to_any_object_is_refused(bucket, runner, log):
    for name in log[1]:
        data = bucket.get(name)
        *header, body = msgpack.unpackb(data)
        flipped = body[:-1] + bytes([body[-1] ^ 1])
        for altered in (
            msgpack.packb([*header, flipped]),
            msgpack.packb([0, *header[1:], body]),
            b"",
        ):
            bucket.put(name, altered)
            with pytest.raises(DamagedStoreError, match=f"{name[6:]} has been altered"):
                runner()
        bucket.put(name, data)
    assert runner().stack().state == "CREATE_COMPLETE"


def test_objects_that_have_changed_places_are_refused(bucket, runner, log):
    *_, one, other = log[1]
    data = bucket.get(one)
    bucket.put(one, bucket.get(other))
    bucket.put(other, data)
    with pytest.raises(DamagedStoreError, match="out of its place"):
        runner()


def test_a_commit_of_another_history_is_refused(bucket, runner, log):
    *_, one, other = log[1]
    data = bucket.get(one)
    bucket.delete(one, other)
    world = runner()
    send(world, world.stack().id, 4, 5)
    bucket.put(one, data)
    with pytest.raises(DamagedStoreError, match="out of its place"):
        runner()


def test_a_gap_is_refused(bucket, runner, log):
    for name in log[1][:-1]:
        data = bucket.get(name)
        bucket.delete(name)
        with pytest.raises(DamagedStoreError, match="is missing"):
            runner()
        bucket.put(name, data)


def test_the_loss_of_the_newest_commit_is_noticed_only_by_who_has_seen_it(bucket, runner, log):
    world, names = log
    stack_id = world.stack().id
    bucket.delete(names[-1])
    with pytest.raises(DamagedStoreError, match="is missing"):
        world.stack()
    assert received(runner(), stack_id) == [1, 2]


def test_a_home_remembers_how_far_the_log_went(state_in_bucket, tmp_path):
    bucket = state_in_bucket
    up(write(tmp_path, "main.yaml", NETWORK, None))
    bucket.delete(*bucket.names())
    assert "has lost commit" in hotplate("list", status=1).stderr
    assert bucket.names() == []
    other = {"HOTPLATE_HOME": str(tmp_path / "other")}
    for name in ("a", "b"):
        up(tmp_path / "main.yaml", name=name, env=other)
    for _ in range(2):  # a longer log is no better, if it is another
        assert "has lost commit" in hotplate("list", status=1).stderr
    shutil.rmtree(f"{os.environ['HOTPLATE_HOME']}/buckets")
    assert len(hotplate_json("list")) == 2


def test_old_objects_are_cleaned_up(bucket, runner):
    world, numbers = runner(), list(range(3 * CHECKPOINT_COMMITS))
    stack_id = world.up(NETWORK).stack.id
    send(world, stack_id, *numbers)
    world.close()
    assert len(bucket.names()) <= CHECKPOINT_COMMITS + 1
    assert received(runner(), stack_id) == numbers


def test_a_new_key_shuts_the_old_one_out_and_running_processes_carry_on(
    state_in_bucket, runner, tmp_path
):
    running = runner()
    stack_id = running.up(NETWORK).stack.id
    (new := tmp_path / "new").write_bytes(b"n" * 32)
    hotplate("rotate-key", new)
    send(running, stack_id, 1)
    assert "is not the key of this bucket's state" in hotplate("list", status=1).stderr
    fingerprints = {msgpack.unpackb(state_in_bucket.get(n))[1] for n in state_in_bucket.names()}
    assert len(fingerprints) == 1
    plan = hotplate_json("plan", "demo", "--existing", env={"HOTPLATE_KEY_FILE": str(new)})
    assert plan["changes"] == []


def test_purge_leaves_no_object_from_before(state_in_bucket, runner):
    world = runner()
    world.deploy(NETWORK)
    world.down()
    before = state_in_bucket.names()
    assert hotplate_json("purge", "--older-than", 0) == {"stacks": 1, "files": 1}
    assert {*before}.isdisjoint(state_in_bucket.names())
