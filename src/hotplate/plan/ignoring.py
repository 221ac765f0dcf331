"""`ignore_changes`: properties that are set when their resource is made, and never afterwards."""

from __future__ import annotations

from collections.abc import Iterable, Set

from hotplate.address import Address
from hotplate.catalog import resource_type
from hotplate.masking import MASK
from hotplate.patterns import EVERYTHING, covers
from hotplate.plan.stack_state import StackState
from hotplate.state.declarations import IgnoredChanges
from hotplate.state.resources import ResourceState
from hotplate.tree.definition import Resolved
from hotplate.tree.groups import GROUP_KINDS
from hotplate.tree.trace import SECRET


def ignored_in(row: ResourceState, ignored: IgnoredChanges) -> Set[str]:
    """The row's ignored properties, under today's names."""
    names = {name for pattern, names in ignored.items() if _fits(pattern, row) for name in names}
    return current_names(row.canonical_type, names) if names else names


def current_names(type_name: str, names: Iterable[str]) -> set[str]:
    """The names, with each retired one as the property that took its place."""
    kind = resource_type(type_name)
    translations = kind.properties.translations if kind else {}
    return {(name in translations and translations[name].new_name) or name for name in names}


def _fits(pattern: str, row: ResourceState) -> bool:
    # A scope must be named itself: a value that it kept would also reach new resources inside.
    is_exact = pattern != EVERYTHING and len(Address.parse(pattern)) == len(row.address)
    return covers(pattern, row.address) and (is_exact or not row.nests)


def keeping_ignored(want: Resolved, row: ResourceState, ignored: IgnoredChanges) -> Resolved:
    """The definition, with each ignored property as the row has it."""
    if want.opaque or row.external or not (names := ignored_in(row, ignored)):
        return want
    have = row.contents
    if row.nests and not have.properties:  # a move has made it, so it was never given any
        return want
    properties, traces, kept = dict(want.properties), dict(want.traces), {}
    for name in names:
        if name not in have.properties:
            properties.pop(name, None)
        elif have.properties[name] != properties.get(name) or name in have.secret:
            properties[name] = have.properties[name]
            kept[name] = have.shown(name) if name in have.secret else MASK
            if name in have.secret:
                traces[(name,)] = want.trace_at((name,)) | SECRET
    return want._replace(properties=properties, traces=traces, kept=kept)


def groups_with_ignored(state: StackState, ignored: IgnoredChanges) -> set[str]:
    """The addresses of the groups in whose members some change is ignored."""
    rows = [row for row in state.rows.values() if ignored_in(row, ignored)] if ignored else []
    above = (each for row in rows for each in state.lineage(row) if each is not row)
    return {str(each.address) for each in above if each.canonical_type in GROUP_KINDS}
