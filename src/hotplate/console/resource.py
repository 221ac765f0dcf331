"""One resource: how it stands, why it failed, and where it is written."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from hotplate.address import Address
from hotplate.app import Workspace
from hotplate.catalog import resource_type
from hotplate.check.findings import masked_lines
from hotplate.console.records import is_same, shown, shown_event
from hotplate.errors import NotFoundError
from hotplate.graph.deployed import Definitions
from hotplate.graph.picture import condition_of
from hotplate.language.diagnostics import Span
from hotplate.language.program import Program
from hotplate.plan.stack_state import StackState
from hotplate.state.records import FAILED, Failure, Operation, Stack
from hotplate.state.resources import ResourceState
from hotplate.store import resources
from hotplate.store.events import newest_events
from hotplate.store.store import Store

_EVENTS = 8
_EMPTY: tuple[object, ...] = (None, "", [], {})
_LINES_BEFORE, _LINES_AFTER = 3, 10
_LONGEST_LINE = 300


def details(
    workspace: Workspace, stack: Stack, address: Address, number: int, most: int
) -> dict[str, Any]:
    """A resource's view, with up to `most` of those that it comes after.

    With a `number`, it says how the resource failed in that operation, even if it is gone.
    """
    store = workspace.store
    rows = resources.lineage(store, stack.id, address)
    here = [row for row in rows if row.address == address]
    row = next((each for each in here if each.current), here[-1] if here else None)
    events = [
        shown_event(each)
        for each in newest_events(store.database, stack.id, _EVENTS, address=address)
    ]
    if row is None and not events:
        raise NotFoundError(f"stack {stack.name} has no resource {address}")
    operation, failure = _failure(store, stack, address, row, number)
    found: dict[str, Any] = {"events": events, "row": row and _described(store, stack, row, most)}
    if operation and failure:
        cause = {"address": str(failure.address), "operation": operation.number}
        found["failure"] = cause | {"message": failure.message, "advice": failure.advice}
    if not store.vault.is_open:
        return found
    if operation and failure and failure.span:
        span = failure.span._replace(file=failure.source)
        with suppress(NotFoundError):  # an old operation's revision may have been trimmed
            found["source"] = _excerpt(_program(workspace, stack, operation.revision), span)
    elif row is not None:
        found["source"] = _definition(workspace, stack, row, rows)
    return found


def _failure(
    store: Store, stack: Stack, address: Address, row: ResourceState | None, number: int
) -> tuple[Operation | None, Failure | None]:
    """A resource's failure and its operation. For a nested stack or group, the cause inside."""
    if number:
        candidates = store.operations(stack.id, since=number)[:1]
    else:
        has_failed = row is not None and row.status == FAILED
        candidates = store.operations(stack.id, since=0 if has_failed else stack.operation)
    for operation in reversed(candidates):
        for failure in operation.failures:
            if address.contains(failure.address):
                return operation, failure
        # Only a few failures are kept, so an older one of the same resource may be out of date.
        if row is not None and (row.updated_at or row.created_at) >= operation.started_at:
            break
    return None, None


def _described(store: Store, stack: Stack, row: ResourceState, most: int) -> dict[str, Any]:
    required = resources.with_serials(store, stack.id, sorted(row.requires)[:most])
    return {
        "type": row.type,
        "state": row.state,
        "condition": condition_of(row.state, row.waiting is not None),
        "reason": row.reason,
        "id": row.masked_id,
        "waiting": row.waiting and row.waiting.what,
        "after": sorted({str(each.address) for each in required}),
        "more_after": len(row.requires) > most,
        "protected": stack.protection.covers(row.address),
        "properties": _properties(row),
    }


def _properties(row: ResourceState) -> dict[str, str]:
    """The properties to show. A scope has none: only its template knows which are hidden."""
    if row.nests or not row.readable:
        return {}
    contents, kind = row.contents, resource_type(row.canonical_type)
    defaults = kind.properties.defaults if kind else {}
    return {
        name: shown(contents.shown(name))
        for name, value in contents.properties.items()
        if contents.shown(name) != value
        or not any(is_same(value, plain) for plain in (defaults.get(name), *_EMPTY))
    }


def _program(workspace: Workspace, stack: Stack, revision: int) -> Program:
    return Program(workspace.store.bundle(stack.id, revision), workspace.limits)


def _definition(
    workspace: Workspace, stack: Stack, row: ResourceState, lineage: list[ResourceState]
) -> dict[str, Any] | None:
    """The lines that define a resource: in the stack's revision, or else in its own."""
    state = StackState(lineage, workspace.store.vault.key.digest)
    for revision in dict.fromkeys([stack.revision, row.revision]):
        program = _program(workspace, stack, revision)
        if node := Definitions(stack, program, state).node_at(row.address):
            return _excerpt(program, node.span)
    return None


def _excerpt(program: Program, span: Span) -> dict[str, Any] | None:
    if span.file not in program.bundle.files:
        return None
    lines = masked_lines(program.bundle, span.file, program.limits)
    first = max(span.line - _LINES_BEFORE, 1)
    quoted = [line[:_LONGEST_LINE] for line in lines[first - 1 : span.line + _LINES_AFTER]]
    return {"file": span.file, "line": span.line, "first": first, "lines": quoted}
