"""Starts hotplate's processes, and reads what any engine's processes have used."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

HOTPLATE = str(Path(sys.executable).with_name("hotplate"))
_LAUNCHER = Path(__file__).with_name("launcher.py")


class Usage(NamedTuple):
    cpu: float  # seconds
    memory: float  # MiB
    wall: float = 0


def usage_of(groups):
    """Of all processes in these process groups. Memory is the proportional set size."""
    ticks = kibibytes = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(int(process.name)) in groups:
                fields = (process / "stat").read_text().rpartition(")")[2].split()
                ticks += int(fields[11]) + int(fields[12])
                kibibytes += int(
                    re.search(r"Pss: +(\d+)", (process / "smaps_rollup").read_text())[1]
                )
    return Usage(ticks / os.sysconf("SC_CLK_TCK"), kibibytes / 1024)


def stolen_seconds():
    """The CPU time that a hypervisor has given to other machines while this one had work."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def run(*command, **variables):
    """What a command used. Memory is its peak."""
    words = [sys.executable, "-I", "-S", _LAUNCHER, *map(str, command)]
    report = subprocess.check_output(words, env=os.environ | variables)
    return Usage(*map(float, report.split()))


@contextmanager
def serving(*cloud, **variables):
    """Gives the URL and the process group of a `hotplate serve`."""
    command = [HOTPLATE, "serve", *cloud, "--port", "0"]
    log = Path(variables["HOTPLATE_HOME"]) / "serve.log"
    log.parent.mkdir(exist_ok=True)
    with log.open("w") as stderr:
        server = subprocess.Popen(
            command, env=os.environ | variables, stderr=stderr, process_group=0
        )
    try:
        while not (url := re.search(r"http://[\d.:]+", log.read_text())):
            if server.poll() is not None:
                raise RuntimeError(log.read_text())
            time.sleep(0.1)
        yield url[0], server.pid
    finally:
        server.terminate()
        server.wait()
