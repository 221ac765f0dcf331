"""The console's routes. Each answers GET alone."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from hotplate.address import Address
from hotplate.app import Workspace
from hotplate.console import history, overview, records, resource, timeline
from hotplate.console.guard import SESSION_KEY, Guard, Tokens, policy
from hotplate.errors import HotplateError, NotFoundError, UsageError
from hotplate.graph import page
from hotplate.graph.deployed import picture_of_stack
from hotplate.state.records import Stack

_HERE = Path(__file__).parent
_MOST_DIGITS = 9  # fewer than would overflow a column


class _Query:
    def __init__(self, request: Request) -> None:
        self._given = request.query_params

    def text(self, name: str) -> str:
        if "\0" in (text := self._given.get(name, "")):
            raise UsageError(f"{name} cannot hold a null character")
        return text

    def number(self, name: str, digits: int = _MOST_DIGITS) -> int:
        """A whole number from the query, or 0 where it is not given."""
        text = self.text(name) or "0"
        if not (text.isascii() and text.isdecimal() and len(text) <= digits):
            raise UsageError(f"{name} must be a whole number of up to {digits} digits")
        return int(text)


_VIEWS: dict[str, Callable[[Workspace, Stack, _Query], Any]] = {
    "summary": lambda w, stack, q: overview.summary(w.store, stack, q.number("most") or 4),
    "picture": lambda w, stack, q: picture_of_stack(w.store, stack, w.limits).to_json(),
    "resource": lambda w, stack, q: resource.details(
        w, stack, Address.parse(q.text("at")), q.number("operation"), q.number("most") or 20
    ),
    "timeline": lambda w, stack, q: timeline.timeline(
        w.store, stack, q.number("operation"), q.number("most") or 200
    ),
    "history": lambda w, stack, q: history.operations(w.store, stack),
    "difference": lambda w, stack, q: history.difference(
        w, stack, q.number("old"), q.number("new")
    ),
    "outputs": lambda w, stack, q: records.outputs(w, stack),
    "events": lambda w, stack, q: records.events(
        w.store, stack, q.text("search"), q.number("before", digits=18)
    ),
    "drift": lambda w, stack, q: records.drift(w, stack),
}


def create_console(workspace: Workspace, tokens: Tokens) -> ASGIApp:
    store = workspace.store
    modules = page.import_map(lambda path: f"./graph/{path}")
    index = (_HERE / "index.html").read_text(encoding="utf-8").replace("{modules}", modules)
    allowed = (
        f"script-src 'self' {page.allowing(modules)}; "
        "style-src 'self'; img-src 'self'; connect-src 'self'"
    )

    def front_page(request: Request) -> Response:
        text = index.replace("{session}", request.scope.get(SESSION_KEY, ""))
        return HTMLResponse(text, headers=policy(allowed))

    def view(request: Request) -> Response:
        name = request.path_params["view"]
        if name not in _VIEWS:
            raise NotFoundError(f"there is no view {name}")
        stack = store.stack(str(request.path_params["id"]))
        return _json(_VIEWS[name](workspace, stack, _Query(request)))

    routes = [
        Route("/", front_page),
        Route("/api/stacks", lambda _: _json(overview.stacks(store))),
        Route("/api/stacks/{id:uuid}/{view}", view),
        Mount("/static", StaticFiles(directory=_HERE / "static")),
        Mount("/graph", StaticFiles(directory=page.STATIC)),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={HotplateError: _refusal}), tokens)


def _json(data: Any, status: int = 200) -> Response:
    """A JSON reply in ASCII, which can carry a lone surrogate too."""
    return Response(json.dumps(data, separators=(",", ":")), status, media_type="application/json")


def _refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, HotplateError)
    status = {UsageError: 400, NotFoundError: 404}.get(type(error), 503)
    return _json({"message": error.message, "advice": error.advice}, status)
