"""Resizes a group, with a playbook before members leave and after they come."""

from __future__ import annotations

import signal
import time
from collections.abc import Sequence

import click

from hotplate.address import Address
from hotplate.ansible.inventory import Host, Inventory, accept, read_inventory
from hotplate.ansible.playbook import Playbook
from hotplate.app import CloudChoice, Outcome, PreparedOperation, Target, Workspace
from hotplate.app.scale import prepare_resize
from hotplate.cli.approval import Consent, consent_options
from hotplate.cli.deploy import timeout_option
from hotplate.cli.operating import announced, apply, approve, conclude
from hotplate.cli.options import (
    FILE,
    addresses,
    cloud_options,
    format_option,
    pass_workspace,
    stack_argument,
)
from hotplate.cli.terminal import note, plain
from hotplate.errors import HotplateError, UsageError

_NAMES_LISTED = 8


@click.command()
@stack_argument
@click.argument("group", shell_complete=addresses)
@click.argument("count", type=click.IntRange(min=0))
@click.argument("arguments", metavar="[-- ANSIBLE_ARGUMENTS]", nargs=-1)
@click.option(
    "--remove",
    metavar="MEMBER",
    multiple=True,
    help="A member that must go: its index, or its server's name, id or address.",
)
@click.option("--playbook", type=FILE, metavar="FILE", help="Run this on the change.")
@cloud_options
@timeout_option
@consent_options
@format_option
@pass_workspace
def scale(
    workspace: Workspace,
    name: str,
    group: str,
    count: int,
    arguments: Sequence[str],
    remove: Sequence[str],
    playbook: str | None,
    cloud: CloudChoice,
    timeout: float | None,
    consent: Consent,
    format: str,
) -> None:
    """Give a ResourceGroup or an AutoScalingGroup COUNT members.

    GROUP is its address, or its name if no other group has that. The size lasts until the one
    that the template computes changes. Members that are missing or have failed leave first. It
    shows the plan and asks.

    The playbook runs after members are added, with their hosts in new_GROUP, and before members
    are deleted, with theirs in leaving_GROUP. If it fails, the same command tries again.

    \b
      hotplate scale web nodes 4 --playbook scaleup.yml -- -u debian
      hotplate scale web nodes 3 --remove node-1 --playbook drain.yml
    """
    if arguments and playbook is None:
        advice = "Arguments after -- go to ansible-playbook, and need --playbook."
        raise UsageError(f"unexpected argument {arguments[0]!r}", advice)
    book = None if playbook is None else Playbook(playbook, arguments)
    target = announced(workspace.target(name, cloud))
    address, prepared = prepare_resize(*target, group, count, remove, timeout)
    prepared, started = approve(workspace, target, prepared, consent), time.monotonic()
    if book is None:
        outcome = apply(workspace, target, prepared)
    else:
        outcome = _apply_with(book, workspace, target, prepared, address)
    conclude(workspace, outcome, format, started, secrets=True)


def _apply_with(
    playbook: Playbook,
    workspace: Workspace,
    target: Target,
    prepared: PreparedOperation,
    group: Address,
) -> Outcome:
    engine, transport, changes = target.engine, target.transport, prepared.plan.changes
    going = {each.address for each in changes if each.action == "delete" and each.certain}
    inventory = read_inventory(engine, prepared.stack, transport, going) if going else Inventory([])
    if leaving := [host for host in inventory.hosts if host.leaving]:
        _run(playbook, inventory, f"{_names(leaving)} leaving", "Nothing was deleted.")
    outcome = apply(workspace, target, prepared)
    if not outcome.succeeded:
        return outcome
    if leaving:  # not before the operation, whose plan it would void
        served = playbook.served(inventory, inventory.new_hosts(group))
        accept(engine, outcome.stack, transport, served)
        if not any(each.action == "create" for each in changes):
            return outcome
    inventory = read_inventory(engine, outcome.stack, transport)
    if new := inventory.new_hosts(group):
        _run(playbook, inventory, f"{_names(new)} new", "The hosts exist, and stay new.")
        accept(engine, outcome.stack, transport, served := playbook.served(inventory, new))
        done = {host.name for host in served}
        if missed := [host for host in new if host.name not in done]:
            note(f"Still new, because the playbook did no work for them: {_names(missed)}")
    elif not leaving:
        note("The playbook was not run: no host is new or leaving.")
    return outcome


def _names(hosts: Sequence[Host]) -> str:
    listed = ", ".join(host.name for host in hosts[:_NAMES_LISTED])
    return listed + (f" and {len(rest):,} more" if (rest := hosts[_NAMES_LISTED:]) else "")


def _run(playbook: Playbook, inventory: Inventory, subject: str, aftermath: str) -> None:
    note("", plain(f"Running {playbook.path}, with {subject}"))
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = playbook.run(inventory)
        ending = f"failed, with exit status {status}" if status else ""
    except KeyboardInterrupt:
        ending = "was interrupted"
    finally:
        signal.signal(signal.SIGTERM, before)
    if ending:
        advice = f"{aftermath} The same command tries again."
        raise HotplateError(f"the playbook {playbook.path} {ending}", advice)
