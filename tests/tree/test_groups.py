"""Which members a group gets, and in what batches. In a text, each letter is a member's name."""

import re
from types import SimpleNamespace

import pytest

from hotplate.address import ROOT
from hotplate.language.types import STRING
from hotplate.language.values import Unknown
from hotplate.tree.definition import Resolved
from hotplate.tree.groups import GROUP_KINDS, AutoScalingGroup, Resize, ResourceGroup
from hotplate.tree.groups.layout import EXACT
from hotplate.tree.overrides import OVERRIDABLE, Override, override_in

NUMBERED = GROUP_KINDS["OS::Heat::ResourceGroup"]
SCALING = GROUP_KINDS["OS::Heat::AutoScalingGroup"]
INSTANCES = GROUP_KINDS["OS::Heat::InstanceGroup"]
CHAIN = GROUP_KINDS["OS::Heat::ResourceChain"]
DEPLOYMENTS = GROUP_KINDS["OS::Heat::SoftwareDeploymentGroup"]


def now(members="", outdated="", resize=None, **state):
    """A group as it stands. The id of the member 1 is id-1."""
    return SimpleNamespace(
        state={"members": list(members), **state} if members else state,
        members=list(members),
        resize=resize,
        outdated=lambda: set(outdated),
        references=lambda: {f"id-{name}": name for name in members},
    )


def numbered(count, current, remove=(), mode="append", policy=None):
    properties = {
        "count": count,
        "removal_policies": [{"resource_list": list(remove)}],
        "removal_policies_mode": mode,
    }
    return NUMBERED.layout(
        ROOT.child("g"), Resolved(properties, update_policy=policy or {}), current
    )


def scaling(current, kind=SCALING, name="g", **given):
    properties = {"min_size": 1, "max_size": 4, "rolling_updates": {}, **given}
    return kind.layout(ROOT.child(name), Resolved(properties), current)


def spelt(names):
    """A generated name is written as +."""
    return "".join(name if len(name) == 1 else "+" for name in names)


SCALED_TO_THREE = {"size": 3, "basis": 2}
MEMBERS = {
    "a new group counts from 0": (3, now(), {}, "012"),
    "a group may be empty": (0, now("01"), {}, ""),
    "shrinking drops the highest": (2, now("012"), {}, "01"),
    "a removed number is replaced by the next": (3, now("012"), {"remove": ["1"]}, "023"),
    "a number need not be quoted": (2, now("012"), {"remove": [0]}, "12"),
    "a member can be removed by its id": (2, now("012"), {"remove": ["id-1"]}, "02"),
    "a new group skips the numbers listed": (2, now(), {"remove": ["0"]}, "12"),
    "a number that is no member yet is not skipped": (3, now("01"), {"remove": ["2"]}, "012"),
    "append remembers earlier removals": (2, now("02", skipped=["1"]), {}, "02"),
    "update forgets earlier removals": (2, now("02", skipped=["1"]), {"mode": "update"}, "01"),
    "update keeps those still listed": (
        2,
        now("02", skipped=["1"]),
        {"mode": "update", "remove": ["1"]},
        "02",
    ),
    "a size from outside beats the count": (2, now("01", resize=Resize(3)), {}, "012"),
    "it lasts while the count stays": (2, now("012", override=SCALED_TO_THREE), {}, "012"),
    "it ends when the count changes": (1, now("012", override=SCALED_TO_THREE), {}, "0"),
    "scaling can name who goes": (3, now("012", resize=Resize(2, ["0"])), {}, "12"),
    "one that scaling removed never returns": (
        2,
        now("12", removed=["0"]),
        {"mode": "update"},
        "12",
    ),
}


@pytest.mark.parametrize(("count", "current", "given", "names"), MEMBERS.values(), ids=MEMBERS)
def test_the_members_of_a_resource_group(count, current, given, names):
    assert numbered(count, current, **given).names == list(names)


UNKNOWNS = {
    "the count": lambda: numbered(Unknown(), now()),
    "a removal": lambda: numbered(1, now(), remove=[Unknown()]),
    "a bound": lambda: scaling(now(), max_size=Unknown()),
    "the pace": lambda: scaling(now(), rolling_updates={"max_batch_size": Unknown()}),
}


@pytest.mark.parametrize("layout", UNKNOWNS.values(), ids=UNKNOWNS)
def test_there_is_no_layout_while_this_is_unknown(layout):
    assert layout() is None


def rolling(size, serving=0):
    return {"rolling_update": {"max_batch_size": size, "min_in_service": serving}}


STALE = now("012", outdated="012")
# Each batch is the members that it converges, a slash, and all that are alive in it.
BATCHES = {
    "with no policy all change at once": (3, STALE, {}, ""),
    "nothing outdated needs no batch": (3, now("012"), rolling(1), ""),
    "the highest number goes first": (3, STALE, rolling(1), "2/012 1/012 0/012"),
    "the last batch takes what is left": (3, STALE, rolling(2), "12/012 0/012"),
    "a batch may be larger than the group": (3, STALE, rolling(9), "012/012"),
    "a roll that stopped goes on where it was": (3, now("012", "0"), rolling(1), "0/012"),
    "a spare keeps all in service, and then leaves": (
        3,
        STALE,
        rolling(1, 3),
        "3/0123 2/0123 1/0123 0/0123 /012",
    ),
    "a new group is created in batches": (
        5,
        now(),
        {"batch_create": {"max_batch_size": 2}},
        "01/01 23/0123 4/01234",
    ),
    "a rolling update does not pace a create": (3, now(), rolling(1), ""),
}


@pytest.mark.parametrize(("count", "current", "policy", "batches"), BATCHES.values(), ids=BATCHES)
def test_the_batches_of_a_resource_group(count, current, policy, batches):
    found = numbered(count, current, policy=policy).batches
    assert [
        f"{spelt(sorted(b.converge))}/{spelt(sorted(b.alive))}" for b in found
    ] == batches.split()


SIZES = {
    "a new group starts at its least": (now(), {"min_size": 2}, "++"),
    "or at the size desired": (now(), {"desired_capacity": 3}, "+++"),
    "with no size desired it stays as it is": (now("abc"), {}, "abc"),
    "new members come last": (now("a"), {"desired_capacity": 2}, "a+"),
    "the oldest leave first": (now("abc"), {"desired_capacity": 2}, "bc"),
    "a lower bound makes it grow": (now("a"), {"min_size": 2}, "a+"),
    "scaling stops at the most": (now("abc", resize=Resize(9)), {}, "abc+"),
    "scaling stops at the least": (now("abc", resize=Resize(0)), {}, "c"),
    "scaling can name who goes": (now("abc", resize=Resize(2, ["b"])), {}, "ac"),
    "going back restores the very members": (
        SimpleNamespace(**vars(now("bc")) | {"state": {"members": ["a", "b"], EXACT: True}}),
        {},
        "ab",
    ),
}


@pytest.mark.parametrize(("current", "given", "names"), SIZES.values(), ids=SIZES)
def test_the_members_of_a_scaling_group(current, given, names):
    assert spelt(scaling(current, **given).names) == names


def test_a_scaling_group_renews_its_oldest_first():
    pace = {"max_batch_size": 2, "min_in_service": 1, "pause_time": 5}
    layout = scaling(now("abc", outdated="abc"), rolling_updates=pace)
    assert [spelt(each.converge) for each in layout.batches] == ["ab", "c"]
    assert layout.pause == 5


def test_instances_with_no_update_policy_keep_their_launch_configuration():
    layout = scaling(now("ab", outdated="ab"), INSTANCES, desired_capacity=3)
    assert (spelt(layout.names), layout.spared, layout.batches) == ("ab+", {"a", "b"}, ())


def test_generated_names_can_be_foretold_and_are_never_used_twice():
    first = scaling(now(), min_size=2)
    assert all(re.fullmatch("[a-z2-7]{12}", name) for name in first.names)
    assert scaling(now(), min_size=2).names == first.names
    later = scaling(now(named=first.state["named"]), min_size=2)
    elsewhere = scaling(now(), name="other", min_size=2)
    assert len({*first.names, *later.names, *elsewhere.names}) == 6


def test_an_adopted_name_is_not_generated_again():
    taken = scaling(now()).names
    assert len(set(scaling(now(taken), min_size=2).names)) == 2


INDEXED = {
    "every occurrence is filled in": ({"a": "%index%-%index%"}, {"a": "7-7"}),
    "at any depth": ({"a": [{"b": "n%index%"}]}, {"a": [{"b": "n7"}]}),
    "but not in a key": ({"%index%": 1}, {"%index%": 1}),
    "a null property is dropped": ({"a": None, "b": [None]}, {"b": [None]}),
}


@pytest.mark.parametrize(("given", "expected"), INDEXED.values(), ids=INDEXED)
def test_a_member_is_told_its_number(given, expected):
    properties = {"index_var": "%index%", "resource_def": {"properties": given}}
    assert NUMBERED.member(properties, "7") == (expected, None)


def test_an_unknown_placeholder_makes_all_text_unknown():
    properties = {"index_var": Unknown(), "resource_def": {"properties": {"a": "x"}}}
    assert NUMBERED.member(properties, "0")[0]["a"].type == STRING


ADOPTED = {
    "a gap was removed": (["0", "2"], [], ["0", "2"], ["1"]),
    "members sort as numbers": (["10", "9"], [], ["9", "10"], list("012345678")),
    "a removal above the highest is kept": (["0"], ["3"], ["0"], ["3"]),
    "an empty group has no gaps": ([], [], [], []),
}


@pytest.mark.parametrize(("given", "listed", "members", "skipped"), ADOPTED.values(), ids=ADOPTED)
def test_the_state_of_an_adopted_resource_group(given, listed, members, skipped):
    state = NUMBERED.adopted({}, given, listed)
    assert (state["members"], state["skipped"]) == (members, skipped)


OVERRIDES = {
    "none was set": (now("01"), None),
    "it differs from the template": (now("012", override=SCALED_TO_THREE), Override(3, 2)),
    "it is back at the template's size": (now("01", override={"size": 2, "basis": 2}), None),
}


@pytest.mark.parametrize(("current", "expected"), OVERRIDES.values(), ids=OVERRIDES)
def test_the_size_from_outside_that_is_in_force(current, expected):
    assert override_in(current.state) == expected


LINKS = {
    "the first waits for nothing": ("0", False, []),
    "each waits for the one before": ("10", False, ["9"]),
    "unless the chain is concurrent": ("1", True, []),
}


@pytest.mark.parametrize(("name", "concurrent", "awaited"), LINKS.values(), ids=LINKS)
def test_the_order_of_a_chain(name, concurrent, awaited):
    assert CHAIN.waits_for({"concurrent": concurrent}, name) == awaited


TYPES = {
    "a group has one": (NUMBERED, {"resource_def": {"type": "A"}}, {"A"}),
    "a chain has one for each link": (CHAIN, {"resources": ["A", "B", "A"]}, {"A", "B"}),
    "an unknown link is left out": (CHAIN, {"resources": ["A", Unknown()]}, {"A"}),
    "an unknown definition names none": (SCALING, {"resource": Unknown()}, set()),
    "a definition that is no map names none": (NUMBERED, {"resource_def": ["A"]}, set()),
}


@pytest.mark.parametrize(("kind", "given", "types"), TYPES.values(), ids=TYPES)
def test_the_types_of_members(kind, given, types):
    assert kind.member_types(given) == types


def test_a_deployment_group_has_a_member_for_each_server():
    properties = {"config": "c", "servers": {"web": "id-1", 0: "id-2"}}
    assert DEPLOYMENTS.layout(ROOT, Resolved(properties), now()).names == ["web", "0"]
    assert DEPLOYMENTS.member(properties, "0") == ({"config": "c", "server": "id-2"}, None)


def test_every_kind_that_takes_a_size_from_outside_is_listed():
    kinds = ResourceGroup | AutoScalingGroup
    assert {name for name, kind in GROUP_KINDS.items() if isinstance(kind, kinds)} == {*OVERRIDABLE}
