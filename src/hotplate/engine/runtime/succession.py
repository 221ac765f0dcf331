"""Which step each task of an operation has waited for. Events record it, for the critical path.

A task inherits it from the task that starts it, as it does any context variable. So it passes along
edges, through resources that stay as they are, and from one batch of a group to the next.
"""

from __future__ import annotations

import itertools
from contextvars import ContextVar

from hotplate.address import ROOT, Address

# A number that orders the steps, and the address of the resource whose step began or ended.
last_step: ContextVar[tuple[int, Address]] = ContextVar("last_step", default=(0, ROOT))

_numbers = itertools.count(1)


def note_step(address: Address) -> None:
    """Note that whatever this task does next follows a step of that resource."""
    last_step.set((next(_numbers), address))
