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
from hotplate.app.review import review
from hotplate.app.saved_plans.applying import Manner, prepare_saved
from hotplate.app.saved_plans.records import read_plan, write_plan
from hotplate.app.saved_plans.saving import saved_plan, saved_stack
from hotplate.check import check, present
from hotplate.errors import UsageError
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.language.program import Program
from hotplate.library.answering import answering
from hotplate.library.results import Change, CheckError, Finding, OperationError, Resource, Stack
from hotplate.patterns import parse_pattern
from hotplate.plan import changes
from hotplate.project.settings import settings_for
from hotplate.project.sources import load_bundle
from hotplate.state import records
from hotplate.state.options import PlanOptions

logger = logging.getLogger("hotplate")

File: TypeAlias = str | os.PathLike[str]


class Hotplate:
    """Checks templates, and keeps stacks on one cloud. Make one with `sandbox` or `on_cloud`.

    Every method blocks, prints nothing and asks nothing. Use one instance from one thread at a
    time, and from a coroutine through `asyncio.to_thread`.
    """

    def __init__(self, workspace: Workspace, cloud: CloudChoice, closing: ExitStack) -> None:
        self._closing = closing
        self._workspace = closing.enter_context(workspace)
        self._cloud = cloud

    @classmethod
    def sandbox(cls, home: File | None = None) -> Self:
        """On a simulated cloud of its own, whatever the environment's variables say.

        The state and the cloud are kept in `home`, or else in a folder that `close` removes.
        """
        closing = ExitStack()
        if home is None:
            home = closing.enter_context(tempfile.TemporaryDirectory(prefix="hotplate-"))
        return cls(Workspace(Path(home).absolute()), CloudChoice(sandbox=True), closing)

    @classmethod
    def on_cloud(cls, name: str) -> Self:
        """On a cloud of clouds.yaml, with the same state as the `hotplate` command."""
        if not name:
            raise UsageError("the cloud's name is empty")
        return cls(Workspace.from_environment(), CloudChoice(name=name), ExitStack())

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
    ) -> list[Finding]:
        """The errors and warnings of `hotplate check`. It touches neither cloud nor state."""
        try:
            bundle = self._bundle(template, environments, parameters)
        except TemplateError as error:
            return _findings(error.diagnostics, None)
        program = Program(bundle, self._workspace.limits)
        return _findings(check(program, ignore=settings_for(bundle.origin).ignore), program)

    def plan(
        self,
        name: str,
        template: File,
        *,
        environments: Sequence[File] = (),
        parameters: Mapping[str, Any] | None = None,
        out: File | None = None,
    ) -> list[Change]:
        """What `up` would change. It saves the plan in `out`, for `apply`. Raises `CheckError`."""
        with _refusals():
            request = Request(self._bundle(template, environments, parameters))
            request, target = self._request(name, request if out is None else with_author(request))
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
            prepared, target = prepare_saved(self._workspace, saved, self._cloud, manner)
        return {saved.stacks[0].key: self._described(self._apply(prepared, target, bodies).stack)}

    def up(
        self,
        name: str,
        template: File,
        *,
        environments: Sequence[File] = (),
        parameters: Mapping[str, Any] | None = None,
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
            request, target = self._request(name, request)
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

    def _request(self, name: str, request: Request) -> tuple[Request, Target]:
        target = self._workspace.target_of(self._workspace.store.find(name) or name, self._cloud)
        return deploy.with_ignored_codes(request, target.stack.settings), target

    def _apply(
        self, prepared: PreparedOperation, target: Target, bodies: dict[str, Any]
    ) -> Outcome:
        answers = answering(target.engine, prepared.stack.id, bodies)
        with (
            LocalEndpoint(self._workspace, logger.warning) as endpoint,
            answers if self._cloud.sandbox else nullcontext(),
        ):
            outcome = target.engine.apply(prepared, target.transport, Watchers(endpoint=endpoint))
        if not outcome.succeeded:
            raise OperationError(*_cause(outcome), self._described(outcome.stack))
        return outcome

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
        raise CheckError(_findings(error.diagnostics, getattr(error, "program", None))) from None


def _findings(diagnostics: Iterable[Diagnostic], program: Program | None) -> list[Finding]:
    presented = present(diagnostics, program.bundle if program else None)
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
