"""Each limit is refused by name. benchmarks/check.py measures how quickly."""

from bisect import bisect

import pytest

from hotplate.check import check
from hotplate.language.program import Program
from hotplate.limits import Limits
from tests.support.checking import program_of, verdicts
from tests.support.command import up, write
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


def chain_of_conditions(length, link):
    links = "".join(f"  c{n + 1}: {link.replace('#', f'c{n}')}\n" for n in range(length))
    return (
        f"conditions:\n  c0: true\n{links}outputs: {{it: {{value: {{if: [c{length}, a, b]}}}}}}\n"
    )


@pytest.mark.parametrize("link", ["{not: {not: #}}", "{and: [#, true]}", "{or: [false, #]}"])
def test_a_chain_of_conditions_that_check_passes_can_be_deployed(tmp_path, link):
    assert verdicts(chain_of_conditions(400, link)) == ["error limit-exceeded"]
    longest = bisect(range(400), False, key=lambda n: bool(verdicts(chain_of_conditions(n, link))))
    assert longest > 50
    template = write(tmp_path, "main.yaml", chain_of_conditions(longest - 1, link))
    assert up(template)["outputs"] == {"it": "a"}


def test_a_pattern_that_would_fill_the_memory_is_refused():
    def parameter(pattern):
        constraints = [{"allowed_pattern": pattern}]
        return f"parameters: {{a: {{type: string, constraints: {constraints}}}}}"

    (found,) = check(program_of(parameter("(a{3000}){3000}"), parameters={"a": "a"}))
    assert "its repeats amount to" in found.message
    assert verdicts(parameter("[(]{0,99999}" + "a{3}" * 30), parameters={"a": "a" * 90}) == []
