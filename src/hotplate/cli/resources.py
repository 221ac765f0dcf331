"""The command that lists a stack's resources."""

from __future__ import annotations

from typing import Any

import click

from hotplate.app import Workspace, load_state
from hotplate.cli.in_heat import or_in_heat
from hotplate.cli.options import format_option, pass_workspace, stack_argument
from hotplate.cli.reports import say_items
from hotplate.state.records import STATE_CHANGED


@click.command()
@stack_argument
@format_option
@pass_workspace
@or_in_heat(has_cloud=False)
def resources(workspace: Workspace, name: str, format: str) -> None:
    """List a stack's resources, at every depth.

    One that has been replaced, and is not yet deleted, stands before its successor.
    """
    state = load_state(workspace.store, workspace.stack(name))
    rows = [(row, not state.is_superseded(row)) for row in state.rows.values()]
    items: list[dict[str, Any]] = [
        {
            "address": str(row.address),
            "type": row.type,
            "status": row.state,
            "id": row.shown_id,
            "reason": "" if row.reason == STATE_CHANGED else row.reason,
            "current": current,
        }
        for row, current in sorted(rows, key=lambda each: (each[0].address.order, each[1]))
    ]
    if format == "text":
        for item in items:
            item["reason"] = ("" if item["current"] else "(replaced) ") + item["reason"]
    say_items(format, items, "address", "type", "status", "id", "reason")
