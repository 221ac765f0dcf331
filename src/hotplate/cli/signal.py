"""signal."""

from __future__ import annotations

import click

from hotplate.address import Address
from hotplate.app import CloudChoice, Outcome, Target, Watchers, Workspace, lifecycle
from hotplate.cli.boundary import FAILURE
from hotplate.cli.operating import watch
from hotplate.cli.options import (
    addresses,
    cloud_options,
    format_option,
    pass_workspace,
    stack_argument,
)
from hotplate.cli.stage_options import command_for
from hotplate.cli.terminal import note, plain, say, say_json
from hotplate.drivers.guests import parse_details
from hotplate.state.records import FAILED, Stack
from hotplate.store.lease import is_leased


@click.command()
@stack_argument
@click.argument("address", shell_complete=addresses)
@click.option("--data", metavar="JSON", help="The signal's body, as a server would send it.")
@cloud_options
@format_option
@pass_workspace
def signal(
    workspace: Workspace, name: str, address: str, data: str | None, cloud: CloudChoice, format: str
) -> None:
    """Release a wait, or trigger a scaling policy.

    ADDRESS is a wait condition, its handle, a deployment or a policy. With no --data, a wait
    ends with success; a group of deployments, or a nested stack, stands for all waits inside it.

    \b
      hotplate signal web ready
      hotplate signal web ready --data '{"status": "FAILURE", "reason": "no disk"}'
      hotplate signal web install --data '{"version": "1.2"}'
    """
    engine, stack = workspace.engine, workspace.stack(name)
    details = parse_details(data or "")
    rows = lifecycle.signal_targets(engine, stack, Address.parse(address))
    try:
        for row in rows:
            lifecycle.signal(engine, stack, row, details)
    finally:
        failed = _deliver(workspace, stack, cloud)
    if format == "json":
        say_json({"signalled": [str(row.address) for row in rows]})
    else:
        say(*(plain(f"Signalled {row.address}") for row in rows))
    if not is_leased(workspace.store.database, stack.id) and engine.unfinished(stack):
        note(f"It is stored. No process is at work: `{command_for('up', name)}` carries on.")
    if failed:
        raise click.exceptions.Exit(FAILURE)


def _deliver(workspace: Workspace, stack: Stack, cloud: CloudChoice) -> bool:
    """Act on the signal, unless another process will. True if a resize that it began failed."""
    if is_leased(workspace.store.database, stack.id):
        return False
    target = Target(workspace.engine, stack, workspace.cloud(stack, cloud))

    def work(watchers: Watchers) -> Outcome:
        target.engine.deliver(stack.id, target.transport, watchers)
        return Outcome(stack)

    watch(workspace, target, work)
    begun = workspace.store.operations(stack.id, since=stack.operation + 1)
    return any(each.status == FAILED for each in begun)
