"""serve."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path

import click

from hotplate.cli.options import FILE, cloud_options, pass_workspace
from hotplate.cli.terminal import note
from hotplate.engine.workspace import CloudChoice, Workspace
from hotplate.server.config import load_config
from hotplate.server.running import http_server, listen, open_service


@click.command()
@cloud_options
@click.option("--host", metavar="HOST", help="Listen on this address.  [default: 127.0.0.1]")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="PORT", help="0 takes any.  [default: 8004]"
)
@click.option("--config", "config_file", type=FILE, metavar="FILE", help="Settings, in TOML.")
@pass_workspace
def serve(
    workspace: Workspace,
    cloud: CloudChoice,
    host: str | None,
    port: int | None,
    config_file: str | None,
) -> None:
    """Serve Heat's API, and work its jobs.

    --os-cloud names the service's own Keystone account. With --sandbox there is no Keystone:
    any token will do, and the server listens on loopback only.
    """
    config = load_config(Path(config_file) if config_file else None)
    config = replace(config, host=host or config.host, port=config.port if port is None else port)
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    listener, config = listen(config, loopback_only=cloud.sandbox)
    with listener:
        server = http_server(open_service(workspace, cloud, config))
        note(f"Serving {config.url}/v1/%(project_id)s")
        server.run([listener])
