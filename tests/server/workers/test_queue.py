"""Several services on one database, all in this process."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from procrastinate.schema import SchemaManager

from hotplate.store.database import Database
from hotplate.store.queue import defer, prepare_queue
from hotplate.store.workers import stacks_with_work
from tests.support.api_templates import EMPTY, VALUE
from tests.support.command import until
from tests.support.serving import Api, serving

HOOKED = {"resource_registry": {"resources": {"after": {"hooks": "pre-create"}}}}


def sql(url, query):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(query)
        return [row[0] for row in cursor] if cursor.description else None


def jobs(url):
    return sql(url, "SELECT status::text FROM procrastinate_jobs ORDER BY id")


def create_up_to_hook(api, name="demo"):
    url = api.create(VALUE, name, environment=HOOKED, reach=None)
    until(lambda: "paused until Hook" in json.dumps(api.get(f"{url}/events")))
    return url


def clear_hook(api, url):
    api.call("POST", f"{url}/resources/after/signal", {"unset_hook": "pre-create"}, expect=200)


@pytest.fixture
def front(tmp_path, postgres_url):
    """A server that works no jobs."""
    with serving(tmp_path, database_url=postgres_url, work_jobs=False) as service:
        yield service


def test_a_job_waits_for_a_worker(front, tmp_path, postgres_url):
    api = Api(front.config.url)
    url = api.create(VALUE, reach=None)
    assert jobs(postgres_url) == ["todo"]
    assert api.get("/services") == {"services": []}
    assert (
        "\nhotplate_operations_waiting 1.0\n" in api.call("GET", f"{front.config.url}/metrics").text
    )
    with serving(tmp_path, database_url=postgres_url):
        api.wait(url, "CREATE_COMPLETE")
        [worker] = until(lambda: api.get("/services")["services"])
        assert worker["status"] == "up"
        until(lambda: not jobs(postgres_url))
    assert api.get("/services") == {"services": []}


def test_a_refused_request_leaves_no_job(tmp_path, postgres_url):
    settings = {"work_jobs": False, "max_stacks_per_project": 1}
    with serving(tmp_path, database_url=postgres_url, **settings) as service:
        api = Api(service.config.url)
        api.create(EMPTY, reach=None)
        api.refusal("POST", "/stacks", {"stack_name": "second", "template": EMPTY})
    assert jobs(postgres_url) == ["todo"]


def test_a_waiting_job_serves_a_later_request_and_is_not_taken_before_that_commits(
    front, postgres_url
):
    stack_id = Api(front.config.url).create(EMPTY, reach=None).rpartition("/")[2]
    fetch = "SELECT lock FROM procrastinate_fetch_job_v2(NULL, NULL)"
    with front.store.database.writing() as connection:
        defer(connection, stack_id, None)
        assert sql(postgres_url, fetch) == [None]
    assert sql(postgres_url, fetch) == [stack_id]
    assert jobs(postgres_url) == ["doing"]


@pytest.mark.parametrize("shared", [False, pytest.param(True, marks=pytest.mark.postgres)])
def test_shutdown_hands_work_over(tmp_path, request, shared):
    database_url = request.getfixturevalue("postgres_url") if shared else None
    with serving(tmp_path, database_url=database_url) as first:
        api = Api(first.config.url)
        path = create_up_to_hook(api).removeprefix(api.url)
        made = api.resources(path)["value"]["physical_resource_id"]
    assert not shared or jobs(database_url) == ["todo"]
    with serving(tmp_path, database_url=database_url, work_jobs=False) as between:
        clear_hook(Api(between.config.url), path)
    with serving(tmp_path, database_url=database_url) as second:
        api = Api(second.config.url)
        api.wait(path, "CREATE_COMPLETE")
        assert api.resources(path)["value"]["physical_resource_id"] == made
        assert "FAILED" not in json.dumps(api.get(f"{path}/events"))


def test_a_worker_takes_no_more_jobs_than_it_may(tmp_path, postgres_url):
    with serving(tmp_path, database_url=postgres_url, jobs_at_once=1) as service:
        api = Api(service.config.url)
        first, second = create_up_to_hook(api), api.create(EMPTY, "second", reach=None)
        assert jobs(postgres_url) == ["doing", "todo"]
        clear_hook(api, first)
        api.wait(second, "CREATE_COMPLETE")


@pytest.mark.parametrize(
    "mishap",
    [
        "DELETE FROM procrastinate_jobs",
        "UPDATE procrastinate_jobs SET status = 'doing'",
        "UPDATE stacks SET lease_owner = 'host 1 elsewhere 1',"
        " lease_until = extract(epoch FROM now()) + 3",
    ],
    ids=["no job", "a job with no worker", "a lease that has yet to run out"],
)
def test_an_operation_is_finished_despite(front, tmp_path, postgres_url, mishap):
    api = Api(front.config.url)
    url = api.create(VALUE, reach=None)
    sql(postgres_url, mishap)
    with serving(tmp_path, database_url=postgres_url):
        api.wait(url, "CREATE_COMPLETE")
        until(lambda: not jobs(postgres_url))


def test_a_worker_that_the_others_have_forgotten_signs_on_again(tmp_path, postgres_url):
    with serving(tmp_path, database_url=postgres_url) as service:
        until(lambda: sql(postgres_url, "DELETE FROM procrastinate_workers RETURNING id"))
        Api(service.config.url).create(VALUE)


def test_a_process_paused_amid_a_batch_loses_its_locks(front, tmp_path, postgres_url):
    api = Api(front.config.url)
    url = api.create(VALUE, reach=None)
    paused = psycopg.connect(**front.store.database.connection_options())
    raw = paused.pgconn
    raw.enter_pipeline_mode()
    raw.send_query_params(b"UPDATE stacks SET reason = 'locked'", None)
    raw.send_flush_request()
    raw.flush()
    assert raw.get_result().command_tuples == 1
    try:
        with serving(tmp_path, database_url=postgres_url):
            api.wait(url, "CREATE_COMPLETE")
    finally:
        paused.close()


def test_processes_that_start_together_make_the_queue_once(postgres_url):
    database = Database.postgresql(postgres_url)
    with ThreadPoolExecutor(4) as starting:
        list(starting.map(prepare_queue, [database] * 4))
    database.close()
    assert jobs(postgres_url) == []


def test_an_older_queue_is_migrated(tmp_path, postgres_url):
    migrations = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    older = [each for each in migrations if each.name < "03.01"]
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        for each in older:
            connection.execute(each.read_text())
        connection.execute(f"COMMENT ON TABLE procrastinate_jobs IS '{older[-1].name}'")
    with serving(tmp_path, database_url=postgres_url) as service:
        Api(service.config.url).create(VALUE)


def test_a_message_that_comes_too_late_keeps_no_worker_busy(tmp_path, postgres_url):
    with serving(tmp_path, database_url=postgres_url) as service:
        api = Api(service.config.url)
        ended, deleted = (api.create(EMPTY, name) for name in ("ended", "deleted"))
        api.call("DELETE", deleted, expect=204)
        api.wait(deleted, "DELETE_COMPLETE")
        ended, deleted = (service.store.stack(url.rpartition("/")[2]) for url in (ended, deleted))
        service.store.enqueue(ended.id, "cancel", ended.operation, None, service.jobs.enqueue)
        service.store.enqueue(deleted.id, "signal", 1, None, service.jobs.enqueue)
        until(lambda: jobs(postgres_url) == [])
        assert stacks_with_work(service.store.database) == []
        assert service.store.stack(deleted.id).lease_epoch == deleted.lease_epoch
