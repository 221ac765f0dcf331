"""Order, cycles and reach. "a:bc" is a vertex a that waits for b and c."""

import pytest

from hotplate.tree.graph import in_order, reachable, reversed_edges


def graph(text):
    return {vertex: list(edges) for vertex, edges in (each.split(":") for each in text.split())}


ORDERS = {
    "an empty graph has an empty order": ("", "", []),
    "unrelated vertices keep the written order": ("b: a: c:", "bac", []),
    "a vertex follows what it waits for": ("a:b b:c c:", "cba", []),
    "a diamond is no cycle, and its foot comes once": ("a:bc b:d c:d d:", "dbca", []),
    "a vertex that waits for itself is a cycle": ("a:a", "a", ["a"]),
    "the edge that closes a cycle is left out": ("a:b b:c c:a", "cba", ["abc"]),
    "the way into a cycle is no part of it": ("a:b b:c c:b", "cba", ["bc"]),
    "separate cycles are each found": ("a:b b:a c:d d:c", "badc", ["ab", "cd"]),
    "cycles may share a vertex": ("a:bc b:a c:a", "bca", ["ab", "ac"]),
}


@pytest.mark.parametrize(("text", "order", "cycles"), ORDERS.values(), ids=ORDERS)
def test_in_order(text, order, cycles):
    assert in_order(graph(text)) == (list(order), [list(each) for each in cycles])


def test_a_chain_may_be_longer_than_the_stack_is_deep():
    chain = {n: [n + 1] for n in range(5000)} | {5000: []}
    assert in_order(chain) == (list(range(5000, -1, -1)), [])


REACHES = {
    "no start reaches nothing": ("a:b b:", "", ""),
    "a start reaches itself": ("a:", "a", "a"),
    "edges are followed at any remove": ("a:b b:c c: d:", "a", "abc"),
    "edges are not followed backwards": ("a:b b:c c:", "b", "bc"),
    "a cycle ends the search": ("a:b b:a", "a", "ab"),
    "every start counts": ("a:b b: c:d d:", "ac", "abcd"),
}


@pytest.mark.parametrize(("text", "starts", "reached"), REACHES.values(), ids=REACHES)
def test_reachable(text, starts, reached):
    assert reachable(starts, graph(text).get) == set(reached)


REVERSALS = {
    "a vertex with no edges stays": ("a:", "a:"),
    "a chain turns round": ("a:b b:c c:", "a: b:a c:b"),
    "those that wait keep their order": ("b:c a:c c:", "a: b: c:ba"),
}


@pytest.mark.parametrize(("text", "turned"), REVERSALS.values(), ids=REVERSALS)
def test_reversed_edges(text, turned):
    assert reversed_edges(graph(text)) == graph(turned)
