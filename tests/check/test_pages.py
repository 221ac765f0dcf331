"""Every code has a page, and every page's example does what the page says."""

import ast
import re
from pathlib import Path

import pytest

import hotplate
from hotplate.check import Ruleset, check, present, render
from hotplate.check.explanations import codes, explanation
from tests.support.checking import expect_snapshot, program_of

SOURCE = Path(hotplate.__file__).parent
EXAMPLES = [code for code in codes() if "```diff" in explanation(code).body]
# The calls whose first argument is a code.
REPORTERS = {"Diagnostic", "Problem", "SectionReader", "error", "report", "warning"}
CODE = re.compile(r"[a-z]+(-[a-z]+)*")


def codes_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and node.args:
            name = getattr(node.func, "attr", getattr(node.func, "id", ""))
            first = getattr(node.args[0], "value", None)
            if name == "no_such" and isinstance(first, str):
                yield f"unknown-{first}"
            elif name in REPORTERS and isinstance(first, str) and CODE.fullmatch(first):
                yield first
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant):
            name = getattr(node.targets[0], "id", "")
            if name in ("code", "_CODE", "SYNTAX", "ARGUMENTS") and "-" in str(node.value.value):
                yield node.value.value


def test_the_codes_in_the_source_are_those_that_have_a_page():
    trees = (ast.parse(path.read_text()) for path in SOURCE.rglob("*.py"))
    assert {code for tree in trees for code in codes_in(tree)} == set(codes())


def example(code, side):
    """The program before (-) or after (+) the repair. A comment names each further file."""
    diff = explanation(code).body.partition("```diff\n")[2].removesuffix("```")
    text = "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] in (" ", side))
    main, *others = re.split(r"^# (\w+)\.yaml\n", text, flags=re.MULTILINE)
    return program_of(main, **dict(zip(others[::2], others[1::2], strict=True)))


def findings(code, program):
    select = list(filter(None, [explanation(code).rule_set]))
    return check(program, complete=True, ruleset=Ruleset(select))


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_draws_its_code_until_it_is_repaired(code):
    assert code in [each.code for each in findings(code, example(code, "-"))]
    assert findings(code, example(code, "+")) == []


def test_the_wording_of_every_example():
    programs = {code: example(code, "-") for code in EXAMPLES}
    reports = [render(present(findings(*each), each[1].bundle)) for each in programs.items()]
    expect_snapshot(Path(__file__).with_name("messages.txt"), "\n\n".join(reports) + "\n")


def test_the_manual_lists_the_rules_as_they_are():
    expect_snapshot(Path(__file__).parents[2] / "docs/rules.md", reference_page())


def reference_page():
    """The text of docs/rules.md."""
    pages = list(map(explanation, codes()))
    rows = [f"| [`{page.code}`](#{page.code}) | {page.severity} | {page.title} |" for page in pages]
    sections = [f"## {page.code}\n\n{page.title}. {page.standing}\n\n{page.body}" for page in pages]
    head = (
        "# Rules\n\n<!-- Generated from src/hotplate/check/pages by `make snapshots`. -->\n\n"
        "Every code that `hotplate check` reports. `hotplate explain CODE` prints one section, and"
        " [Checking templates](checking.md) says when an error is lowered to a warning and how to"
        " silence a finding.\n\n| Code | Severity | Mistake |\n|---|---|---|\n"
    )
    return head + "\n".join(rows) + "\n\n" + "\n\n".join(sections) + "\n"
