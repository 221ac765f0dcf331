"""The commands that act on a stack as it is, with no template."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

import click

from hotplate.address import Address
from hotplate.app import CloudChoice, PreparedOperation, Workspace, lifecycle
from hotplate.app.lifecycle import set_protection
from hotplate.cli.approval import patterns
from hotplate.cli.boundary import FAILURE
from hotplate.cli.deploy import timeout_option
from hotplate.cli.operating import announced, apply, conclude
from hotplate.cli.options import (
    addresses,
    cloud_options,
    format_option,
    pass_workspace,
    stack_argument,
)
from hotplate.cli.reports import protection_json, protection_text
from hotplate.cli.stage_options import stage_option
from hotplate.cli.terminal import counted, note, plain, say, say_json
from hotplate.state.records import CHECK, RESUME, SUSPEND, Action, Stack
from hotplate.store.invariants import lasting_violations
from hotplate.store.lease import is_leased

address_argument = click.argument("address", type=Address.parse, shell_complete=addresses)


def act(
    workspace: Workspace,
    name: str,
    cloud: CloudChoice,
    format: str,
    prepare: Callable[[Stack], PreparedOperation],
) -> None:
    """Run an operation that has no plan to approve."""
    started, target = time.monotonic(), announced(workspace.target(name, cloud))
    conclude(workspace, apply(workspace, target, prepare(target.stack)), format, started)


def _action_command(action: Action, help: str) -> click.Command:
    @click.command(help=help)
    @stack_argument
    @cloud_options
    @timeout_option
    @format_option
    @pass_workspace
    def command(
        workspace: Workspace, name: str, cloud: CloudChoice, timeout: float | None, format: str
    ) -> None:
        def prepare(stack: Stack) -> PreparedOperation:
            return lifecycle.prepare_action(workspace.engine, stack, action, timeout=timeout)

        act(workspace, name, cloud, format, prepare)

    return command


suspend = _action_command(
    SUSPEND, "Suspend a stack's servers, at every depth. It takes no update then."
)
resume = _action_command(RESUME, "Resume a suspended stack.")
health = _action_command(
    CHECK,
    """Look at every resource in the cloud, and record how it is: Heat's "stack check".

    What is gone, broken or changed becomes CHECK_FAILED, and the exit status is 1. The next
    update replaces what is gone or broken; with --repair, it also undoes the changes.
    """,
)


@click.command()
@stack_argument
@address_argument
@click.option("--reset", is_flag=True, help="Take the mark back.")
@click.option("--reason", default="", help="Why, for the stack's events.")
@cloud_options
@pass_workspace
def mark_unhealthy(
    workspace: Workspace, name: str, address: Address, reset: bool, reason: str, cloud: CloudChoice
) -> None:
    """Have the next update replace a resource."""
    reason = reason or f"Marked {'healthy' if reset else 'unhealthy'} by hand"
    target = workspace.target(name, cloud)
    lifecycle.mark_unhealthy(*target, address, unhealthy=not reset, reason=reason)
    fate = "is not marked unhealthy" if reset else "will be replaced by the next update"
    note(f"{plain(address)} {fate}.")


@click.command()
@stack_argument
@address_argument
@click.argument("hook", required=False)
@pass_workspace
def clear_hook(workspace: Workspace, name: str, address: Address, hook: str | None) -> None:
    """Let a resource that waits at a hook go on.

    With a HOOK, such as pre-update, it must be waiting at that one. `hotplate show` lists what
    is waiting.
    """
    stack = workspace.stack(name)
    cleared = lifecycle.clear_hook(workspace.engine, stack, address, hook)
    note(f"Cleared the hook {plain(cleared)} of {plain(address)}.")
    if not is_leased(workspace.store.database, stack.id):
        note("No process is at work on the stack. Run the interrupted command again.")


@click.command()
@stack_argument
@click.argument("old", metavar="OLD_ADDRESS", type=Address.parse, shell_complete=addresses)
@click.argument("new", metavar="NEW_ADDRESS", type=Address.parse, shell_complete=addresses)
@cloud_options
@pass_workspace
def move(workspace: Workspace, name: str, old: Address, new: Address, cloud: CloudChoice) -> None:
    """Rename or re-nest a resource, with all that is in it. Nothing changes in the cloud.

    Then run `up` with the template that has the resource in its new place. The nested stacks and
    groups on the way there need not exist yet.

    \b
      hotplate move web data storage/data
      hotplate move web server servers/0
    """
    count = lifecycle.move(*workspace.target(name, cloud), old, new)
    inside = f", with {counted(count - 1, 'resource')} in it" if count > 1 else ""
    note(f"Moved {plain(old)} to {plain(new)}{inside}. Now run `up` with the new template.")


@click.command()
@click.argument("name", metavar="[STACK]", required=False)
@stage_option()
@format_option
@pass_workspace
def check_store(workspace: Workspace, name: str | None, format: str) -> None:
    """Check that the stored state of one stack, or of all, is consistent. It calls no cloud."""
    store = workspace.store
    chosen = [workspace.stack(name)] if name else store.stacks()
    found = [
        (stack.name, fault) for stack in chosen for fault in lasting_violations(store, stack.id)
    ]
    if format == "json":
        say_json({"violations": [{"stack": at, "message": fault} for at, fault in found]})
    else:
        say(*(f"{at}: {plain(fault)}" for at, fault in found))
        say(f"{counted(len(found), 'violation')} in {counted(len(chosen), 'stack')}.")
    if found:
        raise click.exceptions.Exit(FAILURE)


def _command(help: str, *, protects: bool) -> click.Command:
    @click.command(help=help)
    @stack_argument
    @click.argument(
        "chosen", metavar="[PATTERN]...", nargs=-1, callback=patterns, shell_complete=addresses
    )
    @format_option
    @pass_workspace
    def command(workspace: Workspace, name: str, chosen: Sequence[str], format: str) -> None:
        stack = workspace.stack(name)
        protection = set_protection(workspace.store, stack, chosen, protects=protects)
        if format == "json":
            say_json({"name": stack.name, "protection": protection_json(protection)})
        else:
            say(plain(f"Protected in {stack.name}: {protection_text(protection)}"))

    return command


protect = _command(
    """Refuse to delete, replace, rebuild or restore resources, until `unprotect`.

    A PATTERN is an address in which * stands for any one name, or snapshot:NAME. It covers all
    that is below it. With none, the whole stack is protected. It binds the API too.

    \b
      hotplate protect shop db/data 'web/*/uploads'
    """,
    protects=True,
)
unprotect = _command(
    """Lift the protection of resources or, with no PATTERN, of the whole stack.

    A PATTERN may name a part of what is protected. The rest stays protected.
    """,
    protects=False,
)
