"""Puts right what a process wrote to the cloud after it had lost its lease.

A process can be paused between its last look at the lease and its call. When it wakes, it may no
longer write a row, but it can leave a message. The next update repairs the resources named there.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from hotplate.address import Address
from hotplate.plan.stack_state import StackState, driver_of
from hotplate.state.records import Stack
from hotplate.state.resources import ResourceState
from hotplate.store.database import StoreError
from hotplate.store.lease import LEASE_SECONDS, Lease
from hotplate.store.store import Store

LATE_WRITE = "late-write"  # the kind of the message. Its payload is a list of addresses.


def report_late_writes(
    store: Store, lease: Lease, rows: Iterable[ResourceState], *, fenced: bool
) -> None:
    """For a process that was broken off while it had calls under way for these rows."""
    addresses = sorted({str(row.address) for row in rows if driver_of(row).outside_effect})
    expired = fenced or time.time() - lease.renewed_at > LEASE_SECONDS
    if addresses and expired and store.vault.is_open:
        with suppress(StoreError):
            store.post(lease.stack_id, LATE_WRITE, 0, addresses)


def suspects(
    store: Store, stack: Stack, state: StackState
) -> tuple[Sequence[int], set[ResourceState]]:
    """The ids of the messages, and the rows whose objects a late write may have changed."""
    if not stack.version:
        return (), set()
    messages = [each for each in store.read_inbox(stack.id)[1] if each.kind == LATE_WRITE]
    named = (state.at(Address.parse(text)) for each in messages for text in each.payload)
    rows = {row for row in named if row is not None}
    # A call about a volume or a port also changes what connects it to a server.
    linked = {dependent for row in rows for dependent in state.dependents(row)}
    return [each.id for each in messages], rows | linked
