"""Keeps a stack that another reads from being deleted, and from losing that output."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from hotplate.engine.preparing.prepared import PreparedOperation, listing
from hotplate.errors import ConflictError
from hotplate.plan.changes import Obstacle, Plan
from hotplate.state.records import DELETE, Outputs, Stack
from hotplate.store.database import Transaction
from hotplate.store.readers import Reading, readings_of


def with_readers_of_all(
    plan: Plan, stack: Stack, readings: Sequence[Reading], together: Collection[str] = ()
) -> Plan:
    """A plan that empties the stack, with an obstacle for each reader that does not go too."""
    staying = (each for each in readings if each.reader not in together)
    return _with_obstacles(plan, _obstacles(stack, "cannot be deleted", staying))


def with_readers_of_lost(
    plan: Plan,
    stack: Stack,
    readings: Sequence[Reading],
    outputs: Outputs,
    together: Collection[str] = (),
) -> Plan:
    """The plan, with an obstacle for each output that is read and would no longer have a value.

    The readers that are planned `together` with it answer for themselves.
    """
    present = {name for name, value in outputs.values.items() if value is not None}
    coming = {name for name, each in plan.outputs.items() if each.value is not None}
    lost = present.union(outputs.errors) - coming
    stranded = (each for each in readings if each.output in lost and each.reader not in together)
    return _with_obstacles(plan, _obstacles(stack, "would lose an output", stranded))


def _with_obstacles(plan: Plan, found: list[Obstacle]) -> Plan:
    return plan._replace(obstacles=[*found, *plan.obstacles], stranded=found)


def _obstacles(stack: Stack, fate: str, readings: Iterable[Reading]) -> list[Obstacle]:
    return [
        Obstacle(
            f"stack {stack.name} {fate}: stack {reader} reads its output {output}",
            f"First delete {reader}, or take that input from it in hotplate.toml and deploy it.",
        )
        for reader, output in readings
    ]


def check_readers(connection: Transaction, prepared: PreparedOperation) -> None:
    """Raise if a stack would be left without an output that it reads. It binds the API too."""
    plan, stack = prepared.plan, prepared.stack
    if prepared.action == DELETE or prepared.options.empty:
        # The API deletes with no plan, and a reader may have come or stayed since one was made.
        plan = with_readers_of_all(plan, stack, readings_of(connection, stack))
    if found := plan.stranded:
        message = listing([each.message for each in found])
        raise ConflictError(message, f"Nothing was changed. {found[0].advice}")
