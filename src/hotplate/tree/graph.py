"""Small algorithms on graphs that map each vertex to the vertices that it waits for."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)


def in_order(graph: Mapping[Vertex, Iterable[Vertex]]) -> tuple[list[Vertex], list[list[Vertex]]]:
    """Every vertex after those that it waits for, and the cycles that made that impossible.

    The last vertex of a cycle waits for its first. Without those edges the order is exact.
    """
    order: list[Vertex] = []
    cycles: list[list[Vertex]] = []
    done: set[Vertex] = set()
    for start, first_edges in graph.items():
        if start in done:
            continue
        path = {start: iter(first_edges)}
        while path:
            vertex = next(reversed(path))
            for target in path[vertex]:
                if target in path:
                    trail = list(path)
                    cycles.append(trail[trail.index(target) :])
                elif target not in done:
                    path[target] = iter(graph[target])
                    break
            else:
                del path[vertex]
                done.add(vertex)
                order.append(vertex)
    return order, cycles


def reachable(starts: Iterable[Vertex], edges: Callable[[Vertex], Iterable[Vertex]]) -> set[Vertex]:
    """The starts, and all that edges lead to from them."""
    seen = set(starts)
    pending = list(seen)
    while pending:
        for target in edges(pending.pop()):
            if target not in seen:
                seen.add(target)
                pending.append(target)
    return seen


def reversed_edges(graph: Mapping[Vertex, Iterable[Vertex]]) -> dict[Vertex, list[Vertex]]:
    """Each vertex with those that wait for it."""
    waiters: dict[Vertex, list[Vertex]] = {vertex: [] for vertex in graph}
    for vertex, edges in graph.items():
        for target in edges:
            waiters[target].append(vertex)
    return waiters
