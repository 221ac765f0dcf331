import pytest

from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import TemplateError
from hotplate.language.program import Program
from hotplate.language.template import bind_parameters
from hotplate.limits import Limits

ROOT = "heat_template_version: rocky\nparameters: {p: {type: string}, n: {type: number}}\n"


def bundle(*environments, root="main.yaml", **fields):
    named = {f"env/{index}.yaml": text for index, text in enumerate(environments)}
    return Bundle(root, {"main.yaml": ROOT, "box.yaml": ROOT, **named}, tuple(named), **fields)


def environment(given):
    return Program(given, Limits()).environment


def registry(text):
    return environment(bundle(f"resource_registry: {text}")).registry


@pytest.mark.parametrize(("wins", "expected"), [(True, "given"), (False, "file")])
def test_who_wins_between_a_given_value_and_a_file(wins, expected):
    given = bundle("parameters: {p: file}", parameters={"p": "given"}, parameters_win=wins)
    assert environment(given).parameters == {"p": expected}


def test_a_new_environment_beats_formerly_given_values():
    old = bundle("parameters: {p: first}", parameters={"p": "given", "n": 1})
    merged = old.overlaid(bundle("parameters: {p: second}", root=""))
    assert (merged.template, merged.environments) == ("main.yaml", ("env/0.yaml",))
    assert environment(merged).parameters == {"p": "second", "n": 1}


def test_files_given_from_another_folder_are_renamed():
    old = Bundle("main.yaml", {"main.yaml": ROOT}, origin="/site/templates")
    newer = Bundle("", {"templates/e.yaml": ""}, ("templates/e.yaml",), origin="/site")
    assert old.overlaid(newer).environments == ("e.yaml",)


def test_a_bad_value_is_placed_where_it_is_written():
    program = Program(bundle("parameters:\n  n: many\n  q: 1\n"), Limits())
    given = program.environment
    _, faults, missing = bind_parameters(program.root, given.parameters, {}, given.spans)
    assert sorted(str(each.span) for each in faults) == ["env/0.yaml:2:3", "env/0.yaml:3:3"]
    assert [each.name for each in missing] == ["p"]


def test_a_mapping_does_not_apply_inside_its_own_template():
    mapped = registry("{OS::Nova::Server: ../box.yaml}")
    assert mapped.resolve("OS::Nova::Server", ("a",), "main.yaml") == ("box.yaml", True)
    inside = mapped.resolve("OS::Nova::Server", ("a", "b"), "box.yaml", frozenset({"box.yaml"}))
    assert inside == ("OS::Nova::Server", False)


def test_default_aliases_lead_on_to_the_users_mappings():
    mapped = registry("{OS::Neutron::Net: ../box.yaml}")
    assert mapped.resolve("OS::Quantum::Net", ("a",), "main.yaml") == ("box.yaml", True)


def test_a_mapping_that_leads_nowhere_gives_way():
    mapped = registry("{'My::*': 'OS::Heat::*', My::Box: ../box.yaml}")
    assert mapped.resolve("My::Box", ("a",), "main.yaml", known=lambda _: False).is_template


@pytest.mark.parametrize(
    ("text", "cause"), [("{A: B, B: A}", "A -> B -> A"), ("{A: gone.yaml}", "gone.yaml")]
)
def test_broken_mappings(text, cause):
    with pytest.raises(TemplateError, match=cause):
        registry(text).resolve("A", ("a",), "main.yaml")


def test_entries_for_single_resources_follow_the_address():
    mapped = registry(
        "{resources: {'gr*': {hooks: pre-update, '*': {port: "
        "{A: B, hooks: [pre-create], restricted_actions: replace}}}}}"
    )
    port = ("group", "3", "port")
    assert mapped.resolve("A", port, "main.yaml").name == "B"
    assert mapped.resolve("A", ("port",), "main.yaml").name == "A"
    assert (mapped.hooks(port), mapped.restricted_actions(port)) == ({"pre-create"}, {"replace"})
    assert (mapped.hooks(("group",)), mapped.hooks(("group", "3"))) == ({"pre-update"}, set())
