"""Puts a service together for a cloud, and serves it until a signal comes."""

from __future__ import annotations

import gc
import ipaddress
import resource
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from hotplate.app import CloudChoice, Engine, SignalEndpoint, StackUsers, Workspace
from hotplate.check import Ruleset
from hotplate.errors import HotplateError, UsageError
from hotplate.limits import Limits
from hotplate.project.policy_files import RuleSources
from hotplate.sandbox import open_sandbox
from hotplate.server.app import create_app
from hotplate.server.config import Config
from hotplate.server.identity import Authority, SandboxAuthority
from hotplate.server.monitoring import Recorder
from hotplate.server.service import Service

_DRAIN_SECONDS = 30
_LOOK_SECONDS = 2.0  # at an inbox, for the command line's messages; the API's wake the operation


def open_service(workspace: Workspace, cloud: CloudChoice, config: Config) -> Service:
    authority, users = _identities(workspace, cloud, config)
    endpoint = SignalEndpoint(config.public_url, users, insecure=config.signal_insecure)
    engine = Engine(
        workspace.store,
        workspace.limits,
        endpoint=endpoint,
        look_seconds=_LOOK_SECONDS,
        ruleset=_ruleset(config, workspace.limits),
    )
    return Service.assemble(config, engine, authority)


def _ruleset(config: Config, limits: Limits) -> Ruleset:
    """The operator's rules. Callers see a policy file's name, so it loses its folder."""
    select, files = RuleSources(config.select, config.policies).load(limits)
    return Ruleset(select, [each._replace(name=Path(each.name).name) for each in files])


def _identities(
    workspace: Workspace, cloud: CloudChoice, config: Config
) -> tuple[Authority, StackUsers | None]:
    if cloud.sandbox:
        home, latency = workspace.home, workspace.sandbox_latency
        return SandboxAuthority(lambda project_id: open_sandbox(home, latency, project_id)), None
    if cloud.name is None:
        raise UsageError(
            "no cloud is named",
            "Give --os-cloud NAME, the service's own Keystone account; or --sandbox.",
        )
    from hotplate.cloud.openstack import open_cloud
    from hotplate.server.keystone import Keystone
    from hotplate.server.stack_domain import StackDomain

    account = open_cloud(cloud.name)
    keystone = Keystone(account, workspace.store.database, config.token_cache_seconds)
    return keystone, StackDomain(account, config) if config.stack_domain else None


def listen(config: Config, *, loopback_only: bool) -> tuple[socket.socket, Config]:
    """The socket, and the configuration with the port that it got."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            config.host, config.port, type=socket.SOCK_STREAM
        )[0]
        if loopback_only and not ipaddress.ip_address(address[0]).is_loopback:
            raise UsageError(
                f"the sandbox takes any token, so it does not listen on {config.host}",
                "Leave --host out.",
            )
        # With its protocol named, asyncio turns Nagle's algorithm off.
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen(2048)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or error
        raise HotplateError(f"cannot listen on {config.host}:{config.port}: {cause}") from None
    return listener, replace(config, port=listener.getsockname()[1])


def http_server(service: Service, app: Callable[[Service], ASGIApp] = create_app) -> uvicorn.Server:
    options = uvicorn.Config(
        Recorder(app(service)),
        lifespan="on",
        forwarded_allow_ips=list(service.config.trusted_proxies),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    return uvicorn.Server(options)


def run_until_signal(
    server: uvicorn.Server, listeners: list[socket.socket], announce: Callable[[], None]
) -> None:
    """Serve until SIGTERM or SIGINT. For the main thread of a process that does nothing else."""
    # uvicorn puts these back when it has shut down, and sends itself the signal again.
    for each in (signal.SIGTERM, signal.SIGINT):
        signal.signal(each, server.handle_exit)
    with suppress(ValueError, OSError):  # each operation's event loop has three files open
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    gc.freeze()
    announce()
    server.run(listeners)
