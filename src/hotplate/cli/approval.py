"""Gets a user's agreement to a plan, from the options or at a prompt."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from functools import wraps
from typing import Any, NamedTuple

import click

from hotplate.app import PreparedOperation
from hotplate.app.approval import Need, allowing_options, approved, needs
from hotplate.app.stages.planning import StagePlan
from hotplate.app.stages.running import approved_stage, stage_needs
from hotplate.cli.options import Command, addresses, yes_option
from hotplate.cli.terminal import counted, is_terminal, note, paint, plain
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
    if consent.yes or _is_harmless(prepared):
        return approved(prepared, allowed)
    verb = "Roll back" if prepared.action == ROLLBACK else prepared.action.capitalize()
    if missing := needs(prepared, allowed):
        _confirm_by_name(stack.name, f"{verb.lower()} stack", missing)
    else:
        confirm(f"{verb} stack {stack.name}?")
    return approved(prepared, [*allowed, *(each.subject for each in missing)])


def agree_to_stage(plan: StagePlan, consent: Consent) -> StagePlan:
    """The approved plan of a stage, which has been shown. One question covers all its stacks."""
    name, allowed = plan.stage.name, consent.allow_data_loss
    asking = [each for each in plan.stacks if not _is_harmless(each.prepared)]
    if consent.yes or not asking:
        return approved_stage(plan, allowed)
    verb = "Delete" if asking[0].prepared.action == DELETE else "Deploy"
    what = f"{counted(len(asking), 'stack')} of stage"
    if missing := stage_needs(plan, allowed):
        _confirm_by_name(name, f"{verb.lower()} {what}", missing)
    else:
        confirm(f"{verb} {what} {name}?")
    return approved_stage(plan, [*allowed, *(each.subject for each in missing)])


def _is_harmless(prepared: PreparedOperation) -> bool:
    stack = prepared.stack
    at_rest = stack.version > 0 and stack.status == COMPLETE and prepared.action != DELETE
    return at_rest and not prepared.plan.changes


def confirm(question: str) -> None:
    _need_terminal("--yes")
    if not click.confirm(plain(question), err=True):
        raise HotplateError("not approved", "Nothing was changed.")


def _confirm_by_name(name: str, deed: str, missing: Sequence[Need]) -> None:
    _need_terminal(f"--yes {allowing_options(missing)}")
    note(*(paint(f"{each.subject} {each.reason}", "red") for each in missing[:_LISTED]))
    if rest := missing[_LISTED:]:
        note(paint(f"... and {len(rest):,} more", "red"))
    question = f"To {deed} {name} all the same, type its name"
    if click.prompt(plain(question), default="", show_default=False, err=True).strip() != name:
        raise HotplateError("not approved", "Nothing was changed.")


def _need_terminal(options: str) -> None:
    if not is_terminal(sys.stdin):
        raise UsageError(
            "this needs approval, and there is no terminal to ask on",
            f"Nothing was changed. Give {options} to go ahead.",
        )
