"""Sets and lifts a stack's protection."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from hotplate.address import Address
from hotplate.engine.preparing.preparer import no_such_resource
from hotplate.engine.reading.reader import load_state
from hotplate.errors import NotFoundError
from hotplate.patterns import EVERYTHING, SNAPSHOT_PREFIX, covers, covers_snapshot
from hotplate.plan.stack_state import StackState
from hotplate.state.protection import Protection
from hotplate.state.records import Stack
from hotplate.store.lease import Lease
from hotplate.store.snapshots import snapshots_of
from hotplate.store.store import Changes, Store


def set_protection(
    store: Store, stack: Stack, patterns: Sequence[str], *, protects: bool
) -> Protection:
    """With no pattern, for the whole stack. It needs neither the cloud nor the key.

    It raises `BusyError` while a process is at work, whose guard would not learn of it.
    """
    state, known = load_state(store, stack), {rule.pattern for rule in stack.protection.rules}
    for pattern in patterns:
        if pattern not in known:
            _refuse_if_mistyped(store, stack, state, pattern)
    with Lease(store.database, stack.id) as lease, store.database.writing() as connection:
        stack = lease.take(connection)
        protection = stack.protection
        for pattern in patterns or [EVERYTHING]:
            protection = protection.with_rule(pattern, protects=protects)
        if protects:
            protection = protection.evolve(after=stack.operation)
        store.commit(connection, lease, Changes(stack={"protection": protection}))
        store.void_plans(connection, stack.id)
    return protection


def _refuse_if_mistyped(store: Store, stack: Stack, state: StackState, pattern: str) -> None:
    """A pattern that fits nothing protects nothing. One for members yet to come is in order."""
    if pattern == f"{SNAPSHOT_PREFIX}*":
        return
    if pattern.startswith(SNAPSHOT_PREFIX):
        if any(covers_snapshot(pattern, s.id, s.name) for s in snapshots_of(store, stack.id)):
            return
        raise NotFoundError(
            f"stack {stack.name} has no {pattern}",
            f"`hotplate snapshot list {stack.name}` shows them.",
        )
    if pattern == EVERYTHING or any(covers(pattern, row.address) for row in state.rows.values()):
        return
    group = state.at(list(takewhile(lambda name: name != "*", pattern.split("/"))))
    if group is None or not group.nests or state.children(group.serial):
        raise no_such_resource(stack, Address.parse(pattern), state)
