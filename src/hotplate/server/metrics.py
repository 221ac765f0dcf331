"""What Prometheus is told. No label names a project, a user or a stack."""

from __future__ import annotations

import time
from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from hotplate.server.roster import workers_on
from hotplate.state.records import IN_PROGRESS
from hotplate.store.database import Database, StoreError
from hotplate.store.lease import is_free
from hotplate.store.tables import operations, stacks

REQUESTS = Counter("hotplate_requests", "Requests answered.", ["method", "route", "status"])
REQUEST_SECONDS = Histogram("hotplate_request_seconds", "Time to answer.", ["method", "route"])
JOBS = Counter("hotplate_jobs", "Jobs that ended in this process.", ["outcome"])
JOBS_RUNNING = Gauge("hotplate_jobs_running", "Jobs under way in this process.")
JOB_SECONDS = Histogram(
    "hotplate_job_seconds",
    "Time that a job took.",
    buckets=(0.05, 0.25, 1, 5, 15, 60, 300, 900, 3600),
)
JOBS_RECOVERED = Counter("hotplate_jobs_recovered", "Jobs queued again, for a silent worker.")


def exposition(database: Database) -> bytes:
    """This process's own metrics, then those of the database that all processes share."""
    shared = CollectorRegistry()
    shared.register(_StoreCollector(database))
    return generate_latest() + generate_latest(shared)


class _StoreCollector(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            gauges = list(self._read())
        except StoreError:
            gauges = []
        yield GaugeMetricFamily("hotplate_database_up", "Whether it answers.", int(bool(gauges)))
        yield from gauges

    def _read(self) -> Iterator[GaugeMetricFamily]:
        state = stacks.c.action, stacks.c.status
        living = sa.select(*state, sa.func.count()).where(stacks.c.deleted_at.is_(None))
        unfinished = (
            sa.select(sa.func.count(), sa.func.min(operations.c.started_at))
            .join_from(operations, stacks)
            .where(operations.c.status == IN_PROGRESS)
        )
        with self._database.reading() as connection:
            counts = connection.execute(living.group_by(*state)).all()
            waiting, oldest = connection.execute(unfinished.where(is_free(self._database))).one()
        by_state = GaugeMetricFamily("hotplate_stacks", "Root stacks.", labels=["action", "status"])
        for action, status, count in counts:
            by_state.add_metric([action, status], count)
        yield by_state
        yield GaugeMetricFamily(
            "hotplate_operations_waiting", "Unfinished operations that nobody works on.", waiting
        )
        yield GaugeMetricFamily(
            "hotplate_oldest_waiting_seconds",
            "Time since the oldest of them was accepted.",
            time.time() - oldest if oldest else 0,
        )
        up = sum(each.is_up for each in workers_on(self._database))
        yield GaugeMetricFamily("hotplate_workers_up", "Processes that work jobs.", up)
