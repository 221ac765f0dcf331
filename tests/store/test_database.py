"""Connections, and the clock that leases go by."""

import sys
import time
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa

from hotplate.store.database import Database
from tests.support.api_templates import VALUE
from tests.support.command import hotplate
from tests.support.pooler import pgbouncer
from tests.support.serving import Api, serving


def test_a_connection_that_the_server_has_dropped_is_replaced_unnoticed(postgres_url):
    with closing(Database.postgresql(postgres_url)) as database:

        def backend():
            with database.reading() as connection:
                return connection.scalar(sa.select(sa.func.pg_backend_pid()))

        first = backend()
        with psycopg.connect(postgres_url, autocommit=True) as other:
            other.execute("SELECT pg_terminate_backend(%s, 60000)", [first])
        time.sleep(0.2)  # as a restart would take
        assert backend() != first


def test_a_statement_that_is_built_once_tells_the_time_of_each_run(tmp_path):
    with closing(Database.sqlite(tmp_path / "state.db")) as database:
        clock = sa.select(database.now())
        for _ in range(2):
            before = time.time()
            with database.reading() as connection:
                assert before <= connection.scalar(clock) <= time.time()


@pytest.fixture
def pooled_url(postgres_url):
    with pgbouncer(postgres_url) as url:
        yield url


def test_a_connection_through_pgbouncer_ends_an_idle_transaction(pooled_url):
    with closing(Database.postgresql(pooled_url)) as database:
        for _ in range(2):  # the pool hands the same connection out again
            with database.writing() as connection:
                assert (
                    connection.scalar(sa.text("SHOW idle_in_transaction_session_timeout")) == "10s"
                )


def test_a_server_and_its_worker_run_through_pgbouncer(tmp_path, pooled_url):
    with serving(tmp_path, database_url=pooled_url) as service:
        api = Api(service.config.url)
        api.wait(api.create(VALUE, reach=None), "CREATE_COMPLETE")


def test_without_the_driver_the_command_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    state = {"HOTPLATE_DATABASE_URL": f"postgresql:///state?host={tmp_path}"}
    said = hotplate("list", env=state, status=2).stderr
    assert "pip install" in said and "[postgresql]" in said
