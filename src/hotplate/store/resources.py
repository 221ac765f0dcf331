"""Reads some of a stack's resources, for views that must not load a large stack whole."""

from __future__ import annotations

from collections.abc import Sequence

import sqlalchemy as sa

from hotplate.address import Address
from hotplate.state.records import IN_PROGRESS
from hotplate.state.resources import ResourceState
from hotplate.store.queries import Condition, is_below
from hotplate.store.store import Store
from hotplate.store.tables import resources, stacks

_c = resources.c


def children(
    store: Store, stack_id: str, parent: int, address: Address | None = None
) -> list[ResourceState]:
    """The current resources of one scope, or only the one at `address`."""
    at = [] if address is None else [_c.address == str(address)]
    return store.rows(stack_id, _c.parent == parent, _c.current, *at)


def descendants(store: Store, stack_id: str, address: Address) -> list[ResourceState]:
    """The current resources below an address, at any depth."""
    return store.rows(stack_id, is_below(resources, address), _c.current)


def lineage(
    store: Store, stack_id: str, address: Address, *, and_below: bool = False
) -> list[ResourceState]:
    """The resources at an address and above it, current or not."""
    on_path = _c.address.in_([str(Address(address[: end + 1])) for end in range(len(address))])
    return store.rows(stack_id, (on_path | is_below(resources, address)) if and_below else on_path)


def with_serials(store: Store, stack_id: str, serials: Sequence[int]) -> list[ResourceState]:
    return store.rows(stack_id, _c.serial.in_(serials))


def holders_of(store: Store, physical_id: str, project_id: str) -> list[tuple[str, ResourceState]]:
    """Every resource of a project that has this id, each with the id of its root stack."""
    query = sa.select(resources).join(stacks)
    query = query.where(_c.physical_id == physical_id, stacks.c.project_id == project_id)
    return store.rows_with_stack_ids(query)


def longest_waiting(store: Store, stack_id: str, most: int) -> list[ResourceState]:
    """The resources that have waited longest: first for a signal or a hook, then for the cloud."""
    held = _oldest(store, stack_id, most, _c.waiting.is_not(None))
    working = _oldest(
        store, stack_id, most, _c.status == IN_PROGRESS, ~_c.nests, _c.waiting.is_(None)
    )
    return [*held, *working][:most]


def _oldest(store: Store, stack_id: str, most: int, *wanted: Condition) -> list[ResourceState]:
    since = sa.func.coalesce(_c.updated_at, _c.intent_at, _c.created_at)
    serials = sa.select(_c.serial).where(_c.stack_id == stack_id, *wanted)
    return store.rows(stack_id, _c.serial.in_(serials.order_by(since).limit(most)))
