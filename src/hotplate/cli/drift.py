"""drift: what was changed behind a stack's back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import click

from hotplate.app import CloudChoice, Drift, Workspace, lifecycle
from hotplate.cli.boundary import FAILURE
from hotplate.cli.differences import change_lines
from hotplate.cli.options import cloud_options, format_option, pass_workspace, stack_argument
from hotplate.cli.terminal import counted, note, paint, plain, say, say_json
from hotplate.store.lease import refuse_if_leased


@click.command()
@stack_argument
@cloud_options
@format_option
@pass_workspace
def drift(workspace: Workspace, name: str, cloud: CloudChoice, format: str) -> None:
    """Show what was changed or deleted in the cloud, outside hotplate. It changes nothing.

    The exit status is 1 if there is any drift.
    """
    stack = workspace.stack(name)
    refuse_if_leased(workspace.store.database, stack.id)  # its work would show as drift
    found = lifecycle.drift(workspace.engine, stack, workspace.cloud(stack, cloud))
    if format == "json":
        say_json({"drift": list(map(_as_json, found))})
    else:
        say(*drift_lines(found) if found else ["No drift."])
    if found:
        repair = f"hotplate up {stack.name} --existing --repair"
        note("", f"Drift in {counted(len(found), 'resource')}. `{repair}` undoes it.")
        raise click.exceptions.Exit(FAILURE)


def _as_json(found: Drift) -> dict[str, Any]:
    return {
        "address": str(found.row.address),
        "type": found.row.type,
        "id": found.row.physical_id,
        "kind": found.kind,
        "properties": {d.name: {"expected": d.old, "actual": d.new} for d in found.differences},
        "fault": found.fault or None,
        **({"twins": list(found.twins)} if found.twins else {}),
    }


def drift_lines(found: Sequence[Drift]) -> Iterator[str]:
    for each in found:
        kind = paint(each.kind, "red" if each.kind == "missing" else "yellow")
        yield f"{kind} {paint(each.row.address, bold=True)}  {paint(each.row.type, dim=True)}"
        if each.fault or each.twins:
            yield f"    {plain(each.summary)}"
        for difference in each.differences:
            yield from (f"    {line}" for line in change_lines(difference, "", full=True))
