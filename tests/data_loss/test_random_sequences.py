"""Random commands, with crashes, destroy only what was shown and approved."""

import os
from collections import Counter

import pytest

from hotplate.engine.runtime.guard import Guard
from tests.data_loss.operator import Operator

SEEDS = range(int(os.environ.get("HOTPLATE_TEST_SEQUENCES", "16")))  # `make soak` runs 500
COMMANDS = 40


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_destroyed_that_was_not_shown_and_approved(tmp_path, seed):
    Operator(tmp_path, seed).run(COMMANDS)


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 10 or 1])
def test_nor_on_a_bucket_with_a_fresh_runner_after_each_crash(tmp_path, bucket, seed):
    Operator(tmp_path, seed, bucket.url).run(COMMANDS)


def test_the_sequences_reach_every_kind_of_loss_and_refusal(tmp_path):
    tally = Counter()
    for seed in range(8):
        (operator := Operator(tmp_path / str(seed), seed)).run(COMMANDS)
        tally += operator.tally
    kinds = ("volume", "server", "zone", "recordset", "container", "object", "volume_backup")
    expected = [f"deleted {kind}" for kind in kinds] + ["overwritten volume", "overwritten server"]
    expected += ["DataLossError", "ProtectedError", "faults", "recover", "completed"]
    assert [each for each in expected if not tally[each]] == []


async def _let_all_go(*_, **__):
    """In the place of the guard's care for what the cloud takes along."""


@pytest.mark.parametrize(
    ("method", "stand_in"), [("check", lambda *_: None), ("clear_casualties", _let_all_go)]
)
def test_without_the_guard_it_fails(tmp_path, monkeypatch, method, stand_in):
    monkeypatch.setattr(Guard, method, stand_in)
    with pytest.raises(AssertionError, match=r"was (deleted|overwritten), and"):
        for seed in range(100):
            Operator(tmp_path / str(seed), seed).run(COMMANDS)
