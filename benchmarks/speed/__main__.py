"""Measures hotplate against its targets, and exits with 1 if it misses one."""

import argparse
import json
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.speed import bucket, memory, opentofu, scale, shared_values, startup, versus
from benchmarks.speed.chart import chart
from benchmarks.speed.report import HEADER

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "build/bench.json"
CHART = ROOT / "docs/images/speed.svg"
MEASURES = bucket.MEASURES | memory.MEASURES | opentofu.MEASURES | startup.MEASURES
MEASURES |= shared_values.MEASURES
PARTS = ("heat", "hotplate", "scale", *MEASURES)


def beside_heat(folder, parts, workloads, runs):
    """A part that is left out keeps its figures from the last run."""
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    lab = versus.Lab(folder)
    RESULTS.parent.mkdir(exist_ok=True)
    with ExitStack() as servers:
        engines = {versus.HEAT: lab.heat()} if "heat" in parts else {}
        for store in versus.STORES if "hotplate" in parts else ():
            engines[store] = servers.enter_context(lab.hotplate(store))
        for workload in workloads:
            for name, measured in versus.in_turns(workload, engines, runs, lab.session).items():
                results.setdefault(name, {})[workload] = measured
            RESULTS.write_text(json.dumps(results, indent=1))
    if "hotplate" in parts:
        yield from lab.command_line()
    yield from versus.figures(results)
    drawn = (versus.HEAT, *versus.STORES)
    if all(results.get(name, {}).keys() == {*versus.NAMES} for name in drawn):
        CHART.write_text(chart(results))


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--skip", action="append", choices=PARTS, default=[], help="repeatable")
    parser.add_argument("--only", action="append", choices=PARTS, help="repeatable")
    parser.add_argument("--workload", action="append", choices=versus.NAMES)
    parser.add_argument(
        "--runs", type=int, default=5, help="noisy workloads get more, and Heat's slow ones one"
    )
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its servers are stopped
    parts, figures = {*(args.only or PARTS)} - {*args.skip}, []
    with tempfile.TemporaryDirectory() as name:
        if parts & {"heat", "hotplate"}:
            figures += beside_heat(Path(name), parts, args.workload or versus.NAMES, args.runs)
        for measure in scale.MEASURES if "scale" in parts else ():
            figures += measure(Path(name))
        for part in sorted(parts & MEASURES.keys()):
            figures += MEASURES[part](Path(name), args.runs)
    print(HEADER, *figures, sep="\n")
    return not all(figure.holds for figure in figures)


sys.exit(main())
