"""Whether a server's memory is level over 10,000 operations, on the sandbox."""

import os
import re
from pathlib import Path
from statistics import median

from benchmarks.speed.client import Client
from benchmarks.speed.processes import serving
from benchmarks.speed.report import Figure
from benchmarks.speed.versus import fresh_database
from tests.support.traffic import OPERATIONS, run_lifecycle

_EARLY, _LATE = 3_000, 10_000
_PROJECTS = 5
_SAMPLE_EVERY = 100  # operations
_SAMPLES = 5  # the last before each mark, whose median counts
_MOST_GROWTH = 5  # percent


def _own_memory(pid):
    """In MiB, without the code of libraries, whose share depends on who else runs them."""
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def _readings(home, database_url):
    """The server's memory in MiB, by the number of operations that it has done."""
    home.mkdir()
    (home / "key").write_bytes(os.urandom(32))
    state = {"HOTPLATE_DATABASE_URL": database_url, "HOTPLATE_KEY_FILE": str(home / "key")}
    readings = {}
    with serving("--sandbox", HOTPLATE_HOME=str(home), **state) as (url, pid):
        clients = [Client(url, f"project-{number}", "any") for number in range(_PROJECTS)]
        for number in range(1, _LATE // OPERATIONS + 1):
            run_lifecycle(clients[number % _PROJECTS], number)
            if (done := number * OPERATIONS) % _SAMPLE_EVERY == 0:
                readings[done] = _own_memory(pid)
    return readings


def _growth_on(store):
    def measure(folder, runs):
        with fresh_database(store) as url:
            readings = _readings(folder / f"memory-{store}", url)
        early, late = (
            median(readings[mark - back * _SAMPLE_EVERY] for back in range(_SAMPLES))
            for mark in (_EARLY, _LATE)
        )
        yield Figure(
            f"A server on {store}: growth of memory from operation {_EARLY:,} to {_LATE:,}, in %",
            max(100 * (late / early - 1), 0),
            most=_MOST_GROWTH,
            detail=f"{early:.1f} MiB, {late:.1f} MiB",
        )

    return measure


MEASURES = {"memory-sqlite": _growth_on("SQLite"), "memory-postgresql": _growth_on("PostgreSQL")}
