"""--in-heat, with which a command that only reads works on a stack that stays in Heat."""

from __future__ import annotations

from collections.abc import Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from hotplate.cli.options import Command, Decorator, Inputs
from hotplate.cli.stage_options import chosen_stage
from hotplate.errors import UsageError

if TYPE_CHECKING:
    from hotplate.app import Workspace
    from hotplate.app.in_heat import HeatWorkspace
    from hotplate.check import Ruleset
    from hotplate.cli.plan_report import Report

_NOT_FOR_HEAT = ("accept", "out", "repair", "replace")

heat_url_option = click.option(
    "--heat-url", metavar="URL", help="Where Heat is, if not where the catalog says."
)


def or_in_heat(
    instead: Command | None = None, *, stack: str = "name", has_cloud: bool = True
) -> Decorator:
    """`--in-heat`, for a command that is given a workspace. With it, that holds Heat's stack.

    `instead` is run in the command's place, if the command itself will not do. `stack` is the
    argument that names the stack. A command without CLOUD gets `--os-cloud` for this use alone.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def choose(
            workspace: Workspace, *, in_heat: bool, heat_url: str | None, **options: Any
        ) -> Any:
            os_cloud = None if has_cloud else options.pop("os_cloud")
            if not in_heat:
                if heat_url or os_cloud:
                    raise UsageError(
                        f"{'--heat-url' if heat_url else '--os-cloud'} needs --in-heat"
                    )
                return command(workspace, **options)
            if chosen_stage():
                raise UsageError("--in-heat reads a stack of Heat's, which is in no stage")
            for name in (each for each in _NOT_FOR_HEAT if options.get(each)):
                raise UsageError(f"--{name} is not for a stack that stays in Heat")
            from hotplate.app import CloudChoice
            from hotplate.app.in_heat import stack_in_heat

            cloud = options["cloud"] if has_cloud else CloudChoice(name=os_cloud)
            with stack_in_heat(options[stack], cloud, heat_url, workspace.limits) as in_heats:
                return (instead or command)(in_heats, **options)

        help = "STACK is one of Heat's. It is only read, and nothing is stored."
        decorated = heat_url_option(choose)
        if not has_cloud:
            cloud_help = "With --in-heat, use this cloud of clouds.yaml."
            decorated = click.option("--os-cloud", metavar="NAME", help=cloud_help)(decorated)
        return click.option("--in-heat", is_flag=True, help=help)(decorated)

    return decorate


def plan_in_heat(
    workspace: HeatWorkspace,
    *,
    template: str | None,
    inputs: Inputs,
    existing: bool,
    ignore: Sequence[str],
    ruleset: Ruleset,
    report: Report,
    **_: Any,
) -> None:
    """`plan`, for what Heat would do."""
    from hotplate.app import Request, deploy
    from hotplate.cli.operating import announce, note_warnings
    from hotplate.cli.plan_report import exit_for, say_plan

    if not template and not existing:
        raise UsageError("no template is given", "Give one with -t, or use --existing.")
    stack = workspace.mirror.stack
    announce(stack.name, workspace.cloud())
    stored = workspace.store.bundle(stack.id, stack.revision) if existing else None
    request = Request(inputs.bundle(template, workspace.limits, stored), existing)
    update, remarks = workspace.forecast(
        deploy.with_rules(request, stack.settings, ignore, ruleset)
    )
    say_plan(update, remarks, report)
    note_warnings(workspace, update)
    exit_for([update], report)
