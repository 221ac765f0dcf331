"""snapshot: saves and restores the contents of a stack's servers and volumes."""

from __future__ import annotations

from typing import Any

import click

from hotplate.app import CloudChoice, PreparedOperation, Workspace, deploy, lifecycle
from hotplate.app.approval import approved
from hotplate.cli.approval import Consent, confirm, consent_options
from hotplate.cli.deploy import timeout_option
from hotplate.cli.lifecycle import act
from hotplate.cli.operating import announced, operate
from hotplate.cli.options import (
    cloud_options,
    format_option,
    pass_workspace,
    stack_argument,
    yes_option,
)
from hotplate.cli.terminal import note, plain, say, say_json, table
from hotplate.state.options import PlanOptions
from hotplate.state.records import Snapshot, Stack
from hotplate.store.snapshots import find_snapshot, parts_of, snapshots_of
from hotplate.timestamps import timestamp

_snapshot_argument = click.argument("which", metavar="SNAPSHOT")


@click.group()
def snapshot() -> None:
    """Save and restore a stack's revision, with the contents of its servers and volumes.

    A SNAPSHOT is a name or an id. `down` deletes a stack's snapshots if it is allowed to.
    """


@snapshot.command()
@stack_argument
@click.argument("label", metavar="[NAME]", required=False)
@cloud_options
@timeout_option
@format_option
@pass_workspace
def create(
    workspace: Workspace,
    name: str,
    label: str | None,
    cloud: CloudChoice,
    timeout: float | None,
    format: str,
) -> None:
    """Save an image of each server and a backup of each volume."""

    def prepare(stack: Stack) -> PreparedOperation:
        prepared = lifecycle.prepare_snapshot(workspace.engine, stack, label, timeout=timeout)
        note(f"Snapshot {prepared.options.snapshot_id}")
        return prepared

    act(workspace, name, cloud, format, prepare)


def _as_json(each: Snapshot) -> dict[str, Any]:
    return {
        "id": each.id,
        "name": each.name,
        "status": each.state,
        "revision": each.revision,
        "time": timestamp(each.created_at),
        "reason": each.reason,
    }


@snapshot.command("list")
@stack_argument
@format_option
@pass_workspace
def list_snapshots(workspace: Workspace, name: str, format: str) -> None:
    """List a stack's snapshots, oldest first."""
    found = list(map(_as_json, snapshots_of(workspace.store, workspace.stack(name).id)))
    if format == "json":
        say_json(found)
    else:
        columns = ["id", "name", "status", "revision", "time"]
        say(*table([c.upper() for c in columns], ([each[c] for c in columns] for each in found)))


@snapshot.command()
@stack_argument
@_snapshot_argument
@format_option
@pass_workspace
def show(workspace: Workspace, name: str, which: str, format: str) -> None:
    """Show a snapshot, with the images and backups that it holds."""
    stack = workspace.stack(name)
    found = find_snapshot(workspace.store, stack, which)
    saved = {part.address: part.data for part in parts_of(workspace.store, stack.id, found.id)}
    if format == "json":
        say_json(_as_json(found) | {"resources": saved})
        return
    say(*(f"{key}: {plain(value)}" for key, value in _as_json(found).items() if value), "")
    parts = ([at, *item] for at, data in saved.items() for item in (data or {}).items())
    say(*table(["ADDRESS", "KIND", "ID"], parts))


@snapshot.command()
@stack_argument
@_snapshot_argument
@cloud_options
@yes_option
@format_option
@pass_workspace
def delete(
    workspace: Workspace, name: str, which: str, cloud: CloudChoice, yes: bool, format: str
) -> None:
    """Delete a snapshot, with its images and backups."""

    def prepare(stack: Stack) -> PreparedOperation:
        found = find_snapshot(workspace.store, stack, which)
        prepared = approved(lifecycle.prepare_snapshot_deletion(workspace.engine, stack, found))
        if not yes:
            confirm(f"Delete snapshot {found.id}, taken at {timestamp(found.created_at)}?")
        return prepared

    act(workspace, name, cloud, format, prepare)


@snapshot.command()
@stack_argument
@_snapshot_argument
@cloud_options
@timeout_option
@consent_options
@format_option
@pass_workspace
def restore(
    workspace: Workspace,
    name: str,
    which: str,
    cloud: CloudChoice,
    timeout: float | None,
    consent: Consent,
    format: str,
) -> None:
    """Return a stack to a snapshot. What was written to its disks since then is lost.

    It shows the plan and asks. Overwriting a volume needs --allow-data-loss. If it could not
    finish, it does not begin.
    """
    found = find_snapshot(workspace.store, stack := workspace.stack(name), which)
    target = announced(workspace.target_of(stack, cloud))
    prepared = deploy.prepare_restore(*target, found, PlanOptions(timeout=timeout))
    operate(workspace, target, prepared, consent, format=format)
