"""The commands that only read the state, beside a process that only imports their libraries."""

import sys
import uuid
from statistics import median

from benchmarks.speed.client import WORKLOADS
from benchmarks.speed.processes import HOTPLATE, run
from benchmarks.speed.report import Figure

_TEMPLATE = WORKLOADS.parents[1] / "examples/web-cluster/main.yaml"
_IMPORTS = (sys.executable, "-c", "import sqlalchemy, click, cryptography")
_READERS = (("outputs", "small"), ("list",), ("show", "small"))
_SAMPLES_PER_RUN = 5  # each is short, and so noisy


def reading_commands(folder, runs):
    """The processes take turns. The first round only warms the caches."""
    home = str(folder / uuid.uuid4().hex)
    run(HOTPLATE, "up", "small", "-t", _TEMPLATE, "--sandbox", "--yes", HOTPLATE_HOME=home)
    commands = [_IMPORTS, *((HOTPLATE, *each) for each in _READERS)]
    _, *rounds = (
        [run(*command, HOTPLATE_HOME=home).wall for command in commands]
        for _ in range(1 + runs * _SAMPLES_PER_RUN)
    )
    imports, *readers = map(median, zip(*rounds, strict=True))
    for (name, *_), seconds in zip(_READERS, readers, strict=True):
        measure = f"`{name}`, in times of importing SQLAlchemy, click and cryptography"
        detail = f"{seconds:.3f} s, {imports:.3f} s"
        yield Figure(measure, seconds / imports, most=1.15, detail=detail)


MEASURES = {"startup": reading_commands}
