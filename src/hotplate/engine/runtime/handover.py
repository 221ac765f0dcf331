"""The point in an update at which other stacks move off the objects that it has replaced."""

from __future__ import annotations

from typing import Protocol


class Handover(Protocol):
    """The stacks that read this one, and that are updated together with it.

    An old network cannot go while their ports are on it. So the update stores its new outputs
    before it deletes anything, and waits for them.
    """

    def begin(self) -> None:
        """Tell them that the new outputs are stored."""

    def is_complete(self) -> bool:
        """Whether all have been updated. Raises HotplateError once one never will be."""
