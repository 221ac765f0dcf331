"""What Prometheus is told. No label names a project, a user or a stack."""

from __future__ import annotations

import time
from collections.abc import Iterator

from prometheus_client import Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from hotplate.store.counts import stacks_by_state, waiting_operations
from hotplate.store.database import Database, StoreError
from hotplate.store.workers import workers_on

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
    return generate_latest() + generate_latest(_StoreCollector(database))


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
        waiting, oldest = waiting_operations(self._database)
        by_state = GaugeMetricFamily("hotplate_stacks", "Root stacks.", labels=["action", "status"])
        for action, status, count in stacks_by_state(self._database):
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
