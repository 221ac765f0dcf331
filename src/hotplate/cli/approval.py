"""Gets a user's agreement to a plan, from the options or at a prompt."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from functools import wraps
from typing import Any, NamedTuple

import click

from hotplate.app import PreparedOperation
from hotplate.app.approval import Need, allowing_options, approved, needs
from hotplate.cli.options import Command, addresses, yes_option
from hotplate.cli.terminal import is_terminal, note, paint, plain
from hotplate.errors import HotplateError, UsageError
from hotplate.patterns import parse_pattern
from hotplate.state.records import COMPLETE, DELETE, ROLLBACK

_LISTED = 8


class Consent(NamedTuple):
    """What the command line has agreed to beforehand."""

    yes: bool = False
    allow_data_loss: Sequence[str] = ()


def patterns(ctx: click.Context, parameter: click.Parameter, given: Iterable[str]) -> list[str]:
    return [parse_pattern(each) for each in given]


def consent_options(command: Command) -> Command:
    """`--yes` and `--allow-data-loss`. The command gets `consent: Consent`."""

    @wraps(command)
    def gather(*args: Any, yes: bool, allow_data_loss: Sequence[str], **options: Any) -> Any:
        return command(*args, consent=Consent(yes, allow_data_loss), **options)

    allow = click.option(
        "--allow-data-loss",
        metavar="PATTERN",
        multiple=True,
        callback=patterns,
        shell_complete=addresses,
        help="Allow the loss of stored data here, such as db/data or snapshot:NAME. '*' is all.",
    )
    return yes_option(allow(gather))


def agree(prepared: PreparedOperation, consent: Consent) -> PreparedOperation:
    """The approved prepared operation, for a plan that has been shown."""
    stack, allowed = prepared.stack, consent.allow_data_loss
    at_rest = stack.version and stack.status == COMPLETE and prepared.action != DELETE
    if consent.yes or (at_rest and not prepared.plan.changes):
        return approved(prepared, allowed)
    verb = "Roll back" if prepared.action == ROLLBACK else prepared.action.capitalize()
    if missing := needs(prepared, allowed):
        _confirm_by_name(stack.name, verb.lower(), missing)
    else:
        confirm(f"{verb} stack {stack.name}?")
    return approved(prepared, [*allowed, *(each.subject for each in missing)])


def confirm(question: str) -> None:
    _need_terminal("--yes")
    if not click.confirm(plain(question), err=True):
        raise HotplateError("not approved", "Nothing was changed.")


def _confirm_by_name(name: str, verb: str, missing: Sequence[Need]) -> None:
    _need_terminal(f"--yes {allowing_options(missing)}")
    note(*(paint(f"{each.subject} {each.reason}", "red") for each in missing[:_LISTED]))
    if rest := missing[_LISTED:]:
        note(paint(f"... and {len(rest):,} more", "red"))
    question = f"To {verb} stack {name} all the same, type its name"
    if click.prompt(plain(question), default="", show_default=False, err=True).strip() != name:
        raise HotplateError("not approved", "Nothing was changed.")


def _need_terminal(options: str) -> None:
    if not is_terminal(sys.stdin):
        raise UsageError(
            "this needs approval, and there is no terminal to ask on",
            f"Nothing was changed. Give {options} to go ahead.",
        )
