import pytest

from hotplate.language.constraints import constraint_from
from hotplate.language.diagnostics import Span, TemplateError
from hotplate.language.parameters import Parameter
from hotplate.language.types import NUMBER, STRING, id_of, list_of, record
from hotplate.language.values import Unknown


def parameter(kind, **fields):
    return Parameter("p", Span("main.yaml"), kind, **fields)


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        ("string", id_of("neutron.port"), id_of("neutron.port")),
        ("number", STRING, NUMBER),
        ("comma_delimited_list", STRING, list_of(STRING)),
        ("comma_delimited_list", list_of(id_of("a.b")), list_of(id_of("a.b"))),
        ("json", record({"a": NUMBER}), record({"a": NUMBER})),
    ],
)
def test_an_unknown_crosses_with_the_finest_type(kind, given, expected):
    assert parameter(kind).receive(Unknown(given)).type == expected


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        ("string", Unknown(list_of(STRING))),
        ("comma_delimited_list", Unknown(list_of(NUMBER))),
        ("comma_delimited_list", [80, 443]),
        ("json", Unknown(NUMBER)),
        ("boolean", "yes"),
    ],
)
def test_what_cannot_cross_is_refused(kind, given):
    with pytest.raises(TemplateError, match="'p'"):
        parameter(kind).receive(given)


def test_a_hidden_value_is_never_shown():
    short = (constraint_from({"length": {"min": 12}}),)
    with pytest.raises(TemplateError, match="at least 12") as caught:
        parameter("string", hidden=True, constraints=short).parse("s3cret")
    assert "s3cret" not in repr(caught.value.diagnostics)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("ip_addr", "2001:db8::1", "192.0.2.01"),
        ("net_cidr", "192.0.2.7/24", "192.0.2.0"),
        ("ip_or_cidr", "192.0.2.0/24", "192.0.2.0/33"),
        ("mac_addr", "fa:16:3e:00:00:01", "fa:16:3e:00:00"),
        ("dns_name", "a.example.org.", "-a.example.org"),
        ("rel_dns_name", "a.b", "a.b."),
        ("dns_domain", "example.org.", "example.org"),
        ("iso_8601", "2030-01-02T03:04:05Z", "tomorrow"),
        ("expiration", "2999-01-01", "2001-01-01"),
        ("cron_expression", "*/5 * * * *", "61 * * * *"),
        ("timezone", "Europe/Paris", "Europe/Nowhere"),
        ("json_string", "[1]", "{a: 1}"),
    ],
)
def test_local_custom_constraints(name, good, bad):
    constraint = constraint_from({"custom_constraint": name})
    assert constraint.violation(good) is None
    assert constraint.violation(bad).startswith("must be")


def test_a_pattern_that_backtracks_without_end_gives_up():
    assert "seconds" in constraint_from({"allowed_pattern": "(a|aa)+$"}).violation("a" * 80 + "!")


def test_values_that_grow_from_stack_to_stack_meet_the_limits():
    doubled = ["x"]
    for _ in range(60):
        doubled = [doubled, doubled]
    with pytest.raises(TemplateError, match="value_bytes"):
        parameter("json").receive(doubled)
    with pytest.raises(TemplateError, match="document_depth"):
        parameter("json").parse("[" * 201 + "]" * 201)
    assert parameter("json").parse("[" * 200 + "]" * 200)
