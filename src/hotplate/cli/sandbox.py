"""Looks into the simulated cloud."""

from __future__ import annotations

import re

import click

from hotplate.app import StackSecrets, Workspace
from hotplate.cli.options import format_option, pass_workspace
from hotplate.cli.terminal import say, say_json, table
from hotplate.store.database import StoreError

_UUID = re.compile(r"[0-9a-f-]{32,36}")


@click.group()
def sandbox() -> None:
    """Look into the built-in simulated cloud."""


@sandbox.command("list")
@format_option
@pass_workspace
def list_objects(workspace: Workspace, format: str) -> None:
    """List what exists there beyond the starting set."""
    mask = _secrets(workspace).mask
    objects = [
        each._replace(
            id=each.id if _UUID.fullmatch(each.id) else mask(each.id), name=mask(each.name)
        )
        for each in workspace.sandbox.objects()
    ]
    if format == "json":
        say_json([each._asdict() for each in objects])
    else:
        say(*table(["KIND", "ID", "NAME"], objects))


def _secrets(workspace: Workspace) -> StackSecrets:
    """An object may be named by a secret. The sandbox can be listed without the state, too."""
    try:
        stacks = (each for each in workspace.store.stacks() if each.is_rehearsal)
        return StackSecrets(row for stack in stacks for row in workspace.store.rows(stack.id))
    except StoreError:
        return StackSecrets(())
