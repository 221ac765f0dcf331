"""Serves the routes for guests from a command, while its operation runs."""

from __future__ import annotations

import errno
import random
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from hotplate.app.workspace import Workspace
from hotplate.engine.signaling.endpoint import SignalEndpoint
from hotplate.errors import HotplateError, UsageError
from hotplate.language.bundle import Signals
from hotplate.state.records import Settings, Stack

_LOOPBACK = "127.0.0.1"
# Below the ports that the kernel lends to outgoing connections, so it is free the next time too.
_SANDBOX_PORTS = range(20_000, 32_000)
_BACKLOG = 2048
_LAST_REPLIES_SECONDS = 3


class ListenError(HotplateError):
    """The address cannot be had."""


class SignalOptions(NamedTuple):
    """What a user says about how servers report back. The stack keeps all that is not said."""

    way: Signals | None = None
    url: str | None = None
    listen: str | None = None
    insecure: bool = False

    def applied_to(self, settings: Settings) -> Settings:
        if self.url:
            settings = _with_signal_url(settings, self.url, self.listen)
        elif self.listen:
            raise UsageError("--signal-listen needs --signal-url")
        return settings.evolve(
            signals=self.way or settings.signals,
            signal_insecure=self.insecure or settings.signal_insecure,
        )


def _with_signal_url(settings: Settings, url: str, listen: str | None) -> Settings:
    """The settings with `--signal-url` and `--signal-listen`, once the port is seen free."""
    example = "Give one like http://192.0.2.10:8999, at which the servers reach this machine."
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError as error:
        raise UsageError(f"--signal-url is not a URL: {error}", example) from None
    is_plain = url.isascii() and url.isprintable() and not set(url) & set(" ?#@%'\"`$\\;&|<>()*")
    if parts.scheme not in ("http", "https") or not parts.hostname or port == 0 or not is_plain:
        raise UsageError("--signal-url must be http or https, a host, and a port", example)
    if listen is None:
        if parts.scheme == "https" or parts.path.strip("/"):
            raise UsageError(
                "a --signal-url with https or with a path needs a proxy in front of hotplate",
                "Give --signal-listen HOST:PORT, the address to which that proxy forwards.",
            )
        listen = parts.netloc if port else f"{parts.netloc}:80"
    _bind(listen).close()
    url = url.rstrip("/")
    # Trust in one network says nothing of another.
    insecure = settings.signal_insecure and url == settings.signal_url
    return settings.evolve(
        signal_url=url, signal_listen=listen, signal_host=None, signal_insecure=insecure
    )


def _bind(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise UsageError(f"{address!r} is not HOST:PORT")
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), int(port)), family=family, backlog=_BACKLOG)
    except OSError as error:
        advice = (
            "Stop what uses that port, or give another in --signal-url."
            if error.errno == errno.EADDRINUSE
            else "If the URL leads here through NAT, add --signal-listen 0.0.0.0:PORT."
        )
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise ListenError(f"cannot listen for signals on {address}: {cause}", advice) from None


def _bind_any() -> socket.socket:
    *candidates, last = random.sample(_SANDBOX_PORTS, 50)
    for port in candidates:
        try:
            return _bind(f"{_LOOPBACK}:{port}")
        except ListenError:
            continue
    return _bind(f"{_LOOPBACK}:{last}")


class LocalEndpoint(SignalEndpoint):
    """A command's own endpoint, inside its block. It listens only once a guest is expected."""

    def __init__(self, workspace: Workspace, warn: Callable[[str], None]) -> None:
        super().__init__()
        self._workspace, self._warn = workspace, warn
        self._opened: dict[str, Settings] = {}
        self._addresses: set[str] = set()
        self._lock = threading.Lock()
        self._closing = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def open(self, stack: Stack) -> Settings:
        with self._lock:
            if stack.id not in self._opened:
                self._opened[stack.id] = self._listen(stack)
            opened = self._opened[stack.id]
        return stack.settings.evolve(
            signal_url=opened.signal_url,
            signal_listen=opened.signal_listen,
            signal_host=opened.signal_host,
        )

    def _listen(self, stack: Stack) -> Settings:
        if stack.settings.signal_url is None:
            bound = _bind_any()
            address = f"{_LOOPBACK}:{bound.getsockname()[1]}"
            self._serve(stack, bound)
            return Settings(signal_url=f"http://{address}", signal_listen=address)
        fault = self.distance(stack)
        if fault is None and stack.settings.signal_listen is not None:
            try:
                # The stacks of a stage may share an address, and its routes serve them all.
                if (address := stack.settings.signal_listen) not in self._addresses:
                    self._serve(stack, _bind(address))
                    self._addresses.add(address)
            except ListenError as error:
                fault = error.message
            else:
                return stack.settings.evolve(signal_host=socket.gethostname())
        if fault:  # no reason to fail: a delete must go on
            self._warn(f"{fault}. Only `hotplate signal` can end a wait now.")
        return super().open(stack)

    def listen_at(self, stack: Stack, path: Path) -> None:
        """Also serve a Unix socket, for guests that have no network."""
        bound = socket.socket(socket.AF_UNIX)
        bound.bind(str(path))
        bound.listen(_BACKLOG)
        self._serve(stack, bound)

    def _serve(self, stack: Stack, bound: socket.socket) -> None:
        import uvicorn
        from starlette.applications import Starlette

        from hotplate.guest.routes import routes
        from hotplate.guest.sandbox_swift import sandbox_routes

        workspace = self._workspace
        served = routes(workspace.engine)
        if stack.is_rehearsal:
            served += sandbox_routes(lambda _: workspace.sandbox, workspace.limits.file_bytes)
        config = uvicorn.Config(
            Starlette(routes=served),
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,  # URLs hold secrets
            timeout_graceful_shutdown=_LAST_REPLIES_SECONDS,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([bound],), name="guests", daemon=True)
        thread.start()
        self._closing.callback(thread.join)
        self._closing.callback(setattr, server, "should_exit", True)
