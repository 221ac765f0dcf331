import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hotplate.catalog import (
    check_properties,
    check_update_policy,
    derived_attributes,
    named_objects,
    resource_type,
    type_names,
)
from hotplate.catalog.rules import RULES
from hotplate.language.types import ANY, BOOLEAN, ERROR, MAP, NUMBER, STRING, list_of
from hotplate.language.values import Unknown

SERVER = {"flavor": "small", "image": "debian"}


def check(type_name, properties):
    return check_properties(resource_type(f"OS::{type_name}"), properties)


def faults(checked):
    return [(problem.code, problem.path) for problem in checked.problems]


@pytest.mark.parametrize(
    ("name", "written", "converted"),
    [
        ("name", 5, "5"),
        ("name", True, "True"),
        ("name", 1.5, None),
        ("name", ["a"], None),
        ("size", "7", 7),
        ("size", 7.9, 7),
        ("size", "7.9", None),
        ("size", float("inf"), None),
        ("read_only", "FALSE", False),
        ("read_only", "yes", None),
        ("read_only", 1, None),
        ("metadata", '{"a": 1}', None),
    ],
)
def test_values_are_converted_as_heat_does(name, written, converted):
    checked = check("Cinder::Volume", {"size": 1, name: written})
    if converted is None:
        assert faults(checked) == [("wrong-type", (name,))]
    else:
        assert (repr(checked.properties[name]), faults(checked)) == (repr(converted), [])


def test_defaults_are_filled_and_nulls_dropped_at_every_depth():
    rules = [{"protocol": None, "direction": None, "port_range_min": "22"}]
    assert check("Neutron::SecurityGroup", {"name": None, "rules": rules}).properties == {
        "rules": [
            {
                "direction": "ingress",
                "ethertype": "IPv4",
                "remote_mode": "remote_ip_prefix",
                "port_range_min": 22,
            }
        ]
    }


def test_free_form_values_keep_their_nulls():
    definition = {"type": "a.yaml", "properties": {"a": None, "b": [None]}}
    group = check("Heat::ResourceGroup", {"resource_def": definition})
    assert group.properties["resource_def"] == definition
    scaling = check(
        "Heat::AutoScalingGroup", {"min_size": 0, "max_size": 1, "resource": definition}
    )
    assert scaling.properties["resource"] == definition


def test_a_required_null_is_empty_unless_it_must_name_something():
    assert check("Heat::Value", {"value": None}) == ({}, [], [])
    assert check("Heat::SoftwareDeploymentGroup", {"servers": None}).properties["servers"] == {}
    assert faults(check("Neutron::Port", {"network": None})) == [("missing-property", ("network",))]


@pytest.mark.parametrize(
    ("type_name", "old", "new"),
    [
        (
            "Neutron::Port",
            {"network_id": "n", "fixed_ips": [{"subnet_id": "s"}]},
            {"network": "n", "fixed_ips": [{"subnet": "s"}]},
        ),
        ("Neutron::Port", {"network_id": "", "network": "n"}, {"network": "n"}),
        (
            "Nova::Server",
            {
                "flavor": "f",
                "networks": [{"uuid": "n"}],
                "block_device_mapping_v2": [{"image_id": "i"}],
            },
            {
                "flavor": "f",
                "networks": [{"network": "n"}],
                "block_device_mapping_v2": [{"image": "i"}],
            },
        ),
        (
            "Heat::RandomString",
            {"sequence": "digits"},
            {"character_classes": [{"class": "digits"}]},
        ),
        ("Neutron::Router", {"l3_agent_id": "a"}, {"l3_agent_ids": ["a"]}),
        (
            "Designate::Zone",
            {"name": "a.", "type": "SECONDARY", "masters": ["m"]},
            {"name": "a.", "type": "SECONDARY", "primaries": ["m"]},
        ),
        (
            "Mistral::Workflow",
            {"type": "direct", "tasks": [{"name": "t", "policies": {"timeout": "5"}}]},
            {"type": "direct", "tasks": [{"name": "t", "timeout": 5}]},
        ),
    ],
)
def test_old_and_new_spellings_give_equal_properties(type_name, old, new):
    before, after = check(type_name, old), check(type_name, new)
    assert before.properties == after.properties
    assert not before.problems
    assert before.renames
    assert not after.renames


def test_a_rename_is_certain_only_where_the_key_alone_changes():
    port = check(
        "Neutron::Port", {"network": "", "network_id": "n", "fixed_ips": [{"subnet_id": "s"}]}
    )
    assert set(port.renames) == {
        (("network_id",), "network", False),
        (("fixed_ips", 0, "subnet_id"), "subnet", True),
    }
    assert check("Neutron::Router", {"l3_agent_id": "a"}).renames == [
        (("l3_agent_id",), "l3_agent_ids", False)
    ]


def test_both_spellings_conflict():
    checked = check("Neutron::Port", {"network": "a", "network_id": "b"})
    assert faults(checked) == [("conflicting-properties", ("network_id",))]


def test_problems_have_the_path_as_written():
    checked = check("Neutron::RouterInterface", {"router_id": [], "subnet": "s", "port_id": "p"})
    assert faults(checked) == [
        ("wrong-type", ("router_id",)),
        ("conflicting-properties", ("port_id",)),
    ]


def test_a_misspelt_required_property_is_one_problem():
    (problem,) = check("Nova::Server", {"flavour": "small", "image": "debian"}).problems
    assert (problem.code, problem.path, problem.at_key) == ("unknown-property", ("flavour",), True)
    assert problem.help == "Did you mean 'flavor'?"


def test_an_unimplemented_property_is_refused():
    kind = resource_type("AWS::EC2::Instance")
    checked = check_properties(kind, {"ImageId": "i", "InstanceType": "t", "KernelId": "k"})
    assert faults(checked) == [("unimplemented-property", ("KernelId",))]


def test_a_value_shows_only_in_its_own_field():
    checked = check("Nova::Server", {**SERVER, "networks": "hunter2", "diskConfig": "hunter2"})
    assert [problem.code for problem in checked.problems] == ["wrong-type", "broken-constraint"]
    for problem in checked.problems:
        assert problem.value == '"hunter2"'
        assert "hunter2" not in problem.message + problem.help


@pytest.mark.parametrize(
    ("name", "known", "fits"),
    [
        ("name", NUMBER, True),
        ("name", list_of(STRING), False),
        ("config_drive", STRING, True),
        ("config_drive", NUMBER, False),
        ("networks", ANY, True),
        ("networks", ERROR, True),
        ("networks", list_of(MAP), True),
        ("networks", list_of(STRING), False),
        ("metadata", BOOLEAN, False),
    ],
)
def test_an_unknown_passes_unless_its_type_cannot_fit(name, known, fits):
    value = Unknown(known)
    checked = check("Nova::Server", {**SERVER, name: value})
    assert faults(checked) == ([] if fits else [("wrong-type", (name,))])
    assert (checked.properties[name] is value) == fits


def test_update_policy():
    group = resource_type("OS::Heat::ResourceGroup")
    assert check_update_policy(group, {"batch_create": {"max_batch_size": "2"}}).properties == {
        "batch_create": {"max_batch_size": 2, "pause_time": 0}
    }
    assert faults(check_update_policy(group, {"rolling_updates": {}})) == [
        ("unknown-property", ("rolling_updates",))
    ]


def test_derived_attributes_follow_unknowns():
    later = Unknown(STRING)
    value, config = resource_type("OS::Heat::Value"), resource_type("OS::Heat::CloudConfig")
    assert derived_attributes(value, {"value": [later]}) == {"value": [later]}
    assert derived_attributes(value, {"type": "number", "value": "5"}) == {"value": "5"}
    assert derived_attributes(config, {"cloud_config": {"a": later}})["config"].type == STRING


ANYTHING = st.sampled_from(
    [None, "", "x", "7", 0, 3, 1.5, True, [], [None], ["x"], [[]], {}, {"x": []}, Unknown()]
)


def near(prop):
    """Values that often have the right form, so that the rules see them too."""
    if prop.schema is not None:
        return maps_near(prop.schema) | ANYTHING
    if prop.items is not None:
        return st.lists(near(prop.items), max_size=2) | ANYTHING
    allowed = [each for rule in prop.constraints for each in getattr(rule, "allowed", ())]
    return st.sampled_from(allowed) | ANYTHING if allowed else ANYTHING


def maps_near(schema):
    return st.fixed_dictionaries({}, optional={name: near(prop) for name, prop in schema.items()})


@pytest.mark.parametrize("name", [*RULES, "OS::Mistral::Workflow"])
@settings(max_examples=25)
@given(data=st.data())
def test_any_values_are_checked_and_left_alone(name, data):
    kind = resource_type(name)
    written = data.draw(maps_near(kind.properties))
    before = repr(written)
    checked = check_properties(kind, written)
    list(named_objects(kind, checked.properties))
    derived_attributes(kind, checked.properties)
    assert repr(written) == before
    if not checked.problems:
        assert not check_properties(kind, checked.properties).renames


@pytest.mark.parametrize("later", [Unknown(), Unknown(ERROR)])
def test_nothing_is_said_of_what_is_not_known(later):
    for kind in map(resource_type, type_names()):
        names = [name for name, prop in kind.properties.items() if prop.implemented]
        assert not check_properties(kind, dict.fromkeys(names, later)).problems, kind.name
