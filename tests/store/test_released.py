"""What a release has stored opens whole, and its stacks can be carried on with.

tests/data/stored/README.md describes the fixtures. These tests use only the command line and the
HTTP API, so that they hold whatever becomes of the tables.
"""

import json
import lzma
import re
from contextlib import contextmanager
from functools import cache
from urllib.parse import urlsplit

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hotplate.app import Workspace
from hotplate.store import tables
from tests.support.command import ROOT, hotplate, hotplate_json, ids, spawn, until
from tests.support.serving import Api

STORED = ROOT / "tests/data/stored"
TEMPLATES = STORED / "templates"
FORMATS = sorted(each.name for each in STORED.iterdir() if each.is_dir() and each != TEMPLATES)
ANY_LOSS = ("--allow-data-loss", "*")

pytestmark = pytest.mark.timeout(120)


@cache
def manifest_of(version, store):
    return json.loads(lzma.decompress((STORED / version / store / "manifest.json.xz").read_bytes()))


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)])
def store(request):
    return request.param


@pytest.fixture
def frozen(version, store, request, tmp_path, monkeypatch):
    """Makes a copy of the fixture the user's state. Gives its manifest."""
    for packed in (STORED / version / store).glob("*.xz"):
        (tmp_path / packed.stem).touch(mode=0o600)
        (tmp_path / packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))
    monkeypatch.setenv("HOTPLATE_HOME", str(tmp_path))
    if store == "postgresql":
        import psycopg

        url = request.getfixturevalue("postgres_url")
        with psycopg.connect(url) as connection:
            connection.execute((tmp_path / "state.sql").read_bytes())
        monkeypatch.setenv("HOTPLATE_DATABASE_URL", url)
        monkeypatch.setenv("HOTPLATE_KEY_FILE", str(tmp_path / "key"))
    return manifest_of(version, store)


def without_additions(now, then):
    """`now`, less the keys that `then` lacks at any depth."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_additions(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now


def outputs(name):
    return hotplate_json("outputs", name)


def objects():
    return {each["id"] for each in hotplate_json("sandbox", "list")}


def changes(name, *inputs):
    planned = hotplate_json("plan", name, *(inputs or ["--existing"]))["changes"]
    return {each["address"]: each["action"] for each in planned}


def members(name, group):
    return sorted(each.partition("/")[2] for each in ids(name) if each.startswith(f"{group}/"))


def reach(status, *command):
    assert hotplate_json(*command, "--yes")["status"] == status


def down(name):
    has_snapshots = hotplate_json("snapshot", "list", name)
    reach("DELETE_COMPLETE", "down", name, *(ANY_LOSS if has_snapshots else ()))


class Frozen:
    """One stack as the release reported it."""

    def __init__(self, manifest, name):
        reports = manifest["stacks"][name]
        self.name, self.outputs = name, reports["outputs"]
        self.ids = {row["address"]: row["id"] for row in reports["resources"] if row["current"]}
        self.replaced = {
            row["address"]: row["id"] for row in reports["resources"] if not row["current"]
        }

    def assert_kept(self, *, but=()):
        """Every resource that had an id has the same, and every output is as it was."""
        for now, then in (ids(self.name), self.ids), (outputs(self.name), self.outputs):
            kept = {key: value for key, value in then.items() if value and key not in but}
            assert {key: now.get(key) for key in kept} == kept


@pytest.mark.parametrize("version", FORMATS)
def test_all_that_the_release_reported_reads_back(frozen):
    expected = {("list",): frozen["list"], ("sandbox", "list"): frozen["sandbox"]}
    for name, reports in frozen["stacks"].items():
        expected |= {(*command.split(), name): report for command, report in reports.items()}
    for command, report in expected.items():
        assert without_additions(hotplate_json(*command), report) == report, command
    hotplate("check-store")


@pytest.mark.parametrize("version", FORMATS)
def test_every_stack_can_be_deleted_as_it_is(frozen):
    for name in frozen["stacks"]:
        down(name)
    assert hotplate_json("list") == []
    # An adoption that has not come to an object does not own it yet.
    assert objects() <= set(exported_ids(frozen["cases"]["served"]["abandoned"]).values())
    hotplate("check-store")


def complete(frozen):
    stack = Frozen(frozen, "complete")
    assert changes("complete") == {}
    files = ("-t", TEMPLATES / "complete.yaml", "-e", TEMPLATES / "environment.yaml")
    given = ("-P", f"password={stack.outputs['password']}", "-P", "size=2", "-P", "label=third")
    assert changes("complete", *files, *given) == {}
    hotplate("drift", "complete")
    reach("UPDATE_COMPLETE", "up", "complete", "--existing", "-P", "size=3", "-P", "label=fourth")
    assert "nodes/2/data" in ids("complete")
    stack.assert_kept(but=["label"])
    reach("ROLLBACK_COMPLETE", "rollback", "complete", 1, *ANY_LOSS)
    assert outputs("complete")["label"] == "première"
    assert members("complete", "nodes") == ["0", "0/data", "0/secret"]
    stack.assert_kept(but=["label", "nodes/1", "nodes/1/data", "nodes/1/secret"])


def failed_create(frozen):
    reach("UPDATE_COMPLETE", "up", "failed-create", "--existing", "-P", "fail=false")
    Frozen(frozen, "failed-create").assert_kept()


def failed_update(frozen):
    """The template said 2 members, `scale` 3, and the failed update 4."""
    stack = Frozen(frozen, "failed-update")
    reach("ROLLBACK_COMPLETE", "rollback", "failed-update", *ANY_LOSS)
    assert ids("failed-update")["data"] == stack.replaced["data"]
    assert members("failed-update", "nodes") == ["0", "1", "2"]
    stack.assert_kept(but=["data", "nodes/3", "last"])  # what has failed is replaced


def killed(frozen):
    """The volume that the dead process asked for is found, and no second one is made."""
    before = objects()
    reach("UPDATE_COMPLETE", "up", "killed", "--existing")
    assert objects() == before
    assert ids("killed")["extra"] in frozen["cases"]["killed"]["objects"]
    Frozen(frozen, "killed").assert_kept()


def scaled(frozen):
    assert changes("scaled") == {}
    reach("UPDATE_COMPLETE", "scale", "scaled", "nodes", 4)
    assert members("scaled", "nodes") == ["0", "2", "3", "4"]
    reach("UPDATE_COMPLETE", "scale", "scaled", "pool", 3)
    assert len(members("scaled", "pool")) == 3
    Frozen(frozen, "scaled").assert_kept()


def moving(frozen):
    assert changes("moving") == {}  # under the old template, the move is taken back
    reach("UPDATE_COMPLETE", "up", "moving", "-t", TEMPLATES / "moved.yaml", "--rollback")
    Frozen(frozen, "moving").assert_kept()
    reach("ROLLBACK_COMPLETE", "rollback", "moving")  # which needs no leave to lose data


def moved(frozen):
    assert changes("moved") == {}
    reach("UPDATE_COMPLETE", "up", "moved", "--existing", "--replace", "last", "--rollback")
    Frozen(frozen, "moved").assert_kept(but=["last"])


def adopted(frozen):
    before = objects()
    reach("UPDATE_COMPLETE", "up", "adopted", "--existing", "-P", "fail=false")
    assert objects() == before
    Frozen(frozen, "adopted").assert_kept(but=["last"])


def snapshotted(frozen):
    stack = Frozen(frozen, "snapshotted")
    assert changes("snapshotted") == {}
    reach("RESTORE_COMPLETE", "snapshot", "restore", "snapshotted", "first", *ANY_LOSS)
    restored = outputs("snapshotted")
    assert restored["label"] == "before"
    assert restored["image"] in frozen["cases"]["snapshotted"]["objects"]
    stack.assert_kept(but=["label", "image"])
    before = objects()
    hotplate("snapshot", "delete", "snapshotted", "second", "--yes")
    assert len(before - objects()) == 2  # an image and a backup


def waiting(frozen):
    """If the stored port is taken, `up` only warns. The signal does not go through it."""
    hotplate("signal", "waiting", "handle", "--data", '{"id": "2", "data": "late"}')
    reach("CREATE_COMPLETE", "up", "waiting", "--existing")
    assert json.loads(outputs("waiting")["signals"]) == {"1": "early", "2": "late"}
    Frozen(frozen, "waiting").assert_kept()


def hooked(frozen):
    hotplate("clear-hook", "hooked", "extra", "pre-create")
    reach("UPDATE_COMPLETE", "up", "hooked", "--existing")
    assert ids("hooked")["extra"] in objects()
    Frozen(frozen, "hooked").assert_kept()


@contextmanager
def server():
    """Gives the root URL of a `hotplate serve`."""
    with spawn("serve", "--sandbox", "--port", 0) as process:
        try:
            found = (re.search(r"Serving (\S+)/v1/", line) for line in process.stderr)
            url = next((each[1] for each in found if each), None)
            assert url, "the server did not start"
            yield url
        finally:
            process.terminate()
            process.communicate()


def exported_ids(stack):
    found = {}
    for name, resource in stack["resources"].items():
        if "resources" in resource:
            found |= {f"{name}/{inner}": id for inner, id in exported_ids(resource).items()}
        else:
            found[name] = resource["resource_id"]
    return found


def served(frozen):
    def has_grown(name, size):
        is_full = len(members(name, "pool")) == size
        return is_full and all(each["finished"] for each in hotplate_json("history", name))

    actions = {"queued-create": "CREATE", "queued-update": "UPDATE", "queued-adopt": "ADOPT"}
    signalled = Frozen(frozen, "queued-signal")
    with server() as url:
        api = Api(url, project="sandbox")
        for name, action in actions.items():
            path = f"/stacks/{name}/{frozen['stacks'][name]['show']['id']}"
            shown = api.wait(path, f"{action}_COMPLETE")
            assert (shown["tags"], shown["timeout_mins"]) == (["blue", "green"], 7)
            assert shown["parameters"]["password"] == "******"
            assert outputs(name)["password"] == signalled.outputs["password"]
        until(lambda: has_grown("queued-update", 2) and has_grown("queued-signal", 2), 30)
        # The URL that an alarm was given still opens its policy. Its own port is not ours.
        given = urlsplit(signalled.outputs["alarm_url"])
        api.call("POST", given._replace(netloc=urlsplit(url).netloc).geturl(), expect=200)
        until(lambda: has_grown("queued-signal", 3), 30)
    signalled.assert_kept()
    Frozen(frozen, "queued-update").assert_kept(but=["gigabytes"])
    assert outputs("queued-update")["gigabytes"] == "2"
    abandoned = frozen["cases"]["served"]["abandoned"]
    assert exported_ids(abandoned).items() <= ids("queued-adopt").items()
    secret = abandoned["resources"]["secret"]["resource_data"]["value"]
    assert outputs("queued-adopt")["secret"] == secret


SEQUELS = {
    each.__name__: each
    for each in (
        complete,
        failed_create,
        failed_update,
        killed,
        scaled,
        moving,
        moved,
        adopted,
        snapshotted,
        waiting,
        hooked,
        served,
    )
}


@pytest.mark.parametrize(
    ("version", "case"),
    [(version, case) for version in FORMATS for case in manifest_of(version, "sqlite")["cases"]],
)
def test_a_stack_carries_on_and_leaves_nothing_behind(frozen, case):
    own, at_first = frozen["cases"][case], objects()
    SEQUELS[case](frozen)
    hotplate("check-store")
    for name in own["stacks"]:
        assert changes(name) == {}
        down(name)
    assert objects() == at_first - set(own["objects"])


@pytest.mark.parametrize("version", FORMATS)
def test_the_migrations_lead_to_the_tables_that_a_new_store_gets(frozen):
    with (
        Workspace.from_environment() as workspace,
        workspace.store.database.reading() as connection,
    ):
        # The job queue's tables are not ours to declare.
        ours = {"include_name": lambda name, kind, _: not str(name).startswith("procrastinate")}
        context = MigrationContext.configure(connection, opts=ours)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.VERSION
