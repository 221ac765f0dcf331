"""Measures hotplate against its targets, and exits with 1 if it misses one."""

import argparse
import json
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import scale, versus
from benchmarks.speed.chart import chart
from benchmarks.speed.report import HEADER

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "build/bench.json"
CHART = ROOT / "docs/images/speed.svg"
PARTS = ("heat", "hotplate", "scale")


def beside_heat(folder, parts, workloads, runs):
    """A part that is left out keeps its figures from the last run."""
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    lab = versus.Lab(folder)

    def keep(engine, measured):
        results[engine] = results.get(engine, {}) | measured
        RESULTS.parent.mkdir(exist_ok=True)
        RESULTS.write_text(json.dumps(results, indent=1))

    if "heat" in parts:
        keep("Heat", lab.heat(workloads))
    if "hotplate" in parts:
        if "cloud" in workloads:
            results["bare"] = lab.bare_create(runs)
        for store in versus.STORES:
            keep(store, lab.hotplate(store, workloads, runs))
        yield from lab.command_line()
    yield from versus.figures(results)
    engines = ("Heat", *versus.STORES)
    if all(results.get(engine, {}).keys() == versus.TIMES_FASTER.keys() for engine in engines):
        CHART.write_text(chart(results))


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--skip", action="append", choices=PARTS, default=[], help="repeatable")
    parser.add_argument("--workload", action="append", choices=versus.TIMES_FASTER)
    parser.add_argument("--runs", type=int, default=5, help="of hotplate; Heat runs once")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its servers are stopped
    parts, figures = {*PARTS} - {*args.skip}, []
    with tempfile.TemporaryDirectory() as name:
        if parts & {"heat", "hotplate"}:
            figures += beside_heat(
                Path(name), parts, args.workload or versus.TIMES_FASTER, args.runs
            )
        for measure in scale.MEASURES if "scale" in parts else ():
            figures += measure(Path(name))
    print(HEADER, *figures, sep="\n")
    return not all(figure.holds for figure in figures)


sys.exit(main())
