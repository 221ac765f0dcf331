"""The routes for load balancers and Prometheus, and the record of each request.

No metric's label names a project, a user or a stack.
"""

from __future__ import annotations

import logging
import re
import time
import uuid
from collections.abc import Iterator
from http import HTTPMethod
from ipaddress import ip_address, ip_network

from anyio import CapacityLimiter, move_on_after, to_thread
from prometheus_client import CONTENT_TYPE_LATEST, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hotplate.server import logs
from hotplate.server.service import Service
from hotplate.store.counts import stacks_by_state, waiting_operations
from hotplate.store.database import Database, StoreError
from hotplate.store.opening import is_reachable
from hotplate.store.workers import workers_on

logger = logging.getLogger(__name__)

REQUESTS = Counter("hotplate_requests", "Requests answered.", ["method", "route", "status"])
REQUEST_SECONDS = Histogram("hotplate_request_seconds", "Time to answer.", ["method", "route"])

_PROBE_SECONDS = 3
_REQUEST_ID_HEADER = "x-openstack-request-id"
_REQUEST_ID = re.compile(r"req-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LONGEST_PATH = 500


class Monitor:
    """Answers health checks and scrapes, which need no token."""

    def __init__(self, service: Service) -> None:
        self._service, self._database = service, service.store.database
        self._scrapers = [ip_network(each, strict=False) for each in service.config.metrics_clients]
        self._threads = CapacityLimiter(4)  # its own, which a crowd of callers cannot use up

    def routes(self) -> list[Route]:
        return [
            Route("/healthz", self._health),
            Route("/readyz", self._readiness),
            Route("/healthcheck", self._readiness),  # where OpenStack's installers look
            Route("/metrics", self._metrics),
        ]

    async def _health(self, request: Request) -> Response:
        if self._service.jobs.has_died:
            return PlainTextResponse("It has stopped taking jobs.\n", 503)
        return PlainTextResponse("OK\n")

    async def _readiness(self, request: Request) -> Response:
        with move_on_after(_PROBE_SECONDS):
            if await to_thread.run_sync(
                is_reachable, self._database, abandon_on_cancel=True, limiter=self._threads
            ):
                return await self._health(request)
        return PlainTextResponse("The database is unavailable.\n", 503)

    async def _metrics(self, request: Request) -> Response:
        if not self._may_scrape(request):
            return PlainTextResponse("This address is not among the metrics_clients.\n", 403)
        text = await to_thread.run_sync(_exposition, self._database, limiter=self._threads)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    def _may_scrape(self, request: Request) -> bool:
        try:
            address = ip_address(request.client.host if request.client else "")
        except ValueError:
            return False
        address = getattr(address, "ipv4_mapped", None) or address
        return any(address in network for network in self._scrapers)


def _exposition(database: Database) -> bytes:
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


class Recorder:
    """Gives each request an id, counts it, and logs it without its query, which may be secret."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request_id, status, began = f"req-{uuid.uuid4()}", 500, time.monotonic()
        given = Headers(scope=scope).get(_REQUEST_ID_HEADER, "")
        logs.begin(
            request_id=request_id, global_request_id=given if _REQUEST_ID.fullmatch(given) else None
        )

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                stamp = _REQUEST_ID_HEADER.encode(), request_id.encode()
                message = {**message, "headers": [*message.get("headers", ()), stamp]}
            await send(message)

        try:
            await self._app(scope, receive, sending)
        finally:
            _record(scope, status, time.monotonic() - began)


def _record(scope: Scope, status: int, seconds: float) -> None:
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
    route = getattr(scope.get("route"), "path", "other")
    REQUESTS.labels(method, route, status).inc()
    REQUEST_SECONDS.labels(method, route).observe(seconds)
    is_routine = method in ("GET", "HEAD") and status < 400  # clients and guests poll
    facts = logs.facts(
        method=method,
        path=scope["path"][:_LONGEST_PATH],
        status=status,
        seconds=round(seconds, 3),
        client=scope["client"][0] if scope.get("client") else None,
    )
    logger.log(logging.DEBUG if is_routine else logging.INFO, "request", extra=facts)
