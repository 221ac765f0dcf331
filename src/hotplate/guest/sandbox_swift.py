"""The temporary URLs of the sandbox's Swift, which has no HTTP server of its own."""

from __future__ import annotations

import hmac
import json
import time
from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from hotplate.cloud import transport
from hotplate.drivers.heat.temp_urls import KEY_HEADER, SANDBOX_ROOT, temp_signature
from hotplate.drivers.swift.container import SWIFT
from hotplate.guest.routes import limited_body


def sandbox_routes(sandbox_of: Callable[[str], transport.Transport], limit: int) -> list[Route]:
    """`sandbox_of` gives a project's view. `limit` is the size of the largest object."""

    async def serve(request: Request) -> Response:
        project, path = request.path_params["project"], request.path_params["path"]
        sandbox, method = sandbox_of(project), "PUT" if request.method == "PUT" else "GET"
        key = (await sandbox.send(transport.Request(SWIFT, "HEAD", ""))).headers.get(KEY_HEADER)
        if not key or not _is_signed(request, key, method, f"{SANDBOX_ROOT}{project}/{path}"):
            return PlainTextResponse("401 Unauthorized: Temp URL invalid\n", 401)
        if (data := await limited_body(request, limit)) is None:
            return PlainTextResponse("413 Request Entity Too Large\n", 413)
        forwarded = transport.Request(SWIFT, method, transport.path_of(*path.split("/")), data=data)
        reply = await sandbox.send(forwarded)
        is_raw = isinstance(reply.body, bytes | None)
        return Response(reply.body if is_raw else json.dumps(reply.body), reply.status)

    return [Route(SANDBOX_ROOT + "{project}/{path:path}", serve, methods=["GET", "PUT"])]


def _is_signed(request: Request, key: str, method: str, path: str) -> bool:
    expires = request.query_params.get("temp_url_expires", "")
    given = request.query_params.get("temp_url_sig", "").encode()
    fits = hmac.compare_digest(given, temp_signature(key, method, expires, path).encode())
    return fits and int(expires) > time.time()
