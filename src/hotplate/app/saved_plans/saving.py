"""Turns what `plan` has prepared into a saved plan."""

from __future__ import annotations

import time
import uuid
from collections.abc import Sequence

from hotplate.app.approval import refuse_if_doomed
from hotplate.app.binding import shown_in
from hotplate.app.review import Review
from hotplate.app.saved_plans.records import SavedPlan, SavedStack, ShownPlan
from hotplate.app.saved_plans.staleness import found_as
from hotplate.app.workspace import Workspace
from hotplate.engine.engine import Engine
from hotplate.engine.preparing.prepared import PreparedOperation, Request
from hotplate.graph.deployed import picture_of_stack
from hotplate.language.bundle import Bundle


def saved_plan(workspace: Workspace, stacks: Sequence[SavedStack]) -> SavedPlan:
    return SavedPlan(str(uuid.uuid4()), time.time(), workspace.database_url is None, stacks)


def saved_stack(
    engine: Engine, key: str, request: Request, prepared: PreparedOperation, review: Review
) -> SavedStack:
    """One stack's part. It raises if the operation is sure to fail, or the stack is changing."""
    refuse_if_doomed(prepared)
    plan = ShownPlan(*(getattr(prepared.plan, name) for name in ShownPlan._fields))
    return SavedStack(
        key,
        found_as(engine, prepared.stack),
        _repeatable(request, prepared),
        shown_in(prepared),
        prepared.action,
        prepared.options,
        plan,
        prepared.warnings,
        review,
        picture_of_stack(engine.store, prepared.stack, engine.limits, prepared.state),
    )


def _repeatable(request: Request, prepared: PreparedOperation) -> Request:
    """The request, with all that it left to the state or the cloud filled in as it was found.

    So drift that comes later is left alone, and a second run replaces nothing twice.
    """
    found, bundle = prepared.options, request.bundle
    if request.existing and isinstance(prepared.source, Bundle):
        bundle = prepared.source
    return request._replace(
        bundle=bundle,
        existing=False,
        replace=(),
        repair=False,
        options=request.options.evolve(
            replace=found.replace, repair=found.repair, adopt=found.adopt
        ),
        settings=prepared.stack.settings,
        ignore=list(request.ignore),
    )
