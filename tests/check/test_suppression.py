"""Silencing by comment and by code."""

from hotplate.check import check
from tests.support.checking import program_of, verdicts

PORT = "{type: OS::Neutron::Port, properties: {network_id: private}}"
COMMENT = "# hotplate: ignore[retired-property]"


def lines_reported(*args, **files):
    return [each.span.line for each in check(program_of(*args, **files))]


def test_a_comment_covers_its_own_line_or_the_next():
    template = (
        f"resources:\n  a: {PORT}  {COMMENT}\n  b: {PORT}\n  {COMMENT}\n  c: {PORT}\n  d: {PORT}"
    )
    assert lines_reported(template) == [4, 7]


def test_a_comment_covers_all_that_is_indented_under_it_and_nested_in_it():
    template = f"""\
        resources:
          a:  {COMMENT}
            type: OS::Neutron::Port

            properties: {{network_id: private}}
          b: {{type: child.yaml}}  {COMMENT}
          c: {PORT}
        """
    assert lines_reported(template, child=f"resources: {{a: {PORT}}}") == [8]


def test_a_comment_can_cover_its_file():
    template = f"resources:\n  a: {PORT}\n# hotplate: ignore-file[duplicate-key, retired-property]"
    assert verdicts(template) == []


def test_an_error_of_our_own_can_be_silenced_and_one_of_heats_cannot():
    program = program_of("""
        resources:
          router: {type: OS::Neutron::Router, properties: {colour: red}}
          port: {type: OS::Neutron::Port, properties: {network: {get_resource: router}}}
        """)
    assert [each.code for each in check(program)] == ["unknown-property", "wrong-id"]
    left = check(program, ignore=["unknown-property", "wrong-id"])
    assert [each.code for each in left] == ["unknown-property"]


def test_one_of_heats_can_be_silenced_where_it_is_only_a_warning():
    program = program_of("outputs: {broken: {value: {get_param: absent}}}")
    assert [each.severity for each in check(program)] == ["warning"]
    assert check(program, ignore=["unknown-parameter"]) == []
