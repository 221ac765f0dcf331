"""Carries out the approved plan of a stage: its stacks in order, and side by side where it can."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from hotplate.app import deploy
from hotplate.app.approval import Need, approved, data_loss_error, needs, refuse_if_doomed
from hotplate.app.binding import held_to, shown_in
from hotplate.app.stages.deployed import as_member
from hotplate.app.stages.inputs import bundle_with, stored_input
from hotplate.app.stages.planning import PlannedStack, StagePlan
from hotplate.app.stages.shown import ShownStage
from hotplate.engine.preparing.prepared import PreparedOperation
from hotplate.engine.run import Outcome
from hotplate.engine.runtime.handover import Handover
from hotplate.errors import HotplateError

_STACKS_AT_ONCE = 8

# Applies one stack's operation. It is called in a thread of its own.
Apply = Callable[[PlannedStack, PreparedOperation, Handover | None], Outcome]
# Approves the operation that a stack has been given anew, with the real values of its inputs.
Bind = Callable[[PlannedStack, PreparedOperation], PreparedOperation]


class StackResult(NamedTuple):
    """What became of one stack. With neither an outcome nor an error, it was not started."""

    outcome: Outcome | None = None
    error: HotplateError | None = None
    waited_for: Sequence[str] = ()  # the keys of those whose failure kept it from starting

    @property
    def succeeded(self) -> bool:
        return self.outcome is not None and self.outcome.succeeded


def patterns_for(key: str, patterns: Sequence[str]) -> list[str]:
    """The patterns as one stack reads them. `KEY:PATTERN` is for that stack alone."""
    own = (each.removeprefix(f"{key}:") for each in patterns if each.startswith(f"{key}:"))
    return [*patterns, *filter(None, own)]


def stage_needs(plan: ShownStage, allow_data_loss: Sequence[str] = ()) -> list[Need]:
    """The losses that neither a plain yes nor one of these patterns covers, in all stacks."""
    return [
        need._replace(reason=f"of {each.key} {need.reason}")
        for each in plan.stacks
        for need in needs(each.prepared, patterns_for(each.key, allow_data_loss))
    ]


def approved_stage(plan: StagePlan, allow_data_loss: Sequence[str] = ()) -> StagePlan:
    """The plan as `--yes` approves it. If any stack's part is refused, the whole of it is."""
    for each in plan.stacks:
        refuse_if_doomed(each.prepared)
    if missing := stage_needs(plan, allow_data_loss):
        raise data_loss_error(missing)
    stacks = [
        each._replace(prepared=approved(each.prepared, patterns_for(each.key, allow_data_loss)))
        for each in plan.stacks
    ]
    return plan._replace(stacks=stacks)


def as_shown(planned: PlannedStack, again: PreparedOperation) -> PreparedOperation:
    """The second operation, which may do and lose no more than the approved one showed."""
    allowed = [each.subject for each in needs(planned.prepared)]
    return held_to(
        planned.target.engine.store, approved(again, allowed), shown_in(planned.prepared)
    )


def run_stage(
    plan: StagePlan,
    apply: Apply,
    stopping: Callable[[], bool] = lambda: False,
    bind: Bind = as_shown,
) -> dict[str, StackResult]:
    """Run each stack of an approved plan. A failure holds up only those that wait for it."""
    run = _StageRun(plan, apply, stopping, bind)
    # A stack may wait for others in the middle of its operation, so each has a thread.
    with ThreadPoolExecutor(len(plan.stacks) or 1, "stack") as threads:
        try:
            results = list(threads.map(run.run_stack, plan.stacks))
        finally:
            run.is_abandoned = True
    return {each.key: result for each, result in zip(plan.stacks, results, strict=True)}


class _Turn:
    """One stack's progress, as the others see it. It is the `Handover` of its operation."""

    def __init__(self, key: str, slots: threading.Semaphore) -> None:
        self.key, self._slots = key, slots
        self.readers: list[_Turn] = []
        self.decided = threading.Event()  # whether those after it may start is known
        self.is_ready = False
        self.succeeded: bool | None = None  # None until it has ended
        self._has_slot = False

    def take_slot(self) -> None:
        self._has_slot = self._slots.acquire()

    def begin(self) -> None:
        self._decide(is_ready=True)

    def end(self, *, succeeded: bool) -> None:
        self.succeeded = succeeded
        self._decide(is_ready=succeeded)

    def _decide(self, *, is_ready: bool) -> None:
        if not self.decided.is_set():
            self.is_ready = is_ready
            self.decided.set()
            if self._has_slot:
                self._slots.release()

    def is_complete(self) -> bool:
        if failed := [each.key for each in self.readers if each.succeeded is False]:
            raise HotplateError(
                f"what it no longer needs is kept, since {', '.join(failed)} may still use that",
                "It is deleted by the run in which they are updated.",
            )
        return all(each.succeeded for each in self.readers)


class _StageRun:
    def __init__(
        self, plan: StagePlan, apply: Apply, stopping: Callable[[], bool], bind: Bind
    ) -> None:
        self._names, self._apply, self._stopping, self._bind = (
            plan.stage.stacks,
            apply,
            stopping,
            bind,
        )
        self.is_abandoned = False  # nobody waits for the results any more
        slots = threading.Semaphore(_STACKS_AT_ONCE)
        self._turns = {each.key: _Turn(each.key, slots) for each in plan.stacks}

    def _turns_of(self, keys: Sequence[str]) -> list[_Turn]:
        return [self._turns[key] for key in keys if key in self._turns]

    def run_stack(self, planned: PlannedStack) -> StackResult:
        turn, result = self._turns[planned.key], StackResult()
        try:
            result = self._attempt(planned, turn)
        except HotplateError as error:
            result = StackResult(error=error)
        finally:
            turn.end(succeeded=result.succeeded)
        return result

    def _attempt(self, planned: PlannedStack, turn: _Turn) -> StackResult:
        earlier = self._turns_of(planned.after)
        for each in earlier:
            each.decided.wait()
        if failed := [each.key for each in earlier if not each.is_ready]:
            return StackResult(waited_for=failed)
        turn.take_slot()
        if self.is_abandoned or self._stopping():
            return StackResult()
        turn.readers = self._turns_of(planned.readers)
        prepared = self._with_real_inputs(planned)
        return StackResult(self._apply(planned, prepared, turn if turn.readers else None))

    def _with_real_inputs(self, planned: PlannedStack) -> PreparedOperation:
        """The approved operation, planned again if an output is not what the plan knew it to be."""
        source, shown, engine = planned.source, planned.prepared, planned.target.engine
        if source is None or not source.reads:
            return shown
        inputs = {}
        for name, output in source.reads.items():
            stack = engine.store.find(self._names[output.stack], shown.stack.project_id)
            inputs[name] = stored_input(engine, stack, output, source.places.parameters[name])
        if (bundle := bundle_with(source, inputs, engine.limits)) == shown.source:
            return shown
        # It is planned from the stack's record as it was read, so a change since then is refused.
        again = deploy.prepare_up(*planned.target, source.request._replace(bundle=bundle))
        assert shown.stack.settings.membership is not None
        return self._bind(planned, as_member(again, shown.stack.settings.membership))
