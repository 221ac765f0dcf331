"""Public templates, against Heat's verdict on each."""

import json
from pathlib import Path

import pytest

from hotplate.check import Ruleset, check
from hotplate.check.explanations import explanation
from tests.support.checking import expect_snapshot, program_at


@pytest.fixture(scope="module")
def results(corpus):
    """Heat's verdict on each template, and our findings, by their paths within the corpus."""
    results = {}
    for line in (corpus / "verdicts.jsonl").read_text().splitlines():
        case = json.loads(line)
        program = program_at(corpus / case["path"], *(corpus / e for e in case["environments"]))
        folder = Path(program.bundle.origin)
        results[case["path"]] = (
            case["heat"],
            [
                (str((folder / each.span.file).resolve().relative_to(corpus.resolve())), each)
                for each in check(program, ruleset=Ruleset(["security"]))
            ],
        )
    return results


def of_set(rule_set, found):
    return [(file, each) for file, each in found if explanation(each.code).rule_set == rule_set]


def test_what_heat_rejects_has_an_error(results):
    rejected = {path: found for path, (heat, found) in results.items() if heat == "rejects"}
    assert len(rejected) == 22
    for path, found in rejected.items():
        assert any(each.severity == "error" for _, each in of_set(None, found)), path


def test_the_findings_on_what_heat_accepts(results):
    """Each error in the snapshot has been read, and is one that Heat meets only in a create."""
    found = [each for heat, found in results.values() if heat == "accepts" for each in found]
    expect_snapshot(Path(__file__).with_name("corpus.txt"), listing(of_set(None, found)))


def test_the_findings_of_the_security_rules(results):
    found = of_set("security", [each for _, found in results.values() for each in found])
    expect_snapshot(Path(__file__).with_name("corpus_security.txt"), listing(found))


def listing(found):
    places = {}
    for file, each in found:
        place = (each.span.line, each.span.column)
        places.setdefault((each.severity, each.code, file), set()).add(place)
    lines = [
        " ".join([*key, *(f"{line}:{column}" for line, column in sorted(places[key]))])
        for key in sorted(places)
    ]
    return "\n".join(lines) + "\n"
