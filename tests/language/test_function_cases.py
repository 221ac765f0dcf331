"""The small stacks whose results were recorded from Heat's engine."""

import json
from pathlib import Path

import pytest

from hotplate.check import check
from hotplate.language.bundle import Bundle
from hotplate.language.program import Program
from hotplate.limits import Limits

ROOT = Path(__file__).parents[2]
LINES = (ROOT / "tests/data/function-cases.jsonl").read_text().splitlines()
CASES = {case["id"]: case for case in map(json.loads, LINES)}
DEPARTURES = {
    "yaql-62e7668a": {"out": 20100},
    "yaql-8dd922b0": {"out": 20000},
}


def bundle_of(case):
    environments = {f"env{n}.yaml": text for n, text in enumerate(case.get("environments", ()))}
    files = {"main.yaml": case["template"], **case.get("files", {}), **environments}
    parameters = case.get("parameters", {})
    return Bundle("main.yaml", files, tuple(environments), parameters, parameters_win=False)


def expectation(name):
    return {"outputs": DEPARTURES[name]} if name in DEPARTURES else CASES[name]["expect"]


def test_departures_are_few_and_documented():
    manual = (ROOT / "docs/departures.md").read_text()
    assert len(DEPARTURES) <= len(CASES) / 100
    assert [name for name in DEPARTURES if name not in manual] == []


@pytest.mark.parametrize("name", [n for n in CASES if expectation(n).get("rejected") != "resolve"])
def test_check_refuses_just_what_heat_refuses(name):
    found = check(Program(bundle_of(CASES[name]), Limits()), complete=True)
    errors = [str(each) for each in found if each.severity == "error"]
    assert bool(errors) == ("rejected" in expectation(name)), errors
