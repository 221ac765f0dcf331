"""What an operation is told to do beyond following its revision. It is stored with it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import field

from hotplate.state.forms import Form

GroupStates = Mapping[str, Mapping[str, Any]]  # by address: what `GroupKind.remembered` keeps


class Approval(Form):
    """All that a user saw in a plan as certainly or possibly destroyed, and agreed to."""

    rows: Sequence[int] = field(name="rows", default=())
    # The ids of objects that the cloud takes along with those of the rows.
    casualties: Sequence[str] = field(name="casualties", default=())
    snapshots: Sequence[str] = field(name="snapshots", default=())
    bounds: str = field(name="bounds", default="")  # sealed: the only creates and updates allowed
    saved_plan: str = field(name="saved_plan", default="")  # the id of the one that is applied


class Author(Form):
    """Who asked for an operation, from which commit, and why."""

    user: str | None = field(name="user", default=None)
    commit: str | None = field(name="commit", default=None)
    uncommitted: bool = field(name="uncommitted", default=False)  # its files differed from that
    message: str | None = field(name="message", default=None)


class Earlier(Form):
    """The moment to which a rollback or a restore goes back."""

    operation: int = field(name="operation")  # the last one whose work is to stay
    groups: GroupStates = field(name="groups", default={})
    # False where a sound stack returns to an older template, and `scale` has had its say since.
    exact: bool = field(name="exact", default=True)


class PlanOptions(Form):
    """An operation's options. Keys are addresses as text, and numbers are serials of rows."""

    VERSION = 2

    replace: Mapping[str, int] = field(name="replace", default={})
    # For each row, the properties that have drifted.
    repair: Sequence[tuple[int, Sequence[str]]] = field(name="repair", default=())
    # For each group, its size and the members that must go.
    resize: Mapping[str, tuple[int, Sequence[str]]] = field(name="resize", default={})
    # For each resource, its role and what it has saved.
    restore: Mapping[str, tuple[str, Mapping[str, Any]]] = field(name="restore", default={})
    # The ids of existing objects, to take in place of new ones.
    adopt: Mapping[str, str] = field(name="adopt", default={})
    protect: Sequence[str] = field(name="protect", default=())  # patterns, to protect from now on
    # The ids of the objects whose loss the project's file allows, and which this operation loses.
    allowed_losses: Sequence[str] = field(name="allowed_losses", default=())
    author: Author | None = field(name="author", default=None)
    focus: str | None = field(name="focus", default=None)  # touch nothing outside this address
    quiet: bool = field(name="quiet", default=False)  # leave the stack's status as it is
    earlier: Earlier | None = field(name="earlier", default=None)
    empty: bool = field(name="empty", default=False)  # the goal is a stack with no resources
    abandon: bool = field(name="abandon", default=False)  # a delete leaves all in the cloud
    roll_back_on_failure: bool = field(name="roll_back_on_failure", default=False)
    timeout: float | None = field(name="timeout", default=None)  # in seconds

    # None through the API and for a scaling policy, which only protection binds.
    approval: Approval | None = field(name="approval", default=None)
    # In an automatic rollback, the number of the operation that has failed.
    undoes: int | None = field(name="undoes", default=None)

    # What the plan worked out, for the walk.
    planned: bool = field(name="planned", default=False)
    # Implicit edges, to siblings.
    also_after: Mapping[str, Sequence[str]] = field(name="also_after", default={})
    # Rows that are certain to go, whose claims may be taken.
    leaving: Sequence[int] = field(name="leaving", default=())
    # Those of them that nothing is made in place of, where there are turns.
    dropped: Sequence[int] = field(name="dropped", default=())
    # The quotas that have room only if old objects go as new ones come.
    turns: Sequence[str] = field(name="turns", default=())
    # Rows that stay, and give up a claim to another.
    yielding: Sequence[int] = field(name="yielding", default=())
    # Rows that another's change moves or detaches, each with the property to set again.
    revisit: Sequence[tuple[int, str]] = field(name="revisit", default=())
    # Rows that get a safer deletion policy than their own, before the first call.
    policies: Sequence[tuple[int, str]] = field(name="policies", default=())
    # Moves to make first, each from one address to another.
    moves: Sequence[tuple[str, str]] = field(name="moves", default=())
    # Those of them that the project's file declares.
    declared_moves: Sequence[tuple[str, str]] = field(name="declared_moves", default=())
    # Groups whose members differ from their definition only in what is ignored, so none rolls.
    steady: Sequence[str] = field(name="steady", default=())
    # The groups as the operation found them, for whoever goes back to that moment.
    groups_before: GroupStates | None = field(name="groups_before", default=None)
    # Messages of the inbox that tell of late writes, which `repair` puts right.
    late_writes: Sequence[int] = field(name="late_writes", default=())

    # Each of these belongs to one kind of operation.
    snapshot_id: str = field(name="snapshot", default="")
    snapshot_name: str | None = field(name="name", default=None)
    entries: str = field(name="entries", default="")  # sealed: what Heat's export says
    # Of `scale`: each leaving member's name, by a digest of the word that named it.
    removals: Mapping[str, str] | None = field(name="removals", default=None)
    scaling_policy: int | None = field(name="policy", default=None)
    scaling_reason: str = field(name="reason", default="")

    @property
    def going_back(self) -> bool:
        return self.earlier is not None

    @property
    def singled_out(self) -> Iterator[int]:
        yield from self.replace.values()
        yield from (serial for serial, _ in (*self.repair, *self.revisit))
