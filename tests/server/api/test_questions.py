"""The routes that change nothing: previews, validation and the reference."""

import pytest

from hotplate.catalog import resource_type
from hotplate.language.program import Program
from hotplate.limits import Limits
from tests.support.api_templates import TREE, TREE_FILES, VALUE
from tests.support.world import bundle_of


def test_the_preview_of_a_create_lists_the_tree(api):
    body = {"stack_name": "demo", "template": TREE, "files": TREE_FILES}
    stack = api.call("POST", "/stacks/preview", body, expect=200).json()["stack"]
    [[_, (after, value)], secret] = stack["resources"]
    assert (secret["required_by"], secret["properties"]["length"]) == (["group"], 32)
    assert (value["properties"]["value"], value["stack_name"]) == ("member 1", "demo-group-1")
    assert after["resource_action"] == "INIT"
    assert api.get("/stacks")["stacks"] == []


def test_the_preview_of_an_update_is_the_plan(api):
    url = api.create(TREE, files=TREE_FILES)

    def preview(**body):
        reply = api.call("PATCH", f"{url}/preview", body, expect=200, show_nested=True).json()
        sections = reply["resource_changes"].items()
        return {
            name: sorted(each["resource_name"] for each in some) for name, some in sections if some
        }

    assert preview().keys() == {"unchanged"}
    assert preview(parameters={"size": 1}) == {
        "unchanged": ["0", "after", "secret", "value"],
        "updated": ["group"],
        "deleted": ["1", "after", "value"],
    }
    assert api.get(url)["stack"]["stack_status"] == "CREATE_COMPLETE"


def test_validation_describes_the_parameters(api):
    limits = "{type: number, default: 2, constraints: [{range: {max: 9}, description: Few.}]}"
    body = {"template": TREE.replace("{type: number, default: 2}", limits), "files": TREE_FILES}
    shown = api.call("POST", "/validate", body, expect=200, show_nested=True).json()
    assert shown.keys() == {"Description", "Parameters", "Environment", "NestedParameters"}
    assert shown["Parameters"]["size"] == {
        "Type": "Number",
        "Label": "size",
        "Description": "",
        "NoEcho": "false",
        "Default": 2,
        "MaxValue": 9,
        "ConstraintDescription": "Few.",
    }
    member = shown["NestedParameters"]["group"]["NestedParameters"]["0"]
    assert member["Parameters"]["password"]["NoEcho"] == "true"
    refused = api.refusal("POST", "/validate", {"template": VALUE.replace("wallaby", "zed")})
    assert refused["message"].startswith("The template version is invalid\n<template>:2:")


def test_every_offered_type_is_described(api):
    names = api.get("/resource_types")["resource_types"]
    assert {"OS::Nova::Server", "OS::Heat::ResourceGroup", "OS::Heat::Stack"} <= {*names}
    assert "OS::Trove::Instance" not in names
    assert api.get("/resource_types", name=".*::Net$")["resource_types"] == ["OS::Neutron::Net"]
    for name in names:
        shown = api.get(f"/resource_types/{name}")
        assert shown["properties"].keys() <= resource_type(name).properties.keys()


@pytest.mark.parametrize("style", ["hot", "cfn"])
def test_the_template_of_a_type_can_be_read(api, style):
    text = api.call("GET", "/resource_types/OS::Nova::Server/template", template_type=style).text
    template = Program(bundle_of(text), Limits()).root
    assert template.diagnostics == []
    assert template.resources["Server"].type == "OS::Nova::Server"
    assert "flavor" in template.parameters


def test_every_version_lists_its_functions(api):
    for each in api.get("/template_versions")["template_versions"]:
        for name in (each["version"], *each["aliases"]):
            listed = api.get(f"/template_versions/{name}/functions", with_condition_func=True)
            assert all(function["description"] for function in listed["template_functions"])
    api.call("GET", "/template_versions/nothing/functions", expect=404)


def test_a_type_comes_with_its_descriptions(api):
    shown = api.get("/resource_types/OS::Neutron::Subnet", with_description=True)
    pool = shown["properties"]["allocation_pools"]["schema"]["*"]["schema"]
    assert shown["description"].startswith("A range of addresses")
    assert pool["end"]["description"] == "The last address of the pool."
    assert shown["attributes"]["cidr"]["description"] == "The range of addresses."
