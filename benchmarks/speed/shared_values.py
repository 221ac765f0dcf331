"""Stacks whose members all hold one large value, as commands on SQLite and the sandbox."""

import random
import uuid
from base64 import encodebytes
from statistics import median

from benchmarks.speed.client import WORKLOADS
from benchmarks.speed.processes import HOTPLATE, run
from benchmarks.speed.report import Figure

_STEPS = ("create", "add one", "delete")
_SCRIPT_BYTES = 600_000
_MIB = 1024 * 1024


def _up(home, workload, count, *more):
    template, size = WORKLOADS / f"{workload}.yaml", f"count={count}"
    return _command(home, "up", "bench", "-t", template, "-P", size, "--sandbox", *more)


def _command(home, *words):
    return run(HOTPLATE, *words, "--yes", HOTPLATE_HOME=str(home), HOTPLATE_DATABASE_URL="")


def _lifecycle(folder, count):
    """What each of the steps used."""
    home = folder / uuid.uuid4().hex
    created, grown = _up(home, "hosts", count), _up(home, "hosts", count + 1)
    return created, grown, _command(home, "down", "bench")


def hosts(folder, runs):
    """The two sizes take turns."""
    samples = [(_lifecycle(folder, 200), _lifecycle(folder, 2000)) for _ in range(runs)]
    for index, step in enumerate(_STEPS):
        few = median(small[index].cpu for small, _ in samples)
        many = median(large[index].cpu for _, large in samples)
        measure = f"`hosts`, {step}: CPU at 2,000 members, in times of 200"
        yield Figure(measure, many / few, most=12, detail=f"{many:.2f} s, {few:.2f} s")
        peak = max(large[index].memory for _, large in samples)
        yield Figure(f"`hosts`, {step}: peak MiB at 2,000 members", peak, most=250)


def script(folder, runs):
    """The script is random, so that no compression could flatter the figures."""
    file = folder / "script"
    file.write_bytes(encodebytes(random.Random(0).randbytes(_SCRIPT_BYTES))[:_SCRIPT_BYTES])
    peaks, sizes = [], []
    for _ in range(runs):
        home = folder / uuid.uuid4().hex
        for count in (1000, 1001):
            peaks.append(_up(home, "script", count, "--parameter-file", f"script={file}").memory)
        sizes.append(sum(each.stat().st_size for each in home.rglob("*")) / _MIB)
        peaks.append(_command(home, "down", "bench").memory)
    yield Figure(
        "`script` at 1,000 members: peak MiB of create, add one and delete", max(peaks), most=200
    )
    yield Figure("`script` at 1,000 members: MiB stored", max(sizes), most=20)


MEASURES = {"hosts": hosts, "script": script}
