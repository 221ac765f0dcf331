"""Shows an operation as it runs: a live tree on a terminal, and else a line for each event."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hotplate.cli.terminal import is_terminal, note, paint, plain, status_colour
from hotplate.state.records import FAILED, STATE_CHANGED, Event
from hotplate.timestamps import timestamp

if TYPE_CHECKING:
    from hotplate.app import Listener
    from hotplate.plan.changes import Change

STOPPING = "Stopping once the calls in flight are answered. Press Ctrl-C again to exit now."


def is_live() -> bool:
    return is_terminal(sys.stderr) and os.environ.get("TERM") != "dumb"


@contextmanager
def progress(
    stack_name: str,
    expected: Sequence[Change],
    stopping: Callable[[], bool],
    *,
    quiet: bool = False,
) -> Iterator[Listener]:
    """If it is `quiet`, the tree is wiped at the end, and only failures get a line."""
    if is_live():
        from hotplate.cli.live_tree import live_tree

        with live_tree(
            stack_name, expected, lambda: STOPPING * stopping(), transient=quiet
        ) as listener:
            yield listener
    else:
        yield lambda events: note(
            *(event_line(each, stack_name) for each in events if each.status == FAILED or not quiet)
        )


def event_line(event: Event, stack_name: str) -> str:
    state = paint(event.state.ljust(20), status_colour(event.state))
    reason = "" if event.reason == STATE_CHANGED else f"  {plain(event.reason)}"
    return f"{timestamp(event.time)}  {state}  {plain(event.address or stack_name)}{reason}"
