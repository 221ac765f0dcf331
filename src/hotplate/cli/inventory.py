"""`hotplate inventory`, and the executable that `ansible -i` runs."""

from __future__ import annotations

import click

from hotplate.ansible import inventory as hosts
from hotplate.ansible.formats import FORMATS, as_json, script_variables
from hotplate.app import CloudChoice, Workspace
from hotplate.cli.boundary import error_boundary
from hotplate.cli.in_heat import or_in_heat
from hotplate.cli.options import cloud_options, formats, pass_workspace, stack_argument
from hotplate.cli.terminal import counted, note, prepare_streams, say, say_json
from hotplate.errors import UsageError


@click.command()
@stack_argument
@click.option("--accept", is_flag=True, help="First move every host of new_GROUP into GROUP.")
@cloud_options
@formats(*FORMATS)
@pass_workspace
@or_in_heat()
def inventory(
    workspace: Workspace, name: str, accept: bool, cloud: CloudChoice, format: str
) -> None:
    """Print a stack's servers as an Ansible inventory.

    Each group that holds servers is an Ansible group of its name. Members that were added to it
    are in new_GROUP instead, until `scale --playbook` has succeeded or --accept is given.

    \b
      HOTPLATE_STACK=web ansible -i "$(command -v hotplate-inventory)" all --list-hosts
    """
    engine, stack = workspace.engine, workspace.stack(name)
    transport = workspace.cloud(stack, cloud)
    found = hosts.read_inventory(engine, stack, transport)
    if accept:
        hosts.accept(engine, stack, transport, new := found.new_hosts())
        note(f"Accepted {counted(len(new), 'new host')}.")
        found = hosts.read_inventory(engine, stack, transport) if new else found
    say(FORMATS[format](found))


@click.command("hotplate-inventory")
@click.option("--list", is_flag=True, expose_value=False, help="Print the inventory (the default).")
@click.option("--host", metavar="NAME", help="Print one host's variables.")
@click.option("--stack", "name", metavar="STACK", envvar="HOTPLATE_STACK", show_envvar=True)
@click.pass_context
def script(ctx: click.Context, host: str | None, name: str | None) -> None:
    """An inventory script for `ansible -i`. With only one stack, none need be named."""
    with error_boundary(ctx), Workspace.from_environment() as workspace:
        stacks = [workspace.stack(name)] if name else workspace.store.stacks()
        if len(stacks) != 1:
            there = f"there are {len(stacks)} stacks" if stacks else "there is no stack"
            raise UsageError(there, "Name one in HOTPLATE_STACK.")
        found = hosts.read_inventory(workspace.engine, stacks[0], workspace.cloud(stacks[0]))
        if host is None:
            say(as_json(found))
        else:
            say_json(next((script_variables(h) for h in found.hosts if h.name == host), {}))


def main() -> None:
    prepare_streams()
    script()
