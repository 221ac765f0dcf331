"""The plan of a stage and the result of its run, as text and as JSON."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hotplate.app import Workspace
from hotplate.app.review import Review, has_changes
from hotplate.app.stages.planning import PlannedStack
from hotplate.app.stages.running import StackResult
from hotplate.app.stages.shown import ShownStack, ShownStage
from hotplate.check import as_json
from hotplate.cli.failures import failure_lines
from hotplate.cli.operating import outcome_json, warnings_of
from hotplate.cli.plan_markdown import plan_markdown
from hotplate.cli.plan_report import Report
from hotplate.cli.plan_view import plan_json, plan_text
from hotplate.cli.reports import output_lines, stack_json
from hotplate.cli.terminal import counted, paint, plain, plain_lines, say, say_json, status_colour
from hotplate.drivers.base import Loss
from hotplate.state.records import DELETE, Stack

Reviews = Mapping[str, Review]  # by key

NOT_STARTED = "NOT_STARTED"  # the status of a stack that the run has not come to create


def title_of(planned: ShownStack) -> str:
    name = planned.prepared.stack.name
    return name if name == planned.key else f"{planned.key} ({name})"


def stage_json(stacks: Mapping[str, Any], left: Sequence[Stack]) -> dict[str, Any]:
    """The JSON of a command on a stage, given its JSON for each stack."""
    gone = [{"name": each.name, "key": _key_of(each)} for each in left]
    return {"stacks": dict(stacks), **({"left": gone} if gone else {})}


def _key_of(stack: Stack) -> str:
    return stack.settings.membership.key if stack.settings.membership else stack.name


def say_stage_plan(plan: ShownStage, reviews: Reviews, report: Report) -> None:
    if report.format == "json":
        say_json(stage_plan_json(plan, reviews))
    elif report.format == "markdown":
        parts = [(title_of(each), each.prepared, reviews[each.key]) for each in plan.stacks]
        say(plan_markdown(parts, list(remarks_on(plan))))
    else:
        say(*stage_plan_lines(plan, reviews, full=report.full))


def stage_plan_json(plan: ShownStage, reviews: Reviews) -> dict[str, Any]:
    stacks = {
        each.key: plan_json(each.prepared, reviews[each.key]) | as_json(warnings_of(each.prepared))
        for each in plan.stacks
    }
    return stage_json(stacks, plan.left)


def stage_plan_lines(plan: ShownStage, reviews: Reviews, *, full: bool = False) -> Iterator[str]:
    """Each stack's part, and then a line for each that changes, next to the question."""
    changing, unchanged, summaries = [], [], list[str]()
    for each in plan.stacks:
        *sections, summary = plan_text(each.prepared, reviews[each.key], full=full)
        if any(sections):
            yield paint(f"== {title_of(each)} ==", "cyan", bold=True)
            yield from (line for lines in filter(None, sections) for line in (*lines, ""))
        if each.prepared.action == DELETE or has_changes(each.prepared):
            changing.append(f"{paint(each.key, bold=True)}: {_summary(each, summary[-1])}")
        else:
            unchanged.append(each.key)
        summaries += summary[:-1]
    yield from (paint(line, "yellow") for line in remarks_on(plan))
    yield from dict.fromkeys(summaries)
    if unchanged:
        yield plain(f"No changes in {counted(len(unchanged), 'stack')}: {', '.join(unchanged)}.")
    yield from changing


def _summary(planned: ShownStack, line: str) -> str:
    plan = planned.prepared.plan
    loses = plan.snapshots or any(change.loss is Loss.STORED for change in plan.changes)
    return f"{line} {paint('LOSES DATA', 'red', bold=True)}" if loses else line


def remarks_on(plan: ShownStage) -> Iterator[str]:
    """What a reader should know of the stacks that are not in the plan."""
    yield from left_lines(plan.stage.name, plan.left)
    for key in plan.behind:
        yield f"{key} reads an output that changes, and is not in this plan. Deploy it next."
    for key in plan.absent:
        yield f"{key} is not deployed."


def left_lines(stage: str, left: Sequence[Stack]) -> Iterator[str]:
    for stack in left:
        down = shlex.join(["hotplate", "down", "--stage", stage, stack.name])
        yield f"Stack {stack.name} is no longer in hotplate.toml, and stays. `{down}` deletes it."


def result_json(workspace: Workspace, planned: PlannedStack, result: StackResult) -> dict[str, Any]:
    if result.outcome is not None:
        return outcome_json(workspace, result.outcome, secrets=True)
    stack = workspace.store.find(planned.prepared.stack.id)
    name = planned.prepared.stack.name
    report = stack_json(workspace, stack) if stack else {"name": name, "status": NOT_STARTED}
    error = {"message": _why_not(result), "advice": result.error.advice if result.error else ""}
    return {**report, "failures": [], "error": error}


def _why_not(result: StackResult) -> str:
    if result.error is not None:
        return result.error.message
    if result.waited_for:
        return f"it was not started, since it waits for {', '.join(result.waited_for)}"
    return "it was not started, since the run was stopped"


def problem_lines(planned: PlannedStack, result: StackResult) -> Iterator[str]:
    """What went wrong in one stack, if anything did."""
    if result.outcome is not None and not result.succeeded:
        yield paint(f"== {title_of(planned)} ==", "cyan", bold=True)
        yield from (*failure_lines(result.outcome, next_step=False), "")
    elif result.error is not None:
        first, *rest = plain_lines(f"{result.error.message}\n{result.error.advice}")
        yield paint(f"== {title_of(planned)} ==", "cyan", bold=True)
        yield f"{paint('error', 'red', bold=True)}: {first}"
        yield from (*(f"  {line}" for line in rest), "")


def result_lines(workspace: Workspace, planned: PlannedStack, result: StackResult) -> Iterator[str]:
    title = plain(title_of(planned))
    if result.outcome is None:
        yield f"{title}: {plain('see the error above' if result.error else _why_not(result))}"
        return
    stack = result.outcome.stack
    yield f"{title}: {paint(stack.state, status_colour(stack.state), bold=True)}"
    if result.succeeded:
        report = stack_json(workspace, stack)
        yield from (
            f"  {each}" for each in output_lines(report["outputs"], report["output_errors"])
        )
