import json
from pathlib import Path

import pytest

from hotplate.language.functions import FUNCTIONS
from hotplate.language.versions import ALIASES, VERSIONS

RECORDED = json.loads((Path(__file__).parents[1] / "data/template-versions.json").read_text())


def unordered(value):
    if isinstance(value, dict):
        return {key: unordered(item) for key, item in value.items()}
    return value if isinstance(value, str) else set(value)


def test_the_versions_are_those_of_heat():
    assert (set(VERSIONS), ALIASES) == (set(RECORDED["versions"]), RECORDED["aliases"])


@pytest.mark.parametrize("name", RECORDED["versions"])
def test_a_version_has_what_heat_gives_it(name):
    recorded, version = RECORDED["versions"][name], VERSIONS[name]
    assert unordered({key: getattr(version, key) for key in recorded}) == unordered(recorded)
    assert {*version.functions, *version.condition_functions} <= FUNCTIONS.keys()
