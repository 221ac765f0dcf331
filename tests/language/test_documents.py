import json
import random
import tracemalloc

import pytest

from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import TemplateError
from hotplate.language.document import parse_document
from hotplate.language.program import Program
from hotplate.language.template import Template
from hotplate.limits import Limits

HEAD = "heat_template_version: 2021-04-16\n"


def parse(text, **limits):
    return parse_document("main.yaml", text, Limits(**limits))


def refusal(text, **limits):
    with pytest.raises(TemplateError) as caught:
        parse(text, **limits)
    return caught.value.diagnostics[0]


def template(text):
    return Template("main.yaml", text, Limits())


def test_scalars_keep_their_place_text_and_style():
    mode, name = parse("a:\n  - 0755\n  - 'é'\n").entries["a"].items
    assert (mode.value, mode.text, mode.style, mode.span[1:]) == (493, "0755", "", (2, 5, 2, 9))
    assert (name.style, name.span[1:]) == ("'", (3, 5, 3, 8))


def test_json_is_read_as_json_with_places():
    root = parse('{\n\t"a": [1e3, "x\\"\\/"],\n\t"b": {}}')
    assert root.value == {"a": [1000.0, 'x"/'], "b": {}}
    assert root.entries["a"].items[0].span[1:] == (2, 8, 2, 11)


def test_the_last_duplicate_wins_and_both_stay_visible():
    root = parse("a: 1\nb: 2\na: 3\n")
    assert root.value == {"a": 3, "b": 2}
    assert [(lost.span.line, won.span.line) for lost, won in root.duplicates] == [(1, 3)]


def chain(length, width):
    lines = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * width)}]" for n in range(1, length))
    return "a0: &a0 x\n" + "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (chain(30, 9), "document_nodes"),
        (chain(300, 1), "document_depth"),
        ("a: " + "[" * 200_000, "document_depth"),
        ('{"a": ' * 100_000 + "1" + "}" * 100_000, "document_depth"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]", "value_bytes"),
        ("#" * 9_000_000, "file_bytes"),
    ],
    ids=lambda each: each[:16],
)
def test_limits_are_refused_by_name(text, limit):
    found = refusal(text)
    assert found.code == "limit-exceeded"
    assert limit in found.message


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a:\n\tb: 1\n", 2, "tab"),
        ("a: 1\nb: %x%\n", 2, "'%'"),
        ("a: 1\n---\nb: 1\n", 2, "second document"),
        ("a: &a [*a]\n", 1, "its own anchor"),
        ("a: 1\nb: \x00\n", 2, "U+0000"),
        ("a: !Ref b\n", 1, "!Ref"),
    ],
)
def test_syntax_errors_name_their_cause(text, line, cause):
    found = refusal(text)
    assert found.span.line == line
    assert cause in found.message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("parameter_defaults: {a: 1}", "an environment"),
        ("parameters: {a: 1}", "an environment"),
        (HEAD + "Resources: {}", "Did you mean 'resources'"),
        ("Heat_template_version: rocky\nresources: {}", "Did you mean 'heat_template_version'"),
        ("heat_template_version: 2015-04-30\nconditions: {}", "2016-10-14"),
    ],
)
def test_a_wrong_file_gets_one_message_with_the_cause(text, cause):
    (found,) = template(text).diagnostics
    assert cause in found.message + found.help


def test_reading_goes_on_after_a_fault():
    read = template(
        HEAD + "parameters: {p: {type: text}}\n"
        "resources:\n  a: 5\n  b: {type: T, properties: {x: {get_attr: a}}}\n"
        "outputs: {o: {}}\n"
    )
    assert [each.span.line for each in read.diagnostics] == [2, 4, 5, 6]
    assert (list(read.parameters), list(read.resources), list(read.outputs)) == (
        ["p"],
        ["a", "b"],
        ["o"],
    )


def test_a_path_is_placed_at_its_nearest_written_part():
    text = "resources:\n  r:\n    type: T\n    properties:\n      a:\n        - b: {get_param: c}\n"
    properties = template(HEAD + text).resources["r"].properties
    assert properties.span_at(["a", 0, "b", "deeper"])[1:3] == (7, 14)
    assert properties.key_span_at(["a", 0, "b"])[1:3] == (7, 11)


def test_the_deepest_document_can_be_read():
    read = template(HEAD + "outputs: {o: {value: " + "{str_split: " * 196 + "1" + "}" * 198)
    assert [each.code for each in read.diagnostics] == ["function-syntax"]


VOCABULARY = """
parameters resources outputs conditions parameter_groups type default constraints range length
modulo min step offset allowed_values allowed_pattern properties depends_on condition value
string number json if not get_attr get_param make_url port repeat for_each template
resource_registry parameter_defaults parameter_merge_strategies hooks merge deletion_policy
"""
WORDS = VOCABULARY.split()


def junk(chance, depth):
    pick = chance.random()
    if depth == 0 or pick < 0.2:
        return chance.choice([None, True, 1, 1.5, "", *chance.sample(WORDS, 5)])
    if pick < 0.4:
        return [junk(chance, depth - 1) for _ in range(chance.randrange(4))]
    return {chance.choice(WORDS): junk(chance, depth - 1) for _ in range(chance.randrange(5))}


def test_any_document_gives_diagnostics_with_places_and_never_raises():
    chance = random.Random(1)
    for _ in range(400):
        root = {"heat_template_version": "wallaby"} | {key: junk(chance, 5) for key in WORDS[:5]}
        environment = {key: junk(chance, 4) for key in (WORDS[0], *WORDS[-6:-3])}
        files = {"t": json.dumps(root), "e": json.dumps(environment)}
        program = Program(Bundle("t", files, ("e", "e")), Limits())
        assert all(each.span.file == "t" for each in program.root.diagnostics)
        assert all(each.span.file == "e" for each in program.environment.diagnostics)


@pytest.mark.parametrize(
    "text",
    ["a: [\n" + "1, " * 50_000 + "]", '{"a": [\n' + "1, " * 50_000 + "1]}"],
    ids=["YAML", "JSON"],
)
def test_too_many_nodes_are_refused_before_any_is_made(text):
    tracemalloc.start()
    try:
        with pytest.raises(TemplateError, match=r"^big:2:\d+: the document has too many nodes: "):
            parse_document("big", text, Limits(document_nodes=50_000))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 10 * len(text)
