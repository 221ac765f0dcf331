"""show-plan, and the `--out` of `plan` and the `--plan` of `up`."""

from __future__ import annotations

import time
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from hotplate.app import CloudChoice, Outcome, Workspace
from hotplate.app.saved_plans.applying import Manner, prepare_saved
from hotplate.app.saved_plans.records import SavedPlan, read_plan, write_plan
from hotplate.app.saved_plans.stages import prepare_saved_stage
from hotplate.check import merged
from hotplate.cli.boundary import note_findings
from hotplate.cli.operating import (
    announce,
    apply,
    conclude,
    outcome_json,
    rehearsal_for,
    warnings_of,
)
from hotplate.cli.options import Command, pass_workspace
from hotplate.cli.plan_report import Report, exit_for, report_options, say_plan
from hotplate.cli.plan_view import plan_lines
from hotplate.cli.reports import cloud_name
from hotplate.cli.stage_operating import announce_stage, apply_stage, conclude_stage
from hotplate.cli.stage_view import Reviews, say_stage_plan, stage_plan_lines
from hotplate.cli.terminal import note, paint, plain, say
from hotplate.errors import UsageError
from hotplate.timestamps import timestamp

PLAN_FILE = click.Path(readable=False, path_type=Path)

# The options of `up` that say how a plan is applied, and not what is planned.
_WITH_A_PLAN = frozenset(
    {"plan_file", "allow_data_loss", "yes", "format", "message", "rollback", "timeout", "boot"}
    | {"sandbox", "os_cloud"}
)

out_option = click.option(
    "--out", type=PLAN_FILE, metavar="FILE", help="Save the plan, encrypted, for `up --plan`."
)


def save(workspace: Workspace, path: Path, saved: SavedPlan) -> None:
    write_plan(workspace, path, saved)
    note(plain(f"The plan is saved. `hotplate up --plan {path}` applies it."))


def plan_option(up: Command) -> Command:
    """`--plan FILE`, which runs in place of the command."""

    @wraps(up)
    def choose(workspace: Workspace, *, plan_file: Path | None, **options: Any) -> None:
        if plan_file is None:
            up(workspace, **options)
            return
        _refuse_other_input(click.get_current_context())
        allowed = options["consent"].allow_data_loss
        manner = Manner(allowed, options["rollback"], options["timeout"], options["message"])
        saved = read_plan(workspace, plan_file)
        run = _apply_stage if saved.stage else _apply
        run(workspace, saved, options["cloud"], manner, options["format"], boot=options["boot"])

    text = "Do what this saved plan showed, and no more. It asks nothing, and takes no inputs."
    return click.option("--plan", "plan_file", type=PLAN_FILE, metavar="FILE", help=text)(choose)


def _refuse_other_input(ctx: click.Context) -> None:
    for each in ctx.command.params:
        is_given = ctx.get_parameter_source(each.name or "") is ParameterSource.COMMANDLINE
        if is_given and ctx.params.get(each.name or "", True) and each.name not in _WITH_A_PLAN:
            label = "STACK" if isinstance(each, click.Argument) else each.opts[-1]
            raise UsageError(
                f"--plan takes no {label}: the saved plan holds all of its inputs",
                "To change them, make a new plan.",
            )


def _apply(
    workspace: Workspace,
    saved: SavedPlan,
    cloud: CloudChoice,
    manner: Manner,
    format: str,
    *,
    boot: bool,
) -> None:
    prepared, target = prepare_saved(workspace, saved, cloud, manner)
    announce(target.stack.name, target.transport)
    [only] = saved.stacks
    note("", *plan_lines(only.as_planned(workspace.limits), only.review), "")
    rehearsal, started = rehearsal_for(workspace, target.stack, boot=boot), time.monotonic()
    outcome = apply(workspace, target, prepared, rehearsal)
    conclude(workspace, outcome, format, started, secrets=True)


def _apply_stage(
    workspace: Workspace,
    saved: SavedPlan,
    cloud: CloudChoice,
    manner: Manner,
    format: str,
    *,
    boot: bool,
) -> None:
    assert saved.stage is not None
    workspace.database_url = saved.stage.state or workspace.database_url
    plan, bind, applied = prepare_saved_stage(workspace, saved, cloud, manner)
    announce_stage(plan)
    note("", *stage_plan_lines(saved.as_stage_plan(workspace.limits), _reviews(saved)), "")
    note(*(plain(f"An earlier run of this plan has finished {key}.") for key in applied))
    started = time.monotonic()
    results = apply_stage(workspace, plan, boot=boot, bind=bind)
    finished = {
        key: outcome_json(workspace, Outcome(stack), secrets=True) for key, stack in applied.items()
    }
    conclude_stage(workspace, plan, results, format, started, finished)


def _reviews(saved: SavedPlan) -> Reviews:
    return {each.key: each.review for each in saved.stacks}


def _report_options(command: Command) -> Command:
    return report_options(command, "html")


@click.command("show-plan")
@click.argument("file", type=PLAN_FILE)
@_report_options
@pass_workspace
def show_plan(workspace: Workspace, file: Path, report: Report) -> None:
    """Show a saved plan as `plan` showed it, though it may be stale by now.

    It needs the encryption key, and neither the state nor the cloud. With --format html, it draws
    the plan on the stack's graph, in one file that works offline.
    """
    saved = read_plan(workspace, file)
    plans = [each.as_planned(workspace.limits) for each in saved.stacks]
    stack, when = plans[0].stack, timestamp(saved.made_at)
    kind, name = ("Stage", saved.stage.names.name) if saved.stage else ("Stack", stack.name)
    note(
        f"{kind} {paint(name, bold=True)} on {plain(cloud_name(stack.cloud))}, as planned at {when}"
    )
    if report.format == "html":
        from hotplate.cli.plan_html import plan_html

        title, where = f"Plan of {kind.lower()} {name}", f"{cloud_name(stack.cloud)} · {when}"
        say(plan_html(saved, workspace.limits, title, where, full=report.full).rstrip())
    elif saved.stage:
        say_stage_plan(saved.as_stage_plan(workspace.limits), _reviews(saved), report)
    else:
        say_plan(plans[0], saved.stacks[0].review, report)
    note_findings(merged(found for each in plans for found in warnings_of(each)))
    exit_for(plans, report)
