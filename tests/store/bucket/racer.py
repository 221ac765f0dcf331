"""One of the processes of test_races.py: `python -m ... HOME CLOUD URL`.

For each line of input it plans, reports, waits for the next line, deploys and sends a message.
"""

import sys
from contextlib import closing
from pathlib import Path

from hotplate.errors import ConflictError
from hotplate.sandbox import open_sandbox
from tests.store.bucket.writing import NETWORK, send
from tests.support.world import World


def report(word):
    print(word, flush=True)  # noqa: T201


def race(home, cloud, url):
    with closing(World(home, open_sandbox(Path(cloud)), database_url=url)) as world:
        while line := sys.stdin.readline():
            name, number = line.split()
            # Each run makes another network, so that a lost or doubled create shows in the cloud.
            replace = ["network"] if world.store.find(name) else []
            prepared = world.prepare(NETWORK, {"name": number}, name=name, replace=replace)
            report("ready")
            sys.stdin.readline()
            try:
                ending = world.apply(prepared).stack.status
            except ConflictError:
                ending = "refused"
            send(world, world.stack("inbox").id, int(number))
            report(ending)


if __name__ == "__main__":
    race(*sys.argv[1:])
