"""What docs/operating.md promises."""

import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import psycopg
import pytest
import sqlalchemy as sa

from hotplate.server.config import Config, load_config
from hotplate.server.logs import JsonFormatter, TextFormatter
from hotplate.store.tables import events, files, stacks
from tests.support.api_templates import EMPTY, VALUE
from tests.support.command import ROOT, hotplate, hotplate_json, until, up, write
from tests.support.fleet import Fleet
from tests.support.serving import Api, serving

SECRET = "not-for-any-log"
PAGE = (ROOT / "docs/operating.md").read_text()


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)])
def database_url(request):
    return None if request.param == "sqlite" else request.getfixturevalue("postgres_url")


def test_a_request_is_followed_into_the_worker_and_no_secret_is_logged(tmp_path, postgres_url):
    with Fleet(tmp_path, postgres_url) as fleet:
        server = fleet.start("serve", 'work_jobs = false\nlog_level = "debug"')
        worker = fleet.start("worker", 'log_level = "debug"')
        api = Api(server.url, token=SECRET)
        api.http.headers["X-OpenStack-Request-ID"] = SECRET
        body = {"stack_name": "demo", "template": VALUE, "parameters": {"password": SECRET}}
        reply = api.call("POST", "/stacks", body, expect=201)
        api.wait(reply.headers["location"], "CREATE_COMPLETE")
        api.call("GET", f"{server.url}/v1/", Signature=SECRET)
        done = '\nhotplate_jobs_total{outcome="complete"} 1.0\n'
        until(lambda: done in api.call("GET", f"{worker.url}/metrics").text)
        served = api.call("GET", f"{server.url}/metrics").text
        api.call("GET", f"{worker.url}/v1/demo/stacks", expect=404)
        assert (worker.end(), server.end()) == (0, 0)
    assert 'requests_total{method="POST",route="/v1/{project_id}/stacks",status="201"} 1' in served
    assert 'hotplate_stacks{action="CREATE",status="COMPLETE"} 1' in served
    assert "demo" not in served
    assert set(re.findall(r"hotplate_\w+", PAGE)) <= set(re.findall(r"# TYPE (\w+)", served))
    request_id = reply.headers["x-openstack-request-id"]
    [asked] = [each for each in server.records if each.get("request_id") == request_id]
    assert (asked["method"], asked["status"], asked["project_id"]) == ("POST", 201, "demo")
    worked = [each for each in worker.records if each.get("request_id") == request_id]
    assert [each["message"] for each in worked] == ["job started", "job ended"]
    assert worked[-1]["state"] == "CREATE_COMPLETE"
    assert SECRET not in server.text + worker.text


@pytest.mark.parametrize("formatter", [JsonFormatter(), TextFormatter()], ids=["json", "text"])
def test_a_record_quotes_no_error_and_forges_no_line(formatter):
    error = KeyError(SECRET)
    record = logging.LogRecord("any", logging.ERROR, "", 0, "one\ntwo", (), (KeyError, error, None))
    line = formatter.format(record)
    assert "KeyError" in line and SECRET not in line and "\n" not in line


def test_readiness_follows_the_database_and_health_does_not(
    tmp_path, postgres_url, postgres_admin_url
):
    name = postgres_url.rpartition("/")[2]
    with (
        serving(tmp_path, database_url=postgres_url) as service,
        psycopg.connect(postgres_admin_url, autocommit=True) as admin,
    ):
        root, api = service.config.url, Api(service.config.url)
        api.call("GET", f"{root}/readyz", expect=200)
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        ending = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
        until(lambda: not admin.execute(ending, [name]).fetchall())
        api.call("GET", f"{root}/readyz", expect=503)
        api.call("GET", f"{root}/healthz", expect=200)
        assert "\nhotplate_database_up 0.0\n" in api.call("GET", f"{root}/metrics").text
        assert name not in json.dumps(api.refusal("GET", "/stacks", expect=503))
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        api.call("GET", f"{root}/readyz", expect=200)
        api.create(VALUE)


def test_metrics_are_only_for_listed_clients(tmp_path):
    with serving(tmp_path, metrics_clients=("127.0.0.2/31",)) as service:
        api, url = Api(service.config.url), f"{service.config.url}/metrics"
        api.call("GET", url, expect=403)
        api.http.headers["X-Forwarded-For"] = "127.0.0.3"  # from a trusted proxy
        api.call("GET", url, expect=200)


def test_rivals_cannot_pass_a_projects_limit_of_stacks(tmp_path, database_url):
    limits = {"max_stacks_per_project": 2, "projects": {"big": {"max_stacks_per_project": 5}}}
    with serving(tmp_path, database_url=database_url, **limits) as service:

        def rush(api):
            bodies = [{"stack_name": f"stack{n}", "template": EMPTY} for n in range(8)]
            with ThreadPoolExecutor(8) as callers:
                replies = list(callers.map(lambda body: api.call("POST", "/stacks", body), bodies))
            return [each.headers["location"] for each in replies if each.status_code != 400]

        api = Api(service.config.url)
        first, second = rush(api)
        assert len(rush(Api(service.config.url, "big"))) == 5
        refusal = api.refusal("POST", "/stacks", {"stack_name": "more", "template": EMPTY})
        assert refusal["type"] == "RequestLimitExceeded"
        assert "max_stacks_per_project is 2" in refusal["message"]
        api.update(first, template=VALUE)
        api.delete(second)
        api.create(EMPTY, "more")


def test_the_other_limits_of_a_project(tmp_path, postgres_url):
    things = ("operations", "software_configs", "software_deployments")
    limits = {f"max_{each}_per_project": 1 for each in things}
    with serving(tmp_path, database_url=postgres_url, work_jobs=False, **limits) as service:
        for api in (Api(service.config.url, project) for project in ("one", "other")):
            url = api.create(EMPTY, reach=None)
            api.update(url, template=VALUE, reach=None)  # it takes the create's place
            config = api.call("POST", "/software_configs", {}).json()["software_config"]
            deployment = {"config_id": config["id"], "server_id": "server"}
            api.call("POST", "/software_deployments", deployment, expect=200)
            for thing, path, body in (
                ("operations", "/stacks", {"stack_name": "more", "template": EMPTY}),
                ("software_configs", "/software_configs", {}),
                ("software_deployments", "/software_deployments", deployment),
            ):
                assert f"max_{thing}_per_project" in api.refusal("POST", path, body)["message"]
                assert len(api.get(path)[path[1:]]) == 1


def test_a_server_purges_old_deleted_stacks_and_only_their_own_files(tmp_path, database_url):
    def count(table):
        with service.store.database.reading() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(table))

    with serving(tmp_path, database_url=database_url) as service:
        api = Api(service.config.url)
        living = api.create(VALUE, "living").removeprefix(api.url)
        api.delete(api.create(EMPTY, "recent"))
        kept = count(events), count(files)
        old = api.create(VALUE, "old")
        api.update(old, template=VALUE + "# its own\n")
        api.delete(old)
        with service.store.database.writing() as connection:
            aged = {"deleted_at": stacks.c.deleted_at - 31 * 86_400}
            connection.execute(stacks.update().where(stacks.c.name == "old").values(aged))
        assert count(files) > kept[1]
    with serving(tmp_path, database_url=database_url) as service:
        until(lambda: (count(events), count(files)) == kept)
        assert count(stacks) == 2
        assert Api(service.config.url).get(f"{living}/template")["description"] == "One value."


def test_purge(tmp_path):
    up(write(tmp_path, "main.yaml", "resources: {}"))
    hotplate("down", "demo", "--yes")
    assert hotplate_json("purge") == {"stacks": 0, "files": 0}
    assert hotplate("purge", "--older-than", 0).stdout == "Erased 1 deleted stack and 1 file.\n"


def test_rotate_key(tmp_path):
    up(write(tmp_path, "main.yaml", "outputs: {word: {value: kept}}"))
    (new := tmp_path / "new.key").write_bytes(b"short")
    assert "fewer than 32 bytes" in hotplate("rotate-key", new, status=1).stderr
    new.write_bytes(b"n" * 32)
    hotplate("rotate-key", new)
    assert "is not the key" in hotplate("outputs", "demo", status=1).stderr
    assert hotplate_json("outputs", "demo", env={"HOTPLATE_KEY_FILE": str(new)}) == {"word": "kept"}


@pytest.mark.parametrize(
    ("command", "settings", "complaint"),
    [
        ("worker", "", "a worker needs PostgreSQL"),
        ("serve", "work_jobs = false", "work_jobs = false needs PostgreSQL"),
        ("serve", "jobs_at_once = 0", "1 or more"),
        ("serve", 'log_level = "loud"', "one of debug, info"),
        ("serve", 'metrics_clients = ["monitor"]', "neither an IP address nor a network"),
        ("serve", "projects = 3", "[projects.ID]"),
        ("serve", "[projects.p]\nport = 1", "port cannot be set for the project p"),
        ("serve", "[projects.p]\nmax_stacks_per_project = -1", "0 or more"),
    ],
)
def test_wrong_settings_are_refused(tmp_path, command, settings, complaint):
    (file := tmp_path / "hotplate.toml").write_text(settings)
    assert complaint in hotplate(command, "--sandbox", "--config", file, status=2).stderr


def test_the_page_has_every_setting_and_a_valid_example(tmp_path):
    assert [each.name for each in fields(Config) if f"| `{each.name}` |" not in PAGE] == []
    (file := tmp_path / "example.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE, re.S)[1])
    assert load_config(file).projects
