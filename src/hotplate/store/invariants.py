"""What must hold of a stack's rows after every commit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from hotplate.address import ROOT
from hotplate.state.records import COMPLETE, CONVERGING, CREATE, IN_PROGRESS, UPDATE, Stack
from hotplate.state.resources import ROOT_SERIAL, ResourceState
from hotplate.store.shared_values import missing_values
from hotplate.store.store import Store


def violations(store: Store, stack: Stack) -> Iterator[str]:
    rows = {row.serial: row for row in store.rows(stack.id)}
    for row in rows.values():
        yield from (f"{row.address} {fault}" for fault in _faults_of(row, rows, stack))
    slots = Counter((row.parent, row.address) for row in rows.values() if row.current)
    yield from (f"{address} has {n} current rows" for (_, address), n in slots.items() if n > 1)
    if stack.deleted_at is not None and rows:
        yield f"the stack is deleted and has {len(rows)} rows"
    if missing := missing_values(store.database, stack.id):
        yield f"{len(missing)} of its large values are missing"
    unfinished = [each for each in store.operations(stack.id) if each.status == IN_PROGRESS]
    if any(each.number != stack.operation for each in unfinished):
        yield "an operation that was superseded is still in progress"
    if stack.status == IN_PROGRESS and not unfinished:
        yield "the stack is in progress with no operation"
    converged = stack.status == COMPLETE and stack.action in CONVERGING
    if converged and not unfinished and _last_was_whole(store, stack):
        leftovers = (row for row in rows.values() if not row.current or row.intent)
        yield from (f"{row.address} is unsettled in a complete stack" for row in leftovers)


def _last_was_whole(store: Store, stack: Stack) -> bool:
    return all(
        each.status == COMPLETE for each in store.operations(stack.id, since=stack.operation)
    )


def _faults_of(row: ResourceState, rows: dict[int, ResourceState], stack: Stack) -> Iterator[str]:
    parent = rows.get(row.parent)
    if row.parent != ROOT_SERIAL and (parent is None or not parent.nests):
        yield f"has lost its parent, row {row.parent}"
    elif row.address.parent != (parent.address if parent else ROOT):
        yield "stands outside its parent's address"
    yield from (f"requires lost row {serial}" for serial in row.requires if serial not in rows)
    if row.serial > stack.last_serial:
        yield "has a serial that will be given out again"
    if row.status == COMPLETE and row.intent in (CREATE, UPDATE):
        yield f"is complete with an open intent to {row.intent.lower()}"
    if row.state == "CREATE_COMPLETE" and row.physical_id is None:
        yield "was created and has no id"


def lasting_violations(store: Store, stack_id: str) -> list[str]:
    """The violations that a second read confirms, since a commit between reads can feign one."""
    first = list(violations(store, store.stack(stack_id)))
    again = set(violations(store, store.stack(stack_id))) if first else set()
    return [each for each in first if each in again]
