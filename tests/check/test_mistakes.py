"""The labelled mistakes, and the faults that the project was founded on."""

import json

import pytest

from hotplate.check import check
from tests.support.checking import DATA, program_at

MISTAKES = sorted((DATA / "cases/mistakes").iterdir())
FOUNDING = DATA / "cases/founding"


@pytest.mark.parametrize("folder", MISTAKES, ids=lambda path: path.name)
def test_a_mistake_draws_one_finding_at_its_place(folder):
    case = json.loads((folder / "case.json").read_text())
    (found,) = check(program_at(folder / "bad"))
    assert (found.span.file, found.severity) == (case["file"], case["severity"])
    assert case["lines"][0] <= found.span.line <= case["lines"][1]
    assert [word for word in case["mentions"] if word not in f"{found.text} {found.help}"] == []


@pytest.mark.parametrize("folder", MISTAKES, ids=lambda path: path.name)
def test_its_repair_draws_none(folder):
    assert check(program_at(folder / "good")) == []


def test_a_list_from_a_group_is_refused_where_one_address_is_wanted():
    (found,) = check(program_at(FOUNDING / "group-attribute/bad.yaml"))
    assert (found.severity, found.span.line) == ("error", 16)
    assert "[masters, resource.0.ip]" in found.help
    assert check(program_at(FOUNDING / "group-attribute/good.yaml")) == []


def test_of_the_ways_to_ask_a_group_only_the_index_is_warned_of():
    (found,) = check(program_at(FOUNDING / "group-attribute/forms.yaml"))
    assert (found.severity, found.span.line) == ("warning", 11)
    assert "[masters, resource.0.ip]" in found.help


def test_joining_several_lists_too_early_names_the_version_that_can():
    (found,) = check(program_at(FOUNDING / "failed-upgrade/too-old.yaml"))
    assert found.severity == "error"
    assert "2015-10-15" in found.help
