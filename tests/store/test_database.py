"""Connections, and the clock that leases go by."""

import time
from contextlib import closing

import psycopg
import sqlalchemy as sa

from hotplate.store.database import Database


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
