"""An update from one valid template to another gives what a fresh create gives, on either cloud.

HOTPLATE_TEST_PAIRS and HOTPLATE_TEST_LAB_PAIRS choose the seeds: `2000`, or `1500:2000`.
"""

import os
import uuid
from contextlib import closing

import pytest

from hotplate.app.approval import approved
from hotplate.engine.preparing.prepared import RefusedError
from tests.contract.harness import Wire
from tests.support.clouds import lab_cloud
from tests.support.world import World
from tests.updates.checks import at_rest, check_rollback, check_with_crashes, fresh, text
from tests.updates.pairs import random_pair


def seeds(variable, default):
    return range(*map(int, os.environ.get(variable, default).split(":")))


SEEDS = seeds("HOTPLATE_TEST_PAIRS", "30")
LAB_SEEDS = seeds("HOTPLATE_TEST_LAB_PAIRS", "2")


def shrinks_a_volume(before, after):
    """The one change among the pairs that no order of calls can make."""
    return any(
        after[name]["properties"].get("size", 0) < before[name]["properties"].get("size", 0)
        for name in before.keys() & after.keys()
    )


def check_update(folder, world, before, after, name="demo"):
    world.deploy(text(before), name=name)
    prepared = world.prepare(text(after), name=name)
    if shrinks_a_volume(before, after):
        with pytest.raises(RefusedError, match="cannot shrink"):
            approved(prepared, ["*"])
        return
    outcome = world.apply(approved(prepared, ["*"]))
    assert outcome.succeeded, outcome.stack.reason
    assert at_rest(world, after, name) == fresh(folder, after)


@pytest.mark.parametrize("seed", SEEDS)
def test_on_the_sandbox(tmp_path, seed):
    with closing(World(tmp_path)) as world:
        check_update(tmp_path, world, *random_pair(seed))
        assert world.down().succeeded
        assert world.sandbox.objects() == []


@pytest.mark.parametrize("seed", LAB_SEEDS)
def test_on_the_lab(tmp_path, lab_extras, seed):
    """The fresh create is the sandbox's, so the two clouds must agree as well."""
    name, wire = f"pair{seed}-{uuid.uuid4().hex[:8]}", Wire(lab_cloud(lab_extras))
    with closing(World(tmp_path, wire)) as world:
        try:
            check_update(tmp_path, world, *random_pair(seed, f"{name}.example."), name)
        finally:
            outcome = world.down(name)
    assert outcome.succeeded, outcome.stack.reason
    assert wire.survivors() == []


def with_sizes_kept(before, after):
    """The pair without changes in the size of a volume, which only go one way."""
    for name in before.keys() & after.keys():
        if "size" in before[name]["properties"]:
            after[name]["properties"]["size"] = before[name]["properties"]["size"]
    return before, after


@pytest.mark.parametrize("seed", SEEDS[::10])
def test_with_a_crash_after_every_change(tmp_path, seed):
    check_with_crashes(tmp_path, *with_sizes_kept(*random_pair(seed)))


@pytest.mark.parametrize("seed", SEEDS[1::10])
def test_a_failure_at_the_end_is_rolled_back(tmp_path, seed):
    check_rollback(tmp_path, *with_sizes_kept(*random_pair(seed)))
