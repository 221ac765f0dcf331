"""The one class of the public API."""

from __future__ import annotations

import json
import logging
import math
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self, TypeAlias

from hotplate.app import (
    CloudChoice,
    Handover,
    Outcome,
    PreparedOperation,
    Request,
    Target,
    Watchers,
    Workspace,
    deploy,
)
from hotplate.app.approval import approved, refuse_if_doomed
from hotplate.app.authors import with_author
from hotplate.app.listener import LocalEndpoint
from hotplate.app.refusals import findings_of
from hotplate.app.review import review
from hotplate.app.saved_plans.applying import Manner, prepare_saved
from hotplate.app.saved_plans.records import read_plan, write_plan
from hotplate.app.saved_plans.saving import saved_plan, saved_stack
from hotplate.app.saved_plans.stages import prepare_saved_stage, saved_stage_plan
from hotplate.app.stages.planning import (
    PlannedStack,
    StagePlan,
    plan_stage,
    plan_stage_deletion,
    reviews_of,
)
from hotplate.app.stages.request import (
    StageRequest,
    cloud_of,
    load_stage,
    names_of,
    with_authors,
)
from hotplate.app.stages.running import Bind, approved_stage, as_shown, run_stage
from hotplate.app.workspace import open_workspace
from hotplate.check import Ruleset, check, present
from hotplate.errors import UsageError
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.language.program import Program
from hotplate.library.answering import answering
from hotplate.library.results import Change, CheckError, Finding, OperationError, Resource, Stack
from hotplate.patterns import parse_pattern
from hotplate.plan import changes
from hotplate.project.policy_files import RuleSources
from hotplate.project.settings import Settings, settings_for
from hotplate.project.sources import load_bundle
from hotplate.project.stage_check import check_stages
from hotplate.project.stage_sources import as_named_here
from hotplate.project.stages import Stage
from hotplate.state import records
from hotplate.state.options import PlanOptions

logger = logging.getLogger("hotplate")

File: TypeAlias = str | os.PathLike[str]


class Hotplate:
    """Checks templates, and keeps stacks on one cloud.

    Make one with `sandbox`, `on_cloud` or `on_stage`.

    Every method blocks, prints nothing and asks nothing. Use one instance from one thread at a
    time, and from a coroutine through `asyncio.to_thread`.
    """

    def __init__(self, workspace: Workspace, cloud: CloudChoice, closing: ExitStack) -> None:
        self._closing = closing
        self._workspace = closing.enter_context(workspace)
        self._cloud = cloud
        self._rehearses = False  # any stage goes to its own sandbox and state

    @classmethod
    def sandbox(cls, home: File | None = None) -> Self:
        """On a simulated cloud of its own, whatever the environment's variables say.

        The state and the cloud are kept in `home`, or else in a folder that `close` removes.
        """
        closing = ExitStack()
        if home is None:
            home = closing.enter_context(tempfile.TemporaryDirectory(prefix="hotplate-"))
        sandbox = cls(Workspace(Path(home).absolute()), CloudChoice(sandbox=True), closing)
        sandbox._rehearses = True
        return sandbox

    @classmethod
    def on_cloud(cls, name: str) -> Self:
        """On a cloud of clouds.yaml, with the same state as the `hotplate` command."""
        if not name:
            raise UsageError("the cloud's name is empty")
        return cls(Workspace.from_environment(), CloudChoice(name=name), ExitStack())

    @classmethod
    def on_stage(cls, stage: str, project: File = ".") -> Self:
        """With the cloud and the state of a stage of the hotplate.toml at or above `project`."""
        found = settings_for(os.fspath(project)).stage(stage)
        return cls(open_workspace(found), cloud_of(found, CloudChoice()), ExitStack())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the state, and remove it if it is temporary. It deletes no stack."""
        self._closing.close()

    def check(
        self,
        template: File,
        *,
        environments: Sequence[File] = (),
        parameters: Mapping[str, Any] | None = None,
        select: Sequence[str] = (),
        policies: Sequence[File] = (),
    ) -> list[Finding]:
        """The errors and warnings of `hotplate check`. It touches neither cloud nor state."""
        try:
            bundle = self._bundle(template, environments, parameters)
            settings = settings_for(bundle.origin)
            ruleset = settings.rules.load(self._workspace.limits)
            ruleset = ruleset.joined(self._ruleset(select, policies))
        except TemplateError as error:
            return _findings(error.diagnostics, None)
        program = Program(bundle, self._workspace.limits)
        return _findings(check(program, ignore=settings.ignore, ruleset=ruleset), program)

    def plan(
        self,
        name: str,
        template: File,
        *,
        environments: Sequence[File] = (),
        parameters: Mapping[str, Any] | None = None,
        select: Sequence[str] = (),
        policies: Sequence[File] = (),
        out: File | None = None,
    ) -> list[Change]:
        """What `up` would change. It saves the plan in `out`, for `apply`. Raises `CheckError`."""
        with _refusals():
            request = Request(self._bundle(template, environments, parameters))
            request = request if out is None else with_author(request)
            request, target = self._request(name, request, self._ruleset(select, policies))
            prepared = deploy.prepare_up(*target, request)
            refuse_if_doomed(prepared)
        if out is not None:
            remarks = review(target.engine, target.transport, prepared)
            part = saved_stack(target.engine, prepared.stack.name, request, prepared, remarks)
            write_plan(self._workspace, Path(out), saved_plan(self._workspace, [part]))
        return _changes(prepared.plan.changes)

    def show_plan(self, file: File) -> dict[str, list[Change]]:
        """The changes of a saved plan, by stack, though it may be stale by now."""
        saved = read_plan(self._workspace, Path(file))
        return {each.key: _changes(each.plan.changes) for each in saved.stacks}

    def apply(
        self,
        file: File,
        *,
        rollback: bool = False,
        timeout: float | None = None,
        signals: Mapping[str, Any] | None = None,
        allow_data_loss: Sequence[str] = (),
        message: str | None = None,
    ) -> dict[str, Stack]:
        """Do what a saved plan showed and no more, like `up --plan`. Gives each of its stacks.

        The options are those of `up`. It raises `StalePlanError` if a stack has changed since.
        """
        bodies = self._signal_bodies(signals)
        manner = Manner(_patterns(allow_data_loss), rollback, _seconds(timeout), message)
        saved = read_plan(self._workspace, Path(file))
        with _refusals():
            if saved.stage is not None:
                self._refuse_other_place(saved.stage.names.name, saved.stage.state, self._cloud)
                plan, bind, applied = prepare_saved_stage(
                    self._workspace, saved, self._cloud, manner
                )
                finished = {key: self._described(stack) for key, stack in applied.items()}
                return finished | self._apply_stage(plan, bodies, bind)
            prepared, target = prepare_saved(self._workspace, saved, self._cloud, manner)
        return {saved.stacks[0].key: self._described(self._apply(prepared, target, bodies).stack)}

    def up(
        self,
        name: str,
        template: File,
        *,
        environments: Sequence[File] = (),
        parameters: Mapping[str, Any] | None = None,
        select: Sequence[str] = (),
        policies: Sequence[File] = (),
        rollback: bool = False,
        timeout: float | None = None,
        signals: Mapping[str, Any] | None = None,
        allow_data_loss: Sequence[str] = (),
        message: str | None = None,
    ) -> Stack:
        """Create the stack or update it, like `up --yes`. Raises `CheckError` or `OperationError`.

        `timeout` is in seconds. On the sandbox each wait for a server gets a signal of success,
        or the body that `signals` has for its address, in which `*` stands for anything.

        It raises `DataLossError`, and changes nothing, if it would lose stored data that no
        pattern of `allow_data_loss` covers. `message` is for `hotplate history`.
        """
        options = PlanOptions(roll_back_on_failure=rollback, timeout=_seconds(timeout))
        bodies = self._signal_bodies(signals)
        with _refusals():
            bundle = self._bundle(template, environments, parameters)
            request = with_author(Request(bundle, options=options), message)
            request, target = self._request(name, request, self._ruleset(select, policies))
            prepared = approved(deploy.prepare_up(*target, request), _patterns(allow_data_loss))
        return self._described(self._apply(prepared, target, bodies).stack)

    def outputs(self, name: str) -> dict[str, Any]:
        """The outputs as the last operation left them, secrets included. A failed one is None."""
        workspace = self._workspace
        return dict(workspace.store.outputs(workspace.stack(name).id).values)

    def down(
        self, name: str, *, timeout: float | None = None, allow_data_loss: Sequence[str] = ()
    ) -> None:
        """Delete the stack and its resources, from any status. Raises `OperationError`.

        Its snapshots go only if `allow_data_loss` covers them. Else it raises `DataLossError`.
        """
        target = self._workspace.target(name, self._cloud)
        prepared = deploy.prepare_down(*target, PlanOptions(timeout=_seconds(timeout)))
        self._apply(approved(prepared, _patterns(allow_data_loss)), target, {})

    def check_project(self, project: File = ".") -> list[Finding]:
        """The findings on every stack of every stage, and on what flows between them."""
        settings, limits = settings_for(os.fspath(project)), self._workspace.limits
        if not settings.stages:
            raise UsageError(f"no hotplate.toml at or above {os.fspath(project)} has a stage")
        stacks, faults = check_stages(settings.stages.values(), limits, settings.ignore)
        found = _findings(as_named_here(faults), None)
        for template, environments, parameters, rules in stacks:
            try:
                bundle = load_bundle(
                    str(template), list(map(str, environments)), parameters, limits
                )
            except TemplateError as error:
                found += _findings(error.diagnostics, None)
                continue
            program, ruleset = Program(bundle, limits), rules.load(limits)
            found += _findings(check(program, ignore=settings.ignore, ruleset=ruleset), program)
        return list(dict.fromkeys(found))

    def plan_stage(
        self, stage: str, *stacks: str, project: File = ".", out: File | None = None
    ) -> dict[str, list[Change]]:
        """What `up_stage` would change, by each stack's name in the file. Raises `CheckError`.

        It saves the plan in `out`, for `apply`.
        """
        with _refusals():
            request = self._stage_request(stage, stacks, project, Request())
            request = request if out is None else with_authors(request, None)
            plan = plan_stage(self._workspace, request, self._cloud)
            for each in plan.stacks:
                refuse_if_doomed(each.prepared)
        if out is not None:
            state = None if self._rehearses else self._stage(stage, project)[1].state
            saved = saved_stage_plan(self._workspace, plan, reviews_of(plan), self._cloud, state)
            write_plan(self._workspace, Path(out), saved)
        return {each.key: _changes(each.prepared.plan.changes) for each in plan.stacks}

    def up_stage(
        self,
        stage: str,
        *stacks: str,
        project: File = ".",
        rollback: bool = False,
        timeout: float | None = None,
        signals: Mapping[str, Any] | None = None,
        allow_data_loss: Sequence[str] = (),
        message: str | None = None,
    ) -> dict[str, Stack]:
        """Deploy these stacks of a stage or, with none, all of them. The options are `up`'s."""
        options = PlanOptions(roll_back_on_failure=rollback, timeout=_seconds(timeout))
        bodies = self._signal_bodies(signals)
        with _refusals():
            request = self._stage_request(stage, stacks, project, Request(options=options))
            plan = plan_stage(self._workspace, with_authors(request, message), self._cloud)
            return self._apply_stage(approved_stage(plan, _patterns(allow_data_loss)), bodies)

    def down_stage(
        self,
        stage: str,
        *stacks: str,
        project: File = ".",
        timeout: float | None = None,
        allow_data_loss: Sequence[str] = (),
    ) -> None:
        """Delete these stacks of a stage or, with none, all that are in its file."""
        names, options = (
            names_of(*self._stage(stage, project)),
            PlanOptions(timeout=_seconds(timeout)),
        )
        plan = plan_stage_deletion(self._workspace, names, stacks, self._cloud, options)
        self._apply_stage(approved_stage(plan, _patterns(allow_data_loss)), {})

    def _stage(self, name: str, project: File) -> tuple[Settings, Stage]:
        settings = settings_for(os.fspath(project))
        stage = settings.stage(name)
        if not self._rehearses:
            self._refuse_other_place(name, stage.state, cloud_of(stage, self._cloud))
        return settings, stage

    def _refuse_other_place(self, stage: str, state: str | None, cloud: CloudChoice) -> None:
        if state not in (None, self._workspace.database_url) or cloud != self._cloud:
            advice = f"Use Hotplate.on_stage({stage!r})."
            raise UsageError(f"the stage {stage} has another cloud or state", advice)

    def _stage_request(
        self, stage: str, stacks: Sequence[str], project: File, common: Request
    ) -> StageRequest:
        return load_stage(*self._stage(stage, project), stacks, self._workspace.limits, common)

    def _apply_stage(
        self, plan: StagePlan, bodies: dict[str, Any], bind: Bind = as_shown
    ) -> dict[str, Stack]:
        """Each stack as it ended. It raises for the first that failed by a fault of its own."""

        def apply(
            planned: PlannedStack, prepared: PreparedOperation, handover: Handover | None
        ) -> Outcome:
            return self._run(prepared, planned.target, bodies, Watchers(None, endpoint, handover))

        with LocalEndpoint(self._workspace, logger.warning) as endpoint:
            results = run_stage(plan, apply, bind=bind)
        # A stack that waited for its readers fails with them, so the last to fail is the cause.
        for result in reversed(results.values()):
            if result.error is not None:
                raise result.error
            if result.outcome is not None:
                self._raise_if_failed(result.outcome)
        return {key: self._described(r.outcome.stack) for key, r in results.items() if r.outcome}

    def _bundle(
        self, template: File, environments: Sequence[File], parameters: Mapping[str, Any] | None
    ) -> Bundle:
        if isinstance(environments, str | os.PathLike):
            raise UsageError("environments is a list of files", "Put the one file in brackets.")
        if not os.fspath(template):
            raise UsageError("no template is given")
        names = [os.fspath(each) for each in environments]
        values = _as_json(parameters, "parameters")
        return load_bundle(os.fspath(template), names, values, limits=self._workspace.limits)

    def _signal_bodies(self, signals: Mapping[str, Any] | None) -> dict[str, Any]:
        if signals and not self._cloud.sandbox:
            raise UsageError("signals are for the sandbox: on a real cloud, servers send them")
        return _as_json(signals, "signals")

    def _ruleset(self, select: Sequence[str], policies: Sequence[File]) -> Ruleset:
        if isinstance(select, str) or isinstance(policies, str | os.PathLike):
            raise UsageError("select and policies are lists", "Put the one in brackets.")
        return RuleSources(select, policies).load(self._workspace.limits)

    def _request(self, name: str, request: Request, ruleset: Ruleset) -> tuple[Request, Target]:
        target = self._workspace.target_of(self._workspace.store.find(name) or name, self._cloud)
        return deploy.with_rules(request, target.stack.settings, (), ruleset), target

    def _apply(
        self, prepared: PreparedOperation, target: Target, bodies: dict[str, Any]
    ) -> Outcome:
        with LocalEndpoint(self._workspace, logger.warning) as endpoint:
            outcome = self._run(prepared, target, bodies, Watchers(endpoint=endpoint))
        self._raise_if_failed(outcome)
        return outcome

    def _run(
        self,
        prepared: PreparedOperation,
        target: Target,
        bodies: dict[str, Any],
        watchers: Watchers,
    ) -> Outcome:
        answers = answering(target.engine, prepared.stack.id, bodies)
        with answers if self._cloud.sandbox else nullcontext():
            return target.engine.apply(prepared, target.transport, watchers)

    def _raise_if_failed(self, outcome: Outcome) -> None:
        if not outcome.succeeded:
            raise OperationError(*_cause(outcome), self._described(outcome.stack))

    def _described(self, stack: records.Stack) -> Stack:
        store = self._workspace.store
        outputs = store.outputs(stack.id) if store.vault.is_open else records.Outputs()
        resources = (
            Resource(address=str(row.address), type=row.type, status=row.state, id=row.shown_id)
            for row in store.rows(stack.id)
            if row.current
        )
        return Stack(
            name=stack.name,
            id=stack.id,
            status=stack.state,
            reason=stack.reason,
            outputs=dict(outputs.values),
            output_errors=dict(outputs.errors),
            resources={each.address: each for each in resources},
        )


def _changes(planned: Iterable[changes.Change]) -> list[Change]:
    return [
        Change(
            address=str(each.address),
            type=each.type,
            action=each.action,
            certain=each.certain,
            because=each.because,
            loses_data=each.loses_data,
            loss=None if each.loss is None else each.loss.value,
        )
        for each in planned
        if each.action != "keep"
    ]


def _cause(outcome: Outcome) -> tuple[str, str]:
    """A message, and advice."""
    subject = f"stack {outcome.stack.name} is {outcome.stack.state}"
    for first in outcome.failures:
        where = f" ({first.span})" if first.span else ""
        return f"{subject}: {first.address or 'it'}{where} failed: {first.message}", first.advice
    return f"{subject}: the operation ended early ({outcome.stop and outcome.stop.value})", ""


def _patterns(given: Sequence[str]) -> list[str]:
    if isinstance(given, str):
        raise UsageError("allow_data_loss is a list of patterns", "Put the one in brackets.")
    return [parse_pattern(each) for each in given]


def _seconds(timeout: float | None) -> float | None:
    if timeout is not None and not 0 < timeout < math.inf:
        raise UsageError("the timeout must be more than 0 seconds")
    return timeout


def _as_json(values: Mapping[str, Any] | None, what: str) -> dict[str, Any]:
    """A copy, as Heat's API would receive it. The message quotes no value: one may be a secret."""
    try:
        copy: dict[str, Any] = json.loads(json.dumps(dict(values or {})))
    except (TypeError, ValueError, RecursionError):
        raise UsageError(f"{what} can hold only what JSON can") from None
    return copy


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except TemplateError as error:
        raise CheckError(_for_callers(findings_of(error))) from None


def _findings(diagnostics: Iterable[Diagnostic], program: Program | None) -> list[Finding]:
    return _for_callers(present(diagnostics, program.bundle if program else None))


def _for_callers(presented: Iterable[tuple[Diagnostic, object]]) -> list[Finding]:
    return [
        Finding(
            code=found.code,
            severity=found.severity,
            message=found.text,
            help=found.help,
            file=found.span.file,
            line=found.span.line,
            column=found.span.column,
        )
        for found, _ in presented
    ]
