"""Opens a group with as few members as tell what all would do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hotplate.address import Address
from hotplate.language.values import Unknown, Value
from hotplate.tree.definition import Resolved
from hotplate.tree.expand import add_member, open_group
from hotplate.tree.groups import AutoScalingGroup, GroupKind, Resize, ResourceGroup
from hotplate.tree.scope import GroupScope, Identity, Node

_FEW = 3
_MOST_UNLIKE = 100


class _NewGroup:
    state: Mapping[str, Value] = {}
    members: Sequence[str] = ()
    resize: Resize | None = None

    def outdated(self) -> set[str]:
        return set()

    def references(self) -> Mapping[str, str]:
        return {}


def open_sampled(node: Node, resolved: Resolved, identity: Identity, frugal: bool) -> GroupScope:
    """Its `nodes` are the members to check. If it is `frugal`, one stands for all alike."""
    group = node.group
    size = group.size(resolved.properties)
    names: list[str] = ["0"]
    if (
        isinstance(size, int)
        and _is_settled(group, resolved)
        and size <= _most_opened(group, resolved, frugal)
        and (layout := group.layout(node.address, resolved._replace(update_policy={}), _NewGroup()))
    ):
        scope = open_group(node, identity, layout.state, layout.names)
        scope.samples = [] if size or not _has_alike(group) else [add_member(scope, "0")]
        return scope
    if isinstance(size, int) and size > 1 and not frugal:
        names = sorted({"0", "1", str(size - 1)}, key=int)
    scope = open_group(node, identity, {}, None)
    scope.samples = [add_member(scope, name) for name in names]
    scope.bound = _bound(group, resolved)
    # A size that only lacks a parameter's value is taken to be the usual one: more than none.
    computed = any(isinstance(source, Address) for source in resolved.trace_at(("count",)))
    scope.may_be_empty = computed if isinstance(size, Unknown) else size == 0
    return scope


def _has_alike(group: GroupKind) -> bool:
    return isinstance(group, ResourceGroup | AutoScalingGroup)


def _is_settled(group: GroupKind, resolved: Resolved) -> bool:
    """Whether the template alone says which members there are, whatever the group's past."""
    if isinstance(group, AutoScalingGroup):
        return False
    policies = resolved.properties.get("removal_policies", [])
    return isinstance(policies, list) and all(
        isinstance(policy, dict)
        and isinstance(policy["resource_list"], list)
        and all(str(entry).isdecimal() for entry in policy["resource_list"])
        for policy in policies
    )


def _most_opened(group: GroupKind, resolved: Resolved, frugal: bool) -> float:
    if not _has_alike(group):
        return float("inf")
    if frugal:
        return 1
    # A member that is told its bare number can pick anything by it. In a name, it hardly matters.
    given = resolved.properties["resource_def"].get("properties")
    told = isinstance(given, dict) and resolved.properties["index_var"] in given.values()
    return _MOST_UNLIKE if told else _FEW


def _bound(group: GroupKind, resolved: Resolved) -> int | None:
    properties = resolved.properties
    most = properties["max_size"] if isinstance(group, AutoScalingGroup) else properties["count"]
    return most if isinstance(most, int) and not properties.get("removal_policies") else None
