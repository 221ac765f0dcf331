"""Where the parts of an evaluated definition came from."""

import pytest

from hotplate.tree.definition import Resolved
from hotplate.tree.trace import NOTHING, SECRET

A, B = frozenset({"a"}), frozenset({"b"})
TRACES = {
    "a path has its own trace": ({("x",): A}, ("x",), A),
    "a part has that of the whole": ({("x",): A}, ("x", 0, "y"), A),
    "the longest path wins": ({("x",): A, ("x", "y"): B}, ("x", "y", 0), B),
    "the empty path covers the rest": ({(): A, ("x",): B}, ("y",), A),
    "a sibling's trace is not shared": ({("x",): A}, ("y",), NOTHING),
}


@pytest.mark.parametrize(("traces", "path", "expected"), TRACES.values(), ids=TRACES)
def test_trace_at(traces, path, expected):
    assert Resolved({}, traces).trace_at(path) == expected


SECRETS = {
    "no secret hides nothing": ({("x",): A}, []),
    "a secret hides only its property": ({("x",): SECRET, ("y",): A}, ["x"]),
    "properties computed as a whole are all hidden": ({(): SECRET}, ["x", "y"]),
}


@pytest.mark.parametrize(("traces", "names"), SECRETS.values(), ids=SECRETS)
def test_secret_names(traces, names):
    assert Resolved({"x": 1, "y": 2}, traces).secret_names == names
