"""Eight real processes write to one bucket at the same moment, again and again."""

import os
import sys
from collections import Counter
from contextlib import ExitStack
from subprocess import PIPE, Popen

import pytest

from hotplate.store.invariants import violations
from tests.store.bucket.writing import received
from tests.support.command import ROOT

ROUNDS = int(os.environ.get("HOTPLATE_TEST_RACES", "1"))  # `make soak` asks for 50
RACERS = 8


def exchange(racers, lines):
    for racer, line in zip(racers, lines, strict=True):
        print(line, file=racer.stdin, flush=True)
    return [racer.stdout.readline().strip() for racer in racers]


@pytest.fixture
def racers(bucket, tmp_path):
    """They start together on an empty bucket, so they race to begin its log too."""
    with ExitStack() as processes:

        def start(home):
            command = [
                sys.executable,
                "-m",
                "tests.store.bucket.racer",
                home,
                tmp_path / "cloud",
                bucket.url,
            ]
            process = Popen(command, stdin=PIPE, stdout=PIPE, text=True, cwd=ROOT)
            return processes.enter_context(process)

        yield [start(tmp_path / str(number)) for number in range(RACERS)]


def test_no_write_is_lost_or_doubled(racers, runner):
    sent, winners = [], {}
    for names in [["shared"] * RACERS, [f"own{n}" for n in range(RACERS)]] * ROUNDS:
        numbers = range(len(sent), len(sent) + RACERS)
        assert set(exchange(racers, map("{} {}".format, names, numbers))) == {"ready"}
        if not sent:
            inbox = runner().up("heat_template_version: wallaby", name="inbox").stack.id
        endings = exchange(racers, ["go"] * RACERS)
        stacks = len(set(names))
        assert Counter(endings) == Counter(COMPLETE=stacks, refused=RACERS - stacks)
        sent += numbers
        results = zip(names, numbers, endings, strict=True)
        winners |= {name: number for name, number, ending in results if ending == "COMPLETE"}

        fresh = runner()
        assert sorted(received(fresh, inbox)) == sent
        in_cloud = {each.id: each.name for each in fresh.transport.objects()}
        assert in_cloud == {fresh.ids(name)["network"]: str(n) for name, n in winners.items()}
        fresh.close()
    fresh = runner()
    for name in winners:
        stack = fresh.stack(name)
        assert [each.status for each in fresh.store.operations(stack.id)] == ["COMPLETE"] * ROUNDS
        assert not list(violations(fresh.store, stack))
