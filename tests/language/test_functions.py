"""What the recorded cases cannot show: unknown values, warnings, help and limits."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hotplate.language import yaql_runner
from hotplate.language.types import (
    ANY,
    BOOLEAN,
    ERROR,
    NUMBER,
    STRING,
    Type,
    id_of,
    list_of,
    record,
)
from hotplate.language.values import Unknown
from hotplate.limits import Limits
from tests.support.expressions import Outcome

PORTS = list_of(record({"ip_address": STRING}))
X = "{get_param: x}"


@pytest.mark.parametrize(
    ("expression", "given", "expected"),
    [
        (f"{{list_join: [',', {X}]}}", list_of(STRING), STRING),
        (f"{{list_join: [',', [a, {X}]]}}", ANY, STRING),
        (f"{{str_split: [',', {X}]}}", STRING, list_of(STRING)),
        (f"{{str_split: [',', {X}, 0]}}", STRING, STRING),
        (f"{{str_replace: {{template: a, params: {{a: {X}}}}}}}", NUMBER, STRING),
        (f"{{if: [{X}, 1, 2]}}", BOOLEAN, NUMBER),
        (f"{{if: [{X}, 1, a]}}", BOOLEAN, ANY),
        (f"{{if: [{X}, {{a: 1}}, {{b: c}}]}}", BOOLEAN, record({"a": NUMBER, "b": STRING})),
        (f"{{map_merge: [{X}, {{a: 1}}]}}", ANY, Type("map", ANY, {"a": NUMBER})),
        (f"{{list_concat: [{X}, []]}}", list_of(id_of("a.b")), list_of(id_of("a.b"))),
        (f"{{filter: [[a], [b, {X}]]}}", STRING, list_of(STRING)),
        (f"{{repeat: {{for_each: {{i: {X}}}, template: [i]}}}}", ANY, list_of(list_of(STRING))),
        (f"{{make_url: {{host: {X}}}}}", STRING, STRING),
        (f"{{digest: [md5, {X}]}}", STRING, STRING),
        (f"{{contains: [a, {X}]}}", ANY, BOOLEAN),
        ("{get_param: [x, 0, ip_address]}", PORTS, STRING),
        (f"{{list_join: [',', {X}]}}", ERROR, ERROR),
    ],
)
def test_an_unknown_argument_keeps_the_type_of_the_result(expression, given, expected):
    outcome = Outcome(expression, x=Unknown(given))
    assert (outcome.value.type, outcome.codes) == (expected, [])


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (f"{{str_replace: {{template: {{get_param: y}}, params: {{b: {X}}}}}}}", "a"),
        (f"{{contains: [a, [{X}, a]]}}", True),
        (f"{{if: [{{and: [{X}, false]}}, 1, 2]}}", 2),
        (f"{{if: [{{or: [{X}, true]}}, 1, 2]}}", 1),
        (f"{{map_merge: [{{a: {X}}}, {{a: 1}}]}}", {"a": 1}),
    ],
)
def test_an_unknown_that_cannot_matter_leaves_the_result_known(expression, expected):
    assert Outcome(expression, x=Unknown(), y="a").value == expected


@pytest.mark.parametrize(
    ("expression", "given"),
    [
        (f"{{list_join: [',', {X}]}}", STRING),
        (f"{{list_join: [',', {X}]}}", list_of(NUMBER)),
        (f"{{map_merge: [{X}]}}", PORTS),
        (f"{{str_split: [',', {X}]}}", PORTS),
        (f"{{repeat: {{for_each: {{i: {X}}}, template: i}}}}", STRING),
    ],
)
def test_an_unknown_that_cannot_fit_is_a_fault(expression, given):
    assert Outcome(expression, x=Unknown(given)).codes == ["function-arguments"]


def test_a_fault_has_no_echo_and_keeps_its_value_out_of_the_message():
    outcome = Outcome(f"{{str_split: [',', {{list_join: [',', {X}]}}]}}", x="s3cret")
    (fault,) = outcome.faults
    assert "s3cret" in fault.value
    assert "s3cret" not in str(fault.masked()) + fault.help


def test_a_malformed_call_counts_only_in_the_branch_that_is_taken():
    assert Outcome("{if: [true, 1, {list_join: 5}]}").codes == []
    assert Outcome("{if: [false, 1, {list_join: 5}]}").codes == ["function-syntax"]


@pytest.mark.parametrize(
    ("version", "expression", "first"),
    [
        ("2015-04-30", "{list_join: [',', [a], [b]]}", "2015-10-15"),
        ("2015-04-30", "{str_replace: {template: a, params: {a: [1]}}}", "2015-10-15"),
        ("2015-10-15", "{repeat: {for_each: {a: {b: c}}, template: a}}", "2016-10-14"),
        ("newton", "{if: [{contains: [a, [a]]}, 1, 2]}", "2017-09-01"),
        ("rocky", "{if: [true, 1]}", "2021-04-16"),
    ],
)
def test_help_names_the_first_version_with_a_feature(version, expression, first):
    (fault,) = Outcome(expression, version).faults
    assert first in fault.help


@pytest.mark.parametrize(
    ("expression", "x", "codes"),
    [
        ("{get_param: [x, timezone]}", {"time_zone": "UTC"}, ["path-misses"]),
        ("{get_param: [x, timezone]}", {}, []),
        ("{get_param: [x, '%index%']}", ["a"], ["path-misses"]),
        ("{get_param: [x, 0]}", "text", ["path-misses"]),
        ("{get_param: [x, 0, ip_addr]}", Unknown(PORTS), ["path-misses"]),
        ("{str_replace: {template: '${A}', params: {$A: 1}}}", 0, ["unused-placeholder"]),
        ("{str_replace: {template: export port, params: {port: 1}}}", 0, ["placeholder-in-word"]),
        ("{str_replace: {template: $a $ab, params: {$a: 1, $ab: 2}}}", 0, []),
        ("{str_replace: {template: $size $sizeG, params: {$size: 1}}}", 0, []),
        ("{repeat: {for_each: {'%a%': [b]}, template: '%c%'}}", 0, ["unused-placeholder"]),
        (f"{{if: [{{equals: [{X}, '']}}, 1, 2]}}", [], []),
    ],
)
def test_oddities_draw_warnings(expression, x, codes):
    assert Outcome(expression, x=x).codes == codes


def test_a_boolean_never_equals_text():
    expression = f"{{if: [{{equals: [{X}, 'true']}}, 1, 2]}}"
    (warning,) = Outcome(expression, types={"x": "boolean"}, x=True).warnings
    assert warning.code == "never-equal"
    assert "'x'" in warning.message


def yaql(text):
    return f'{{yaql: {{expression: "{text}", data: {X}}}}}'


LONG = "a" * 100_000


@pytest.mark.parametrize(
    ("expression", "x", "limit"),
    [
        (
            f"{{repeat: {{for_each: {{a: {X}, b: {X}, c: {X}}}, template: abc}}}}",
            ["n"] * 1000,
            "value_bytes",
        ),
        (f"{{repeat: {{for_each: {{a: [{X}]}}, template: {X}}}}}", LONG, "value_bytes"),
        (f"{{str_replace: {{template: {X}, params: {{a: {X}}}}}}}", LONG, "value_bytes"),
        (f"{{list_join: [{X}, {{str_split: [a, {X}]}}]}}", LONG, "value_bytes"),
        (yaql("sequence().toList()"), 0, "yaql_items"),
        (yaql("$.data.replace(a, $.data)"), LONG, "value_bytes"),
        (yaql("$.data.replace({a => $.data})"), LONG, "value_bytes"),
        (yaql("range(60).aggregate([$1, $1], $.data)"), LONG, "value_bytes"),
        (yaql("range(9000).join($.data)"), LONG, "value_bytes"),
        (yaql("regex(a).replace($.data, $.data)"), LONG, "value_bytes"),
        (yaql("range(9000).select(range(9000).sum()).sum()"), 0, "yaql_seconds"),
        (yaql("$.data.matches('^(a|aa)+$')"), "a" * 80 + "!", "yaql_seconds"),
    ],
    ids=lambda each: str(each)[:40],
)
def test_limits_are_refused_by_name_on_any_thread(expression, x, limit):
    limits = Limits(yaql_seconds=1 if limit == "yaql_seconds" else 600)
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(Outcome, expression, limits=limits, x=x).result()
    assert outcome.codes == ["limit-exceeded"]
    assert limit in outcome.faults[0].message


@pytest.mark.parametrize("text", ["pow(9, 9999999999)", "shiftBitsLeft(1, 99999999999)"])
def test_yaql_refuses_endless_numbers(text):
    assert Outcome(yaql(text), x=0).codes == ["function-arguments"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$.data.matches('^a.b')", True),
        ("$.data !~ '^a'", False),
        ("regex('A', ignoreCase => true).search($.data)", "a"),
        ("regex('[ab]').searchAll($.data)", ["a", "b"]),
        ("$.data.split(regex('-'))", ["a", "b"]),
        ("$.data.replace(regex('(a)'), 'c')", "c-b"),
        ("regex('[ab]').replaceBy($.data, $.value.toUpper(), 1)", "A-b"),
        ("$.data.replace({a => 1})", "1-b"),
        ("[isRegex(regex(a)), pow(2, 8), 2 * 1.5, round(1.26, 1)]", [True, 256, 3.0, 1.3]),
        ("[[1, true].join('+'), '+'.join([a, null])]", ["1+true", "a+null"]),
    ],
)
def test_guarded_yaql_functions_give_their_usual_results(text, expected):
    outcome = Outcome(yaql(text), x="a-b")
    assert (outcome.faults, outcome.value) == ([], expected)


def test_yaql_is_not_charged_for_time_in_which_it_does_not_run():
    def kept_waiting():
        time.sleep(1.1)
        yield 1

    limits = Limits(yaql_seconds=1)
    statement = yaql_runner.parse("$.data.select($ + 1)", limits)
    assert yaql_runner.run(statement, kept_waiting(), limits) == [2]
