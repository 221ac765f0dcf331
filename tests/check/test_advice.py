"""Advice goes by a finding's code, place and fields, whatever its words are."""

import pytest

from hotplate.check.advice import advised
from hotplate.check.walk import model_of
from tests.support.checking import program_of

GROUP = """
resources:
  g: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: OS::Neutron::Net}}}
  n: {type: OS::Neutron::Net, properties: {%s}}
"""
PROBE = """
parameters: {p: {type: json, default: {colour: red}}}
conditions: {c: {equals: [{get_param: [p, %s]}, '']}}
"""
CASES = {
    "a resource's key among its properties": (GROUP % "depends_on: g", ["Outdent it"]),
    "any other unknown property": (GROUP % "nmae: x", [""]),
    "a group's list where one value is wanted": (
        GROUP % "name: {get_attr: [g, name]}",
        ["[g, resource.0.name]"],
    ),
    "one member's id where a list is wanted": (GROUP % "tags: {get_attr: [g, refs, 0]}", [""]),
    "a comparison that asks whether a key is there": (PROBE % "size", []),
    "a comparison with a misspelt key": (PROBE % "color", [""]),
}


@pytest.mark.parametrize(("template", "expected"), CASES.values(), ids=CASES)
def test_advice_needs_no_words(template, expected):
    model = model_of(program_of(template), complete=False)
    wordless = {each._replace(message="", help="", value=None) for each in model.diagnostics}
    for found, part in zip(advised(model, wordless), expected, strict=True):
        assert part in found.help if part else not found.help
