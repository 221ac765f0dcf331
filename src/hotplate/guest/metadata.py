"""A resource's metadata, as guests and the API see it. It calls no cloud."""

from __future__ import annotations

from typing import cast

from hotplate.catalog import resource_type
from hotplate.cloud.client import Cloud
from hotplate.drivers.base import Resource
from hotplate.engine.operations.scale import scaling_metadata
from hotplate.engine.reading.reader import StateReader
from hotplate.language.values import Properties
from hotplate.plan.stack_state import StackState, driver_of
from hotplate.state.records import Stack
from hotplate.state.resources import ResourceState
from hotplate.store.store import Store


def metadata_of(store: Store, stack: Stack, row: ResourceState) -> Properties:
    kind, written = resource_type(row.canonical_type), row.contents.metadata or {}
    if not row.nests:
        return driver_of(row).shown_metadata(stored_resource(store, stack, row))
    scales = kind is not None and kind.reference.id_of == "heat.scaling_group"
    return {**written, **scaling_metadata(store, stack, row)} if scales else written


def stored_resource(
    store: Store, stack: Stack, row: ResourceState, cloud: Cloud | None = None
) -> Resource:
    """One row as a driver sees it, without loading the stack's other rows."""
    parent = store.row(stack.id, row.parent) if row.parent else None
    state = StackState([parent, row] if parent else [row], str)
    return StateReader(store, stack, state, cast(Cloud, cloud)).resource(row)
