"""OS::Heat::Stack and AWS::CloudFormation::Stack."""

import json

import pytest

from hotplate.engine.preparing.prepared import RefusedError
from tests.support.command import write
from tests.support.world import World

INNER = """
heat_template_version: wallaby
parameters:
  items: {type: comma_delimited_list, default: []}
  password: {type: string, hidden: true, default: unset}
resources:
  kept: {type: OS::Heat::RandomString}
outputs:
  items: {value: {get_param: items}}
"""
REMOTE = """
heat_template_version: wallaby
parameters:
  given: {type: json, default: {}}
resources:
  remote:
    type: OS::Heat::Stack
    properties: {template: {get_file: inner.yaml}, parameters: {get_param: given}}
outputs:
  all: {value: {get_attr: [remote, outputs]}}
  first: {value: {get_attr: [remote, outputs, items, 0]}}
  id: {value: {get_resource: remote}}
"""
FILES = {"inner.yaml": INNER}


@pytest.fixture
def world(tmp_path):
    made = World(tmp_path / "home")
    yield made
    made.close()


def test_it_is_updated_in_place_like_any_nested_stack(world):
    outputs = world.deploy(REMOTE, {"given": {"items": ["a,b", "c"]}}, files=FILES)
    ids = world.ids()
    assert outputs == {"all": {"items": ["a,b", "c"]}, "first": "a,b", "id": ids["remote"]}
    assert world.deploy(REMOTE, {"given": {"items": "x,y"}}, files=FILES)["first"] == "x"
    assert world.ids() == ids


def test_its_template_and_parameters_are_checked_beforehand(world):
    with pytest.raises(RefusedError, match="has no parameter 'itmes'"):
        world.prepare(REMOTE, {"given": {"itmes": []}}, files=FILES)
    with pytest.raises(RefusedError, match=r"inner\.yaml:7:\d+: there is no type"):
        world.prepare(REMOTE, files={"inner.yaml": INNER.replace("RandomString", "Random")})


def test_a_hidden_parameter_of_it_is_masked_in_the_plan(world):
    prepared = world.prepare(REMOTE, {"given": {"password": "hunter2"}}, files=FILES)
    assert "hunter2" not in repr(prepared.plan.changes)


def test_its_template_may_be_known_only_late(world):
    template = f"""
    heat_template_version: wallaby
    resources:
      name: {{type: OS::Heat::RandomString}}
      remote:
        type: OS::Heat::Stack
        properties:
          template:
            str_replace:
              template: {json.dumps(INNER)}
              params: {{unset: {{get_resource: name}}}}
    outputs:
      items: {{value: {{get_attr: [remote, outputs, items]}}}}
    """
    assert world.plan(template) == {"name": "create", "remote": "create"}
    assert world.deploy(template) == {"items": []}
    assert "remote/kept" in world.ids()


def test_files_are_followed_through_both_types(world, tmp_path):
    (tmp_path / "leaf.yaml").write_text(INNER)
    middle = """
    resources:
      aws:
        type: AWS::CloudFormation::Stack
        properties: {TemplateURL: leaf.yaml, Parameters: {items: "a,b"}}
    outputs:
      items: {value: {get_attr: [aws, Outputs.items]}}
      arn: {value: {get_resource: aws}}
    """
    write(tmp_path, "inner.yaml", middle)
    (tmp_path / "main.yaml").write_text(REMOTE)
    outputs = world.deploy(tmp_path / "main.yaml")["all"]
    assert outputs["items"] == ["a", "b"]
    assert outputs["arn"].startswith("arn:openstack:heat::sandbox:stacks/demo-remote-")
