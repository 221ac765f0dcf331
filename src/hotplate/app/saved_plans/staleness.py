"""Whether a stack is still as a saved plan found it."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from hotplate.app.deploy import refuse_if_busy
from hotplate.app.saved_plans.records import Found
from hotplate.engine.engine import Engine
from hotplate.engine.reading.reader import load_state
from hotplate.language.program import Program
from hotplate.language.values import Value
from hotplate.large_values import remembering
from hotplate.plan.bounds import digest
from hotplate.plan.group_state import groups_of
from hotplate.plan.state_values import root_parameters
from hotplate.state.records import COMPLETE, CONVERGING, DELETE, SUSPEND, Operation, Settings, Stack
from hotplate.state.resources import ResourceState
from hotplate.store.purging import has_existed
from hotplate.store.store import StalePlanError, Store


class Progress(Enum):
    """How far a saved plan has come with one stack."""

    NOT_BEGUN = auto()
    BEGUN = auto()  # and cut short, by a crash or a failure
    APPLIED = auto()


class Standing(NamedTuple):
    stack: Stack  # as it is now
    progress: Progress


def found_as(engine: Engine, read: Stack) -> Found:
    """A stack that a plan has read. It raises if it has changed since, or is changing."""
    if not read.version:
        return Found(read._replace(settings=Settings()), _predecessor(engine.store, read))
    refuse_if_busy(engine, read)
    stored = engine.store.stack(read.id)
    found = Found(stored, _state_digest(engine, stored))
    now = engine.store.stack(read.id)
    if (now.version, now.status) != (read.version, read.status):
        message = f"stack {read.name} has changed while it was being planned"
        raise StalePlanError(message, "Run the command again.")
    return found


def _predecessor(store: Store, stack: Stack) -> str:
    """The id of the last deleted stack of that name. It stands for the state of a new stack."""
    deleted = store.last_deleted(stack.name)
    return deleted.id if deleted and deleted.project_id == stack.project_id else ""


@remembering()
def _state_digest(engine: Engine, stack: Stack) -> str:
    """A digest of all that an operation can change about the stack.

    It leaves out what a run that changes nothing leaves behind: its number, its revision's number
    and folder, and the statuses of a check or a snapshot.
    """
    store = engine.store
    state = load_state(store, stack)
    program = Program(store.bundle(stack.id, stack.revision), engine.limits)
    settings = stack.settings.evolve(
        ignored_codes=(), membership=None, policy_files={}, signal_host=None
    )
    member = stack.settings.membership
    return digest(
        [
            [stack.status, stack.action == SUSPEND, stack.last_serial, len(stack.moves.entries)],
            [rule.dump() for rule in stack.protection.rules],
            settings.dump(),
            {name: link.dump() for name, link in (member.inputs if member else {}).items()},
            sorted(stack.settings.policy_files.values()),  # their names depend on the folder
            dict(root_parameters(program)),
            store.outputs(stack.id).values,
            groups_of(state),
            {serial: _facts(row) for serial, row in state.rows.items()},
        ]
    )


def _facts(row: ResourceState) -> Value:
    facts = [str(row.address), row.physical_id, row.current, row.status, row.unhealthy, row.policy]
    # A scope counts as updated whenever it is looked into. What changes is inside it.
    return facts if row.nests else [*facts, row.updated_at, row.intent, row.contents.properties]


def standing_of(engine: Engine, plan_id: str, found: Found) -> Standing:
    """The stack as it is now. It raises if anything but this plan has changed it."""
    store, before = engine.store, found.stack
    refuse_if_busy(engine, before)
    stack = store.find(before.name, before.project_id)
    if stack is None and not before.version and not has_existed(store.database, before.id):
        # A purge leaves no predecessor, and changes nothing that the plan stands on.
        if _predecessor(store, before) not in (found.state_digest, ""):
            raise _stale(before, "another stack of that name has been made and deleted")
        return Standing(before, Progress.NOT_BEGUN)
    if stack is None:
        raise _stale(before, "it has been deleted, or this is another state")
    if stack.id != before.id:
        raise _stale(before, "another stack of that name has been made")
    since = store.operations(stack.id, since=before.operation + 1)
    last = next((each for each in reversed(since) if each.action in (*CONVERGING, DELETE)), None)
    if last is not None and _applies(last, plan_id):
        return Standing(stack, Progress.APPLIED if last.status == COMPLETE else Progress.BEGUN)
    if _state_digest(engine, stack) != found.state_digest:
        raise _stale(before, f"it has changed since the plan was made{_by_whom(last)}")
    return Standing(stack, Progress.NOT_BEGUN)


def _applies(operation: Operation, plan_id: str) -> bool:
    approval, is_rollback = operation.options.approval, operation.options.undoes is not None
    return approval is not None and approval.saved_plan == plan_id and not is_rollback


def _by_whom(last: Operation | None) -> str:
    if last is None:
        return ""
    user = last.options.author and last.options.author.user
    return f" (operation {last.number} in `hotplate history`{f', by {user}' if user else ''})"


def _stale(stack: Stack, reason: str) -> StalePlanError:
    return StalePlanError(
        f"the plan of stack {stack.name} is stale: {reason}",
        "Nothing was changed. Make a new plan.",
    )
