"""Measures `hotplate check` against its targets, and exits with 1 if it misses one.

    python -m benchmarks.check [FOLDER]

FOLDER holds the Magnum and TripleO trees: `make check-trees` fetches them and runs this. Times are
CPU seconds, the least of several alternating runs, so a busy machine changes them little.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hotplate.check import check
from hotplate.language.program import Program
from hotplate.limits import Limits
from hotplate.project.sources import load_bundle
from tests.support.checking import program_of
from tests.support.oversized import OVERSIZED

ROOT = Path(__file__).resolve().parent.parent
CHECK = [str(Path(sys.executable).with_name("hotplate")), "check"]
SMALL = ROOT / "tests/data/cases/mistakes/floating-ip-races-router/good/main.yaml"
LOAD = "import sys, yaml\nfor name in sys.argv[1:]: yaml.load(open(name), yaml.CSafeLoader)"
MAGNUM_ON = (
    "with_private_network with_etcd_volume with_volume with_master_lb_octavia"
    " enable_floating_ip enable_lb_floating_ip"
)
MAGNUM_OFF = (
    "no_private_network no_etcd_volume no_volume no_master_lb"
    " disable_floating_ip disable_lb_floating_ip"
)


def run(command):
    """Its CPU seconds, its peak memory in MiB, and what it printed."""
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    printed = process.stdout.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, printed


def report(name, figure, met):
    print(f"{'ok  ' if met else 'MISS'} {name}: {figure}", flush=True)
    return met


def compare(name, command, baseline, target, runs):
    pairs = [(run(command)[0], run(baseline)[0]) for _ in range(runs + 1)]
    ours, theirs = (min(times) for times in zip(*pairs[1:], strict=True))
    figure = f"{ours:.3f} s against {theirs:.3f} s, {ours / theirs:.1f} times (at most {target})"
    return report(name, figure, ours <= target * theirs)


def has_no_error(name, arguments):
    found = json.loads(run([*CHECK, *arguments, "--format", "json"])[2])["diagnostics"]
    errors = sum(each["severity"] == "error" for each in found)
    return report(name, f"{errors} errors, {len(found) - errors} warnings", not errors)


def small_template():
    yield compare("a small template", [*CHECK, SMALL], [sys.executable, "-c", "pass"], 10, runs=30)


def large_groups():
    for count in (3, 100, 30_000):
        bundle = load_bundle(str(ROOT / "benchmarks/workloads/nested.yaml"), (), {"count": count})
        times = []
        for _ in range(50):
            start = time.process_time()
            check(Program(bundle, Limits()))
            times.append((time.process_time() - start) * 1000)
        yield report(
            f"{count:,} nested stacks, in process", f"{min(times):.1f} ms", min(times) < 10
        )


def limits():
    for name, (limit, files) in OVERSIZED.items():
        with tempfile.TemporaryDirectory() as folder:
            for file, text in program_of(**files).bundle.files.items():
                Path(folder, file).write_text(text)
            seconds, memory, printed = run([*CHECK, f"{folder}/main.yaml"])
        met = limit in printed and seconds < 10 and memory < 1024
        yield report(name, f"refused in {seconds:.1f} s and {memory:.0f} MiB", met)


def trees(folder):
    drivers = folder / "magnum22/magnum/drivers"
    for name, environments in (("Magnum, all on", MAGNUM_ON), ("Magnum, all off", MAGNUM_OFF)):
        arguments = [drivers / "k8s_fedora_coreos_v1/templates/kubecluster.yaml"]
        for each in environments.split():
            arguments += ["-e", drivers / f"common/templates/environments/{each}.yaml"]
        # Magnum asks for volumes only when it also gives their sizes, whose default is 0.
        arguments += ["-Pis_cluster_stack=true", "-Petcd_volume_size=1", "-Pdocker_volume_size=1"]
        yield has_no_error(name, arguments)
    tree = folder / "tripleo-heat-templates-18.0.0"
    root, registry = tree / "overcloud.yaml", tree / "overcloud-resource-registry-puppet.yaml"
    yield has_no_error("TripleO", [root, "-e", registry])
    names = load_bundle(str(root), [str(registry)]).files
    loading = [sys.executable, "-c", LOAD, *(tree / n for n in names if n.endswith(".yaml"))]
    yield compare("TripleO", [*CHECK, root, "-e", registry], loading, 5, runs=3)


def main():
    with tempfile.TemporaryDirectory() as cache:
        # Both sides run from bytecode, as an installed program does.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = cache
        results = [*small_template(), *large_groups(), *limits()]
        results += (met for folder in sys.argv[1:] for met in trees(Path(folder)))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
