"""plan, up, down, rollback and cancel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import click

from hotplate.address import Address
from hotplate.cli.operating import announce, note_warnings, operate
from hotplate.cli.options import (
    FILE,
    Command,
    Inputs,
    addresses,
    cloud_options,
    format_option,
    input_options,
    pass_workspace,
    stack_argument,
    yes_option,
)
from hotplate.cli.plan_view import plan_lines
from hotplate.cli.terminal import say
from hotplate.cloud.port import Transport
from hotplate.engine.propose import Proposal, Request
from hotplate.engine.workspace import CloudChoice, Workspace
from hotplate.errors import UsageError
from hotplate.plan.directives import Directives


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


def _request_options(command: Command) -> Command:
    """What `plan` and `up` share, and hand on to `_propose`."""
    options = [
        stack_argument,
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
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _propose(
    workspace: Workspace,
    directives: Directives,
    *,
    name: str,
    template: str | None,
    inputs: Inputs,
    cloud: CloudChoice,
    existing: bool,
    replace: Sequence[str],
) -> tuple[Proposal, Transport]:
    if not template and not existing:
        raise UsageError("no template is given", "Give one with -t, or use --existing.")
    bundle = inputs.bundle(template, workspace.limits)
    stack = workspace.engine.stack(name) if existing else workspace.store.find(name)
    transport = workspace.cloud(stack, cloud)
    announce(stack.name if stack else name, transport)
    request = Request(bundle, existing, [Address.parse(each) for each in replace], directives)
    return workspace.engine.propose(stack or name, request, transport), transport


@click.command()
@_request_options
@format_option
@pass_workspace
def plan(workspace: Workspace, format: str, **request: Any) -> None:
    """Show what `up` would change, and change nothing."""
    proposal, transport = _propose(workspace, Directives(), **request)
    note_warnings(workspace, transport, proposal)
    say(*plan_lines(proposal))


@click.command()
@_request_options
@click.option("--rollback", is_flag=True, help="If it fails, go back to the last good revision.")
@timeout_option
@yes_option
@format_option
@pass_workspace
def up(
    workspace: Workspace,
    rollback: bool,
    timeout: float | None,
    yes: bool,
    format: str,
    **request: Any,
) -> None:
    """Create a stack, or update it.

    It checks the templates, shows the plan and asks. After a failure or a crash, the same
    command carries on from where the work stopped.

    A new stack goes to the cloud that --sandbox or --os-cloud names, else to that of OS_CLOUD or
    an openrc, else to the sandbox. A stack stays on its cloud.

    \b
      hotplate up web -t main.yaml -e prod.yaml -P size=3 --os-cloud mine
      hotplate up web --existing -P size=5
    """
    directives = Directives(roll_back_on_failure=rollback, timeout=timeout)
    proposal, transport = _propose(workspace, directives, **request)
    operate(workspace, transport, proposal, yes=yes, format=format)


@click.command()
@stack_argument
@cloud_options
@timeout_option
@yes_option
@format_option
@pass_workspace
def down(
    workspace: Workspace,
    name: str,
    cloud: CloudChoice,
    timeout: float | None,
    yes: bool,
    format: str,
) -> None:
    """Delete a stack and its resources.

    It shows the plan and asks. It works from any status, and needs neither the templates nor the
    encryption key.
    """
    stack = workspace.engine.stack(name)
    transport = workspace.cloud(stack, cloud)
    announce(stack.name, transport)
    proposal = workspace.engine.propose_delete(stack, transport, timeout=timeout)
    operate(workspace, transport, proposal, yes=yes, format=format)
