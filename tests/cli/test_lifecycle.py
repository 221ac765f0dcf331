"""The commands that look after a stack, on the sandbox."""

import os
from pathlib import Path

import pytest

from hotplate.store.tables import resources
from tests.support.command import hotplate, hotplate_json, ids, spawn, until, up, write
from tests.support.hosts import HOST, MAIN
from tests.support.world import World


@pytest.fixture
def main(tmp_path):
    write(tmp_path, "host.yaml", HOST, None)
    return write(tmp_path, "main.yaml", MAIN, None)


@pytest.fixture
def world(main):
    """The deployed stack, and its cloud from behind."""
    up(main)
    world = World(Path(os.environ["HOTPLATE_HOME"]))
    yield world
    world.close()


def changes(*args):
    planned = hotplate_json("plan", "demo", *args)["changes"]
    return {each["address"]: each["action"] for each in planned}


def test_drift_is_reported_without_secrets_and_repaired(world):
    before, password = ids(), world.rows()["password"].contents.reference
    assert hotplate_json("drift", "demo") == {"drift": []}
    world.ask("put", "network", f"/networks/{before['network']}", {"network": {"name": "mine"}})
    metadata = {"metadata": {"password": password, "a": "b"}}
    world.ask("put", "compute", f"/servers/{before['host/server']}/metadata", metadata)
    world.ask("delete", "block-storage", f"/volumes/{before['disk']}")
    found, masked = hotplate_json("drift", "demo", status=1)["drift"], {"password": "******"}
    assert [(each["address"], each["kind"], each["properties"]) for each in found] == [
        ("disk", "missing", {}),
        ("host/server", "changed", {"metadata": {"expected": masked, "actual": "******"}}),
        ("network", "changed", {"name": {"expected": "first", "actual": "mine"}}),
    ]
    shown = hotplate("drift", "demo", status=1).output
    planned = hotplate("plan", "demo", "--existing", "--repair").output
    assert 'name: "first" -> "mine"' in shown and 'name: "mine" -> "first"' in planned
    assert "it no longer exists" in planned and password not in shown + planned
    assert hotplate_json("health", "demo", status=1)["status"] == "CHECK_FAILED"
    hotplate("up", "demo", "--existing", "--repair", "--yes")
    assert hotplate("drift", "demo").stdout == "No drift.\n"
    assert hotplate_json("health", "demo")["status"] == "CHECK_COMPLETE"
    _, verdict = hotplate("health", "demo").output.splitlines()
    assert verdict.startswith("demo: CHECK_COMPLETE")


def test_suspend_resume_and_the_mark(world):
    assert hotplate_json("suspend", "demo")["outputs"] == {"state": "SUSPENDED"}
    assert "hotplate resume demo" in hotplate("up", "demo", "--existing", "-y", status=1).stderr
    assert hotplate_json("resume", "demo")["outputs"] == {"state": "ACTIVE"}
    hotplate("mark-unhealthy", "demo", "disk", "--reason", "it is slow")
    assert hotplate_json("events", "demo")[-1]["reason"] == "it is slow"
    assert changes("--existing") == {"disk": "replace"}
    hotplate("mark-unhealthy", "demo", "disk", "--reset")
    assert changes("--existing") == {}


def test_a_move_makes_a_rename_free(world, main):
    main.write_text(MAIN.replace("  disk:", "  data:"))
    assert "Did you mean disk?" in hotplate("move", "demo", "dsik", "data", status=1).stderr
    hotplate("move", "demo", "disk", "/", status=2)
    hotplate("move", "demo", "disk", "data")
    assert changes("-t", main) == {}


def test_the_life_of_a_snapshot(world):
    hotplate("snapshot", "create", "demo", "nightly")
    [listed] = hotplate_json("snapshot", "list", "demo")
    assert (listed["name"], listed["status"]) == ("nightly", "CREATE_COMPLETE")
    shown = hotplate_json("snapshot", "show", "demo", listed["id"])
    assert shown["resources"].keys() == {"disk", "host/server"}
    assert "backup_id" in hotplate("snapshot", "show", "demo", "nightly").stdout
    assert "LOSES DATA" in hotplate("snapshot", "restore", "demo", "nightly", status=2).stderr
    restored = hotplate_json(
        "snapshot", "restore", "demo", "nightly", "-y", "--allow-data-loss=disk"
    )
    assert restored["status"] == "RESTORE_COMPLETE"
    hotplate("snapshot", "delete", "demo", "nightly", status=2)
    hotplate("snapshot", "delete", "demo", "nightly", "--yes")
    assert hotplate_json("snapshot", "list", "demo") == []


def test_an_existing_object_is_adopted_and_deleted_with_the_stack(world, main, tmp_path):
    spare = world.ask("post", "network", "/networks", {"network": {"name": "x"}})["network"]["id"]
    write(tmp_path, "host.yaml", HOST + "  spare: {type: OS::Neutron::Net}\n", None)

    def refusal(*args):
        return hotplate("adopt", "demo", *args, "--yes", status=1).stderr

    assert "defines no cloud object" in refusal("host/spare", spare)
    assert "already network of stack demo" in refusal("host/spare", ids()["network"], "-t", main)
    assert "there is no OS::Neutron::Net" in refusal("host/spare", "nothing", "-t", main)
    for _ in range(2):
        hotplate("adopt", "demo", "host/spare", spare, "-t", main, "--yes")
    assert (ids()["host/spare"], changes("-t", main, "--repair")) == (spare, {})
    hotplate("down", "demo", "--yes")
    assert hotplate_json("sandbox", "list") == []


def test_a_hook_is_cleared_from_another_process(tmp_path):
    main = write(tmp_path, "main.yaml", "resources: {first: {type: OS::Heat::None}}")
    hooks = "resource_registry: {resources: {first: {hooks: pre-create}}}"
    hooks = write(tmp_path, "hooks.yaml", hooks, None)
    process = spawn("up", "demo", "-t", main, "-e", hooks, "--sandbox", "--yes")
    try:
        until(lambda: "pre-create" in hotplate("show", "demo", status=None).stdout)
        refused = hotplate("clear-hook", "demo", "first", "post-create", status=1)
        assert "does not wait at the hook post-create" in refused.stderr
        hotplate("clear-hook", "demo", "first")
        assert process.wait(60) == 0
    finally:
        process.kill()
        process.communicate()


def test_the_store_check_finds_a_lost_row(world):
    assert hotplate_json("check-store") == {"violations": []}
    with world.store.database.writing() as connection:
        connection.execute(resources.delete().where(resources.c.address == "network"))
    assert "demo: subnet requires lost row" in hotplate("check-store", "demo", status=1).stdout


def test_an_import_needs_a_real_cloud():
    assert "--os-cloud" in hotplate("import", "demo", "--from-heat", "old", status=2).stderr
