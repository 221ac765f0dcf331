"""Deletion policies. Where the stored one and the new revision's differ, the safer applies."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from hotplate.language.diagnostics import TemplateError
from hotplate.language.program import Program
from hotplate.plan.stack_state import StackState
from hotplate.plan.state_values import identity_of
from hotplate.state.resources import ResourceState
from hotplate.tree.expand import open_group, open_nested
from hotplate.tree.resolve import resolve
from hotplate.tree.scope import GroupScope, Node, Scope, TemplateScope

DELETE_POLICY: Final = "Delete"
SNAPSHOT_POLICY: Final = "Snapshot"
RETAIN_POLICY: Final = "Retain"

_BY_SAFETY = (DELETE_POLICY, SNAPSHOT_POLICY, RETAIN_POLICY)


def safest(*policies: str) -> str:
    return max(policies, key=_BY_SAFETY.index)


def is_retained(state: StackState, row: ResourceState) -> bool:
    """Whether the row's object stays in the cloud when the row leaves the stack."""
    return any(each.external or each.policy == RETAIN_POLICY for each in state.lineage(row))


def has_policies(program: Program) -> bool:
    resources = (each for template in program.templates() for each in template.resources.values())
    return any(each.deletion_policy is not None for each in resources)


def inherited_policy(scope: Scope) -> str:
    """Retain, if the new revision gives that to a stack or a group around the scope."""
    while (owner := scope.owner) is not None:
        if owner.resolved is not None and owner.resolved.deletion_policy == RETAIN_POLICY:
            return RETAIN_POLICY
        scope = owner.scope
    return DELETE_POLICY


def written_policies(
    state: StackState, scope: Scope, row: ResourceState
) -> Iterator[tuple[ResourceState, str]]:
    """The policy that the new revision would give to a row of the scope, and to each row below.

    A resource whose condition is false, or a member beyond the count, still has a definition.
    """
    node = _definition_of(scope, row.address.name)
    if node is None or node.target.canonical_type != row.canonical_type:
        return
    # What is on its way out need not be valid any more.
    with suppress(TemplateError):
        want = resolve(node)
        yield row, want.deletion_policy
        if not row.nests or want.opaque:
            return
        if node.template is not None:
            inner: Scope = open_nested(node, identity_of(row))
        elif node.target.group is not None and not want.faults:
            inner = open_group(node, identity_of(row), {}, None)
        else:
            return
        for child in state.children(row.serial):
            yield from written_policies(state, inner, child)


def _definition_of(scope: Scope, name: str) -> Node | None:
    """A node of its own, so that the scope stays as it is."""
    if isinstance(scope, TemplateScope):
        definition = scope.template.resources.get(name)
        return definition and Node(scope, name, definition.type, definition)
    assert isinstance(scope, GroupScope)
    group, resolved = scope.holder.target.group, scope.holder.resolved
    assert group is not None and resolved is not None
    if not group.uniform or not group.typed(resolved.properties):
        return None
    return Node(scope, name, group.member_type(resolved.properties, name))
