"""A request for an operation, and the checked and planned operation that answers it."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Container, Sequence
from typing import NamedTuple

from hotplate.address import Address
from hotplate.errors import ProtectedError
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.language.program import Program
from hotplate.patterns import covers
from hotplate.plan.changes import Obstacle, Plan
from hotplate.plan.stack_state import StackState
from hotplate.state.declarations import Declarations
from hotplate.state.options import PlanOptions
from hotplate.state.records import DELETE, Action, Settings, Stack

LISTED = 8
FATES = {"delete": "deleted", "replace": "replaced", "update": "overwritten"}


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
    declarations: Declarations | None = None  # with none, the stack keeps its `ignore_changes`
    # In a stage: the outputs that later stacks read, the names of all stacks in the plan, and the
    # names of the objects that earlier ones make.
    outputs: Collection[str] = ()
    together: Collection[str] = ()
    coming: frozenset[str] = frozenset()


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


def check_protection(prepared: PreparedOperation) -> None:
    """Raise if the plan is certain to destroy what is protected. It binds the API too."""
    if found := protection_obstacles(prepared):
        message = listing([each.message for each in found])
        raise ProtectedError(message, f"Nothing was changed. {found[0].advice}")


def protection_obstacles(prepared: PreparedOperation) -> list[Obstacle]:
    """One for each protected resource or snapshot that the plan is certain to destroy."""
    stack, plan = prepared.stack, prepared.plan
    changes = [change for change in plan.changes if change.protected and change.certain]
    # A scope is named only where it holds nothing that says more.
    changes = [change for change in changes if not change.nests] or changes
    fates = {str(change.address): FATES[change.action] for change in changes}
    for snapshot in plan.snapshots:
        if stack.protection.covers_snapshot(snapshot.id, snapshot.name):
            fates[snapshot.address] = "deleted"
    whole = len(fates) > LISTED or prepared.action == DELETE
    lift = shlex.join(["hotplate", "unprotect", stack.name, *(() if whole else fates)])
    advice = f"`{lift}` lifts the protection."
    if any(covers(each, change.address) for each in prepared.options.protect for change in changes):
        advice = "`protect` in the project's file asks for that. Take the entry out first."
    return [
        Obstacle(f"{subject} is protected, and would be {fate}", advice)
        for subject, fate in fates.items()
    ]


def listing(lines: Sequence[str]) -> str:
    rest = [f"... and {len(lines) - LISTED:,} more"] if len(lines) > LISTED else []
    return "\n".join([*lines[:LISTED], *rest])
