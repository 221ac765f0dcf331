"""`purge --trim`, on every kind of store."""

import os
import random
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

import psycopg
import pytest

from hotplate.app import deploy
from hotplate.console import overview, timeline
from hotplate.errors import NotFoundError
from tests.support.buckets import KEY
from tests.support.command import hotplate, hotplate_json, up, write
from tests.support.serving import Api, serving
from tests.support.world import World, bound

TEMPLATE = """
    description: {version}
    parameters:
      fail: {{type: boolean, default: false}}
      note: {{type: string, default: ""}}
    resources:
      thing:
        type: OS::Heat::TestResource
        properties: {{value: "{version}", fail: {{get_param: fail}}, update_replace: true}}
    outputs:
      version: {{value: {{get_attr: [thing, output]}}}}
"""
DAY = 86_400


@pytest.fixture(
    params=[
        "sqlite",
        pytest.param("postgresql", marks=pytest.mark.postgres),
        pytest.param("bucket", marks=pytest.mark.s3),
    ]
)
def each_store(request, tmp_path, monkeypatch):
    if request.param == "bucket":
        request.getfixturevalue("state_in_bucket")
    elif request.param == "postgresql":
        (tmp_path / "key").write_bytes(KEY)
        monkeypatch.setenv("HOTPLATE_KEY_FILE", str(tmp_path / "key"))
        monkeypatch.setenv("HOTPLATE_DATABASE_URL", request.getfixturevalue("postgres_url"))


@pytest.fixture
def deploying(tmp_path):
    def deploy_versions(*versions, arguments=(), **options):
        for version in versions:
            template = write(tmp_path, "main.yaml", TEMPLATE.format(version=version))
            up(template, *arguments, **options)

    return deploy_versions


@pytest.fixture
def world():
    with closing(World(os.environ["HOTPLATE_HOME"])) as world:
        yield world


def trim(days=0):
    return hotplate_json("purge", "--trim", "--older-than", days)


def version(name="demo"):
    return hotplate_json("outputs", name)["version"]


def remaining_revisions(folder):
    def is_there(number):
        target = folder / f"export-{time.monotonic_ns()}"
        return not hotplate("export", "demo", target, "--revision", number, status=None).exit_code

    numbers = {each["revision"] for each in hotplate_json("history", "demo")}
    return sorted(filter(is_there, numbers))


def test_old_history_goes_only_when_asked_and_the_stack_carries_on(each_store, deploying, tmp_path):
    deploying(1, name="other")  # it shares a file with the first revision
    deploying(1, 2)
    hotplate("snapshot", "create", "demo", "second")
    deploying(3, 4)
    earlier = len(hotplate_json("events", "demo"))
    deploying(5)
    events, operations = hotplate_json("events", "demo"), hotplate_json("history", "demo")

    assert hotplate_json("purge", "--older-than", 0) == {"stacks": 0, "files": 0}
    assert trim(days=1) == {"stacks": 0, "files": 0, "events": 0, "revisions": 0}
    assert hotplate_json("events", "demo") == events

    assert trim() == {"stacks": 0, "files": 1, "events": earlier, "revisions": 2}
    assert hotplate_json("events", "demo") == events[earlier:]
    assert hotplate_json("history", "demo") == operations
    assert remaining_revisions(tmp_path) == [2, 4, 5]
    assert "has been erased" in hotplate("rollback", "demo", 3, "--yes", status=1).stderr
    assert hotplate_json("plan", "other", "--existing")["changes"] == []

    hotplate("rollback", "demo", "--yes")
    assert version() == "4"
    hotplate("snapshot", "restore", "demo", "second", "--yes")
    assert version() == "2"
    hotplate("check-store")


def stored_bytes(request):
    url = os.environ.get("HOTPLATE_DATABASE_URL", "")
    if url.startswith("s3:"):
        bucket = request.getfixturevalue("bucket")
        return sum(len(bucket.get(name)) for name in bucket.names())
    if url:
        with psycopg.connect(url) as connection:
            return connection.execute("SELECT pg_total_relation_size('files')").fetchone()[0]
    return sum(each.stat().st_size for each in Path(os.environ["HOTPLATE_HOME"]).glob("state.db*"))


def test_the_space_is_given_back(each_store, deploying, tmp_path, request):
    large = TEMPLATE.format(version=1) + f"    # {random.Random(0).randbytes(300_000).hex()}\n"
    up(write(tmp_path, "main.yaml", large))
    deploying(2, 3)
    hotplate("purge")
    before = stored_bytes(request)
    assert trim()["files"] == 1
    assert stored_bytes(request) < before - 250_000
    deploying(4)
    assert version() == "4"


def test_a_large_value_goes_with_the_last_revision_that_has_it(deploying, request):
    old, new = (random.Random(seed).randbytes(300_000).hex() for seed in (1, 2))
    deploying(1, 2, arguments=["-P", f"note={old}"])
    deploying(3, arguments=["-P", f"note={new}"])
    assert trim()["revisions"] == 1
    hotplate("check-store")
    before = stored_bytes(request)
    deploying(4, arguments=["-P", f"note={new}"])
    assert trim()["revisions"] == 1
    assert stored_bytes(request) < before - 250_000
    hotplate("rollback", "demo", "--yes")
    assert version() == "3"


def test_a_purged_stack_is_not_created_again_by_its_saved_plan(each_store, tmp_path):
    template = write(tmp_path, "main.yaml", TEMPLATE.format(version=1))
    hotplate("plan", "demo", "-t", template, "--sandbox", "--out", tmp_path / "saved")
    hotplate("up", "--plan", tmp_path / "saved")
    hotplate("down", "demo", "--yes")
    assert hotplate_json("purge", "--older-than", 0)["stacks"] == 1
    assert "has been deleted" in hotplate("up", "--plan", tmp_path / "saved", status=1).stderr
    assert hotplate_json("list") == []


def test_a_number_is_not_given_out_twice(deploying, tmp_path):
    deploying(1, 2, 3, 4)
    for revision in (1, 2, 1):
        hotplate("rollback", "demo", revision, "--yes")
    trim()
    deploying(5)
    assert hotplate_json("show", "demo")["revision"] == 5
    assert remaining_revisions(tmp_path) == [1, 2, 4, 5]


def test_a_failed_stack_goes_back_and_back_again(deploying):
    deploying(1, 2, 3)
    deploying(4, 5, 6, arguments=["-P", "fail=true"], status=1)
    assert trim()["revisions"] > 0
    for expected in ("3", "2"):
        hotplate("rollback", "demo", "--yes")
        assert version() == expected


def test_a_deleted_snapshot_keeps_nothing(deploying, tmp_path):
    deploying(1)
    hotplate("snapshot", "create", "demo", "first")
    hotplate("snapshot", "delete", "demo", "first", "--yes")
    deploying(2, 3)
    trim()
    assert remaining_revisions(tmp_path) == [2, 3]


def test_what_is_younger_stays_with_the_revision_that_it_began_from(deploying, tmp_path):
    now = time.time
    with mock.patch("time.time", lambda: now() - 40 * DAY):
        deploying(1, 2, 3)
    old = len(hotplate_json("events", "demo"))
    deploying(4, 5, 6)
    said = hotplate("purge", "--trim").stdout
    assert f"Trimmed {old} events and 2 revisions from live stacks." in said
    assert remaining_revisions(tmp_path) == [3, 4, 5, 6]


def test_the_console_shows_the_latest_operation_and_the_failure_behind_it(deploying, world):
    def views():
        stack = world.stack()
        steps = [timeline.timeline(world.store, stack, number, 100) for number in (3, 4)]
        return steps, overview.summary(world.store, stack, 10)["failures"]

    deploying(1, 2)
    deploying(3, arguments=["-P", "fail=true", "--rollback"], status=1)
    before = views()
    assert trim()["events"] > 0
    assert views() == before


def test_a_saved_plan_is_applied_once(deploying, tmp_path):
    deploying(1, 2, 3)
    template = write(tmp_path, "main.yaml", TEMPLATE.format(version=4))
    hotplate("plan", "demo", "-t", template, "--out", tmp_path / "saved")
    assert trim()["revisions"] == 1
    hotplate("up", "--plan", tmp_path / "saved")
    assert version() == "4"
    trim()
    assert "applied already" in hotplate("up", "--plan", tmp_path / "saved", status=1).stderr


def test_an_unfinished_operation_is_finished(deploying, world):
    deploying(1, 2, 3, 4)
    prepared = deploy.prepare_rollback(world.engine, world.stack(), world.transport, 1)
    with world.store.database.writing() as connection:
        world.engine.submit(connection, bound(prepared))
    assert trim()["revisions"] == 1
    assert world.engine.converge(world.stack().id, world.transport).succeeded
    assert version() == "1"


def test_a_rollback_that_awaits_approval_does_not_begin_without_its_revision(deploying, world):
    deploying(1, 2, 3)
    prepared = deploy.prepare_rollback(world.engine, world.stack(), world.transport, 1)
    trim()
    with pytest.raises(NotFoundError, match="has been erased"):
        world.apply(prepared)
    assert (world.stack().state, version()) == ("UPDATE_COMPLETE", "3")


def test_a_client_whose_marker_is_erased_gets_what_follows_it(deploying):
    deploying(1, 2)
    with serving(Path(os.environ["HOTPLATE_HOME"])) as service:
        api = Api(service.config.url, "sandbox")
        path = f"/stacks/demo/{hotplate_json('show', 'demo')['id']}/events"
        marker = api.get(path, sort_dir="desc", limit=1)["events"][0]["id"]
        deploying(3)
        following = api.get(path, sort_dir="asc", marker=marker)["events"]
        trim()
        assert api.get(path, sort_dir="asc", marker=marker)["events"] == following != []
        assert api.get(path, sort_dir="desc", marker=marker)["events"] == []


def test_without_the_key_nothing_is_erased(deploying, tmp_path):
    deploying(1, 2, 3)
    events = hotplate_json("events", "demo")
    lost = {"HOTPLATE_KEY_FILE": str(tmp_path / "lost")}
    assert "key" in hotplate("purge", "--trim", "--older-than", 0, env=lost, status=1).stderr
    assert hotplate_json("events", "demo") == events
