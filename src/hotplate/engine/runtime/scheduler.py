"""Runs work along a graph, as concurrently as its edges allow."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping
from typing import NamedTuple, TypeVar

from hotplate.engine.runtime.succession import last_step
from hotplate.plan.stack_state import StackState
from hotplate.state.requirements import Serials
from hotplate.state.resources import ResourceState
from hotplate.tree.graph import in_order, reversed_edges

Vertex = TypeVar("Vertex", bound=Hashable)

# Tasks started before the loop gets a turn. Work that never waits is then done, and its memory
# free, before the rest of a huge group starts.
_BURST = 256


async def run_graph(
    graph: Mapping[Vertex, Collection[Vertex]], visit: Callable[[Vertex], Awaitable[bool]]
) -> bool:
    """Visit each vertex once all that it waits for have succeeded. True if all succeed."""
    missing = {vertex: len(edges) for vertex, edges in graph.items()}
    waiters = reversed_edges(graph)
    succeeded, latest = 0, last_step.get()

    async def follow(vertex: Vertex) -> None:
        nonlocal succeeded, latest
        while True:
            has_succeeded = await visit(vertex)
            latest = max(latest, last_step.get())
            if not has_succeeded:
                return
            succeeded += 1
            freed = []
            for waiter in waiters[vertex]:
                missing[waiter] -= 1
                if not missing[waiter]:
                    freed.append(waiter)
            if not freed:
                return
            vertex = freed.pop()
            await start(freed)

    async def start(vertices: list[Vertex]) -> None:
        for count, vertex in enumerate(vertices, 1):
            following = follow(vertex)
            try:
                tasks.create_task(following)
            except RuntimeError:  # another visit has raised. Python 3.11 leaves the closing to us.
                following.close()
                raise
            if count % _BURST == 0:
                await asyncio.sleep(0)

    async with asyncio.TaskGroup() as tasks:
        await start([vertex for vertex, count in missing.items() if not count])
    last_step.set(latest)
    return succeeded == len(graph)


class Entry(NamedTuple):
    """The moment at which the rows in a scope may start to go."""

    scope: ResourceState


class Release(NamedTuple):
    """The moment at which all the rows that require one large set have gone.

    It spares the graph an edge from each of those rows to each in the set.
    """

    serials: Serials


Teardown = ResourceState | Entry | Release
Graph = dict[Teardown, list[Teardown]]


def teardown_graph(state: StackState, rows: dict[ResourceState, None]) -> Graph:
    """What each row waits for when dependents go first."""
    graph = _edges(state, rows, releases=True)
    cycles = in_order(graph)[1]
    if any(isinstance(vertex, Release) for cycle in cycles for vertex in cycle):
        graph = _edges(state, rows, releases=False)  # so that one edge can go, and not a whole set
        cycles = in_order(graph)[1]
    # Edges from different revisions can disagree, and no state may be a dead end.
    for cycle in cycles:
        graph[cycle[-1]].remove(cycle[0])
    return graph


def _edges(state: StackState, rows: dict[ResourceState, None], *, releases: bool) -> Graph:
    graph: Graph = {}
    for row in rows:
        dependents = state.direct_dependents(row) if releases else state.dependents(row)
        first: list[Teardown] = [each for each in dependents if each in rows]
        for release in map(Release, state.sets_with(row) if releases else ()):
            if release not in graph:
                graph[release] = [each for each in state.sharers(release.serials) if each in rows]
            first.append(release)
        if (parent := state.rows.get(row.parent)) is not None and parent in rows:
            first.append(Entry(parent))
        if row.nests:
            graph[Entry(row)] = first
            graph[row] = [Entry(row), *(r for r in state.children(row.serial) if r in rows)]
        else:
            graph[row] = first
    return graph
