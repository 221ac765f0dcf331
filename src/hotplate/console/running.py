"""Serves the console on loopback."""

from __future__ import annotations

import socket
from collections.abc import Callable

import uvicorn

from hotplate.app import Workspace
from hotplate.console.app import create_console
from hotplate.console.guard import Tokens
from hotplate.errors import HotplateError

_HOST = "127.0.0.1"
_DRAIN_SECONDS = 2


class Console:
    """The console's HTTP server. It listens once made, so a URL can be opened before `run`."""

    def __init__(self, workspace: Workspace, port: int) -> None:
        self._tokens = Tokens()
        options = uvicorn.Config(
            create_console(workspace, self._tokens),
            log_config=None,
            access_log=False,  # it would hold the token
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        self._server = uvicorn.Server(options)
        try:
            self._listener = socket.create_server((_HOST, port))
        except OSError as error:
            message = f"cannot listen on {_HOST}:{port}: {error.strerror}"
            raise HotplateError(message, "Leave --port out, for any free port.") from None
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def new_url(self, on_use: Callable[[], None] | None = None) -> str:
        """A URL that lets one browser in."""
        port = self._listener.getsockname()[1]
        return f"http://{_HOST}:{port}/?token={self._tokens.issue(on_use)}"

    def run(self) -> None:
        """Serve until a signal comes."""
        with self._listener:
            self._server.run([self._listener])
