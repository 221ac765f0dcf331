"""Tables of cases for the pure functions that a plan is made from."""

import pytest

from hotplate.address import Address
from hotplate.language.types import STRING
from hotplate.language.values import Unknown
from hotplate.plan.capacity import Shift, growth
from hotplate.plan.changes import Change
from hotplate.plan.describe import merged
from hotplate.plan.diff import Step, before, differs, in_focus, restriction
from hotplate.plan.moves import rekeyed, undoing
from hotplate.plan.policies import safest
from hotplate.state.options import PlanOptions
from hotplate.state.records import Move
from hotplate.state.resources import Contents, ResourceState

PORT = Address.parse("port")
LATER, NEW_ID = Unknown(), Unknown(STRING, PORT)


def table(names, cases):
    return pytest.mark.parametrize(names, cases.values(), ids=cases.keys())


def row_with(physical_id="id", **contents):
    row = ResourceState(1, 0, PORT, "T", "T", False, "key", "name", 1, 0, physical_id=physical_id)
    row.contents = Contents(**contents)
    return row


@table(
    ("old", "new", "verdict"),
    {
        "equal values": ({"a": [1, "b"]}, {"a": [1, "b"]}, False),
        "the order of keys means nothing": ({"a": 1, "b": 2}, {"b": 2, "a": 1}, False),
        "the order of a list does": ([1, 2], [2, 1], True),
        "a number equals its float": (1, 1.0, False),
        "true is not 1": (1, True, True),
        "NaN stays NaN": (float("nan"), float("nan"), False),
        "an unknown may be the same": ("a", LATER, None),
        "the id of a replaced resource is not": ("a", NEW_ID, True),
        "a known difference outweighs an unknown": ([1, 2], [LATER, 3], True),
        "a list of another length differs, whatever is in it": ([1], [LATER, LATER], True),
        "a new key that is unknown may be left out": ({}, {"a": LATER}, None),
        "a key that goes is gone": ({"a": 1}, {"b": LATER}, True),
    },
)
def test_differs(old, new, verdict):
    assert differs(old, new, {PORT}) is verdict


@table(
    ("stored", "attempted", "wanted", "start"),
    {
        "nothing was attempted": ({"a": 1}, {}, {"a": 2}, {"a": 1}),
        "a second try starts from the stored value": ({"a": 1}, {"a": 2}, {"a": 2}, {"a": 1}),
        "an undo starts from the attempted one": ({"a": 1}, {"a": 2}, {"a": 1}, {"a": 2}),
        "an attempted removal is undone from nothing": ({"a": 1}, {"a": None}, {"a": 1}, {}),
    },
)
def test_before(stored, attempted, wanted, start):
    assert before(row_with(properties=stored, attempted=attempted), wanted) == start


@table(
    ("action", "physical_id", "is_refused"),
    {
        "a restricted action": ("replace", "id", True),
        "another action": ("update", "id", False),
        "nothing was made yet": ("replace", None, False),
    },
)
def test_restriction(action, physical_id, is_refused):
    assert bool(restriction(Step(action, row_with(physical_id)), {"replace"})) == is_refused


@table(
    ("address", "is_touched"),
    {
        "the focus": ("app/pool", True),
        "a member": ("app/pool/0", True),
        "the stack that holds it": ("app", True),
        "a sibling whose name starts alike": ("app/pool2", False),
    },
)
def test_in_focus(address, is_touched):
    assert in_focus(Address.parse(address), PlanOptions(focus="app/pool")) == is_touched


@table(
    ("policies", "safer"),
    {
        "a copy beats a delete": (("Delete", "Snapshot"), "Snapshot"),
        "the object beats a copy": (("Retain", "Snapshot", "Delete"), "Retain"),
    },
)
def test_safest(policies, safer):
    assert safest(*policies) == safer


@table(
    ("moves", "back"),
    {
        "the last goes back first": (["a b", "b c"], [("c", "b"), ("b", "a")]),
        "two that cancel need none": (["a b", "b a"], []),
        "nor do nested pairs": (["a b", "c d", "d c", "b a"], []),
        "a swap goes back the way it came": (
            ["a t", "b a", "t b"],
            [("b", "t"), ("a", "b"), ("t", "a")],
        ),
    },
)
def test_undoing(moves, back):
    assert undoing(Move(*each.split(), 0, 1) for each in moves) == back


@table(
    ("address", "moves", "moved"),
    {
        "what is inside comes along": ("db/data", [("db", "app/db")], "app/db/data"),
        "a name that starts alike stays": ("db2", [("db", "x")], "db2"),
        "moves apply in turn": ("a", [("a", "b"), ("b", "c")], "c"),
    },
)
def test_rekeyed(address, moves, moved):
    assert rekeyed({address: 1}, moves) == {moved: 1}


@table(
    ("given", "shown"),
    {
        "a create and a delete are a replacement": (["a delete", "a create"], ["a replace"]),
        "an update and a leftover stay two": (["a update", "a delete"], ["a delete", "a update"]),
        "members come in the order of numbers": (
            ["g/10 create", "g/2 create", "g update"],
            ["g update", "g/2 create", "g/10 create"],
        ),
    },
)
def test_merged(given, shown):
    changes = [Change(Address.parse(at), "T", action) for at, action in map(str.split, given)]
    assert [f"{each.address} {each.action}" for each in merged(changes)] == shown


TWO, FIVE = (("cores", 2),), (("cores", 5),)


@table(
    ("shifts", "peak", "final"),
    {
        "three creates": ({Shift(after=TWO): 3}, 6, 6),
        "a resize takes only the difference": ({Shift(TWO, FIVE, in_place=True): 1}, 3, 3),
        "a replacement needs room for both": ({Shift(after=FIVE): 1, Shift(TWO): 1}, 5, 3),
        "a delete frees nothing until the end": ({Shift(FIVE): 1}, 0, -5),
    },
)
def test_growth(shifts, peak, final):
    assert [each["cores"] for each in growth(shifts)] == [peak, final]
