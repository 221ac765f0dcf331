"""The route table, and the one path that every request takes to its handler."""

from __future__ import annotations

import asyncio
import json
import threading
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, ExitStack, nullcontext
from enum import Enum
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from hotplate.budget import OverBudgetError, budgeted
from hotplate.errors import HotplateError
from hotplate.limits import MIB
from hotplate.server import logs
from hotplate.server.access_rules import allows
from hotplate.server.api.call import Call, storable
from hotplate.server.api.errors import ApiError, bad_request, forbidden, translated
from hotplate.server.identity import Caller, UnauthorizedError
from hotplate.server.service import Service
from hotplate.store.database import StoreError

Handler = Callable[[Call], Any]  # gives a `Response`, or the JSON of a 200

STACK = "/stacks/{stack_name}/{stack_id}"
RESOURCE = f"{STACK}/resources/{{resource_name}}"

_LARGE_BODY = MIB
_UPLOAD_SECONDS = 300  # so that a client that stalls gives up its project's turn


class Role(Enum):
    """The least that a route asks of its caller, as in Heat's default policy."""

    GUEST = "guest"  # a reader, or a stack-domain user, whom the handler confines further
    READER = "reader"
    MEMBER = "member"
    ADMIN = "admin"


class Route(NamedTuple):
    method: str
    path: str  # below /v1/{project_id}
    role: Role
    handler: Handler
    slow: bool = False  # it checks templates or calls the cloud


class Routes(list[Route]):
    """The routes of one module. `add` is a decorator for their handlers."""

    def add(
        self, methods: str, path: str, role: Role, *, slow: bool = False
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.extend(Route(method, path, role, handler, slow) for method in methods.split())
            return handler

        return register


def reply(body: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    content = json.dumps(body, separators=(",", ":"), check_circular=False)
    return Response(content, status, headers, "application/json")


class _Share:
    """What one project's requests may take at a time. The others wait, and take nothing."""

    def __init__(self) -> None:
        self.slow = asyncio.Semaphore(6)
        self.large_body = asyncio.Lock()
        self.heavy = threading.Lock()


class Dispatcher:
    """Authenticates and authorizes a request, reads its body, and runs its handler in a thread.

    Slow handlers have threads of their own, of which one project gets only a share. Python runs
    one thread at a time, so a project also gets only one request that is heavy on memory or CPU.
    """

    def __init__(self, service: Service) -> None:
        self._service = service
        self._quick, self._slow = CapacityLimiter(24), CapacityLimiter(24)
        self._shares = WeakValueDictionary[str, _Share]()

    async def dispatch(self, route: Route, request: Request) -> Response:
        try:
            caller = await self._authenticate(request)
            logs.bind(user_id=caller.user_id, project_id=caller.project_id)
            self._authorize(route, caller, request.path_params["project_id"])
            share = self._shares.setdefault(caller.project_id, _Share())
            async with AsyncExitStack() as held:
                content = await self._read(request, share, held)
                if route.slow:
                    await held.enter_async_context(share.slow)
                call = Call(self._service, caller, request, content)
                threads = self._slow if route.slow else self._quick
                return await to_thread.run_sync(_handle, route, call, share, limiter=threads)
        except HotplateError as error:
            if isinstance(cause := error.__cause__, StoreError):
                logs.bind(cause=cause.message)
            return self.refusal(translated(error))

    def refusal(self, error: ApiError) -> Response:
        challenge = {"WWW-Authenticate": self._service.authority.challenge}
        return reply(error.body(), error.status, challenge if error.status == 401 else None)

    async def _authenticate(self, request: Request) -> Caller:
        token, authority = request.headers.get("x-auth-token", ""), self._service.authority
        if not (token and token.isascii() and token.isprintable()):
            raise UnauthorizedError("The request you have made requires authentication.")
        for name, text in request.path_params.items():
            storable(name, text)
        caller = authority.remembered(token) or await to_thread.run_sync(
            authority.authenticate, token, request.path_params["project_id"]
        )
        if (rules := caller.access_rules) is not None:
            asked = request.method, request.scope["path"]
            if not await to_thread.run_sync(allows, rules, *asked):
                raise UnauthorizedError("The credential's access rules do not allow this request.")
        return caller

    def _authorize(self, route: Route, caller: Caller, project_id: str) -> None:
        admitted = {route.role.value}
        if route.role is Role.GUEST:
            admitted = {Role.READER.value, self._service.config.stack_user_role}
        if not (caller.project_id == project_id or caller.is_admin) or not admitted & caller.roles:
            raise forbidden()

    async def _read(self, request: Request, share: _Share, held: AsyncExitStack) -> bytes:
        """The body. A large one waits for its project's turn, which then stays in `held`."""
        if request.method in ("GET", "HEAD"):
            return b""
        most, content = self._service.engine.limits.total_bytes, bytearray()
        too_large = _too_large(f"The body is too large: the limit total_bytes is {most:,}")
        if int(request.headers.get("content-length", 0)) > most:
            raise too_large
        try:
            async with asyncio.timeout(None) as upload:
                async for chunk in request.stream():
                    if len(content) <= _LARGE_BODY < len(content) + len(chunk):
                        await held.enter_async_context(share.large_body)
                        upload.reschedule(asyncio.get_running_loop().time() + _UPLOAD_SECONDS)
                    content += chunk
                    if len(content) > most:
                        raise too_large
        except (ClientDisconnect, TimeoutError):
            raise bad_request("The body is incomplete.") from None
        return bytes(content)


def _too_large(message: str) -> ApiError:
    return ApiError(413, "RequestLimitExceeded", message)


def _handle(route: Route, call: Call, share: _Share) -> Response:
    if not call.content:  # it brings nothing of its own, and a stored stack must stay readable
        return _respond(route, call)
    with ExitStack() as held:
        # A quick route's threads serve all projects, so none of them waits for one project.
        on_heavy = partial(held.enter_context, share.heavy if route.slow else nullcontext())
        try:
            with budgeted(call.service.engine.limits, on_heavy):
                call.pay_for_body()
                return _respond(route, call)
        except OverBudgetError as error:
            message = error.message
    raise _too_large(message)  # not from the error, whose frames hold all that the request made


def _respond(route: Route, call: Call) -> Response:
    try:
        result = route.handler(call)
    except OverBudgetError:
        raise
    except HotplateError as error:
        # In this thread, since quoting a template's lines takes time.
        raise translated(error, call.service.authority.region) from error
    return result if isinstance(result, Response) else reply(result)
