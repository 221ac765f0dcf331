"""How a command that only plans prints its result, and with which status it ends."""

from __future__ import annotations

from collections.abc import Sequence
from functools import wraps
from typing import Any, NamedTuple

import click

from hotplate.app import PreparedOperation
from hotplate.app.approval import is_refused, obstacles
from hotplate.app.review import Review, has_changes
from hotplate.check import as_json
from hotplate.cli.boundary import FAILURE, HAS_CHANGES
from hotplate.cli.operating import warnings_of
from hotplate.cli.options import Command, formats
from hotplate.cli.plan_markdown import plan_markdown
from hotplate.cli.plan_view import allowing_lines, plan_json, plan_lines
from hotplate.cli.terminal import note, paint, plain, say, say_json


class Report(NamedTuple):
    """What the options say of a plan's output."""

    format: str = "text"
    full: bool = False
    detailed_exitcode: bool = False


def report_options(command: Command, *more_formats: str) -> Command:
    """`--full`, `--format` and `--detailed-exitcode`. The command gets `report: Report`."""

    @wraps(command)
    def gather(*args: Any, **options: Any) -> Any:
        report = Report(*map(options.pop, Report._fields))
        return command(*args, report=report, **options)

    full = click.option("--full", is_flag=True, help="Fold no members, and shorten no value.")
    detailed = click.option(
        "--detailed-exitcode", is_flag=True, help="Exit with 3 if there are changes."
    )
    return full(detailed(formats("text", "json", "markdown", *more_formats)(gather)))


def say_plan(prepared: PreparedOperation, review: Review, report: Report) -> None:
    """Print one stack's plan."""
    if report.format == "json":
        say_json(plan_json(prepared, review) | as_json(warnings_of(prepared)))
    elif report.format == "markdown":
        say(plan_markdown([(prepared.stack.name, prepared, review)]))
    else:
        say(*plan_lines(prepared, review, full=report.full))


def exit_for(plans: Sequence[PreparedOperation], report: Report) -> None:
    """Say what stands in the way of the plans, and end the command unless its status is 0."""
    for prepared in plans:
        note(*allowing_lines(prepared))
    if found := [each for prepared in plans for each in obstacles(prepared)]:
        note(*(f"{paint('error', 'red', bold=True)}: {plain(each.message)}" for each in found))
        note(*(f"  {plain(each)}" for each in dict.fromkeys(e.advice for e in found) if each))
    if found or any(map(is_refused, plans)):
        raise click.exceptions.Exit(FAILURE)
    if report.detailed_exitcode and any(map(has_changes, plans)):
        raise click.exceptions.Exit(HAS_CHANGES)
