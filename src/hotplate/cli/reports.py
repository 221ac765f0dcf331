"""A stack, its outputs and its failures, as text and as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from hotplate.address import Address
from hotplate.app import Outcome, Stop, Workspace
from hotplate.cli.terminal import counted, paint, plain, plain_lines
from hotplate.cloud.transport import CloudIdentity
from hotplate.language.values import Value
from hotplate.patterns import EVERYTHING
from hotplate.state.protection import Protection
from hotplate.state.records import (
    COMPLETE,
    CREATE,
    DELETE,
    ROLLBACK,
    UPDATE,
    Failure,
    Outputs,
    Stack,
    StackCloud,
)
from hotplate.state.resources import Wait
from hotplate.timestamps import timestamp

_FURTHER_FAILURES = 5
_ONE_LINE = 80


def cloud_name(cloud: CloudIdentity | StackCloud) -> str:
    if cloud.kind == "sandbox":
        return "the sandbox (a simulated cloud)"
    region = f", region {cloud.region}" if cloud.region else ""
    return f"cloud {cloud.name} ({cloud.auth_url}{region}, project {cloud.project_id})"


def stack_json(workspace: Workspace, stack: Stack, *, secrets: bool = False) -> dict[str, Any]:
    """Secret outputs are masked, unless `secrets` asks for them. Without the key there are none."""
    store = workspace.store
    outputs = workspace.engine.outputs(stack) if store.vault.is_open else Outputs()
    # A killed process leaves its waits in the rows, and they end with its operation.
    waits = store.waiting_rows(stack.id)
    if waits and workspace.engine.unfinished(stack) is None:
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


def failure_lines(outcome: Outcome, *, next_step: bool = True) -> Iterator[str]:
    """The root cause, then the other failures, then what to do next."""
    error = paint("error", "red", bold=True)
    if outcome.failures:
        first, *others = outcome.failures
        yield f"{error}: {paint(_headline(first, outcome.stack), bold=True)}"
        if first.span is not None:
            yield f"  at {plain(first.span)}"
        yield from (f"  {line}" for line in plain_lines(first.message))
        if first.advice:
            yield from (f"  {line}" for line in plain_lines(first.advice))
        for other in others[:_FURTHER_FAILURES]:
            yield f"also: {plain(_headline(other, outcome.stack))}: {plain_lines(other.message)[0]}"
        if rest := others[_FURTHER_FAILURES:]:
            yield f"also: {counted(len(rest), 'more failure')}, which `hotplate events` lists"
    elif outcome.stop is not None:
        yield f"{error}: the operation on {outcome.stack.name} was {_STOPS[outcome.stop]}"
    if next_step and (step := _next_step(outcome)):
        yield f"{paint('next', 'cyan', bold=True)}: {step}"


_STOPS = {stop: stop.value for stop in Stop} | {
    Stop.CANCELLED_WITH_ROLLBACK: "cancelled",
    Stop.TIMED_OUT: "stopped, because it timed out",
}


def _headline(failure: Failure, stack: Stack) -> str:
    subject = f"{failure.address} ({failure.type})" if failure.address else f"stack {stack.name}"
    return f"{subject} failed to {failure.action.lower()}"


def _next_step(outcome: Outcome) -> str:
    stack = outcome.stack
    name = stack.name
    if outcome.stop is Stop.SUPERSEDED:
        return f"A newer operation has taken over. `hotplate show {name}` says how it is going."
    if (stack.action, stack.status) == (ROLLBACK, COMPLETE):
        return "The stack was rolled back. Fix the cause, and run the command again."
    again = "Fix the cause, then run" if outcome.failures else "To carry on, run"
    if stack.action == DELETE:
        return f"{again} `hotplate down {name}` again. What is deleted stays deleted."
    if stack.action == ROLLBACK:
        return f"{again} `hotplate rollback {name}`, or go forward with `hotplate up`."
    if stack.action not in (CREATE, UPDATE):
        return f"{again} the command again."
    back = f"`hotplate rollback {name}` goes back to revision {stack.good_revision}"
    undo = back if stack.good_revision else f"`hotplate down {name}` deletes what was made"
    return f"{again} the command again: what is complete is kept.\n      Or {undo}."
