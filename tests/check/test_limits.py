"""Each limit is refused by name. benchmarks/check.py measures how quickly."""

import pytest

from hotplate.check import check
from hotplate.language.program import Program
from hotplate.limits import Limits
from tests.support.checking import program_of, verdicts
from tests.support.oversized import OVERSIZED


@pytest.mark.parametrize("name", OVERSIZED)
def test_it_is_refused_by_the_name_of_its_limit(name):
    limit, files = OVERSIZED[name]
    limits = Limits(yaql_seconds=1) if limit.startswith("yaql_") else Limits()
    program = Program(program_of(**files).bundle, limits)
    (found,) = check(program)
    assert (found.severity, found.code) == ("error", "limit-exceeded")
    assert limit in found.message


def test_a_group_just_within_the_limit_is_sound():
    assert (
        verdicts(OVERSIZED["a count of a billion"][1]["main"].replace("1000000000", "199999")) == []
    )


def test_a_limit_in_a_branch_that_is_off_does_not_end_the_check():
    template = """
        resources:
          none:
            type: OS::Heat::ResourceGroup
            properties: {count: 0, resource_def: {type: child.yaml}}
          later: {type: OS::Heat::RandomString, depends_on: none, properties: {colour: red}}
        """
    found = verdicts(
        template,
        child="resources: {all: {type: huge.yaml}}",
        huge=OVERSIZED["a count of a billion"][1]["main"],
    )
    assert found == ["warning limit-exceeded", "error unknown-property"]
