"""Check against what Heat was recorded to accept and to refuse."""

import json
from pathlib import Path

import pytest
import yaml

from hotplate.check import check
from hotplate.language.bundle import Bundle
from hotplate.language.program import Program
from hotplate.limits import Limits

DATA = Path(__file__).parents[1] / "data"
CASES = [json.loads(line) for line in (DATA / "function-cases.jsonl").read_text().splitlines()]
SCENARIOS = sorted((DATA / "scenarios").glob("*.yaml"))


def findings_of(case):
    environments = {f"env{n}.yaml": text for n, text in enumerate(case.get("environments", ()))}
    files = {"main.yaml": case["template"], **environments, **case.get("files", {})}
    bundle = Bundle("main.yaml", files, tuple(environments), case.get("parameters", {}), False)
    return check(Program(bundle, Limits()), complete=True)


def verdict(case):
    severities = {each.severity for each in findings_of(case)}
    return min(severities, default="silence")


def misjudged(expect, allowed):
    chosen = [case for case in CASES if expect(case["expect"])]
    assert chosen
    return {
        case["id"]: list(map(str, findings_of(case)))
        for case in chosen
        if verdict(case) not in allowed
    }


def test_what_heat_deploys_draws_no_error():
    assert misjudged(lambda expect: "outputs" in expect, {"warning", "silence"}) == {}


def test_what_heat_refuses_is_an_error():
    assert misjudged(lambda expect: expect.get("rejected") == "validate", {"error"}) == {}


def test_what_fails_in_a_resource_is_an_error():
    assert misjudged(lambda expect: expect.get("at") == "resource", {"error"}) == {}


def test_what_only_spoils_an_output_is_a_warning():
    within_our_larger_yaql_limits = {"yaql-62e7668a": [], "yaql-8dd922b0": []}
    found = misjudged(lambda expect: expect.get("at") == "output", {"warning"})
    assert found == within_our_larger_yaql_limits


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_each_step_of_a_scenario_that_heat_starts_is_accepted(path):
    scenario = yaml.safe_load(path.read_text())
    files = scenario["files"]
    for step in scenario["steps"]:
        files = files | step.get("files", {})
        if "template" in step and "refused" not in step["expect"]:
            environments = tuple(step.get("environments", ()))
            bundle = Bundle(step["template"], files, environments, step.get("parameters", {}))
            found = check(Program(bundle, Limits()))
            assert [str(each) for each in found if each.severity == "error"] == []
