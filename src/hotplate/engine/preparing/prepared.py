"""A request for an operation, and the checked and planned operation that answers it."""

from __future__ import annotations

from collections.abc import Collection, Container, Sequence
from typing import NamedTuple

from hotplate.address import Address
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.language.program import Program
from hotplate.plan.changes import Plan
from hotplate.plan.stack_state import StackState
from hotplate.state.options import PlanOptions
from hotplate.state.records import Action, Settings, Stack


class RefusedError(TemplateError):
    """Check or the plan has found an error. `diagnostics` holds the warnings too."""

    def __init__(self, diagnostics: Sequence[Diagnostic], program: Program) -> None:
        super().__init__(sorted(diagnostics, key=lambda each: each.severity != "error"))
        self.program = program


class Request(NamedTuple):
    """What a create or an update is to follow."""

    bundle: Bundle | None = None
    existing: bool = False  # the stored revision applies where the bundle gives nothing
    replace: Sequence[Address] = ()
    options: PlanOptions = PlanOptions()
    settings: Settings | None = None  # to keep with the stack, in place of those that it has
    ignore: Collection[str] = ()  # codes of check
    repair: bool = False  # also undo what was changed or deleted behind the stack's back
    only_plan: bool = False  # it will not be applied, so guests need no way to call
    unattended: bool = False  # nobody approves the plan, so its losses need not be looked into


class PreparedOperation(NamedTuple):
    """An operation that is planned, and not yet recorded."""

    stack: Stack  # as it was read. The operation is refused if it has changed since.
    action: Action
    source: Bundle | int  # or the number of a revision
    options: PlanOptions
    plan: Plan = Plan()
    warnings: Sequence[Diagnostic] = ()  # an error among them says where it is sure to fail
    program: Program | None = None
    previous: Program | None = None  # what the stack follows now
    state: StackState | None = None  # with the operation's moves made
    asked_for: Container[int | None] = ()  # the rows whose loss is the purpose of the command
