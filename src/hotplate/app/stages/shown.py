"""What showing a stage's plan takes. A saved plan has that too, with no cloud and no state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from hotplate.app.stages.request import StageNames
from hotplate.engine.preparing.prepared import PreparedOperation
from hotplate.state.records import Stack


class ShownStack(Protocol):
    """A part of `PlannedStack`."""

    @property
    def key(self) -> str: ...

    @property
    def prepared(self) -> PreparedOperation: ...


class ShownStage(Protocol):
    """A part of `StagePlan`."""

    @property
    def stage(self) -> StageNames: ...

    @property
    def stacks(self) -> Sequence[ShownStack]: ...

    @property
    def left(self) -> Sequence[Stack]: ...

    @property
    def absent(self) -> Sequence[str]: ...

    @property
    def behind(self) -> Sequence[str]: ...
