"""drift: what was changed behind a stack's back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import click

from hotplate.app import CloudChoice, Drift, Workspace, lifecycle
from hotplate.app.in_heat import HeatWorkspace
from hotplate.app.stages.deployed import DeployedStage, stage_drift
from hotplate.cli.boundary import FAILURE
from hotplate.cli.differences import change_lines
from hotplate.cli.in_heat import or_in_heat
from hotplate.cli.options import cloud_options, format_option, pass_workspace, stacks_argument
from hotplate.cli.stage_options import ChosenStage, or_for_stage
from hotplate.cli.stage_view import left_lines, stage_json
from hotplate.cli.terminal import counted, note, paint, plain, say, say_json
from hotplate.store.lease import refuse_if_leased


def _stage_drift(
    workspace: Workspace, chosen: ChosenStage, keys: Sequence[str], cloud: CloudChoice, format: str
) -> None:
    deployed = DeployedStage(workspace.store, chosen.names)
    selected, stage = deployed.selected(keys), chosen.stage.name
    found = stage_drift(workspace, deployed, keys, cloud)
    if format == "json":
        stacks = {key: {"drift": list(map(_as_json, each))} for key, each in found.items()}
        say_json(stage_json(stacks, deployed.left))
    else:
        for key, each in found.items():
            say(
                paint(f"== {key} ==", "cyan", bold=True),
                *drift_lines(each) if each else ["No drift."],
            )
    note(*(f"{key} is not deployed." for key in selected if key not in found))
    note(*map(plain, left_lines(stage, deployed.left)))
    _exit_for([each for some in found.values() for each in some], f"--stage {stage}")


def _drift_in_heat(workspace: HeatWorkspace, format: str, **_: Any) -> None:
    _say(found := workspace.drift(), format)
    if found:
        note("", f"Drift in {counted(len(found), 'resource')}.")
        raise click.exceptions.Exit(FAILURE)


@click.command()
@stacks_argument()
@cloud_options
@format_option
@pass_workspace
@or_in_heat(_drift_in_heat)
@or_for_stage(_stage_drift)
def drift(workspace: Workspace, name: str, cloud: CloudChoice, format: str) -> None:
    """Show what was changed or deleted in the cloud, outside hotplate. It changes nothing.

    The exit status is 1 if there is any drift.
    """
    stack = workspace.stack(name)
    refuse_if_leased(workspace.store.database, stack.id)  # its work would show as drift
    found = lifecycle.drift(workspace.engine, stack, workspace.cloud(stack, cloud))
    _say(found, format)
    _exit_for(found, f"{stack.name} --existing")


def _exit_for(found: Sequence[Drift], subject: str) -> None:
    if found:
        repair = f"hotplate up {subject} --repair"
        note("", f"Drift in {counted(len(found), 'resource')}. `{repair}` undoes it.")
        raise click.exceptions.Exit(FAILURE)


def _say(found: Sequence[Drift], format: str) -> None:
    if format == "json":
        say_json({"drift": list(map(_as_json, found))})
    else:
        say(*drift_lines(found) if found else ["No drift."])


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
