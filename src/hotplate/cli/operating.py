"""What every command that changes a stack does: show the plan, ask, apply it, and report."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from hotplate.app import (
    Engine,
    Outcome,
    PreparedOperation,
    StackSecrets,
    Stop,
    Target,
    Watchers,
    Workspace,
)
from hotplate.app.approval import refuse_if_doomed
from hotplate.app.deploy import refuse_if_busy
from hotplate.app.listener import LocalEndpoint
from hotplate.app.review import review
from hotplate.check import Finding, present
from hotplate.cli.approval import Consent, agree
from hotplate.cli.boundary import FAILURE, INTERRUPTED, note_findings
from hotplate.cli.failures import failure_lines
from hotplate.cli.plan_view import plan_lines
from hotplate.cli.progress import STOPPING, is_live, progress
from hotplate.cli.reports import cloud_name, output_lines, stack_json
from hotplate.cli.stage_options import command_for
from hotplate.cli.terminal import duration, note, paint, plain, say, say_json, status_colour
from hotplate.cloud.transport import Transport
from hotplate.language.program import Program
from hotplate.plan.changes import Change
from hotplate.state.records import CHECK, Stack
from hotplate.store.store import stack_event
from hotplate.tree.secrecy import secrecy_of

if TYPE_CHECKING:
    from hotplate.app.rehearsal import Rehearsal

_SHOW_CURSOR = b"\x1b[?25h\n"


def operate(
    workspace: Workspace,
    target: Target,
    prepared: PreparedOperation,
    consent: Consent,
    *,
    format: str,
    boot: bool = False,
    secrets: bool = False,
) -> None:
    """Approve, apply and report, and exit with 1 on a failure. `secrets` is as for `conclude`."""
    rehearsal = rehearsal_for(workspace, prepared.stack, boot=boot)
    prepared, started = approve(workspace, target, prepared, consent), time.monotonic()
    outcome = apply(workspace, target, prepared, rehearsal)
    conclude(workspace, outcome, format, started, secrets=secrets)


def rehearsal_for(workspace: Workspace, stack: Stack, *, boot: bool) -> Rehearsal | None:
    if not boot:
        return None
    from hotplate.app.rehearsal import Rehearsal

    return Rehearsal(workspace, stack)


def announced(target: Target) -> Target:
    """Print the first line of a command, which names the stack and its cloud."""
    announce(target.stack.name, target.transport)
    return target


def announce(name: str, transport: Transport) -> None:
    note(f"Stack {paint(name, bold=True)} on {plain(cloud_name(transport.identity))}")


def approve(
    workspace: Workspace, target: Target, prepared: PreparedOperation, consent: Consent
) -> PreparedOperation:
    """Show the plan and get a yes. Returns the operation, bound to what was shown."""
    refuse_if_busy(target.engine, prepared.stack)
    note("", *plan_lines(prepared, review(target.engine, target.transport, prepared)), "")
    refuse_if_doomed(prepared)  # which reports the warnings too
    note_warnings(workspace, prepared)
    return agree(prepared, consent)


def note_warnings(workspace: Workspace, prepared: PreparedOperation) -> None:
    note_findings(warnings_of(prepared))
    note_stand_ins(workspace, [(prepared.stack, prepared.program)])


def warnings_of(prepared: PreparedOperation) -> list[Finding]:
    program = prepared.program
    return present(prepared.warnings, program.bundle, program.limits) if program else []


def note_stand_ins(workspace: Workspace, stacks: Sequence[tuple[Stack, Program | None]]) -> None:
    """Say what the sandbox has made up for these stacks, with none of their secrets."""
    if any(stack.is_rehearsal for stack, _ in stacks) and (notes := workspace.sandbox.take_notes()):
        secrets = StackSecrets([row for each, _ in stacks for row in workspace.store.rows(each.id)])
        for _, program in stacks:
            secrets.note_values(secrecy_of(program).values if program else ())
        note(*(f"{paint('note', 'cyan')}: {plain(secrets.mask(text))}" for text in notes))


def apply(
    workspace: Workspace,
    target: Target,
    prepared: PreparedOperation,
    rehearsal: Rehearsal | None = None,
) -> Outcome:
    work = partial(target.engine.apply, prepared, target.transport)
    is_check = prepared.action == CHECK  # it has news only of what fails
    return watch(workspace, target, work, prepared.plan.changes, rehearsal, quiet=is_check)


def watch(
    workspace: Workspace,
    target: Target,
    work: Callable[[Watchers], Outcome],
    expected: Sequence[Change] = (),
    rehearsal: Rehearsal | None = None,
    *,
    quiet: bool = False,
) -> Outcome:
    """Run an operation with its progress shown, and its guests served. A signal cancels it."""
    engine, stack, _ = target
    with (
        cancelled_by_signals(engine) as stopping,
        LocalEndpoint(workspace, warn) as endpoint,
        rehearsal.running(endpoint) if rehearsal else nullcontext(),
        progress(stack.name, expected, stopping, quiet=quiet) as listener,
    ):
        outcome = work(Watchers(listener, endpoint))
        if outcome.stack.version != stack.version:  # the engine tells only of resources
            listener([stack_event(outcome.stack, time.time())])
        if rehearsal and outcome.succeeded:
            rehearsal.finish()
    note_stand_ins(workspace, [(outcome.stack, None)])
    return outcome


def warn(text: str) -> None:
    note(f"{paint('warning', 'yellow')}: {plain(text)}")


@contextmanager
def cancelled_by_signals(engine: Engine) -> Iterator[Callable[[], bool]]:
    """Gives a function that says whether a signal has come."""
    stopping = False

    def handle(number: int, frame: object) -> None:
        nonlocal stopping
        if stopping and number == signal.SIGINT:
            # Every intent is on disk, so this is as safe as any crash.
            _write_from_handler(_SHOW_CURSOR if is_live() else b"")
            os._exit(INTERRUPTED)
        if not stopping:
            stopping = True
            engine.stop(Stop.CANCELLED)
            if not is_live():  # the live tree says so itself
                _write_from_handler(f"{STOPPING}\n".encode())

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield lambda: stopping
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _write_from_handler(text: bytes) -> None:
    """The interrupted code may hold the lock of `sys.stderr`."""
    with suppress(OSError):
        os.write(2, text)


def conclude(
    workspace: Workspace, outcome: Outcome, format: str, started: float, *, secrets: bool = False
) -> None:
    """Report how an operation ended. With `secrets`, its JSON keeps the secret outputs."""
    stack = outcome.stack
    if not outcome.succeeded:
        note("", *failure_lines(outcome), "")
    if format == "json":
        say_json(outcome_json(workspace, outcome, secrets=secrets))
    else:
        report = stack_json(workspace, stack)
        state = paint(stack.state, status_colour(stack.state), bold=True)
        where, took = plain(cloud_name(stack.cloud)), duration(time.monotonic() - started)
        say(f"{stack.name}: {state} on {where}, after {took}")
        if outcome.succeeded and report["outputs"] and stack.action != CHECK:
            say("", *output_lines(report["outputs"], report["output_errors"]))
            if report["secret_outputs"]:
                note(f"`{command_for('outputs', stack.name)}` prints the secret ones.")
    if not outcome.succeeded:
        raise click.exceptions.Exit(FAILURE)


def outcome_json(workspace: Workspace, outcome: Outcome, *, secrets: bool) -> dict[str, Any]:
    failures = [
        {
            "address": str(each.address),
            "type": each.type,
            "message": each.message,
            "advice": each.advice,
            "file": each.span and each.span.file,
            "line": each.span and each.span.line,
        }
        for each in outcome.failures
    ]
    return {**stack_json(workspace, outcome.stack, secrets=secrets), "failures": failures}
