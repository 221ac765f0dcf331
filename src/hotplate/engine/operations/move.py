"""Gives a resource, or a nested stack with all that is in it, another address."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence

from hotplate.address import Address
from hotplate.engine.runtime.writer import StateWriter
from hotplate.errors import ConflictError
from hotplate.plan.moves import Pair
from hotplate.plan.policies import RETAIN_POLICY
from hotplate.state.records import STACK_TYPE, Move, Stack
from hotplate.state.requirements import Requirements
from hotplate.state.resources import ROOT_SERIAL, UNDEFINED, ResourceState


def relocate(
    writer: StateWriter,
    stack: Stack,
    top: ResourceState,
    new: Address,
    *,
    automatic: bool,
    declared: bool = False,
) -> Stack:
    """Move the rows of a slot. Gives the stack with the move logged, and its protection moved.

    Scopes on the way to `new` that do not exist are made, for the next template to define.
    Those that are left empty are forgotten. An automatic move is made by the stack's latest
    operation, and supersedes what it finds at `new`.
    """
    old, addresses = top.address, [row.address for row in writer.state.subtree(top)]
    _move(writer, top, new, supersedes=automatic)
    after = stack.operation - 1 if automatic else stack.operation
    entry = Move(str(old), str(new), after, stack.revision, automatic, declared)
    return stack._replace(
        moves=stack.moves.evolve(entries=[*stack.moves.entries, entry]),
        protection=stack.protection.after_move(old, new, addresses),
    )


def relocate_all(
    writer: StateWriter, stack: Stack, moves: Iterable[Pair], declared: Container[Pair] = ()
) -> Stack:
    """Make an operation's moves. One whose resource has left the stack since is passed over."""
    for old, new in moves:
        top, target = writer.state.at(Address.parse(old)), Address.parse(new)
        on_the_way = (writer.state.at(target[:length]) for length in range(1, len(target)))
        blocked = any(row and not (row.nests or row.blank or row is top) for row in on_the_way)
        if top is not None and not top.blank and not blocked:
            is_declared = (old, new) in declared
            stack = relocate(writer, stack, top, target, automatic=True, declared=is_declared)
    return stack


def _move(writer: StateWriter, top: ResourceState, new: Address, *, supersedes: bool) -> None:
    state, old = writer.state, top.address
    slot = list(state.slots(top.parent)[old.name])
    rows = [each for row in slot for each in state.subtree(row)]
    left = [scope for scope in state.lineage(top) if not scope.address.contains(new.parent)]
    _carry_edges(writer, slot, [scope for scope in left if scope is not top])
    if any(scope.policy == RETAIN_POLICY for scope in left if scope is not top):
        for row in slot:  # until a plan has shown the policy of its new place
            row.policy = RETAIN_POLICY
    writer.clear_fingerprints(top)
    for row in rows:
        state.remove(row)
    for scope in left:
        if scope is not top and not state.children(scope.serial):
            writer.drop(scope)
    parent = _scope_at(writer, new.parent)
    _vacate(writer, list(state.slots(parent).get(new.name, ())), supersedes=supersedes)
    for row in rows:
        row.parent = parent if row in slot else row.parent
        row.address, row.fingerprint = row.address.moved(old, new), None
        state.add(row)
        writer.sink.write(row)
    writer.clear_fingerprints(top)
    # A scope outlives what is in it without any edge, and one would close a cycle.
    above = [scope for scope in state.lineage(top) if scope is not top]
    for these, those in ((rows, above), (above, rows)):
        serials = {each.serial for each in those}
        for row in these:
            writer.require(row, row.requires - serials)


def _carry_edges(
    writer: StateWriter, moved: Sequence[ResourceState], scopes: Sequence[ResourceState]
) -> None:
    """Keep the order of deletes that the scopes which are left have given to what was in them."""
    serials = Requirements.of(row.serial for row in moved)
    for scope in scopes:
        for row in moved:
            writer.require(row, row.requires | scope.requires)
        for dependent in writer.state.dependents(scope):
            writer.require(dependent, dependent.requires | (serials - {dependent.serial}))


def _scope_at(writer: StateWriter, address: Address) -> int:
    if not address:
        return ROOT_SERIAL
    parent = _scope_at(writer, address.parent)
    row = writer.state.current(parent, address.name)
    if row is None or row.blank:
        _vacate(writer, list(writer.state.slots(parent).get(address.name, ())))
        row = writer.add_row(parent, address, STACK_TYPE, UNDEFINED, nests=True)
        row.physical_id, row.newcomer = row.idempotency_key, False
    if not row.nests:
        raise ConflictError(f"{address} is a {row.type}, which holds no resources")
    return row.serial


def _vacate(
    writer: StateWriter, slot: Sequence[ResourceState], *, supersedes: bool = False
) -> None:
    for row in slot:
        if row.blank:
            writer.drop(row)
        elif supersedes:
            row.current = False
            writer.sink.write(row)
        else:
            advice = "Move that one away first, or choose another address."
            raise ConflictError(f"there is already a resource {row.address}", advice)
