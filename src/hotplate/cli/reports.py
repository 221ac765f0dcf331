"""A stack and its outputs, as text and as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from hotplate.address import Address
from hotplate.app import Workspace
from hotplate.cli.terminal import paint, plain_lines, say, say_json, table
from hotplate.cloud.transport import CloudIdentity
from hotplate.language.values import Value
from hotplate.patterns import EVERYTHING
from hotplate.state.protection import Protection
from hotplate.state.records import (
    Outputs,
    Stack,
    StackCloud,
)
from hotplate.state.resources import Wait
from hotplate.timestamps import timestamp

_ONE_LINE = 80


def say_items(format: str, items: list[dict[str, Any]], *columns: str) -> None:
    """A list as JSON, or as a table with these of its keys."""
    if format == "json":
        say_json(items)
    else:
        rows = ([item[column] for column in columns] for item in items)
        say(*table([column.upper() for column in columns], rows))


def cloud_name(cloud: CloudIdentity | StackCloud) -> str:
    if cloud.kind == "sandbox":
        return "the sandbox (a simulated cloud)"
    region = f", region {cloud.region}" if cloud.region else ""
    return f"cloud {cloud.name} ({cloud.auth_url}{region}, project {cloud.project_id})"


def stack_json(workspace: Workspace, stack: Stack, *, secrets: bool = False) -> dict[str, Any]:
    """Secret outputs are masked, unless `secrets` asks for them. Without the key there are none."""
    store = workspace.store
    outputs = workspace.outputs(stack) if store.vault.is_open else Outputs()
    # A killed process leaves its waits in the rows, and they end with its operation.
    waits = store.waiting_rows(stack.id)
    if waits and store.unfinished(stack.id) is None:
        waits = []
    waiting = [_wait_json(row.address, row.waiting) for row in waits if row.waiting]
    return {
        "name": stack.name,
        "id": stack.id,
        "cloud": stack.cloud.name,
        "status": stack.state,
        "reason": "Heat has not let go of the stack" if stack.awaits_heat else stack.reason,
        "revision": stack.revision,
        "created": timestamp(stack.created_at),
        "updated": stack.updated_at and timestamp(stack.updated_at),
        "outputs": outputs.values if secrets else outputs.masked,
        "secret_outputs": list(outputs.secret),
        "output_errors": outputs.errors,
        **({"waiting": waiting} if waiting else {}),
    }


def _wait_json(address: Address, wait: Wait) -> dict[str, Any]:
    details = {"hook": wait.hook, "server": wait.server, "url": wait.url, "called": wait.called}
    return {
        "address": str(address),
        "for": wait.what,
        "since": timestamp(wait.since),
        **{key: value for key, value in details.items() if value is not None},
    }


def protection_json(protection: Protection) -> list[dict[str, Any]]:
    return [{"pattern": rule.pattern, "protected": rule.protects} for rule in protection.rules]


def protection_text(protection: Protection) -> str:
    phrases, is_lifted = [], False
    for rule in protection.rules:
        lead = ("and also " if is_lifted else "") if rule.protects else "but not "
        phrases.append(lead + ("everything" if rule.pattern == EVERYTHING else rule.pattern))
        is_lifted = is_lifted or not rule.protects
    return ", ".join(phrases) or "nothing"


def output_lines(values: Mapping[str, Value], errors: Mapping[str, str]) -> Iterator[str]:
    for name, value in values.items():
        label = f"{paint(name, bold=True)}:"
        if name in errors:
            yield f"{label} {paint(f'(error: {errors[name]})', 'red')}"
        elif len(lines := plain_lines(as_text(value))) == 1:
            yield f"{label} {lines[0]}"
        else:
            yield label
            yield from (f"  {line}" for line in lines)


def as_text(value: Value) -> str:
    """Text as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _ONE_LINE else json.dumps(value, ensure_ascii=False, indent=2)
