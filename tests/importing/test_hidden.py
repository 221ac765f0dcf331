"""The hidden values that can be told from a resource's recorded properties."""

import pytest

from hotplate.address import ROOT
from hotplate.engine.operations.adopt import Entry
from hotplate.importing.hidden import from_history
from hotplate.importing.reading import HeatResource, History, StackTree

A, B, OTHER = {"get_param": "a"}, {"get_param": "b"}, {"get_resource": "other"}


def replacing(template, **params):
    return {"str_replace": {"template": template, "params": params}}


CASES = {
    "as it is": (A, "x y", {"a": "x y"}),
    "a whole map": ({"get_param": ["a"]}, {"k": 1}, {"a": {"k": 1}}),
    "only a part of it": ({"get_param": ["a", "k"]}, 1, {}),
    "inside a list and a map": ([1, {"k": A}], [1, {"k": "x"}], {"a": "x"}),
    "joined": ({"list_join": [":", ["user", A]]}, "user:x:y", {"a": "x:y"}),
    "replaced": (replacing("u=U\np=P\n", U=OTHER, P=A), "u=me\np=x\n", {"a": "x"}),
    "from a file": (replacing({"get_file": "boot.sh"}, WORD=A), "echo x.", {"a": "x"}),
    "longer key": (replacing("$PW2;$PW", **{"$PW": A, "$PW2": B}), "y;x", {"a": "x", "b": "y"}),
    "beside a random string": (
        {"list_join": [" ", [A, {"get_attr": ["thing", "value"]}, OTHER]]},
        "x y random z z",
        {"a": "x y"},
    ),
    "two ways to cut it": ({"list_join": [":", [A, B]]}, "x:y:z", {}),
    "nothing between": ({"list_join": ["", [A, B]]}, "xy", {}),
    "two different values": ([A, A], ["x", "y"], {}),
    "a digest": ({"digest": ["md5", A]}, "9dd4e461", {}),
    "text that does not fit": (replacing("p=P", P=A), "q=x", {}),
}  # fmt: skip


@pytest.mark.parametrize(("written", "recorded", "expected"), CASES.values(), ids=CASES)
def test_a_value_is_taken_only_where_it_is_beyond_doubt(written, recorded, expected):
    address, masked = ROOT.child("thing"), {"a": "******", "b": "******"}
    template = {"heat_template_version": 1, "resources": {"thing": {"properties": {"p": written}}}}
    inputs = {"environment": {"parameters": masked}, "files": {"boot.sh": "echo WORD."}}
    thing = HeatResource(address, "", "", "id", "CREATE_COMPLETE", "", None)
    tree = StackTree(None, ROOT, None, template, {"thing": thing})
    history = History({address: {"p": recorded}}, frozenset(), {})
    found = from_history(inputs, tree, history, {}, {"thing": Entry(data={"value": "random"})})
    assert {hidden.name: value for hidden, value in found.items()} == expected
