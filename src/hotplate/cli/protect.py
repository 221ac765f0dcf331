"""protect and unprotect."""

from __future__ import annotations

from collections.abc import Sequence

import click

from hotplate.app import Workspace
from hotplate.app.protect import set_protection
from hotplate.cli.approval import patterns
from hotplate.cli.options import addresses, format_option, pass_workspace, stack_argument
from hotplate.cli.reports import protection_json, protection_text
from hotplate.cli.terminal import plain, say, say_json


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
