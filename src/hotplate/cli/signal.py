"""signal."""

from __future__ import annotations

import click

from hotplate.address import Address
from hotplate.app.workspace import CloudChoice, Workspace
from hotplate.cli.boundary import FAILURE
from hotplate.cli.operating import watch
from hotplate.cli.options import (
    addresses,
    cloud_options,
    format_option,
    pass_workspace,
    stack_argument,
)
from hotplate.cli.terminal import note, plain, say, say_json
from hotplate.engine.preparing.preparer import no_such_resource
from hotplate.engine.reading.reader import load_state
from hotplate.engine.run import Outcome
from hotplate.engine.runtime.journal import Listener
from hotplate.errors import ConflictError
from hotplate.guest import signals
from hotplate.state.records import FAILED, Stack
from hotplate.state.resources import ResourceState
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
    engine, stack = workspace.engine, workspace.engine.stack(name)
    details = signals.parse_details(data or "")
    rows = _targets(workspace, stack, Address.parse(address))
    try:
        for row in rows:
            if hook := row.waiting and row.waiting.hook:
                engine.send(stack.id, "clear-hook", row.serial, hook)
            else:
                signals.signal(engine, stack, row, details, by_hand=True)
    finally:
        failed = _deliver(workspace, stack, cloud)
    if format == "json":
        say_json({"signalled": [str(row.address) for row in rows]})
    else:
        say(*(plain(f"Signalled {row.address}") for row in rows))
    if not is_leased(workspace.store.database, stack.id) and engine.unfinished(stack):
        note(f"It is stored. No process is at work: `hotplate up {name} --existing` carries on.")
    if failed:
        raise click.exceptions.Exit(FAILURE)


def _targets(workspace: Workspace, stack: Stack, address: Address) -> list[ResourceState]:
    """A row that waits comes first: it may be one that was replaced, and is being deleted."""
    state = load_state(workspace.store, stack)
    below = [row for row in state.rows.values() if address and address.contains(row.address)]
    if not below:
        raise no_such_resource(stack, address, state)
    if waiting := [row for row in below if row.waiting]:
        return waiting
    row = state.at(address) or below[0]
    if row.nests or not signals.takes_signals_at_rest(row):
        raise ConflictError(
            f"{address} is {row.state}, and waits for no signal",
            f"`hotplate show {stack.name}` lists the waits.",
        )
    return [row]


def _deliver(workspace: Workspace, stack: Stack, cloud: CloudChoice) -> bool:
    """Unless another process will. True if a resize that the signal began has failed."""
    if is_leased(workspace.store.database, stack.id):
        return False
    engine, transport = workspace.engine, workspace.cloud(stack, cloud)

    def work(listener: Listener) -> Outcome:
        engine.deliver(stack.id, transport, listener)
        return Outcome(stack)

    watch(workspace, transport, work, stack)
    begun = workspace.store.operations(stack.id, since=stack.operation + 1)
    return any(each.status == FAILED for each in begun)
