"""The routes for load balancers and Prometheus, and the record of each request."""

from __future__ import annotations

import logging
import re
import time
import uuid
from http import HTTPMethod
from ipaddress import ip_address, ip_network

from anyio import CapacityLimiter, move_on_after, to_thread
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hotplate.server import logs
from hotplate.server.metrics import REQUEST_SECONDS, REQUESTS, exposition
from hotplate.server.service import Service
from hotplate.store.opening import is_reachable

logger = logging.getLogger(__name__)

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
        text = await to_thread.run_sync(exposition, self._database, limiter=self._threads)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    def _may_scrape(self, request: Request) -> bool:
        try:
            address = ip_address(request.client.host if request.client else "")
        except ValueError:
            return False
        address = getattr(address, "ipv4_mapped", None) or address
        return any(address in network for network in self._scrapers)


class Recorder:
    """Gives each request an id, and logs and counts it. The query may hold a guest's secret."""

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
