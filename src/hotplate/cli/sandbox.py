"""Looks into the simulated cloud."""

from __future__ import annotations

import click

from hotplate.cli.options import format_option, pass_workspace
from hotplate.cli.terminal import say, say_json, table
from hotplate.engine.workspace import Workspace


@click.group()
def sandbox() -> None:
    """Look into the built-in simulated cloud."""


@sandbox.command("list")
@format_option
@pass_workspace
def list_objects(workspace: Workspace, format: str) -> None:
    """List what exists there beyond the starting set."""
    objects = workspace.sandbox.objects()
    if format == "json":
        say_json([each._asdict() for each in objects])
    else:
        say(*table(["KIND", "ID", "NAME"], objects))
