"""The small stacks whose results were recorded from Heat's engine."""

import json
from pathlib import Path

import pytest

from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import TemplateError
from tests.support.world import World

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


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("cases"))
    yield world
    world.close()


@pytest.fixture
def up(world):
    yield world.up
    if world.store.find("demo"):
        assert world.down().succeeded


def as_json(value):
    """Text in which 1, 1.0 and true differ, and the order of keys does not."""
    return json.dumps(json.loads(json.dumps(value)), sort_keys=True)


@pytest.mark.parametrize("name", CASES)
def test_case(name, world, up):
    expected = expectation(name)
    try:
        outcome = up(bundle_of(CASES[name]))
    except TemplateError as refusal:
        assert "rejected" in expected, str(refusal)
        assert world.store.find("demo") is None
        return
    assert expected.get("rejected") != "validate"
    outputs = world.outputs()
    if "rejected" in expected:
        assert not outcome.succeeded or outputs.errors
    else:
        assert outcome.succeeded, outcome.stack.reason
        assert not outputs.errors
        assert as_json(outputs.values) == as_json(expected["outputs"])
