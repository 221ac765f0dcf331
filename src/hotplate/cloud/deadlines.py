"""The deadline of a wait for the cloud, and what the wait says about itself."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextvars import ContextVar

from hotplate.cloud.transport import Json
from hotplate.errors import HotplateError

PATIENCE = 3600.0  # seconds without progress, after which a wait or a whole operation ends
_ANNOUNCE_AFTER = 60.0

# Tells the user about a long wait. The engine sets it for each resource that a task works on.
announcer: ContextVar[Callable[[str], None]] = ContextVar("announcer", default=lambda text: None)

_DETAILS = ("OS-EXT-STS:task_state", "action", "progress", "fail_reason")


class Stalled(HotplateError):
    """A wait has reached its deadline. The cloud may still finish the work."""


def state_of(item: Json) -> str:
    """An object's state in its service's words, as in "ACTIVE (rebuilding)". It may be empty."""
    status = item.get("provisioning_status") or item.get("status") or ""
    fault = item.get("fault")
    details = [*map(item.get, _DETAILS), fault.get("message") if isinstance(fault, dict) else None]
    shown = ", ".join(str(each) for each in details if each and each != "NONE")
    return f"{status} ({shown})" if shown else str(status)


class Deadline:
    """Ends a wait once it has seen nothing new for `patience` seconds.

    It is checked only when the service has answered, so an outage is never blamed on the object.
    """

    def __init__(self, what: str, patience: float) -> None:
        """`what` completes "waiting for"."""
        self._what, self._patience = what, patience
        self._now = asyncio.get_running_loop().time
        self._began = self._progressed = self._now()
        self._announce = announcer.get()
        self._announced: set[str] = set()
        self._seen: set[str] = set()  # a return to an earlier state is no progress
        self.state = ""

    def __str__(self) -> str:
        return f"{self._what}: it is {self.state}" if self.state else self._what

    def check(self, state: str = "") -> None:
        """Note that the wait goes on in this state, or raise `Stalled`."""
        self.state, now = state, self._now()
        if state not in self._seen:
            self._seen.add(state)
            self._progressed = now
        if now - self._progressed >= self._patience:
            raise self.stalled()
        if now - self._began >= _ANNOUNCE_AFTER and state not in self._announced:
            self._announced.add(state)
            self._announce(f"Waiting for {self}")

    def stalled(self) -> Stalled:
        return Stalled(
            f"Gave up after {duration(self._now() - self._began)} of waiting for {self}",
            "Run the command again to wait longer. The cloud's operator can tell why it is stuck.",
        )


def duration(seconds: float) -> str:
    return f"{seconds:.0f} seconds" if seconds < 120 else f"{seconds / 60:.0f} minutes"
