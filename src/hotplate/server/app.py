"""The ASGI application, and every route of the API."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from http import HTTPStatus

from anyio import to_thread
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Match, Route

from hotplate.guest.routes import routes as guest_routes
from hotplate.guest.sandbox_swift import sandbox_routes
from hotplate.language.document import remember_parses_up_to
from hotplate.limits import MIB
from hotplate.server.api import (
    events,
    exports,
    guests,
    listing,
    operations,
    previews,
    reference,
    resources,
    showing,
    snapshots,
    software,
    validation,
)
from hotplate.server.api.errors import ApiError
from hotplate.server.api.routing import Dispatcher, reply
from hotplate.server.identity import SandboxAuthority
from hotplate.server.monitoring import Monitor
from hotplate.server.service import Service

_REMEMBERED_PARSES = 128 * MIB

# The first that matches is taken, so /stacks/detail and /stacks/preview come before
# the look-up of a stack by its name.
ROUTES = [
    *listing.routes,
    *previews.routes,
    *showing.routes,
    *operations.routes,
    *events.routes,
    *resources.routes,
    *guests.routes,
    *snapshots.routes,
    *exports.routes,
    *software.routes,
    *validation.routes,
    *reference.routes,
]


def create_app(service: Service) -> Starlette:
    dispatcher = Dispatcher(service)
    versions = partial(_versions, service)
    routes: list[BaseRoute] = [*guest_routes(service.engine, service.jobs.enqueue)]
    if isinstance(service.authority, SandboxAuthority):
        routes += sandbox_routes(service.authority.open_project, service.engine.limits.file_bytes)
    routes += [
        Route(
            "/v1/{project_id}" + each.path,
            partial(dispatcher.dispatch, each),
            methods=[each.method],
            name=each.handler.__name__,
        )
        for each in ROUTES
    ]
    routes += (Route(path, versions) for path in ("/", "/versions"))
    return _application(service, routes)


def create_worker_app(service: Service) -> Starlette:
    """An application that answers only health checks and Prometheus."""
    return _application(service, [])


def _application(service: Service, routes: list[BaseRoute]) -> Starlette:
    remember_parses_up_to(_REMEMBERED_PARSES)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        work = ExitStack()
        work.enter_context(service.working())
        try:
            yield
        finally:
            await to_thread.run_sync(work.close)

    handlers = {HTTPException: _unrouted, Exception: _broken}
    routes = [*routes, *Monitor(service).routes()]
    app = Starlette(routes=routes, lifespan=lifespan, exception_handlers=handlers)
    app.router.redirect_slashes = False
    return app


async def _versions(service: Service, request: Request) -> Response:
    root = (service.config.public_url or str(request.base_url)).rstrip("/")
    version = {"id": "v1.0", "status": "CURRENT", "links": [{"rel": "self", "href": f"{root}/v1/"}]}
    return reply({"versions": [version]}, 300)


async def _unrouted(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    status, headers = HTTPStatus(error.status_code), {}
    if status is HTTPStatus.METHOD_NOT_ALLOWED:
        near = (each for each in request.app.routes if each.matches(request.scope)[0] != Match.NONE)
        allowed = {method for each in near for method in getattr(each, "methods", None) or ()}
        headers["Allow"] = ",".join(sorted(allowed))
        if request.method == "OPTIONS":
            return Response(status_code=204, headers=headers)
    kind = "HTTP" + status.phrase.replace(" ", "")
    return reply(ApiError(status, kind, f"{status.description}.").body(), status, headers)


async def _broken(request: Request, error: Exception) -> Response:
    """The reply to an unexpected error. Starlette raises the error again, for the log."""
    message = "This is a fault in hotplate. The server's log has the details."
    return reply(ApiError(500, type(error).__name__, message).body(), 500)
