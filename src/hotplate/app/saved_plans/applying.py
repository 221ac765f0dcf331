"""Prepares the operations that a saved plan showed, and no others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import asdict

from hotplate.app.approval import approved
from hotplate.app.binding import held_to
from hotplate.app.deploy import prepare_up
from hotplate.app.review import has_changes
from hotplate.app.saved_plans.records import SavedPlan, SavedStack
from hotplate.app.saved_plans.staleness import Progress, Standing, standing_of
from hotplate.app.workspace import CloudChoice, Target, Workspace
from hotplate.engine.preparing.prepared import PreparedOperation, Request
from hotplate.errors import ConflictError
from hotplate.patterns import EVERYTHING
from hotplate.state.options import Author
from hotplate.state.records import Stack
from hotplate.store.store import StalePlanError, Store


class Manner(NamedTuple):
    """What whoever applies a plan may add. None of it changes what is done."""

    allow_data_loss: Sequence[str] = ()
    roll_back_on_failure: bool = False
    timeout: float | None = None  # in seconds
    message: str | None = None


def standings(workspace: Workspace, saved: SavedPlan) -> dict[str, Standing]:
    """Each stack as it is now, by its key. It raises if the plan is stale."""
    if saved.is_local != (workspace.database_url is None):
        where = "in a home folder" if saved.is_local else "at a URL"
        raise ConflictError(
            f"the plan was made for a state {where}, and this one is not",
            "Set HOTPLATE_DATABASE_URL as it was for `plan`.",
        )
    now = {each.key: standing_of(workspace.engine, saved.id, each.found) for each in saved.stacks}
    changing = (each for each in saved.stacks if has_changes(each.as_planned(workspace.limits)))
    if {now[each.key].progress for each in changing} == {Progress.APPLIED}:
        message = "the plan is stale: it has been applied already"
        raise StalePlanError(message, "Nothing was changed.")
    return now


def prepare_saved(
    workspace: Workspace, saved: SavedPlan, cloud: CloudChoice, manner: Manner
) -> tuple[PreparedOperation, Target]:
    """The approved operation for the plan of one stack."""
    [only] = saved.stacks
    stack = standings(workspace, saved)[only.key].stack
    approved(only.as_planned(workspace.limits), manner.allow_data_loss)
    target = workspace.target_of(stack, cloud)
    prepared = prepare_up(*target, request_for(only, stack, manner))
    return bound(workspace.store, saved.id, only, prepared, manner.allow_data_loss), target


def request_for(saved: SavedStack, now: Stack, manner: Manner) -> Request:
    request = saved.request
    assert request.settings is not None
    # A run that was cut short may have stored settings of its own, such as its guests' URL.
    before = asdict(saved.found.stack.settings)
    asked = {name: v for name, v in asdict(request.settings).items() if v != before[name]}
    author = request.options.author or Author()
    options = request.options.evolve(
        roll_back_on_failure=manner.roll_back_on_failure,
        timeout=manner.timeout,
        author=author.evolve(message=manner.message or author.message),
    )
    return request._replace(options=options, settings=now.settings.evolve(**asked))


def bound(
    store: Store,
    plan_id: str,
    saved: SavedStack,
    prepared: PreparedOperation,
    allow_data_loss: Sequence[str],
) -> PreparedOperation:
    """The operation, approved for what the saved plan showed, and marked as applying that."""
    # What the plan did not show makes it stale, and is not a loss that could be allowed.
    held = held_to(store, approved(prepared, [EVERYTHING]), saved.shown)
    approved(prepared, allow_data_loss)
    assert held.options.approval is not None
    approval = held.options.approval.evolve(saved_plan=plan_id)
    return held._replace(options=held.options.evolve(approval=approval))
