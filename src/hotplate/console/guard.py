"""Lets in only the holder of a token, and only under a loopback name.

The token in a URL works once, because URLs end up in histories and in lists of processes. The page
that it opens carries the session's key, which the page keeps in the storage of its own origin. A
browser sends a cookie to every port of a host, so the cookie opens just the page and its scripts.
"""

from __future__ import annotations

import hmac
import re
import secrets
from collections.abc import Callable, Mapping
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hotplate.graph.page import allowing

SESSION_KEY = "hotplate.session"  # in the scope of the one request that used a token

# Any port will do, for a tunnel. Another name means that some website has pointed its DNS here.
_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::(\d{1,5}))?", re.IGNORECASE)
_POLICY = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_LOCKED = Path(__file__).with_name("locked.html")


def policy(allowed: str = "") -> Mapping[str, str]:
    """A header that forbids a page everything but what is named."""
    return {"Content-Security-Policy": f"{_POLICY}; {allowed}" if allowed else _POLICY}


class Tokens:
    """The tokens that have been given out and not yet used."""

    def __init__(self) -> None:
        self._unused: dict[str, Callable[[], None] | None] = {}

    def issue(self, on_use: Callable[[], None] | None = None) -> str:
        token = secrets.token_urlsafe(32)
        self._unused[token] = on_use
        return token

    def use(self, given: str | None) -> bool:
        if (token := next((each for each in self._unused if _equal(given, each)), None)) is None:
            return False
        if on_use := self._unused.pop(token):
            on_use()
        return True


class Guard:
    """Middleware that refuses other hosts and callers, and adds the security headers."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app = app
        self._tokens = tokens
        self._key, self._cookie = secrets.token_urlsafe(32), secrets.token_hex(32)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, added = Request(scope), {**_HEADERS, **policy()}
        handler, is_page = self._app, (request.method, scope["path"]) == ("GET", "/")
        if (host := _LOOPBACK.fullmatch(request.headers.get("host", ""))) is None:
            handler = PlainTextResponse("The console answers only at 127.0.0.1.\n", 421)
        elif is_page and self._tokens.use(request.query_params.get("token")):
            scope[SESSION_KEY] = self._key
            cookie = f"{_cookie_name(host)}={self._cookie}"
            added["Set-Cookie"] = f"{cookie}; Path=/; HttpOnly; SameSite=Strict"
        elif not self._admits(request, _cookie_name(host)):
            handler = _locked()

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in added.items():
                    headers.setdefault(name, value)
            await send(message)

        await handler(scope, receive, send_guarded)

    def _admits(self, request: Request, cookie_name: str) -> bool:
        if _equal(request.headers.get("authorization"), f"Bearer {self._key}"):
            return True
        path = request.scope["path"]
        holds_no_data = path == "/" or path.startswith(("/static/", "/graph/"))
        return holds_no_data and _equal(request.cookies.get(cookie_name), self._cookie)


def _cookie_name(host: re.Match[str]) -> str:
    return f"hotplate-{host[1] or 80}"


def _equal(given: str | None, secret: str) -> bool:
    return hmac.compare_digest((given or "").encode(errors="replace"), secret.encode())


def _locked() -> Response:
    page = _LOCKED.read_text(encoding="utf-8")
    style = page.partition("<style>")[2].partition("</style>")[0]
    headers = {**policy(f"style-src {allowing(style)}"), "WWW-Authenticate": "Bearer"}
    return HTMLResponse(page, 401, headers)
