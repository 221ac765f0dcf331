"""plan, up and down, under `--stage`."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hotplate.app import CloudChoice, Request, Workspace
from hotplate.app.approval import is_doomed
from hotplate.app.listener import SignalOptions
from hotplate.app.saved_plans.stages import saved_stage_plan
from hotplate.app.stages.planning import StagePlan, plan_stage, plan_stage_deletion, reviews_of
from hotplate.app.stages.request import StageRequest, load_stage, with_authors, with_replacements
from hotplate.check import Ruleset
from hotplate.cli.approval import Consent
from hotplate.cli.inputs import Inputs
from hotplate.cli.plan_report import Report, exit_for
from hotplate.cli.reports import stack_json
from hotplate.cli.saved_plans import save
from hotplate.cli.stage_operating import (
    announce_stage,
    apply_stage,
    approve_stage,
    conclude_stage,
    note_stage_warnings,
)
from hotplate.cli.stage_options import ChosenStage
from hotplate.cli.stage_view import (
    NOT_STARTED,
    say_stage_plan,
)
from hotplate.errors import UsageError
from hotplate.state.options import PlanOptions


def plan(
    workspace: Workspace,
    chosen: ChosenStage,
    keys: Sequence[str],
    *,
    report: Report,
    out: Path | None,
    **given: Any,
) -> None:
    planned = _plan(workspace, chosen, keys, PlanOptions(), only_plan=out is None, **given)
    reviews = reviews_of(planned)
    say_stage_plan(planned, reviews, report)
    note_stage_warnings(workspace, planned)
    parts = [each.prepared for each in planned.stacks]
    if out is not None and not any(map(is_doomed, parts)):
        saved = saved_stage_plan(workspace, planned, reviews, given["cloud"], chosen.stage.state)
        save(workspace, out, saved)
    exit_for(parts, report)


def up(
    workspace: Workspace,
    chosen: ChosenStage,
    keys: Sequence[str],
    *,
    rollback: bool,
    timeout: float | None,
    boot: bool,
    consent: Consent,
    format: str,
    **given: Any,
) -> None:
    options = PlanOptions(roll_back_on_failure=rollback, timeout=timeout)
    planned = approve_stage(workspace, _plan(workspace, chosen, keys, options, **given), consent)
    started = time.monotonic()
    conclude_stage(workspace, planned, apply_stage(workspace, planned, boot=boot), format, started)


def down(
    workspace: Workspace,
    chosen: ChosenStage,
    keys: Sequence[str],
    *,
    cloud: CloudChoice,
    timeout: float | None,
    boot: bool,
    consent: Consent,
    format: str,
) -> None:
    planned = plan_stage_deletion(
        workspace, chosen.names, keys, cloud, PlanOptions(timeout=timeout)
    )
    announce_stage(planned)
    planned, started = approve_stage(workspace, planned, consent), time.monotonic()
    results = apply_stage(workspace, planned, boot=boot)
    absent = {key: _absent_json(workspace, planned.stage.stacks[key]) for key in planned.absent}
    conclude_stage(workspace, planned, results, format, started, absent)


def _absent_json(workspace: Workspace, name: str) -> dict[str, Any]:
    deleted = workspace.store.last_deleted(name)
    return stack_json(workspace, deleted) if deleted else {"name": name, "status": NOT_STARTED}


def _plan(
    workspace: Workspace,
    chosen: ChosenStage,
    keys: Sequence[str],
    options: PlanOptions,
    *,
    cloud: CloudChoice,
    signals: SignalOptions,
    **given: Any,
) -> StagePlan:
    request = _request(workspace, chosen, keys, options, **given)
    planned = plan_stage(workspace, request, cloud, signals.applied_to)
    announce_stage(planned)
    return planned


def _request(
    workspace: Workspace,
    chosen: ChosenStage,
    keys: Sequence[str],
    options: PlanOptions,
    *,
    template: str | None,
    inputs: Inputs,
    existing: bool,
    replace: Sequence[str],
    repair: bool,
    ignore: Sequence[str],
    ruleset: Ruleset,
    message: str | None = None,
    only_plan: bool = False,
) -> StageRequest:
    if template or existing or inputs.environments or inputs.parameters or inputs.parameter_files:
        raise UsageError(
            "a stage takes its templates and their inputs from hotplate.toml",
            "Leave out -t, -e, -P, --parameter-file and --existing.",
        )
    common = Request(options=options, ignore=ignore, repair=repair)
    request = load_stage(
        *chosen, keys, workspace.limits, common, ruleset, allow_remote=inputs.allow_remote
    )
    request = with_replacements(request, replace)
    return request if only_plan else with_authors(request, message)
