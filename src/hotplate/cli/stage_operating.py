"""What a command that changes a stage does: show one plan, ask once, run it, and report."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import click

from hotplate.address import Address
from hotplate.app import Handover, Listener, Outcome, PreparedOperation, Watchers, Workspace
from hotplate.app.approval import refuse_if_doomed
from hotplate.app.deploy import refuse_if_busy
from hotplate.app.listener import LocalEndpoint
from hotplate.app.stages.planning import PlannedStack, StagePlan, reviews_of
from hotplate.app.stages.running import Bind, StackResult, as_shown, run_stage
from hotplate.check import merged
from hotplate.cli.approval import Consent, agree_to_stage
from hotplate.cli.boundary import FAILURE, note_findings
from hotplate.cli.operating import (
    cancelled_by_signals,
    note_stand_ins,
    rehearsal_for,
    warn,
    warnings_of,
)
from hotplate.cli.progress import is_live, progress
from hotplate.cli.reports import cloud_name
from hotplate.cli.stage_view import (
    problem_lines,
    result_json,
    result_lines,
    stage_json,
    stage_plan_lines,
)
from hotplate.cli.terminal import duration, note, paint, plain, say, say_json
from hotplate.plan.changes import Change
from hotplate.state.records import (
    COMPLETE,
    FAILED,
    IN_PROGRESS,
    STACK_TYPE,
    STATE_CHANGED,
    Event,
    Status,
)
from hotplate.store.store import stack_event


def announce_stage(plan: StagePlan) -> None:
    """Print the first line of a command, which names the stage and its cloud."""
    clouds = (f" on {cloud_name(each.target.transport.identity)}" for each in plan.stacks)
    note(f"Stage {paint(plan.stage.name, bold=True)}{plain(next(clouds, ''))}")


def note_stage_warnings(workspace: Workspace, plan: StagePlan) -> None:
    note_findings(merged(found for each in plan.stacks for found in warnings_of(each.prepared)))
    _note_stand_ins(workspace, plan)


def _note_stand_ins(workspace: Workspace, plan: StagePlan) -> None:
    note_stand_ins(
        workspace, [(each.prepared.stack, each.prepared.program) for each in plan.stacks]
    )


def approve_stage(workspace: Workspace, plan: StagePlan, consent: Consent) -> StagePlan:
    """Show the plan and get a yes. Returns the plan, bound to what was shown."""
    for each in plan.stacks:
        refuse_if_busy(workspace.engine, each.prepared.stack)
    note("", *stage_plan_lines(plan, reviews_of(plan)), "")
    for each in plan.stacks:
        refuse_if_doomed(each.prepared)
    note_stage_warnings(workspace, plan)
    return agree_to_stage(plan, consent)


def apply_stage(
    workspace: Workspace, plan: StagePlan, *, boot: bool = False, bind: Bind = as_shown
) -> dict[str, StackResult]:
    """Run an approved plan with its progress shown, and its guests served. A signal cancels it."""
    stacks = {each.key: each.prepared.stack for each in plan.stacks}
    rehearsals = {key: rehearsal_for(workspace, each, boot=boot) for key, each in stacks.items()}

    def apply(
        planned: PlannedStack, prepared: PreparedOperation, handover: Handover | None
    ) -> Outcome:
        engine, _, transport = planned.target
        listener, rehearsal = partial(listen, planned.key), rehearsals[planned.key]
        listener([_event(prepared, IN_PROGRESS)])  # the engine tells only of resources
        with rehearsal.running(endpoint) if rehearsal else nullcontext():
            outcome = engine.apply(prepared, transport, Watchers(listener, endpoint, handover))
            listener([stack_event(outcome.stack, time.time())])
            if rehearsal and outcome.succeeded:
                rehearsal.finish()
        return outcome

    with (
        cancelled_by_signals(workspace.engine) as stopping,
        LocalEndpoint(workspace, warn) as endpoint,
        progress(plan.stage.name, list(_expected(plan)), stopping) as shown,
    ):
        listen = _under_keys(shown)
        results = run_stage(plan, apply, stopping, bind)
        if plan.stacks and is_live():  # the tree's top line stands for the stage
            succeeded = all(each.succeeded for each in results.values())
            shown([_event(plan.stacks[-1].prepared, COMPLETE if succeeded else FAILED)])
    _note_stand_ins(workspace, plan)
    return results


def _event(prepared: PreparedOperation, status: Status) -> Event:
    stack = prepared.stack._replace(action=prepared.action, status=status, reason=STATE_CHANGED)
    return stack_event(stack, time.time())


def _expected(plan: StagePlan) -> Iterator[Change]:
    """The changes as one tree, in which each stack stands under its key."""
    for each in plan.stacks:
        yield Change(Address([each.key]), STACK_TYPE, "update")
        for change in each.prepared.plan.changes:
            yield change._replace(address=Address((each.key, *change.address)))


def _under_keys(listener: Listener) -> Callable[[str, Sequence[Event]], None]:
    """A listener for the events of all stacks, each of which runs in its own thread."""
    lock = threading.Lock()

    def listen(key: str, events: Sequence[Event]) -> None:
        with lock:
            listener([each._replace(address=Address((key, *each.address))) for each in events])

    return listen


def conclude_stage(
    workspace: Workspace,
    plan: StagePlan,
    results: Mapping[str, StackResult],
    format: str,
    started: float,
    others: Mapping[str, Any] = {},
) -> None:
    """Report how each stack ended. `others` is the JSON of those that were not in the run."""
    ended = [(each, results[each.key]) for each in plan.stacks]
    succeeded = all(result.succeeded for result in results.values())
    if not succeeded:
        note("", *(line for each in ended for line in problem_lines(*each)))
        step = "Fix any cause, then run the command again: what is complete is kept."
        note(f"{paint('next', 'cyan', bold=True)}: {step}", "")
    if format == "json":
        stacks = {each.key: result_json(workspace, each, result) for each, result in ended}
        say_json(stage_json({**stacks, **others}, plan.left))
    else:
        say(*(line for each in ended for line in result_lines(workspace, *each)))
        end = "is complete" if succeeded else "is not complete"
        say(plain(f"Stage {plan.stage.name} {end}, after {duration(time.monotonic() - started)}"))
    if not succeeded:
        raise click.exceptions.Exit(FAILURE)
