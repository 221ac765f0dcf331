"""The routes that guests call, for `serve` and for `up`. They are those of Heat's CloudFormation
API that guests use, and they do their own authentication.
"""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Callable, Mapping
from itertools import islice
from typing import NamedTuple, TypeVar, TypeVarTuple
from xml.etree import ElementTree

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from hotplate.drivers.guests import SignalError, parse_details
from hotplate.engine.engine import Engine
from hotplate.errors import HotplateError
from hotplate.guest import signals
from hotplate.guest.callers import ACCESS_KEY, Call, names_in, objection, opened_by
from hotplate.guest.metadata import metadata_of
from hotplate.language.sizing import json_nodes
from hotplate.state.records import Stack
from hotplate.state.resources import ResourceState
from hotplate.store.guest_keys import GuestKey, find_key, note_call
from hotplate.store.store import Enqueue

logger = logging.getLogger(__name__)

T = TypeVar("T")
Given = TypeVarTuple("Given")

_QUIET_SECONDS = 60  # after a refusal's event, so that a guest which retries cannot fill the log
_REMEMBERED_REFUSALS = 10_000
_MOST_NODES = 200_000  # in a signal; parsed, a body of tiny maps takes 25 times its size


def routes(engine: Engine, enqueue: Enqueue | None = None) -> list[Route]:
    desk = _Desk(engine, enqueue)
    return [
        Route("/v1/signal/{arn:path}", desk.signal, methods=["POST", "PUT"]),
        Route("/v1/waitcondition/{arn:path}", desk.signal, methods=["POST", "PUT"]),
        Route("/v1/", desk.describe, methods=["GET"]),
    ]


class _Refusal(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        self.status, self.code, self.message = status, code, message


class _Caller(NamedTuple):
    key: GuestKey
    stack: Stack
    row: ResourceState


class _Desk:
    def __init__(self, engine: Engine, enqueue: Enqueue | None) -> None:
        self._engine, self._store, self._enqueue = engine, engine.store, enqueue
        self._noted: dict[tuple[str, str], float] = {}

    async def signal(self, request: Request) -> Response:
        arn, limit = request.path_params["arn"], self._engine.limits.file_bytes
        route = request.scope["path"].removesuffix(f"/{arn}").rpartition("/")[2]
        call = _call_of(request, f"/v1/{route}/{arn}")
        try:
            caller = await _in_thread(
                self._admit, call, lambda c: c.row if c.key.arn == arn else None
            )
            body = await limited_body(request, limit)  # only now: a stranger's is never read
            await _in_thread(self._take_signal, caller, body)
        except _Refusal as refusal:
            return _error(refusal)
        name = json.dumps({"resource": names_in(arn)[1]})
        return Response(name, media_type="application/json")

    async def describe(self, request: Request) -> Response:
        params = request.query_params
        names = params.get("StackName", ""), params.get("LogicalResourceId", "")
        try:
            call = _call_of(request, "/v1/")
            caller = await _in_thread(self._admit_reader, call, *names)
            if params.get("Action") != "DescribeStackResource":
                raise _Refusal(400, "InvalidAction", "the only action is DescribeStackResource")
            detail = await _in_thread(self._detail, caller)
        except _Refusal as refusal:
            return _error(refusal)
        if params.get("ContentType") == "JSON":
            result = {"DescribeStackResourceResult": {"StackResourceDetail": detail}}
            text = json.dumps({"DescribeStackResourceResponse": result})
            return Response(text, media_type="application/json")
        detail["Metadata"] = json.dumps(detail["Metadata"])
        path = "DescribeStackResourceResponse", "DescribeStackResourceResult", "StackResourceDetail"
        return _xml(200, path, detail)

    def _admit_reader(self, call: Call, stack_name: str, name: str) -> _Caller:
        """The caller, with the row that it asks about."""

        def subject(caller: _Caller) -> ResourceState | None:
            own_stack, own_name = names_in(caller.key.arn)
            if own_stack == stack_name and caller.row.canonical_type == ACCESS_KEY:
                return opened_by(self._store, caller.stack, caller.row, name)
            return caller.row if (own_stack, own_name) == (stack_name, name) else None

        return self._admit(call, subject)

    def _admit(self, call: Call, subject: Callable[[_Caller], ResourceState | None]) -> _Caller:
        denied = _Refusal(403, "AccessDenied", "these credentials do not open this resource")
        if (key := find_key(self._store, call.key_id)) is None:
            raise denied
        stack = self._store.stack(key.stack_id)
        if (row := self._store.row(stack.id, key.serial)) is None:
            raise denied
        caller = _Caller(key, stack, row)
        if (why := objection(call, key)) or (row := subject(caller)) is None:
            self._note(caller, f"Call refused: {why or 'it names another resource'}")
            raise denied
        note_call(self._store, key)
        return caller._replace(row=row)

    def _take_signal(self, caller: _Caller, body: bytes | None) -> None:
        if body is None:
            too_big = f"it is cut short, or larger than {self._engine.limits.file_bytes:,} bytes"
            self._note(caller, f"Signal refused: {too_big}")
            raise _Refusal(413, "RequestLimitExceeded", too_big)
        if next(islice(json_nodes(body.decode("latin-1")), _MOST_NODES, None), None):
            too_many = f"it holds more than {_MOST_NODES:,} values"
            self._note(caller, f"Signal refused: {too_many}")
            raise _Refusal(413, "RequestLimitExceeded", too_many)
        try:
            details = parse_details(body)
        except SignalError as error:
            self._note(caller, f"Signal refused: {error.message}")
            raise
        signals.signal(self._engine, caller.stack, caller.row, details, enqueue=self._enqueue)

    def _detail(self, caller: _Caller) -> dict[str, object]:
        key, stack, row = caller
        stack_name, name = names_in(key.arn)
        if row.serial != key.serial:
            name = row.address.name
        return {
            "StackName": stack_name,
            "StackId": key.arn.partition("/resources/")[0],
            "LogicalResourceId": name,
            "PhysicalResourceId": row.physical_id or "",
            "ResourceType": row.type,
            "ResourceStatus": row.state,
            "Metadata": metadata_of(self._store, stack, row),
        }

    def _note(self, caller: _Caller, reason: str) -> None:
        topic, now = (caller.key.id, reason), time.monotonic()
        if topic not in self._noted or now - self._noted.get(topic, 0) > _QUIET_SECONDS:
            if len(self._noted) >= _REMEMBERED_REFUSALS:
                self._noted.clear()
            self._noted[topic] = now
            self._engine.send(caller.stack.id, "refusal", caller.row.serial, reason, self._enqueue)


def _call_of(request: Request, path: str) -> Call:
    token = request.headers.get("x-auth-token", "")
    return Call(request.method, path, dict(request.query_params), token)


async def _in_thread(work: Callable[[*Given], T], *arguments: *Given) -> T:
    try:
        return await run_in_threadpool(lambda: work(*arguments))
    except SignalError as error:
        said = f"{error.message} {error.advice}".strip()
        raise _Refusal(400, "InvalidParameterValue", said) from None
    except HotplateError as error:
        logger.warning("A guest's call failed: %s", error.message)
        raise _Refusal(503, "ServiceUnavailable", "try again later") from None


async def limited_body(request: Request, limit: int) -> bytes | None:
    """The request's body, or None if it is over the limit or cut short."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                return None
    except ClientDisconnect:
        return None
    return bytes(body)


def _error(refusal: _Refusal) -> Response:
    record_failure = "Sender" if refusal.status < 500 else "Server"
    fields = {"Type": record_failure, "Code": refusal.code, "Message": refusal.message}
    return _xml(refusal.status, ("ErrorResponse", "Error"), fields)


def _xml(status: int, path: tuple[str, ...], fields: Mapping[str, object]) -> Response:
    inner = root = ElementTree.Element(path[0])
    for name in path[1:]:
        inner = ElementTree.SubElement(inner, name)
    for name, value in fields.items():
        ElementTree.SubElement(inner, name).text = str(value)
    # With no declaration: os-collect-config parses decoded text, which must not name an encoding.
    return Response(ElementTree.tostring(root), status, media_type="application/xml")
