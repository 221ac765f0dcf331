"""The one check that stands before every call that destroys or overwrites.

A plan has judged the operation before it began. The guard trusts none of that but the approval,
because a step is decided again once its inputs are known, and the cloud moves on meanwhile.
"""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Iterable, Set
from functools import cached_property

from hotplate.address import Address
from hotplate.drivers.base import Casualty, Resource, ResourceError
from hotplate.engine.reading.reader import StateReader
from hotplate.errors import HotplateError
from hotplate.plan.bounds import Bounds
from hotplate.plan.diff import Step
from hotplate.plan.policies import SNAPSHOT_POLICY, is_retained
from hotplate.plan.stack_state import driver_of, loss_of
from hotplate.state.options import PlanOptions
from hotplate.state.records import Snapshot, Stack
from hotplate.state.resources import ResourceState
from hotplate.state.shared_values import folded, unfolded
from hotplate.state.vault import Key
from hotplate.tree.definition import Resolved


def sealed_bounds(key: Key, stack_id: str, bounds: Bounds) -> str:
    """The bounds, encrypted, as text for an operation's approval, which is not."""
    return b64encode(key.seal(folded(bounds.dump()), stack_id)).decode()


class Guard:
    """Holds one operation to its approval and to the stack's protection."""

    def __init__(self, reader: StateReader, options: PlanOptions) -> None:
        self._reader = reader
        self._approval, self._is_automatic = options.approval, options.undoes is not None
        self._first_own = options.undoes or reader.stack.operation
        self._rows = frozenset(self._approval.rows if self._approval else ())
        self._casualties = frozenset(self._approval.casualties if self._approval else ())
        self._leaving: Set[int] = frozenset()

    @property
    def _stack(self) -> Stack:
        """As it is now: the operation's own moves and declarations change its protection."""
        return self._reader.stack

    @cached_property
    def _bounds(self) -> Bounds | None:
        if self._approval is None or not self._approval.bounds or self._is_automatic:
            return None
        sealed = b64decode(self._approval.bounds)
        return Bounds.load(unfolded(self._reader.store.vault.key.open(sealed, self._stack.id)))

    def check_step(self, address: Address, step: Step, want: Resolved) -> None:
        """Raise `ResourceError` if the approval bounds creates and updates, and not this one."""
        if self._bounds is not None and (objection := self._bounds.objection(address, step, want)):
            raise ResourceError(
                f"{address} {objection}, which the approved plan did not show",
                "Nothing unapproved was done. Make a new plan.",
            )

    def check(self, row: ResourceState, fate: str) -> None:
        """Raise `ResourceError` unless the row may meet this fate, such as "deleted"."""
        if self._is_protected(row):
            raise ResourceError(
                f"{row.address} would be {fate}, and it is protected",
                f"`hotplate unprotect {self._stack.name} {row.address}` lifts that.",
            )
        if self._is_approved(row):
            return
        if self._is_automatic:
            raise ResourceError(
                f"{row.address} would be {fate}, and it is older than the operation that failed",
                f"`hotplate rollback {self._stack.name}` shows what going back destroys, and asks.",
            )
        raise ResourceError(
            f"{row.address} would be {fate}, which the approved plan did not show",
            "Nothing unapproved was destroyed. Run the command again, for a new plan.",
        )

    def check_all(self, serials: Iterable[int]) -> None:
        """Check the rows that the operation is certain to destroy, before it begins on any."""
        self._leaving = {*serials}
        for serial, row in self._reader.state.rows.items():
            if serial in self._leaving and not row.blank:
                self.check(row, "destroyed")

    def check_snapshot(self, snapshot: Snapshot) -> None:
        if self._stack.protection.covers_snapshot(snapshot.id, snapshot.name):
            raise ResourceError(f"{snapshot.address} would be deleted, and it is protected")
        if self._approval is not None and snapshot.id not in self._approval.snapshots:
            raise ResourceError(
                f"{snapshot.address} would be deleted, which the approved plan did not show",
                "Run the command again, for a new plan.",
            )

    async def clear_casualties(
        self, row: ResourceState, resource: Resource, *, unused: bool
    ) -> None:
        """Save what the cloud must not take along with a delete, or raise `ResourceError`.

        An `unused` object was never completed, so what came with it may have come after the plan.
        """
        driver = driver_of(row)
        for casualty in await driver.casualties(resource) if resource.id else ():
            owner = self._reader.owner_of(casualty.id)
            may_go = self._may_lose(row, casualty, unused=unused)
            if not casualty.separable:
                self._check_casualty(casualty, owner, may_go=may_go)
            elif owner or row.policy == SNAPSHOT_POLICY or not may_go:
                try:
                    await driver.spare(resource, casualty)
                except HotplateError as error:
                    if not (owner and self._goes_anyway(*owner)):
                        raise ResourceError(
                            f"{casualty.label} would be deleted with it, and cannot be spared: "
                            f"{error.message}",
                            "Nothing was deleted. Copy that volume or detach it, and try again.",
                        ) from None
                else:
                    resource.host.note(resource, f"Its {casualty.label} is not deleted with it")

    def _check_casualty(
        self, casualty: Casualty, owner: tuple[StateReader, ResourceState] | None, *, may_go: bool
    ) -> None:
        if owner is not None:
            reader, owned = owner
            if self._goes_anyway(reader, owned):
                return
            protected = reader.stack.protection.covers(owned.address)
            retained = is_retained(reader.state, owned) and not owned.external
            if protected or (retained and self._approval is not None):
                kept = "protected" if protected else "retained"
                raise ResourceError(
                    f"{casualty.label} would be deleted with it, and that is {owned.address} of "
                    f"stack {reader.stack.name}, which is {kept}"
                )
        if not may_go:
            raise ResourceError(
                f"{casualty.label} would be deleted with it, which the approved plan did not show",
                "Nothing unapproved was destroyed. Run the command again, for a new plan.",
            )

    def _may_lose(self, row: ResourceState, casualty: Casualty, *, unused: bool) -> bool:
        if self._approval is None or casualty.id in self._casualties:
            return True
        return casualty.own and (self._is_own(row) or unused)

    def _goes_anyway(self, reader: StateReader, row: ResourceState) -> bool:
        """Whether this operation may delete the row's object itself, with nothing to save first."""
        if reader is not self._reader or self._is_protected(row):
            return False
        going = row.serial in self._leaving or reader.state.is_superseded(row)
        plain = row.policy != SNAPSHOT_POLICY and not is_retained(reader.state, row)
        return going and plain and self._is_approved(row)

    def _is_own(self, row: ResourceState) -> bool:
        """Whether this operation has made it or, in an automatic rollback, the one that failed."""
        return row.made_by >= self._first_own

    def _is_protected(self, row: ResourceState) -> bool:
        protection = self._stack.protection
        if not protection or not row.may_exist:
            return False
        # An operation clears up after itself, unless somebody has protected the result since.
        is_new = self._is_own(row) and row.made_by > protection.after
        return not is_new and protection.covers(row.address)

    def _is_approved(self, row: ResourceState) -> bool:
        if self._approval is None or row.serial in self._rows or self._is_own(row):
            return True
        # A deployment that has failed can only be undone by a new one, and that destroys nothing.
        harmless = not driver_of(row).outside_effect and loss_of(row) is None
        return self._is_automatic and (harmless or not row.may_exist)
