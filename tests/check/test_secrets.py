"""The value of a hidden parameter shows in no report, wherever it is written and however wrong."""

import pytest

from hotplate.check import FORMATS, check, present, render
from hotplate.check.findings import masked_lines
from hotplate.limits import Limits
from tests.support.checking import program_of

SECRET = "s3cr3t-v4lue"
HIDDEN = "parameters:\n  key: {type: %s, hidden: true%s}\n"
TEXT = HIDDEN % ("string", "")
READ = "{get_param: key}"


def using(type_name, properties):
    return f"resources:\n  it: {{type: {type_name}, properties: {{{properties}}}}}\n"


CASES = {
    "a default of the wrong type": {"main": HIDDEN % ("number", f", default: {SECRET}")},
    "a default written twice": {"main": HIDDEN % ("string", f", default: {SECRET}, default: b")},
    "a default in a broken file": {"main": HIDDEN % ("string", f", default: {SECRET}]")},
    "an environment's value": {
        "main": HIDDEN % ("number", ""),
        "env": f"parameters: {{key: {SECRET}}}",
    },
    "a neighbour in an environment": {
        "main": TEXT,
        "env": f"parameters: {{key: {SECRET}, other: 1}}",
    },
    "a broken environment": {"main": TEXT, "env": f"parameters:\n  key: {SECRET}: x"},
    "a literal for a nested parameter": {
        "main": using("child.yaml", f"key: {SECRET}"),
        "child": HIDDEN % ("number", ""),
    },
    "a property": {"main": TEXT + using("OS::Heat::RandomString", f"length: {READ}")},
    "a value made from it": {
        "main": TEXT
        + using("OS::Heat::Value", f"value: {READ}")
        + "  next: {type: OS::Cinder::Volume, properties: {size: {get_attr: [it, value]}}}"
    },
    "a rule's subject": {
        "main": TEXT
        + using("OS::Neutron::Subnet", f"network: n, cidr: 10.0.0.0/8, dns_nameservers: [{READ}]")
    },
    "a resource's name": {
        "main": TEXT + using("OS::Heat::Value", f"value: {{get_resource: {READ}}}")
    },
    "a file's name": {"main": TEXT + using("OS::Heat::Value", f"value: {{get_file: {READ}}}")},
    "a member's type": {
        "main": TEXT + using("OS::Heat::ResourceGroup", f"resource_def: {{type: {READ}}}")
    },
    "a key of a map": {
        "main": HIDDEN % ("json", f", default: {{network: n, {SECRET}: 1}}")
        + using("OS::Neutron::Router", f"external_gateway_info: {READ}")
    },
}


@pytest.mark.parametrize("name", CASES)
def test_no_report_holds_it(name):
    files = CASES[name]
    is_written = any(SECRET in text for text in files.values())
    program = program_of(**files, parameters={} if is_written else {"key": SECRET})
    findings = present(check(program), program.bundle)
    assert findings
    assert [each for each in FORMATS if SECRET in render(findings, each)] == []


def test_a_number_that_yaml_retypes_is_not_quoted():
    program = program_of(HIDDEN % ("string", ", default: 07351"))
    report = render(present(check(program), program.bundle))
    assert "retyped-scalar" in report
    assert "7351" not in report
    assert str(0o7351) not in report


def test_the_marks_stay_under_their_place_beside_a_mask():
    program = program_of(TEXT, f"parameters: {{key: {SECRET}, other: 1}}")
    assert render(present(check(program), program.bundle)).splitlines()[2:4] == [
        "1 | parameters: {key: ******, other: 1}",
        "  |                           ^^^^^",
    ]


def test_a_value_of_several_lines_is_masked_on_each():
    program = program_of(TEXT, f"parameters:\n  key: |\n    {SECRET}\n    more\n")
    lines = masked_lines(program.bundle, "env.yaml", Limits())
    assert lines == ["parameters:", "  key: ******", "    ******", "    ******", ""]
