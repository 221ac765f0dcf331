"""Finds the objects that a resource's unanswered creates have made beside its own."""

from __future__ import annotations

from hotplate.engine.reading.reader import StateReader
from hotplate.plan.stack_state import driver_of
from hotplate.state.resources import ResourceState

# In a row's driver data: how many `calls` may yet land, `since` when, and the last one's `sent_at`.
IN_DOUBT = "creates_in_doubt"


async def twins_of(reader: StateReader, row: ResourceState) -> list[str]:
    """Their ids. The cloud is asked only about a row with a create in doubt."""
    if IN_DOUBT not in row.driver_data:
        return []
    marked = await driver_of(row).marked(reader.resource(row))
    # Somebody may have given a twin a place in a stack.
    return [id for id in marked if id != row.physical_id and reader.owner_of(id) is None]
