"""What an operation is told to do beyond following its revision. It is stored with it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from hotplate.plan.changes import Plan


class Approval(NamedTuple):
    """The rows that a user saw in a plan as certainly or possibly destroyed."""

    serials: Sequence[int]
    last_serial: int  # later rows are the operation's own


class Directives(NamedTuple):
    """Keys are addresses as text, and numbers are the serials of rows."""

    replace: Mapping[str, int] = {}
    repair: Sequence[tuple[int, Sequence[str]]] = ()  # the properties that have drifted
    resize: Mapping[str, tuple[int, Sequence[str]]] = {}  # the fields of a `Resize`
    restore: Mapping[str, tuple[str, Mapping[str, Any]]] = {}  # a role, and what it has saved
    adopt: Mapping[str, str] = {}  # the ids of existing objects, to take in place of new ones
    focus: str | None = None  # touch nothing outside this address
    quiet: bool = False  # leave the stack's status as it is
    going_back: bool = False  # prefer the rows and the group states of the last good revision
    empty: bool = False  # the goal is a stack with no resources
    abandon: bool = False  # a delete forgets the resources, and leaves them in the cloud
    roll_back_on_failure: bool = False
    timeout: float | None = None  # in seconds
    approval: Approval | None = None
    # What the plan worked out, for the walk.
    planned: bool = False
    also_after: Mapping[str, Sequence[str]] = {}  # implicit edges, to siblings
    leaving: Sequence[int] = ()  # rows that are certain to go, whose claims may be taken
    extras: Mapping[str, Any] = {}  # for actions other than create, update and delete

    @property
    def singled_out(self) -> Iterator[int]:
        yield from self.replace.values()
        yield from (serial for serial, _ in self.repair)

    def following(self, plan: Plan) -> Directives:
        return self._replace(
            planned=True,
            replace=plan.replace,
            also_after=plan.also_after,
            leaving=sorted(plan.leaving),
        )

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Directives:
        approval = stored.get("approval")
        return cls(**stored)._replace(approval=Approval(*approval) if approval else None)
