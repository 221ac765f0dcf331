"""The commands that read what is stored about stacks. None needs a cloud or the engine."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from typing import Any

import click
from msgspec.structs import asdict

from hotplate.app import Workspace
from hotplate.cli.options import format_option, pass_workspace, stack_argument
from hotplate.cli.progress import event_line
from hotplate.cli.reports import (
    as_text,
    cloud_name,
    output_lines,
    protection_json,
    protection_text,
    say_items,
    stack_json,
)
from hotplate.cli.stage_options import chosen_stage, command_for, stage_option
from hotplate.cli.terminal import (
    duration,
    is_terminal,
    note,
    paint,
    plain,
    plain_lines,
    say,
    say_json,
    status_colour,
)
from hotplate.errors import HotplateError, NotFoundError, UsageError
from hotplate.language.spelling import suggestion
from hotplate.plan.scaled import scaled_groups
from hotplate.state.options import Author
from hotplate.state.records import COMPLETE, Stack
from hotplate.store.lease import is_leased
from hotplate.store.store import Store
from hotplate.timestamps import timestamp
from hotplate.tree.overrides import OVERRIDABLE

_FOLLOW_SECONDS = 0.5
_SHORT_COMMIT = 10


@click.command("list")
@stage_option("List only the stacks of this stage of hotplate.toml.")
@format_option
@pass_workspace
def list_stacks(workspace: Workspace, format: str) -> None:
    """List stacks, on every cloud, oldest first."""
    if chosen := chosen_stage():
        stacks = chosen.deployed(workspace).members
    else:
        stacks = workspace.store.stacks()
    items = [
        {
            "name": stack.name,
            "id": stack.id,
            "status": stack.state,
            "cloud": stack.cloud.name,
            "updated": timestamp(stack.updated_at or stack.created_at),
        }
        for stack in stacks
    ]
    say_items(format, items, "name", "status", "cloud", "updated", "id")


@click.command()
@stack_argument
@format_option
@pass_workspace
def show(workspace: Workspace, name: str, format: str) -> None:
    """Show a stack's status, what it waits for, and its outputs. Text masks the secret ones."""
    stack = workspace.stack(name)
    report = stack_json(workspace, stack, secrets=format == "json")
    report["interrupted"] = _is_interrupted(workspace, stack)
    report["protection"] = protection_json(stack.protection)
    report["scaled"] = _scaled_json(workspace.store, stack)
    if format == "json":
        say_json(report)
    else:
        say(*_stack_lines(stack, report))
    if not workspace.store.vault.is_open:
        note("The outputs are left out, because the encryption key is missing or wrong.")
    if pending := stack.settings.pending_import:
        again = plain(f"hotplate import {stack.name} --from-heat {pending.name}")
        note(f"If the import has stopped, finish it with `{again}`, or add --give-up to that.")
    elif report["interrupted"]:
        again = command_for("down" if stack.action == "DELETE" else "up", stack.name)
        note(
            f"No process is at work on this stack. `{again}` carries "
            f"on, and `{command_for('cancel', stack.name)}` ends the operation."
        )


def _scaled_json(store: Store, stack: Stack) -> list[dict[str, Any]]:
    groups = store.rows_of_types(stack.id, OVERRIDABLE) if store.vault.is_open else []
    return [
        {"address": str(address), "size": size, "template_size": written}
        for address, (size, written) in scaled_groups(groups).items()
    ]


def _is_interrupted(workspace: Workspace, stack: Stack) -> bool:
    # In this order, an operation that ends between the two looks does not count.
    idle = not is_leased(workspace.store.database, stack.id)
    return idle and workspace.store.unfinished(stack.id) is not None


def _stack_lines(stack: Stack, report: dict[str, Any]) -> Iterator[str]:
    fields = {key: plain(report[key] or "-") for key in ("name", "id", "cloud", "status", "reason")}
    fields |= {key: plain(report[key] or "-") for key in ("revision", "created", "updated")}
    fields["cloud"] = plain(cloud_name(stack.cloud))
    fields["status"] = paint(stack.state, status_colour(stack.state))
    yield from (f"{key + ':':10}{text}" for key, text in fields.items())
    if stack.protection:
        yield plain(f"protected: {protection_text(stack.protection)}")
    for each in report["scaled"]:
        sizes = f"{each['size']:,}, where its template says {each['template_size']:,}"
        yield plain(f"{'scaled:':10}{each['address']} to {sizes}")
    if waits := report.get("waiting"):
        yield "waiting:"
        for wait in waits:
            yield plain(f"  {wait['address']} waits for {wait['for']}, since {wait['since']}")
            details = {key: wait[key] for key in ("server", "url") if wait.get(key)}
            if "called" in wait:
                details["called"] = "yes" if wait["called"] else "not yet"
            yield from (plain(f"    {key}: {value}") for key, value in details.items())
    if report["outputs"]:
        yield "outputs:"
        yield from (
            f"  {each}" for each in output_lines(report["outputs"], report["output_errors"])
        )


@click.command()
@stack_argument
@click.option("-f", "--follow", is_flag=True, help="Go on until no process is at work on it.")
@format_option
@pass_workspace
def events(workspace: Workspace, name: str, follow: bool, format: str) -> None:
    """List what has happened to a stack, oldest first."""
    stack, store = workspace.stack(name), workspace.store
    if format == "json":
        if follow:
            raise UsageError("--follow prints text only")
        say_json(
            [
                {
                    "time": timestamp(event.time),
                    "address": str(event.address),
                    "status": event.state,
                    "reason": event.reason,
                    "type": event.type,
                    "id": event.physical_id,
                }
                for event in store.events(stack.id)
            ]
        )
        return
    last = 0
    while True:
        more_to_come = follow and is_leased(store.database, stack.id)
        if read_inbox := store.events(stack.id, after=last):
            say(*(event_line(event, stack.name) for event in read_inbox))
            last = read_inbox[-1].id
        if not more_to_come:
            return
        time.sleep(_FOLLOW_SECONDS)


@click.command()
@stack_argument
@click.argument("key", required=False)
@format_option
@pass_workspace
def outputs(workspace: Workspace, name: str, key: str | None, format: str) -> None:
    """Print a stack's outputs or, given a KEY, that one's bare value.

    \b
      ssh "$(hotplate outputs web address)"
    """
    stack = workspace.stack(name)
    stored = workspace.store.outputs(stack.id)
    values, errors = stored.values, stored.errors
    if key is None and format == "json":
        say_json(values)
        note(*(plain(f"output {each}: {error}") for each, error in errors.items()))
    elif key is None:
        say(*output_lines(values, errors))
    elif key not in values:
        advice = suggestion(key, values, f"`{command_for('outputs', stack.name)}` lists them.")
        raise NotFoundError(f"stack {stack.name} has no output {key}", advice)
    elif key in errors:
        raise HotplateError(f"output {key} has no value: {errors[key]}")
    elif format == "json":
        say_json(values[key])
    elif is_terminal(sys.stdout):
        say(*plain_lines(as_text(values[key])))
    else:  # a script gets it exactly
        click.echo(as_text(values[key]), color=True)


@click.command()
@stack_argument
@format_option
@pass_workspace
def history(workspace: Workspace, name: str, format: str) -> None:
    """List a stack's operations, with the revision that each one followed, and who asked for it.

    A revision is one set of templates, environments and parameters. `rollback` takes its number.
    A + after a commit says that the files had changes which were not committed.
    """
    stack = workspace.stack(name)
    items: list[dict[str, Any]] = [
        {
            "operation": each.number,
            "revision": each.revision,
            "status": f"{each.action}_{each.status}",
            "started": timestamp(each.started_at),
            "finished": each.finished_at and timestamp(each.finished_at),
            "took": each.finished_at and duration(max(each.finished_at - each.started_at, 0)),
            "reason": "" if each.status == COMPLETE else each.reason,
            **asdict(each.options.author or Author()),
        }
        for each in workspace.store.operations(stack.id)
    ]
    for item in items if format == "text" else ():
        item["commit"] = (
            item["commit"] and item["commit"][:_SHORT_COMMIT] + "+" * item["uncommitted"]
        )
    when, who = ("started", "took"), ("user", "commit", "message")
    say_items(format, items, "operation", "revision", "status", *when, *who, "reason")
