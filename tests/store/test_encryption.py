import logging

import pytest

from hotplate.engine.preparing.prepared import RefusedError
from hotplate.state.vault import MissingKeyError
from hotplate.store.opening import open_store, rotate_key
from tests.support.world import World

SECRET = "marked-s3cret"
MAIN = """
heat_template_version: 2021-04-16
parameters: {secret: {type: string, hidden: true}}
resources:
  network: {type: OS::Neutron::Net}
  relay: {type: OS::Heat::TestResource, properties: {value: {get_param: secret}}}
  group:
    type: OS::Heat::ResourceGroup
    properties:
      resource_def:
        type: inner.yaml
        properties: {word: WORD, network: {get_resource: network}}
"""
INNER = """
heat_template_version: 2021-04-16
parameters:
  network: {type: string}
  word: {type: string, constraints: [{length: {max: LONGEST}}]}
resources:
  config: {type: OS::Heat::SoftwareConfig, properties: {config: {get_param: word}}}
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      value_specs: {"KEY": {get_attr: [config, config]}}
"""
GIVEN, RELAYED = "{get_param: secret}", "{get_attr: [relay, output]}"


def inputs(word, longest=99, key="description"):
    inner = INNER.replace("LONGEST", str(longest)).replace("KEY", key)
    return {"source": MAIN.replace("WORD", word), "files": {"inner.yaml": inner}}


@pytest.mark.parametrize("word", [GIVEN, RELAYED])
def test_a_secret_shows_nowhere(tmp_path, caplog, word):
    caplog.set_level(logging.DEBUG)
    world, shown = World(tmp_path), []

    def attempt(secret, **options):
        try:
            prepared = world.prepare(parameters={"secret": secret}, **inputs(word, **options))
        except RefusedError as error:
            shown.append(error.diagnostics)
            return False
        outcome = world.apply(prepared)
        shown.extend([prepared.plan.changes, prepared.warnings, outcome])
        return outcome.succeeded

    assert not attempt(SECRET, longest=3)
    assert attempt(SECRET)
    assert attempt(f"{SECRET}-2")
    assert not attempt(f"{SECRET}-3", key="qos_policy_id")  # the cloud quotes it in its refusal
    assert "******" in world.stack().reason
    shown += [world.events(), world.store.operations(world.stack().id), caplog.text]
    assert SECRET not in repr(shown)
    for path in tmp_path.glob("state.db*"):
        assert SECRET.encode() not in path.read_bytes()


@pytest.mark.parametrize("other_key", [None, b"x" * 32])
def test_without_its_key_a_stack_can_only_be_deleted(tmp_path, other_key):
    World(tmp_path).deploy(parameters={"secret": SECRET}, **inputs(GIVEN))
    key = tmp_path / "key"
    key.write_bytes(other_key) if other_key else key.unlink()
    world = World(tmp_path)
    assert key.exists() == bool(other_key)
    with pytest.raises(MissingKeyError, match="is not the key" if other_key else "cannot read"):
        world.up()
    assert world.down().succeeded
    assert world.sandbox.objects() == []


def test_a_rotated_key_opens_all_that_the_old_one_did(tmp_path):
    world, new = World(tmp_path), tmp_path / "new"
    world.deploy(parameters={"secret": SECRET}, **inputs(GIVEN))
    new.write_bytes(b"n" * 32)
    rotate_key(world.store.database, tmp_path / "key", new)
    assert (
        open_store(tmp_path, key_file=new).bundle(world.stack().id, 1).parameters["secret"]
        == SECRET
    )
    assert not open_store(tmp_path).vault.is_open


def test_postgresql_never_gets_a_key_by_default(tmp_path, postgres_url):
    store = open_store(tmp_path, postgres_url)
    with pytest.raises(MissingKeyError, match="needs an encryption key"):
        store.vault.key.seal("anything", "context")
    store.close()
    assert not (tmp_path / "key").exists()


def test_values_at_the_edge_of_json_are_stored_as_they_are(tmp_path):
    template = """
    heat_template_version: 2021-04-16
    resources:
      odd:
        type: OS::Heat::Value
        properties: {value: [123456789012345678901234567890, .nan, "\\0"]}
    """
    world = World(tmp_path)
    world.deploy(template)
    assert world.rows()["odd"].contents.properties["value"][0] == 123456789012345678901234567890
    assert world.plan(template) == {}
