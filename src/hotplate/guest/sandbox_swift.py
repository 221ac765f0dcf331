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
from hotplate.cloud.transport import SWIFT
from hotplate.drivers.heat.temp_urls import KEY_HEADER, SANDBOX_ROOT, signed_path, temp_signature
from hotplate.guest.routes import limited_body


def sandbox_routes(sandbox_of: Callable[[str], transport.Transport], limit: int) -> list[Route]:
    """`sandbox_of` gives a project's view. `limit` is the size of the largest object."""

    async def serve(request: Request) -> Response:
        project, path = request.path_params["project"], request.path_params["path"]
        sandbox, method = sandbox_of(project), "PUT" if request.method == "PUT" else "GET"
        container, _, name = path.partition("/")
        keys = await _keys(sandbox, container)
        root = f"{SANDBOX_ROOT}{project}/{container}"
        if not any(_is_signed(request, key, method, root, name) for key in keys):
            return PlainTextResponse("401 Unauthorized: Temp URL invalid\n", 401)
        if (data := await limited_body(request, limit)) is None:
            return PlainTextResponse("413 Request Entity Too Large\n", 413)
        forwarded = transport.Request(
            SWIFT, method, transport.object_path(container, name), data=data
        )
        reply = await sandbox.send(forwarded)
        is_raw = isinstance(reply.body, bytes | None)
        return Response(reply.body if is_raw else json.dumps(reply.body), reply.status)

    return [Route(SANDBOX_ROOT + "{project}/{path:path}", serve, methods=["GET", "PUT"])]


async def _keys(sandbox: transport.Transport, container: str) -> list[str]:
    """The keys that open a container's objects: its own, and its account's."""
    places = {transport.path_of(container): KEY_HEADER, "": "x-account-meta-temp-url-key"}
    found = [
        (await sandbox.send(transport.Request(SWIFT, "HEAD", path))).headers.get(header)
        for path, header in places.items()
    ]
    return [key for key in found if key]


def _is_signed(request: Request, key: str, method: str, container_path: str, name: str) -> bool:
    query = request.query_params
    expires, prefix = query.get("temp_url_expires", ""), query.get("temp_url_prefix")
    if prefix is not None and not name.startswith(prefix):
        return False
    covered = name if prefix is None else prefix
    path = signed_path(f"{container_path}/{covered}", is_prefix=prefix is not None)
    expected = temp_signature(key, method, expires, path, "sha256")
    fits = hmac.compare_digest(query.get("temp_url_sig", "").encode(), expected.encode())
    return fits and int(expires) > time.time()
