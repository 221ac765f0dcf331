"""Which members a group is to have, given what it is now, and the batches that lead there."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple, Protocol

from hotplate.language.values import Properties, Value, has_unknown

EXACT = "exact"  # in the state of a group that is to have the very members of an earlier moment


class Batch(NamedTuple):
    converge: Sequence[str]  # brought to the new definition
    alive: Sequence[str]  # all other members are deleted before the next batch


class Pace(NamedTuple):
    max_batch_size: int = 1
    min_in_service: int = 0
    pause_time: float = 0


def roll(
    members: Sequence[str],
    outdated: Set[str],
    target: int,
    pace: Pace,
    arrange: Callable[[Sequence[str], int], list[str]],
    *,
    keeps_spares: bool,
) -> Iterator[Batch]:
    """Batches that end with `target` members, none of them outdated.

    `arrange(members, capacity)` gives the members at that capacity, new ones included, in the
    order in which they are renewed. Members beyond the target are spares, which stand in for a
    batch. A group that `keeps_spares` drops its oldest members in their place.
    """
    stale = set(outdated)
    renewed = min(len(members) - len(stale), target)
    while renewed < len(members) or len(members) != target:
        size = min(pace.max_batch_size, max(target - renewed, 0))
        serving = max(
            min(len(members), target - size), min(pace.min_in_service, target, len(members))
        )
        alive, before = arrange(members, size + serving), set(members)
        added = [name for name in alive if name not in before]
        updated = [name for name in alive if name in stale][: max(size - len(added), 0)]
        yield Batch([*updated, *added], alive)
        spares = 0 if keeps_spares else max(len(alive) - max(len(members), target), 0)
        renewed += size - spares
        stale.difference_update(updated)
        members = alive


class Resize(NamedTuple):
    """A size asked for from outside the template, and members that must be among those to go."""

    size: int
    remove: Sequence[str] = ()


class CurrentGroup(Protocol):
    """What a group is now."""

    @property
    def state(self) -> Mapping[str, Value]:
        """The `state` of its last layout. It is empty for a new group."""

    @property
    def members(self) -> Sequence[str]:
        """The members in the order of leaving: those that `state` lacks, the failed, the oldest."""

    @property
    def resize(self) -> Resize | None: ...

    def outdated(self) -> set[str]:
        """The members that last completed under another definition."""

    def references(self) -> Mapping[str, str]:
        """Each member's name, by what `get_resource` gives for it."""


class Layout(NamedTuple):
    """The members that a group is to have, and the batches in which it gets them."""

    state: dict[str, Value]  # its "members" are the names once all is done
    batches: Sequence[Batch] = ()  # these come first; then all members converge at once
    pause: float = 0
    spared: Set[str] = frozenset()  # members that keep the definition which they were made with

    @property
    def names(self) -> list[str]:
        names: list[str] = self.state["members"]
        return names


def overridden(size: int, basis: int | None, current: CurrentGroup) -> tuple[int, Value]:
    """The size to have, and the override to store, if any.

    A size from outside lasts until the one that the template computes, its basis, changes.
    """
    override = current.state.get("override")
    if current.resize is not None:
        override = {"size": current.resize.size, "basis": basis}
    if override is None or override["basis"] != basis:
        return size, None
    return override["size"], override if basis is not None else None


def paced(
    state: dict[str, Value],
    policy: Properties,
    members: Sequence[str],
    current: CurrentGroup,
    arrange: Callable[[Sequence[str], int], list[str]],
) -> Layout:
    """A layout whose batches follow the update policy's `rolling_update` or `batch_create`."""
    settings = policy.get("rolling_update" if members else "batch_create")
    if not settings or has_unknown(settings):
        return Layout(state)
    outdated = current.outdated().intersection(members)
    if members and not outdated:
        return Layout(state)
    pace = Pace(**settings)
    batches = roll(members, outdated, len(state["members"]), pace, arrange, keeps_spares=False)
    return Layout(state, list(batches), pace.pause_time)
