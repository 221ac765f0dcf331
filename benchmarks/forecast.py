"""Scores `plan --in-heat` and Heat's own dry run against what the lab's Heat then does.

    python -m benchmarks.forecast [SCENARIO...]

Before each update of the recorded scenarios, both are asked what will happen. The truth is read
afterwards from Heat's ids and events. The exit status is 1 if the plan has missed a replacement or
a deletion, or has called something certain that did not happen.
"""

import json
import os
import secrets
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import yaml
from click.testing import CliRunner

from hotplate.cli import hotplate

ROOT = Path(__file__).resolve().parent.parent
UPDATES = {"update": "PUT", "patch": "PATCH"}
PREVIEWED = {"added": "create", "updated": "update", "replaced": "replace", "deleted": "delete"}
ROWS = {
    "updates": "Updates",
    "destroyed": "Resources that Heat replaced or deleted",
    "foretold": "  of which were foretold",
    "certain": "Changes that were called certain",
    "happened": "  of which happened",
    "possible": "Changes that were called possible",
    "failures": "Updates that Heat refused or failed",
    "warned": "  of which were foretold",
    "false alarms": "Sound updates that were said to fail",
}

replay = ModuleType("replay")
SourceFileLoader("replay", str(ROOT / "tools/replay")).exec_module(replay)


class Forecast(NamedTuple):
    changes: list[tuple[str, str, bool]]  # address, action, and whether it is certain
    fails: bool


class Truth(NamedTuple):
    before: dict[str, str]  # ids by address
    after: dict[str, str]
    begun: set[tuple[str, str]]  # the addresses and actions of the update's events
    failed: bool

    @property
    def destroyed(self):
        return {at for at, id in self.before.items() if self.after.get(at) != id}

    def bears_out(self, address, action):
        if action == "update":
            return (address, "UPDATE") in self.begun and address not in self.destroyed
        if action == "delete":
            return address not in self.after and (address, "CREATE") not in self.begun
        if action == "replace" and address in self.before:
            return address in self.destroyed and address in self.after
        is_new = address in self.after and address not in self.before
        return is_new or (address, "CREATE") in self.begun


def plan_in_heat(run, step, body):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in run.files.items():
            Path(folder, name).write_text(text)
        words = ["plan", run.name, "--in-heat", "--heat-url", os.environ["LAB_HEAT_URL"]]
        words += ["--existing"] * (step["do"] == "patch")
        words += ["-t", step["template"]] if "template" in step else []
        words += (f"-e{name}" for name in step.get("environments", ()))
        for key, value in body["parameters"].items():
            words.append(f"-P{key}={value if isinstance(value, str) else json.dumps(value)}")
        with chdir(folder):
            done = CliRunner().invoke(hotplate, [*words, "--format=json"], catch_exceptions=False)
    if done.exit_code > 1 or "fault in hotplate" in done.output:
        raise replay.ScenarioError(done.output)
    changes = json.loads(done.stdout).get("changes", ())
    found = [(each["address"], each["action"], each["certain"]) for each in changes]
    return Forecast(found, fails=bool(done.exit_code))


def dry_run(run, step, body):
    try:
        shown = run.cloud.call(UPDATES[step["do"]], f"{run.url}/preview?show_nested=true", body)
    except replay.HttpError:
        return Forecast([], fails=True)
    prefixes, changes = stack_prefixes(run), set()
    for word, action in PREVIEWED.items():
        for each in shown["resource_changes"][word]:
            # What is inside a stack that does not exist yet has no place to be judged at.
            if (prefix := prefixes.get(each["resource_identity"]["stack_id"])) is not None:
                changes.add((prefix + each["resource_name"], action, True))
    return Forecast(sorted(changes), fails=False)


def stack_prefixes(run):
    return {run.url.rpartition("/")[2]: "", **{id: f"{at}/" for at, id in run.ids.items()}}


def events(run):
    return run.cloud.call("GET", f"{run.url}/events?nested_depth=5")["events"]


def play_update(run, steps):
    """Plays the first of the steps, and those that the update waits for."""
    before, earlier = dict(run.ids), {each["id"] for each in events(run)}
    seen = run.play(steps[0])
    for step in steps[1:]:
        if seen["status"].endswith("IN_PROGRESS"):
            seen = run.play(step)
    prefixes, begun = stack_prefixes(run), set()
    for event in (each for each in events(run) if each["id"] not in earlier):
        stack = next(link["href"] for link in event["links"] if link["rel"] == "stack")
        if (prefix := prefixes.get(stack.rpartition("/")[2])) is not None:
            begun.add((prefix + event["resource_name"], event["resource_status"].partition("_")[0]))
    failed = (
        "refused" in seen or seen["status"].startswith("ROLLBACK") or "FAILED" in seen["status"]
    )
    return Truth(before, dict(run.ids), begun, failed)


def judge(forecast, truth):
    """The counts of `ROWS` for one update, and each mistake in words."""
    doomed = {at for at, action, _ in forecast.changes if action in ("replace", "delete")}
    certain = [(at, action) for at, action, is_certain in forecast.changes if is_certain]
    missed = sorted(truth.destroyed - doomed)
    false = [f"{action} {at}" for at, action in certain if not truth.bears_out(at, action)]
    counts = {
        "updates": 1,
        "destroyed": len(truth.destroyed),
        "foretold": len(truth.destroyed) - len(missed),
        "certain": len(certain),
        "happened": len(certain) - len(false),
        "possible": len(forecast.changes) - len(certain),
        "failures": truth.failed,
        "warned": truth.failed and forecast.fails,
        "false alarms": forecast.fails and not truth.failed,
    }
    mistakes = [*(f"missed {at}" for at in missed), *(f"no {each} happened" for each in false)]
    if forecast.fails != truth.failed:
        mistakes.append("missed the failure" if truth.failed else "foretold a failure")
    return Counter({name: int(count) for name, count in counts.items()}), mistakes


def score(path):
    """The counts of the plan and of the dry run, over one scenario."""
    scenario, totals = yaml.safe_load(path.read_text()), [Counter(), Counter()]
    numbers = [n for n, step in enumerate(scenario["steps"], 1) if step["do"] in UPDATES]
    if not numbers:
        return totals
    cloud = replay.Cloud(os.environ["LAB_HEAT_URL"])
    run = replay.Run(cloud, f"forecast-{path.stem[:24]}-{secrets.token_hex(3)}", scenario["files"])
    try:
        while run.number < max(numbers):
            steps, number = scenario["steps"][run.number :], run.number + 1
            step = steps[0]
            if number not in numbers:
                run.play(step)
                continue
            body = run.body(step)
            forecasts = {"plan": plan_in_heat(run, step, body), "dry run": dry_run(run, step, body)}
            truth = play_update(run, steps)
            for total, (who, forecast) in zip(totals, forecasts.items(), strict=True):
                counts, mistakes = judge(forecast, truth)
                total.update(counts)
                for mistake in mistakes:
                    print(f"{path.stem}, step {number}: {who}: {mistake}", flush=True)
    finally:
        run.clean_up()
    return totals


def main():
    paths = list(map(Path, sys.argv[1:])) or sorted(ROOT.glob("tests/data/scenarios/*.yaml"))
    ours, heats = Counter(), Counter()
    with ProcessPoolExecutor(3) as pool:
        for plan, preview in pool.map(score, paths):
            ours.update(plan)
            heats.update(preview)
    print(f"\n{'':42}{'--in-heat':>10}{'dry run':>10}")
    for name, label in ROWS.items():
        print(f"{label:42}{ours[name]:10}{heats[name]:10}")
    return int((ours["foretold"], ours["happened"]) != (ours["destroyed"], ours["certain"]))


if __name__ == "__main__":
    sys.exit(main())
