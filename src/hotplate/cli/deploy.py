"""plan, up, down, rollback and cancel."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from hotplate.address import Address
from hotplate.app import CloudChoice, Request, Target, Workspace, deploy
from hotplate.app.approval import is_doomed
from hotplate.app.authors import with_author
from hotplate.app.listener import SignalOptions
from hotplate.app.review import review
from hotplate.app.saved_plans.saving import saved_plan, saved_stack
from hotplate.check import Ruleset
from hotplate.cli import stages
from hotplate.cli.approval import Consent, consent_options
from hotplate.cli.boundary import FAILURE
from hotplate.cli.in_heat import or_in_heat, plan_in_heat
from hotplate.cli.operating import announced, note_warnings, operate, watch
from hotplate.cli.options import (
    FILE,
    Command,
    Decorator,
    Inputs,
    addresses,
    cloud_options,
    format_option,
    ignore_option,
    input_options,
    pass_workspace,
    stack_argument,
    stacks_argument,
)
from hotplate.cli.plan_report import Report, exit_for, report_options, say_plan
from hotplate.cli.reports import stack_json
from hotplate.cli.ruleset import ruleset_options
from hotplate.cli.saved_plans import out_option, plan_option, save
from hotplate.cli.signal_options import signal_options
from hotplate.cli.stage_options import chosen_stage, or_for_stage
from hotplate.cli.terminal import note, plain, say, say_json
from hotplate.errors import UsageError
from hotplate.state.options import PlanOptions
from hotplate.state.records import CREATE, UPDATE, Settings, Stack
from hotplate.store.guest_keys import urls_given_out
from hotplate.store.lease import BusyError, is_leased

_AS_STORED = SignalOptions()

_POLL_SECONDS = 0.2


def _seconds(ctx: click.Context, option: click.Parameter, minutes: float | None) -> float | None:
    if minutes is not None and not 0 < minutes < math.inf:
        raise click.BadParameter("it must be more than 0")
    return minutes and minutes * 60


timeout_option = click.option(
    "--timeout",
    type=float,
    metavar="MINUTES",
    callback=_seconds,
    help="Fail if the operation takes longer.",
)

rollback_option = click.option(
    "--rollback", is_flag=True, help="If it fails, go back to the last good revision."
)

boot_option = click.option(
    "--boot", is_flag=True, help="On the sandbox, run the servers' scripts under bubblewrap."
)

message_option = click.option("-m", "--message", metavar="TEXT", help="Say why, for `history`.")


def _request_options(command: Command) -> Command:
    """What `plan` and `up` share, and hand on to `_request`."""
    options: list[Decorator] = [
        click.option("-t", "--template", type=FILE, metavar="TEMPLATE", help="The root template."),
        input_options,
        cloud_options,
        click.option(
            "--existing",
            is_flag=True,
            help="Keep the stored template, environments and parameters where none is given.",
        ),
        click.option(
            "--replace",
            metavar="ADDRESS",
            multiple=True,
            shell_complete=addresses,
            help="Replace this resource, such as workers/0/port, though it has not changed.",
        ),
        click.option(
            "--repair", is_flag=True, help="Also undo what was changed or deleted outside hotplate."
        ),
        ignore_option,
        ruleset_options,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _request(
    workspace: Workspace,
    options: PlanOptions,
    *,
    name: str | None,
    template: str | None,
    inputs: Inputs,
    cloud: CloudChoice,
    existing: bool,
    replace: Sequence[str],
    repair: bool,
    ignore: Sequence[str],
    ruleset: Ruleset,
    signals: SignalOptions = _AS_STORED,
    message: str | None = None,
    only_plan: bool = False,
) -> tuple[Request, Target]:
    if name is None:
        raise UsageError("no stack is named", "Give STACK, --stage NAME, or --plan FILE.")
    if not template and not existing:
        raise UsageError("no template is given", "Give one with -t, or use --existing.")
    stack = workspace.stack(name) if existing else workspace.store.find(name)
    stored = workspace.store.bundle(stack.id, stack.revision) if existing and stack else None
    bundle = inputs.bundle(template, workspace.limits, stored)
    settings = signals.applied_to(stack.settings if stack else Settings())
    target = announced(workspace.target_of(stack or name, cloud))
    replaced = [Address.parse(each) for each in replace]
    request = Request(bundle, existing, replaced, options, repair=repair)
    if not only_plan:
        request = with_author(request, message)
    if chosen := chosen_stage():
        ruleset = chosen.stage.rules.load(workspace.limits).joined(ruleset)
    return deploy.with_rules(request, settings, ignore, ruleset), target


@click.command()
@stacks_argument()
@_request_options
@signal_options
@out_option
@message_option
@report_options
@pass_workspace
@or_in_heat(plan_in_heat)
@or_for_stage(stages.plan)
def plan(workspace: Workspace, report: Report, out: Path | None, **given: Any) -> None:
    """Show what `up` would change, and change nothing.

    \b
      + create   ~ update in place   ! replace or rebuild   - delete
      ? depends on a value that is not known yet

    The exit status is 1 if `up` would refuse the operation, or it is sure to fail.

    With --in-heat, it shows what Heat would do in `openstack stack update`.
    """
    request, target = _request(workspace, PlanOptions(), only_plan=out is None, **given)
    prepared = deploy.prepare_up(*target, request)
    remarks = review(target.engine, target.transport, prepared)
    say_plan(prepared, remarks, report)
    note_warnings(workspace, prepared)
    if is_leased(workspace.store.database, prepared.stack.id):
        note("Another process is changing this stack, so `up` would refuse until it has finished.")
    if out is not None and not is_doomed(prepared):
        part = saved_stack(target.engine, prepared.stack.name, request, prepared, remarks)
        save(workspace, out, saved_plan(workspace, [part]))
    exit_for([prepared], report)


@click.command()
@stacks_argument(optional=True)
@_request_options
@rollback_option
@timeout_option
@signal_options
@message_option
@boot_option
@consent_options
@format_option
@pass_workspace
@plan_option
@or_for_stage(stages.up)
def up(
    workspace: Workspace,
    rollback: bool,
    timeout: float | None,
    signals: SignalOptions,
    boot: bool,
    consent: Consent,
    format: str,
    **given: Any,
) -> None:
    """Create a stack, or update it.

    It checks the templates, shows the plan and asks. After a failure or a crash, the same
    command carries on from where the work stopped.

    A new stack goes to the cloud that --sandbox or --os-cloud names, else to that of OS_CLOUD or
    an openrc. A stack stays on its cloud.

    --yes does not cover the loss of stored data, such as a volume. That needs --allow-data-loss,
    or the stack's name typed at the prompt.

    \b
      hotplate up web -t main.yaml -e prod.yaml -P size=3 --os-cloud mine
      hotplate up web --existing -P size=5
      hotplate up --stage prod
      hotplate up --plan reviewed.plan
    """
    options = PlanOptions(roll_back_on_failure=rollback, timeout=timeout)
    request, target = _request(workspace, options, signals=signals, **given)
    prepared = deploy.prepare_up(*target, request)
    if signals.url:
        stack = prepared.stack
        for old in urls_given_out(workspace.store, stack.id) - {stack.settings.signal_url}:
            note(plain(f"Resources that were given {old} keep it, until they are replaced."))
    operate(workspace, target, prepared, consent, format=format, boot=boot, secrets=True)


@click.command()
@stack_argument
@_request_options
@click.argument("address", type=Address.parse, shell_complete=addresses)
@click.argument("id")
@rollback_option
@consent_options
@format_option
@pass_workspace
def adopt(
    workspace: Workspace,
    address: Address,
    id: str,
    rollback: bool,
    consent: Consent,
    format: str,
    **given: Any,
) -> None:
    """Take an existing cloud object into a stack.

    This is `up`, in which the resource at ADDRESS is not created: the stack owns the object ID
    from then on, and deletes it with the rest. Without -t, the stored template applies. The
    object is left as it is, so run `drift` to see whether the template describes it.

    \b
      hotplate adopt web data 5b1c0c6e-... -t main.yaml
    """
    if not id.isprintable() or not id.strip():
        raise UsageError(f"{id!r} cannot be the id of a cloud object")
    given["existing"] |= not given["template"]
    options = PlanOptions(adopt={str(address): id}, roll_back_on_failure=rollback)
    request, target = _request(workspace, options, **given)
    operate(workspace, target, deploy.prepare_up(*target, request), consent, format=format)


@click.command()
@stacks_argument()
@cloud_options
@timeout_option
@boot_option
@consent_options
@format_option
@pass_workspace
@or_for_stage(stages.down)
def down(
    workspace: Workspace,
    name: str,
    cloud: CloudChoice,
    timeout: float | None,
    boot: bool,
    consent: Consent,
    format: str,
) -> None:
    """Delete a stack and its resources.

    It shows the plan and asks. It works from any status, and needs neither the templates nor the
    encryption key. Deleting the stack's snapshots with it needs --allow-data-loss. A stack
    whose output another reads is deleted only after that one.
    """
    if workspace.store.find(name) is None and (deleted := workspace.store.last_deleted(name)):
        note(f"Stack {deleted.name} is deleted already.")
        _report_status(workspace, deleted, format)
        return
    target = announced(workspace.target(name, cloud))
    prepared = deploy.prepare_down(*target, PlanOptions(timeout=timeout))
    operate(workspace, target, prepared, consent, format=format, boot=boot, secrets=True)


@click.command()
@stack_argument
@click.argument("revision", type=click.IntRange(1, 2**31 - 1), required=False)
@cloud_options
@timeout_option
@consent_options
@format_option
@pass_workspace
def rollback(
    workspace: Workspace,
    name: str,
    revision: int | None,
    cloud: CloudChoice,
    timeout: float | None,
    consent: Consent,
    format: str,
) -> None:
    """Return a stack to an earlier revision, which `history` lists.

    With no REVISION, a failed stack goes back to the last revision that completed, and a sound
    one to the revision before its own. It shows the plan and asks.
    """
    target = announced(workspace.target(name, cloud))
    prepared = deploy.prepare_rollback(*target, revision, PlanOptions(timeout=timeout))
    goal = "an empty stack" if prepared.options.empty else f"revision {prepared.source}"
    note(f"Back from revision {target.stack.revision} to {goal}")
    operate(workspace, target, prepared, consent, format=format, secrets=True)


@click.command()
@stack_argument
@click.option("--rollback", is_flag=True, help="Then go back to the last good revision.")
@cloud_options
@format_option
@pass_workspace
def cancel(
    workspace: Workspace, name: str, rollback: bool, cloud: CloudChoice, format: str
) -> None:
    """Stop the operation that is under way, and wait until it has stopped.

    If its process has died, this ends the operation. What was made stays in the stack.
    """
    engine, stack = workspace.engine, workspace.stack(name)
    engine.cancel(stack, roll_back=rollback)
    if rollback and stack.action not in (CREATE, UPDATE):
        note(f"Only a create or an update can be rolled back, so this {stack.action} only stops.")
    last = stack.operation + rollback
    while (operation := engine.unfinished(stack)) and operation.number <= last:
        if not is_leased(workspace.store.database, stack.id):
            target = workspace.target_of(stack, cloud)
            with suppress(BusyError):
                watch(workspace, target, partial(engine.converge, stack.id, target.transport))
                continue
        time.sleep(_POLL_SECONDS)
    stack = workspace.store.stack(stack.id)
    _report_status(workspace, stack, format)
    if rollback and stack.state in ("ROLLBACK_FAILED", "CREATE_FAILED", "UPDATE_FAILED"):
        raise click.exceptions.Exit(FAILURE)


def _report_status(workspace: Workspace, stack: Stack, format: str) -> None:
    if format == "json":
        say_json(stack_json(workspace, stack))
    else:
        say(plain(f"{stack.name}: {stack.state} ({stack.reason})"))
