"""Checks a signal and makes it durable. The next holder of the stack's lease acts on it."""

from __future__ import annotations

import time

from hotplate.drivers.guests import SignalError, check_depth
from hotplate.engine.engine import Engine
from hotplate.engine.operations.scale import SCALE
from hotplate.guest.metadata import stored_resource
from hotplate.language.values import Value
from hotplate.plan.stack_state import driver_of
from hotplate.state.records import DELETE, SUSPEND, Stack
from hotplate.state.resources import ResourceState
from hotplate.store.store import Enqueue


class UnsupportedSignalError(SignalError):
    """The resource's type takes no signals."""


class UntimelySignalError(SignalError):
    """The resource takes none in its present state."""


def signal(
    engine: Engine,
    stack: Stack,
    row: ResourceState,
    details: Value,
    *,
    enqueue: Enqueue | None = None,
    by_hand: bool = False,
) -> None:
    """The signal is durable when this returns. A refusal is raised, and becomes an event.

    `by_hand` is for an operator, who may also signal a wait itself, and leave details out.
    """
    driver = driver_of(row)
    if row.nests or not (driver.takes_signals or (by_hand and row.waiting)):
        raise UnsupportedSignalError("signal is not supported for resource.")
    if row.physical_id is None:
        raise UntimelySignalError(f"The Resource ({row.address.name}) is not available.")
    if row.action in (SUSPEND, DELETE) and row.action not in driver.signalled_during:
        reason = f"Cannot signal resource during {row.action}"
        engine.send(stack.id, "refusal", row.serial, reason, enqueue)
        raise UntimelySignalError(f"Signal resource during {row.action} is not supported.")
    resource = stored_resource(engine.store, stack, row)
    try:
        check_depth(details)
        details = (driver.release_signal if by_hand else driver.check_signal)(resource, details)
    except SignalError as error:
        engine.send(stack.id, "refusal", row.serial, f"Signal refused: {error.message}", enqueue)
        raise
    if driver.adjustment(resource) is None:
        engine.send(stack.id, "signal", row.serial, details, enqueue)
    else:
        engine.send(stack.id, SCALE, row.serial, [details, time.time()], enqueue)


def takes_signals_at_rest(row: ResourceState) -> bool:
    """A handle or a policy does. A deployment would ignore one."""
    driver = driver_of(row)
    return driver.takes_signals and not driver.signalled_during
