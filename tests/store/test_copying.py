"""`copy-state`, between every two kinds of store."""

import os
from pathlib import Path

import pytest

from hotplate.app import copying
from hotplate.store.lease import Lease
from tests.support.command import hotplate, hotplate_json, up, write
from tests.support.world import World

TEMPLATE = """
    parameters: {name: {type: string, default: one}}
    resources:
      password: {type: OS::Heat::RandomString}
      network: {type: OS::Neutron::Net, properties: {name: {get_param: name}}}
      config: {type: OS::Heat::SoftwareConfig, properties: {config: {get_attr: [password, value]}}}
    outputs:
      password: {value: {get_attr: [password, value]}}
"""


@pytest.fixture
def home(tmp_path):
    up(write(tmp_path, "main.yaml", TEMPLATE))
    return Path(os.environ["HOTPLATE_HOME"])


def views(**options):
    commands = ("show", "resources", "events", "history", "outputs")
    return [hotplate_json(command, "demo", **options) for command in commands]


@pytest.mark.parametrize("backwards", [False, True])
def test_a_stack_goes_through_every_kind_of_store_and_carries_on_in_each(
    home, tmp_path, bucket, postgres_url, monkeypatch, backwards
):
    shared = [postgres_url, bucket.url] if backwards else [bucket.url, postgres_url]
    for number, url in enumerate([*shared, f"sqlite:///{tmp_path}/copy/other.db"]):
        before = views()
        assert hotplate_json("copy-state", url)["stacks"] == 1
        monkeypatch.setenv("HOTPLATE_DATABASE_URL", url)
        monkeypatch.setenv("HOTPLATE_KEY_FILE", str(home / "key"))
        assert views() == before
        hotplate("up", "demo", "--existing", "-P", f"name=n{number}", "--yes")
        assert views()[-1] == before[-1]
    hotplate("down", "demo", "--yes")
    assert hotplate_json("sandbox", "list") == []


def test_a_folder_gets_the_key_of_a_home(home, tmp_path):
    hotplate("copy-state", tmp_path / "copy")
    assert views(env={"HOTPLATE_HOME": str(tmp_path / "copy")}) == views()


def test_a_state_that_has_only_been_looked_at_is_empty(home, bucket):
    there = {"HOTPLATE_DATABASE_URL": bucket.url, "HOTPLATE_KEY_FILE": str(home / "key")}
    assert hotplate_json("list", env=there) == []
    hotplate("copy-state", bucket.url)
    assert views(env=there) == views()


def test_one_that_has_stacks_is_left_alone(home, tmp_path):
    there = {"HOTPLATE_HOME": str(tmp_path / "other")}
    up(tmp_path / "main.yaml", env=there)
    before = views(env=there)
    for place in (tmp_path / "other", home):
        assert "is not empty" in hotplate("copy-state", place, status=1).stderr
    assert views(env=there) == before


def test_a_stack_that_is_being_changed_is_not_copied(home, tmp_path):
    world = World(home)
    with Lease(world.store.database, world.stack().id) as lease:
        with world.store.database.writing() as connection:
            lease.take(connection)
        assert "is being changed" in hotplate("copy-state", tmp_path / "copy", status=1).stderr
    assert not (tmp_path / "copy").exists()


@pytest.mark.parametrize(
    ("changed", "words"), [("copy", "differs in: stacks"), ("source", "while it was copied")]
)
def test_a_copy_that_is_not_equal_is_an_error(home, tmp_path, monkeypatch, changed, words):
    write_contents = copying.write_contents

    def write_and_meddle(database, contents):
        write_contents(database, contents)
        world = World(home)
        with (database if changed == "copy" else world.store.database).writing() as connection:
            world.store.void_plans(connection, world.stack().id)

    monkeypatch.setattr(copying, "write_contents", write_and_meddle)
    assert words in hotplate("copy-state", tmp_path / "copy", status=1).stderr


@pytest.mark.parametrize("url", ["", "mysql://me:secret@127.0.0.1/db", "s3:/bucket", "sqlite://"])
def test_what_is_no_place_is_a_wrong_call(url):
    assert "secret" not in hotplate("copy-state", url, status=2).stderr


def test_an_empty_state_does_not_pass_for_a_backup(tmp_path):
    assert "nothing to copy" in hotplate("copy-state", tmp_path / "copy", status=2).stderr
    assert not (tmp_path / "copy").exists()


def test_the_state_of_a_stage_is_copied_purged_and_given_a_new_key(tmp_path, bucket, monkeypatch):
    for name in ("old.key", "new.key"):
        (tmp_path / name).write_bytes(os.urandom(32))
    monkeypatch.setenv("HOTPLATE_KEY_FILE", str(tmp_path / "old.key"))
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "main.yaml", TEMPLATE)
    stage = f'[stages.dev]\nsandbox = true\nstate = "{bucket.url}"\n'
    write(tmp_path, "hotplate.toml", f'{stage}[stacks.app]\ntemplate = "main.yaml"\n', None)
    hotplate("up", "--stage", "dev", "--yes")
    assert hotplate_json("copy-state", "--stage", "dev", tmp_path / "copy")["stacks"] == 1
    hotplate("down", "--stage", "dev", "--yes")
    assert hotplate_json("purge", "--stage", "dev", "--older-than", "0")["stacks"] == 1
    hotplate("rotate-key", "--stage", "dev", "new.key")
    assert "is not the key" in hotplate("list", "--stage", "dev", status=1).stderr
