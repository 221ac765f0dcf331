"""serve and worker."""

from __future__ import annotations

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import click

from hotplate.app import CloudChoice, Workspace
from hotplate.cli.options import FILE, cloud_options, pass_workspace
from hotplate.cli.terminal import note
from hotplate.errors import UsageError
from hotplate.extras import missing_extra
from hotplate.server import logs
from hotplate.server.config import Config, load_config
from hotplate.store.opening import kind_of

_PORT = click.IntRange(0, 65535)
_config_option = click.option(
    "--config", "config_file", type=FILE, metavar="FILE", help="Settings, in TOML."
)
_host_option = click.option(
    "--host", metavar="HOST", help="Listen on this address.  [default: 127.0.0.1]"
)


@click.command()
@cloud_options
@_host_option
@click.option("--port", type=_PORT, metavar="PORT", help="0 takes any.  [default: 8004]")
@click.option("--signal-insecure", is_flag=True, help="Serve secrets to servers over plain HTTP.")
@_config_option
@pass_workspace
def serve(
    workspace: Workspace,
    cloud: CloudChoice,
    host: str | None,
    port: int | None,
    signal_insecure: bool,
    config_file: str | None,
) -> None:
    """Serve Heat's API, and work its jobs.

    --os-cloud names the service's own Keystone account. With --sandbox there is no Keystone:
    any token will do, and the server listens on loopback only.
    """
    _need_extra("serve")
    from hotplate.server.running import http_server, listen, open_service, run_until_signal

    if kind_of(workspace.database_url) == "bucket":
        raise UsageError(
            "`serve` cannot keep its state in a bucket",
            "Move it to PostgreSQL or SQLite with `hotplate copy-state`.",
        )
    config = _settings(config_file)
    if not config.work_jobs:
        _need_postgresql(workspace, "work_jobs = false")
    config = replace(config, host=host or config.host, port=config.port if port is None else port)
    config = replace(config, signal_insecure=signal_insecure or config.signal_insecure)
    listener, config = listen(config, loopback_only=cloud.sandbox)
    logs.configure(config)
    with listener:
        server = http_server(open_service(workspace, cloud, config))
        run_until_signal(
            server, [listener], lambda: note(f"Serving {config.url}/v1/%(project_id)s")
        )


@click.command()
@cloud_options
@_host_option
@click.option(
    "--port",
    type=_PORT,
    metavar="PORT",
    help="Answer health checks and Prometheus here.  [default: nowhere]",
)
@_config_option
@pass_workspace
def worker(
    workspace: Workspace,
    cloud: CloudChoice,
    host: str | None,
    port: int | None,
    config_file: str | None,
) -> None:
    """Work the jobs of `serve`, beside any number of other workers.

    Give it the same PostgreSQL database, key, cloud and settings as `serve`.
    """
    _need_extra("a worker")
    from hotplate.server.app import create_worker_app
    from hotplate.server.running import http_server, listen, open_service, run_until_signal

    config = replace(_settings(config_file), work_jobs=True)
    _need_postgresql(workspace, "a worker")
    listeners, greeting = [], "Working"
    if port is not None:
        # The configuration's own address stays that of `serve`, which guests are told to call.
        own = replace(config, host=host or config.host, port=port, public_url="")
        listener, own = listen(own, loopback_only=False)
        listeners, greeting = [listener], f"Working; health and metrics are at {own.url}"
    logs.configure(config)
    server = http_server(open_service(workspace, cloud, config), create_worker_app)
    run_until_signal(server, listeners, lambda: note(greeting))


def _settings(config_file: str | None) -> Config:
    return load_config(Path(config_file) if config_file else None)


def _need_extra(what: str) -> None:
    if not (find_spec("procrastinate") and find_spec("prometheus_client")):
        raise missing_extra("server", what)


def _need_postgresql(workspace: Workspace, what: str) -> None:
    if kind_of(workspace.database_url) != "postgresql":
        raise UsageError(
            f"{what} needs PostgreSQL",
            "Name it in HOTPLATE_DATABASE_URL. With SQLite, `serve` does all the work itself.",
        )
