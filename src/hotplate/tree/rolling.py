"""Cuts the work on a group into batches, so that enough members stay in service."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set
from typing import NamedTuple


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
