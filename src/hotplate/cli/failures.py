"""Why an operation has failed, and what to do next."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.app import Outcome, Stop
from hotplate.cli.terminal import counted, paint, plain, plain_lines
from hotplate.state.records import COMPLETE, CREATE, DELETE, ROLLBACK, UPDATE, Failure, Stack

_FURTHER_FAILURES = 5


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
