"""The same drivers, through the engine."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.world import World

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[2] / "examples/web-cluster/main.yaml"
FRESH_EACH_TIME = {"id", "name", "creation_time"}

STACK = """
heat_template_version: wallaby
parameters:
  salt: {type: string, default: a}
  word: {type: string, default: one}
resources:
  secret: {type: OS::Heat::RandomString, properties: {salt: {get_param: salt}}}
  value: {type: OS::Heat::Value, properties: {value: {get_param: word}}}
  test: {type: OS::Heat::TestResource, properties: {value: {get_attr: [value, value]}}}
  nothing: {type: OS::Heat::None, properties: {anything: {get_param: word}}}
  pause: {type: OS::Heat::Delay, properties: {min_wait: 5}}
  config: {type: OS::Heat::SoftwareConfig, properties: {config: {get_param: word}}}
  parts: {type: OS::Heat::MultipartMime, properties: {parts: [{config: {get_resource: config}}]}}
outputs:
  secret: {value: [{get_resource: secret}, {get_attr: [secret, value]}]}
  others: {value: [{get_attr: [test, output]}, {get_attr: [nothing, x]}, {get_resource: pause}]}
  parts: {value: {get_attr: [parts, config]}}
"""


@pytest.fixture
def world(tmp_path):
    with closing(World(tmp_path)) as world:
        yield world


def comparable(output):
    if isinstance(output, dict):
        output = {key: None if key in FRESH_EACH_TIME else item for key, item in output.items()}
    return re.sub(r"={15}\d{19}==", "BOUNDARY", json.dumps(output, sort_keys=True, indent=1))


def test_configs_are_as_heat_shows_them(world):
    outputs = world.deploy(HERE / "configs.yaml")
    for name, recorded in json.loads((HERE / "configs.json").read_text()).items():
        assert comparable(outputs[name]) == comparable(recorded)
    assert world.plan(HERE / "configs.yaml") == {}


def test_a_change_replaces_only_the_configs(world):
    first, before = world.deploy(STACK), world.ids()
    second = world.deploy(STACK, {"word": "two"})
    assert {name for name, now in world.ids().items() if now != before[name]} == {"config", "parts"}
    assert second["others"] == ["two", None, "pause"]
    assert "\n\ntwo\n" in second["parts"]
    assert second["secret"] == first["secret"]
    assert world.down().succeeded


def test_a_random_string_stays_secret_and_changes_with_its_salt(world):
    reference, value = world.deploy(STACK)["secret"]
    assert reference == value
    assert world.deploy(STACK, {"salt": "b"})["secret"][1] != value
    assert value not in repr(world.events())
    for file in world.home.iterdir():
        assert file.is_dir() or value.encode() not in file.read_bytes()


def test_the_demo_deploys(world):
    outputs = world.deploy(EXAMPLE)
    assert len(set(outputs["urls"])) == 3
    assert outputs["gateway"] == "10.20.0.1"
    assert world.down().succeeded
