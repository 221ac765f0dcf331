"""Runs the steps of a set-up, and reports on them."""

import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from settings import DATA, LOG

STARTED = time.monotonic()


class LabError(Exception):
    pass


def say(message):
    print(f"[{time.monotonic() - STARTED:4.0f}s] {message}\n", end="", file=sys.stderr)


def failure(name, what):
    log = LOG / f"{name}.log"
    tail = "\n".join(log.read_text(errors="replace").splitlines()[-20:])
    return LabError(f"{what}; the end of {log}:\n{tail}")


def run(name, *argv, **options):
    """Run a command to its end, with its output in log/NAME.log."""
    with (LOG / f"{name}.log").open("a") as log:
        if subprocess.call(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options):
            raise failure(name, shlex.join(map(str, argv)) + " failed")


def parallel(*jobs):
    with ThreadPoolExecutor(len(jobs) or 1) as pool:
        for future in [pool.submit(job) for job in jobs]:
            future.result()


def once(step, job):
    """Run a set-up step unless this data directory has had it."""
    stamp = DATA / f"{step}.done"
    if not stamp.exists():
        say(step)
        job()
        stamp.touch()
